package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

// The files in the data folder.
const (
	sqliteFile = "submit-queue.db"
	lockFile   = "submit-queue.lock"
)

const (
	sqliteReaders = 4
	// With synchronous(FULL) a commit survives a power cut, which an answered delivery must.
	sqliteWriting = "_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
		"&_pragma=foreign_keys(ON)&_pragma=journal_size_limit(16777216)"
	sqliteReading = "_pragma=query_only(ON)"
)

func openSQLite(dir string) (*database, error) {
	lock, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, sqliteFile)
	// SQLite would let everyone read the file, and it holds private repositories' text.
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return nil, errors.Join(err, lock.Close())
		}
	}
	files := map[string]os.FileInfo{}
	for _, file := range []string{path, lock.Path()} {
		if files[file], err = os.Stat(file); err != nil {
			return nil, errors.Join(err, lock.Close())
		}
	}
	faults := &faults{}
	writer, err := sqlitePool(path, sqliteWriting, 1, faults)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	reader, err := sqlitePool(path, sqliteReading, sqliteReaders, faults)
	if err != nil {
		return nil, errors.Join(err, writer.Close(), lock.Close())
	}
	driver := riversqlite.New(writer)
	return &database{
		writer: writer,
		reader: reader,
		clock:  `CAST(unixepoch('subsec') * 1000 AS INTEGER)`,
		driver: driver,
		faults: faults,
		files:  files,
		migrate: func(ctx context.Context) error {
			if err := migrate(ctx, writer, driver, goose.DialectSQLite3, "sqlite"); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			return nil
		},
		close: func() error { return errors.Join(reader.Close(), writer.Close(), lock.Close()) },
	}, nil
}

// lockFolder keeps a second server out of the folder. The lock ends with the process.
func lockFolder(dir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(dir, lockFile))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("another submit-queue is using %s; stop it, choose another SUBMIT_QUEUE_DATA_DIR, "+
			"or set SUBMIT_QUEUE_DATABASE_URL to run several on PostgreSQL", dir)
	}
	return lock, nil
}

func sqlitePool(path, options string, connections int, faults *faults) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	source := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(10000)&" + options}
	connector, err := sqlite.NewConnector(source.String())
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(reusingConnector{connector, faults})
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool, nil
}

// sqliteFull takes I/O errors for a full disk too, since that is how SQLite reports a quota.
func sqliteFull(err error) bool {
	return hasSQLiteCode(err, sqlitelib.SQLITE_FULL, sqlitelib.SQLITE_IOERR)
}

func sqliteDamaged(err error) bool {
	return hasSQLiteCode(err, sqlitelib.SQLITE_CORRUPT, sqlitelib.SQLITE_NOTADB)
}

func hasSQLiteCode(err error, codes ...int) bool {
	const primaryCode = 0xff
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains(codes, failure.Code()&primaryCode)
}
