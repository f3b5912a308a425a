package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/submit-queue/submit-queue/config"
)

// Backup writes the database, as of one moment, to a new file. It neither disturbs a running
// server nor upgrades the schema. The file is a SQLite database, whichever kind it came from.
func Backup(ctx context.Context, storage config.Storage, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists; name a new file", path)
	}
	// Only a whole backup gets the name.
	scratch, err := os.MkdirTemp(filepath.Dir(path), ".submit-queue-backup-")
	if err != nil {
		return fmt.Errorf("write beside %s: %w", path, err)
	}
	defer os.RemoveAll(scratch)
	draft, err := os.OpenFile(filepath.Join(scratch, sqliteFile), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer draft.Close()
	if storage.DatabaseURL != "" {
		err = backUpPostgres(ctx, storage.DatabaseURL, draft.Name())
	} else {
		err = backUpSQLite(ctx, storage.DataDir, draft.Name())
	}
	if err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

func backUpSQLite(ctx context.Context, dir, to string) error {
	path := filepath.Join(dir, sqliteFile)
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("no database to back up (%w); give the server's SUBMIT_QUEUE_DATA_DIR or SUBMIT_QUEUE_DATABASE_URL", err)
	}
	source, err := sqlitePool(path, "mode=rw", 1, &faults{})
	if err != nil {
		return err
	}
	defer source.Close()
	if _, err := source.ExecContext(ctx, `VACUUM INTO $1`, to); err != nil {
		return fmt.Errorf("copy %s: %w", path, err)
	}
	return nil
}

func backUpPostgres(ctx context.Context, url, to string) error {
	settings, err := postgresSettings(url)
	if err != nil {
		return err
	}
	// Unlike a server, a backup may read from a standby, and take its time.
	db := stdlib.OpenDB(*settings.ConnConfig)
	defer db.Close()
	source, err := db.BeginTx(ctx, &postgresSnapshot)
	if err != nil {
		return fmt.Errorf("reach the database in SUBMIT_QUEUE_DATABASE_URL: %w", err)
	}
	defer source.Rollback() //nolint:errcheck // it wrote nothing
	if _, err := source.ExecContext(ctx, postgresPatience); err != nil {
		return err
	}
	version, err := schemaVersion(ctx, source)
	if err != nil {
		return fmt.Errorf("SUBMIT_QUEUE_DATABASE_URL names no database of submit-queue: %w", err)
	}
	file, err := sqlitePool(to, "_pragma=synchronous(OFF)", 1, &faults{})
	if err != nil {
		return err
	}
	defer file.Close()
	schema, err := schemaOf(file, goose.DialectSQLite3, "sqlite")
	if err != nil {
		return err
	}
	if err := checkVersion(schema, version); err != nil {
		return err
	}
	if _, err := schema.UpTo(ctx, version); err != nil {
		return err
	}
	tables, err := tablesOf(ctx, file)
	if err != nil {
		return err
	}
	return commit(ctx, file, func(target *sql.Tx) error { return copyTables(ctx, tables, source, target) })
}

// Restore loads a backup into an empty database of either kind, whole or not at all.
func Restore(ctx context.Context, storage config.Storage, path string) error {
	scratch, err := os.MkdirTemp("", "submit-queue-restore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	source, err := openBackup(ctx, path, scratch)
	if err != nil {
		return err
	}
	defer source.close() //nolint:errcheck // it is a copy
	tables, err := tablesOf(ctx, source.reader)
	if err != nil {
		return err
	}
	s, err := Open(ctx, storage, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer s.Close()
	return commit(ctx, s.writer, func(target *sql.Tx) error {
		// A server that has run on it has left at least the App's lane.
		used, err := exists(ctx, target, `SELECT 1 FROM lanes`)
		if err != nil {
			return err
		}
		if used {
			return errors.New("the database is not empty; restore into a new data folder or a new PostgreSQL database")
		}
		if s.shared {
			if _, err := target.ExecContext(ctx, postgresPatience); err != nil {
				return err
			}
		}
		if err := copyTables(ctx, tables, source.reader, target); err != nil {
			return err
		}
		if s.shared {
			if err := advanceSequences(ctx, tables, target); err != nil {
				return err
			}
		}
		// Jobs and leases are not restored. A server makes new ones when it starts.
		_, err = target.ExecContext(ctx, `UPDATE lanes SET dirty = dirty OR job_id <> 0 OR leased_until <> 0, job_id = 0, leased_until = 0`)
		return err
	})
}

// openBackup opens a copy of the backup in dir, checked and upgraded to today's schema.
func openBackup(ctx context.Context, path, dir string) (*database, error) {
	if err := copyFile(path, filepath.Join(dir, sqliteFile)); err != nil {
		return nil, fmt.Errorf("read the backup: %w", err)
	}
	db, err := openSQLite(dir)
	if err != nil {
		return nil, err
	}
	if err := checkBackup(ctx, db.reader); err != nil {
		return nil, errors.Join(fmt.Errorf("%s is damaged, or was not written by \"submit-queue backup\": %w", path, err), db.close())
	}
	if err := db.migrate(ctx); err != nil {
		return nil, errors.Join(err, db.close())
	}
	return db, nil
}

func checkBackup(ctx context.Context, q querier) error {
	var verdict string
	if err := q.QueryRowContext(ctx, `PRAGMA integrity_check(1)`).Scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return errors.New(verdict)
	}
	_, err := schemaVersion(ctx, q)
	return err
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
