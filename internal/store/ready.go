package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

const (
	// readyTimeout bounds the statements with which Ready tries the database.
	readyTimeout = 3 * time.Second
	// readyBytes is how much must fit in the data folder.
	readyBytes = 256 << 10
	// fullMemory is how long a write that found the disk full keeps Ready failing. A small write
	// may still fit where a delivery does not.
	fullMemory = 10 * time.Second
	// damageMemory is the same for damage, which a resync may meet only once in some minutes.
	damageMemory = 15 * time.Minute
)

// workTables are the tables without which no pull request can land.
var workTables = []string{"repositories", "lanes", "events", "queues", "pulls", "candidates", "candidate_pulls", "moments"}

// Ready fails when the database is unreachable, gone or damaged, or when it or the data folder
// cannot be written.
func (s *Store) Ready(ctx context.Context) error {
	if err := errors.Join(s.checkFiles(), s.faults.recent(time.Now())); err != nil {
		return err
	}
	// Anyone may ask, so those who ask together share one probe.
	probe := s.probes.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readyTimeout)
		defer cancel()
		return nil, errors.Join(s.tryDatabase(ctx), s.tryFolder())
	})
	select {
	case result := <-probe:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// tryDatabase writes a row, and reads one from each table. It borrows no reader, since slow pages
// may have them all.
func (s *Store) tryDatabase(ctx context.Context) error {
	return s.write(ctx, "try the database", func(tx *tx) error {
		for _, table := range workTables {
			skip := func(*sql.Rows) (row struct{}, err error) { return row, nil }
			if _, err := collect(ctx, tx, skip, `SELECT * FROM `+table+` LIMIT 1`); err != nil {
				return fmt.Errorf("read %s: %w", table, err)
			}
		}
		return tx.exec(setCheckpoint, "ready", millis(time.Now()))
	})
}

// tryFolder writes to the data folder, which holds the mirrors even when the database is elsewhere.
func (s *Store) tryFolder() error {
	if s.folder == "" {
		return nil
	}
	file, err := os.CreateTemp(s.folder, ".ready-")
	if err == nil {
		_, err = file.Write(make([]byte, readyBytes))
		err = errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	if err != nil {
		return fmt.Errorf("write to the data folder: %w", err)
	}
	return nil
}

// checkFiles fails once a file that the database holds open has been deleted or replaced. Writes
// to it still succeed, but nobody will read them, and a second server can start beside this one.
func (db *database) checkFiles() error {
	for path, opened := range db.files {
		found, err := os.Stat(path)
		if errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(opened, found) {
			return fmt.Errorf("%s was deleted or replaced while the server ran; "+
				"restore a backup if the database went too, and start the server again", path)
		}
	}
	return nil
}

// faults remembers what real work has run into and a probe might not.
type faults struct {
	mu    sync.Mutex
	worst error
	until time.Time
}

// note takes any error of the database, or nil.
func (f *faults) note(err error) {
	switch {
	case sqliteDamaged(err), postgresDamaged(err):
		f.remember(fmt.Errorf("the database is damaged; restore a backup: %w", err), time.Now().Add(damageMemory))
	case sqliteFull(err), postgresFull(err):
		f.remember(fmt.Errorf("the database's disk is full: %w", err), time.Now().Add(fullMemory))
	}
}

func (f *faults) remember(err error, until time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if until.After(f.until) {
		f.worst, f.until = err, until
	}
}

func (f *faults) recent(now time.Time) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if now.Before(f.until) {
		return f.worst
	}
	return nil
}
