package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/submit-queue/submit-queue/config"
)

// Store is an open database. It is safe for concurrent use.
type Store struct {
	*database
	folder string
	log    *slog.Logger
	jobs   *river.Client[*sql.Tx]
	intake *intake
	timing timing
	// turns lines up all writers but the intake, so that a delivery never waits behind many runs.
	turns *semaphore.Weighted

	probes  singleflight.Group
	closing func() error
}

// database is all that differs between SQLite and PostgreSQL.
type database struct {
	// On SQLite the writer has one connection, so it must not be used inside its own transaction.
	writer, reader *sql.DB
	// shared says that other servers may be using the database too.
	shared bool
	// clock is an SQL expression for the database's time, and forUpdate the suffix that locks a row.
	clock, forUpdate string
	// snapshot makes a transaction read from one moment.
	snapshot sql.TxOptions
	driver   jobDriver
	faults   *faults
	// files holds the files that must stay in place while it is open, by path.
	files   map[string]os.FileInfo
	migrate func(context.Context) error
	close   func() error
}

// Open opens the database that the settings name, and creates or upgrades its schema.
func Open(ctx context.Context, storage config.Storage, log *slog.Logger) (*Store, error) {
	if storage.DataDir != "" {
		if err := os.MkdirAll(storage.DataDir, 0o700); err != nil {
			return nil, fmt.Errorf("create the data folder: %w; set SUBMIT_QUEUE_DATA_DIR to one that can be written", err)
		}
	}
	db, err := openDatabase(ctx, storage, log)
	if err != nil {
		return nil, err
	}
	if err := db.migrate(ctx); err != nil {
		return nil, errors.Join(err, db.close())
	}
	jobs, err := newJobClient(db.driver)
	if err != nil {
		return nil, errors.Join(err, db.close())
	}
	s := &Store{database: db, folder: storage.DataDir, log: log, jobs: jobs, timing: defaultTiming}
	s.turns = semaphore.NewWeighted(int64(max(1, db.writer.Stats().MaxOpenConnections/2)))
	s.intake = startIntake(s)
	s.closing = sync.OnceValue(func() error {
		s.intake.stop()
		return db.close()
	})
	return s, nil
}

func openDatabase(ctx context.Context, storage config.Storage, log *slog.Logger) (*database, error) {
	if storage.DatabaseURL != "" {
		return openPostgres(ctx, storage.DatabaseURL, log)
	}
	return openSQLite(storage.DataDir)
}

// Close closes the database. Call it after Work has returned.
func (s *Store) Close() error { return s.closing() }

// Checkpoint returns the time that was last set under name, or the zero time.
func (s *Store) Checkpoint(ctx context.Context, name string) (time.Time, error) {
	var at int64
	err := s.reader.QueryRowContext(ctx, `SELECT at FROM checkpoints WHERE name = $1`, name).Scan(&at)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return time.Time{}, fmt.Errorf("read checkpoint %q: %w", name, err)
	}
	return timeOf(at), nil
}

const setCheckpoint = `INSERT INTO checkpoints (name, at) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET at = excluded.at`

// SetCheckpoint remembers a time under name, to the millisecond.
func (s *Store) SetCheckpoint(ctx context.Context, name string, t time.Time) error {
	return s.write(ctx, "set checkpoint "+name, func(tx *tx) error {
		return tx.exec(setCheckpoint, name, millis(t))
	})
}
