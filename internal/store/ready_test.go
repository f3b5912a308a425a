//go:build unix

package store

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
)

func TestAServerWhoseFilesAreGoneIsNotReadyAndStops(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(*testing.T, config.Storage){
		"folder deleted and made again": func(t *testing.T, storage config.Storage) {
			ok(t, os.RemoveAll(storage.DataDir))
			ok(t, os.Mkdir(storage.DataDir, 0o700))
		},
		"second server in its place": func(t *testing.T, storage config.Storage) {
			ok(t, os.RemoveAll(storage.DataDir))
			open(t, storage)
		},
		"lock deleted": func(t *testing.T, storage config.Storage) {
			ok(t, os.Remove(filepath.Join(storage.DataDir, lockFile)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storage := storetest.SQLite(t)
			s := open(t, storage)
			s.timing.sweep = hasty.sweep
			runs, stopped := make(puppet), make(chan error, 1)
			go func() { stopped <- s.Work(t.Context(), rarely, map[Lane]Worker{LaneApp: runs.work}) }()
			running := next(t, runs)
			ok(t, s.Ready(t.Context()))

			harm(t, storage)
			wantError(t, s.Ready(t.Context()), "deleted or replaced")
			wantError(t, next(t, stopped), "deleted or replaced")
			if running.ctx.Err() == nil {
				t.Error("a run goes on")
			}
		})
	}
}

func TestAMissingTableRefusesReadiness(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		_, err := s.writer.Exec(`DROP TABLE pulls`)
		ok(t, err)
		wantError(t, s.Ready(t.Context()), "read pulls")
	})
}

// damage returns a store with many events, after overwriting the page of them that a query selects.
func damage(t *testing.T, page string) *server {
	storage := storetest.SQLite(t)
	s := open(t, storage)
	for range 20 {
		s.receive(Delivery{Lane: LaneQueue, Repo: widgets, Payload: make([]byte, 2000)})
	}
	var offset, size int64
	ok(t, s.reader.QueryRow(`SELECT pgoffset, pgsize FROM dbstat WHERE name = 'events' AND `+page).Scan(&offset, &size))
	ok(t, s.Close())
	file, err := os.OpenFile(filepath.Join(storage.DataDir, sqliteFile), os.O_WRONLY, 0)
	ok(t, err)
	_, err = file.WriteAt(bytes.Repeat([]byte{0xff}, int(size)), offset)
	ok(t, err)
	ok(t, file.Close())
	return open(t, storage)
}

func TestACorruptTableRefusesReadiness(t *testing.T) {
	t.Parallel()
	wantError(t, damage(t, `path = '/'`).Ready(t.Context()), "malformed")
}

func TestDamageThatOnlyWorkMeetsRefusesReadiness(t *testing.T) {
	t.Parallel()
	s := damage(t, `path = '/004/'`)
	ok(t, s.Ready(t.Context()))
	_, err := s.lease().Events(t.Context())
	wantError(t, err, "malformed")
	wantError(t, s.Ready(t.Context()), "restore a backup")
}
