package store

import (
	"context"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
)

func openError(t *testing.T, storage config.Storage) error {
	s, err := Open(t.Context(), storage, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	return s.Close()
}

func TestOpenCreatesAPrivateFolderOfAnyName(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new", "what? 100% #1")
	ok(t, open(t, config.Storage{DataDir: dir}).Ready(t.Context()))
	for _, name := range []string{".", sqliteFile, sqliteFile + "-wal"} {
		info, err := os.Stat(filepath.Join(dir, name))
		ok(t, err)
		if info.Mode().Perm()&0o077 != 0 || info.Size() == 0 && !info.IsDir() {
			t.Errorf("%s has mode %s and %d bytes", name, info.Mode(), info.Size())
		}
	}
}

func TestASecondServerOnOneFolderIsRefused(t *testing.T) {
	t.Parallel()
	storage := storetest.SQLite(t)
	first := open(t, storage)
	wantError(t, openError(t, storage), "another submit-queue is using")
	ok(t, first.Close())
	ok(t, openError(t, storage))
}

func TestReplicasThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	storage := storetest.Postgres(t)
	var replicas errgroup.Group
	for range 4 {
		replicas.Go(func() error { return openError(t, storage) })
	}
	ok(t, replicas.Wait())
	want(t, 1)(open(t, storage).count(`goose_db_version WHERE version_id = 1`), nil)
}

func TestAReplicaThatHangsWhileItMigratesKeepsNoOtherFromStarting(t *testing.T) {
	t.Parallel()
	storage := storetest.Postgres(t)
	settings, err := pgx.ParseConfig(storage.DatabaseURL)
	ok(t, err)
	var hang sync.RWMutex
	settings.AfterNetConnect = func(_ context.Context, _ *pgconn.Config, conn net.Conn) (net.Conn, error) {
		return hangingConn{conn, &hang}, nil
	}
	unlock, err := lockSchema(t.Context(), settings, time.Second, slog.New(slog.DiscardHandler))
	ok(t, err)
	defer unlock()
	hang.Lock()
	defer hang.Unlock()

	ok(t, openError(t, storage))
}

// A hangingConn sends nothing while its lock is held.
type hangingConn struct {
	net.Conn
	hang *sync.RWMutex
}

func (c hangingConn) Write(p []byte) (int, error) {
	c.hang.RLock()
	defer c.hang.RUnlock()
	return c.Conn.Write(p)
}

func TestANewerSchemaIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		_, err := s.writer.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, TRUE)`)
		ok(t, err)
		ok(t, s.Close())
		wantError(t, openError(t, storage), "has schema 999")
	})
}

func TestNewerJobTablesAreRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		_, err := s.writer.Exec(`INSERT INTO river_migration (line, version) VALUES ('main', 999)`)
		ok(t, err)
		ok(t, s.Close())
		wantError(t, openError(t, storage), "a newer submit-queue")
	})
}

func TestASearchPathWithNoSchemaIsNamed(t *testing.T) {
	t.Parallel()
	storage := storetest.Postgres(t)
	storage.DatabaseURL = strings.Replace(storage.DatabaseURL, "search_path=", "search_path=missing_", 1)
	wantError(t, openError(t, storage), "search_path (missing_test_")
}

func TestBothDatabasesHaveTheSameMigrations(t *testing.T) {
	names := func(folder string) (all []string, err error) {
		files, err := fs.ReadDir(migrations, "migrations/"+folder)
		for _, file := range files {
			all = append(all, file.Name())
		}
		return all, err
	}
	sqlite, err := names("sqlite")
	ok(t, err)
	want(t, sqlite)(names("postgres"))
}

func TestABadDatabaseURLKeepsItsPasswordToItself(t *testing.T) {
	err := openError(t, config.Storage{DatabaseURL: "postgres://queue:se/cr%et@127.0.0.1:port/queue"})
	wantError(t, err, "percent-encode")
	if strings.Contains(err.Error(), "cr%et") {
		t.Errorf("the password is in %q", err)
	}
}

func TestAFullDiskRefusesDeliveriesAndReadiness(t *testing.T) {
	t.Parallel()
	s := open(t, storetest.SQLite(t))
	large := Delivery{"large", LaneQueue, widgets, make([]byte, 1<<20)}
	_, err := s.writer.Exec(`PRAGMA max_page_count = 200`)
	ok(t, err)
	ok(t, s.Ready(t.Context()))
	_, err = s.Receive(t.Context(), large)
	wantError(t, err, "full")
	wantError(t, s.Ready(t.Context()), "full")

	_, err = s.writer.Exec(`PRAGMA max_page_count = 10000`)
	ok(t, err)
	if s.receive(large) == 0 {
		t.Error("the delivery that was refused counts as a repeat")
	}
}

func TestADataFolderThatCannotBeWrittenRefusesReadiness(t *testing.T) {
	t.Parallel()
	storage := storetest.Postgres(t)
	s := open(t, storage)
	ok(t, s.Ready(t.Context()))
	ok(t, os.Remove(storage.DataDir)) // which fails if the probe has left a file
	wantError(t, s.Ready(t.Context()), "write to the data folder")
	ok(t, os.Mkdir(storage.DataDir, 0o700))
	ok(t, s.Ready(t.Context()))
}
