package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
)

const (
	connectTimeout = 10 * time.Second
	// A replica that freezes inside a transaction must not keep its row locks.
	postgresSession = `SET idle_in_transaction_session_timeout = '5s'`
	// A backup or a restore may have to wait for a slow disk.
	postgresPatience = `SET LOCAL idle_in_transaction_session_timeout = '10min'`
)

var postgresSnapshot = sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}

func openPostgres(ctx context.Context, url string, log *slog.Logger) (*database, error) {
	settings, err := postgresSettings(url)
	if err != nil {
		return nil, err
	}
	if settings.ConnConfig.ValidateConnect == nil {
		settings.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	faults := &faults{}
	pools, err := openPools(ctx, settings, faults)
	if err != nil {
		return nil, err
	}
	writer, reader := sqlOver(pools.writer, postgresWriters), sqlOver(pools.reader, postgresReaders)
	return &database{
		writer:    writer,
		reader:    reader,
		shared:    true,
		clock:     `CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)`,
		forUpdate: ` FOR UPDATE`,
		snapshot:  postgresSnapshot,
		driver:    riverdatabasesql.NewWithPgxListener(writer, pools.listener),
		faults:    faults,
		migrate:   func(ctx context.Context) error { return migratePostgres(ctx, settings.ConnConfig, log) },
		close: func() error {
			defer pools.close()
			return errors.Join(reader.Close(), writer.Close())
		},
	}, nil
}

func postgresSettings(url string) (*pgxpool.Config, error) {
	settings, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The cause quotes the URL, and hides the password only where it can tell which part that is.
		return nil, errors.New("SUBMIT_QUEUE_DATABASE_URL cannot be used; write it as postgres://user:password@host:5432/database, " +
			"percent-encode the password, and check its options and the files that they name")
	}
	if settings.ConnConfig.ConnectTimeout == 0 {
		settings.ConnConfig.ConnectTimeout = connectTimeout
	}
	settings.ConnConfig.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		return conn.Exec(ctx, postgresSession).Close()
	}
	return settings, nil
}

// migratePostgres has connections of its own, on which a statement may take any time.
func migratePostgres(ctx context.Context, settings *pgx.ConnConfig, log *slog.Logger) error {
	db := stdlib.OpenDB(*settings)
	defer db.Close()
	var schema sql.NullString
	var path string
	if err := db.QueryRowContext(ctx, `SELECT current_schema(), current_setting('search_path')`).Scan(&schema, &path); err != nil {
		return fmt.Errorf("reach the database in SUBMIT_QUEUE_DATABASE_URL: %w", err)
	}
	if !schema.Valid {
		return fmt.Errorf("the database's search_path (%s) names no schema that exists and that this role may use; "+
			"create the schema, grant USAGE and CREATE on it, or correct search_path in SUBMIT_QUEUE_DATABASE_URL", path)
	}
	unlock, err := lockSchema(ctx, settings, defaultTiming.lease, log)
	if err != nil {
		return err
	}
	defer unlock()
	return migrate(ctx, db, riverdatabasesql.New(db), goose.DialectPostgres, "postgres")
}

const schemaLock = `(hashtext('submit-queue'), hashtext(current_schema()))`

// lockSchema waits until no other replica is migrating. goose's own lock would not cover River's
// migrations. The lock ends with its connection, which PostgreSQL closes once its holder has been
// silent for the length of lease: a replica that hangs must not keep the others from starting.
func lockSchema(ctx context.Context, settings *pgx.ConnConfig, lease time.Duration, log *slog.Logger) (unlock func(), err error) {
	conn, err := pgx.ConnectConfig(ctx, settings)
	if err != nil {
		return nil, fmt.Errorf("reach the database in SUBMIT_QUEUE_DATABASE_URL: %w", err)
	}
	var got bool
	err = conn.QueryRow(ctx, `SELECT set_config('idle_session_timeout', $1, false), pg_try_advisory_lock`+schemaLock,
		fmt.Sprint(lease.Milliseconds())).Scan(nil, &got)
	if err == nil && !got {
		log.Info("waiting for another server to finish checking or upgrading the schema")
		_, err = conn.Exec(ctx, `SELECT pg_advisory_lock`+schemaLock)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("lock the database's schema: %w", err), conn.Close(ctx))
	}
	kept, release := context.WithCancel(ctx)
	var holding sync.WaitGroup
	holding.Go(func() {
		for conn.Ping(kept) == nil {
			select {
			case <-time.After(lease / 10):
			case <-kept.Done():
			}
		}
	})
	return func() {
		release()
		holding.Wait()
		_ = conn.Close(ctx)
	}, nil
}

func postgresDeadlock(err error) bool { return postgresCode(err) == "40P01" }

func postgresFull(err error) bool { return postgresCode(err) == "53100" }

func postgresReadOnly(err error) bool { return postgresCode(err) == "25006" }

func postgresDamaged(err error) bool {
	return postgresCode(err) == "XX001" || postgresCode(err) == "XX002"
}

func postgresCode(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}
