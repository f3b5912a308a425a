package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// Readers have their own pool, so that slow pages cannot hold up deliveries and leases.
	postgresWriters = 8
	postgresReaders = 4
	// writeSilence outlasts the locks of a frozen replica, and leaves a lease time for a second renewal.
	writeSilence = 7 * time.Second
	readSilence  = 15 * time.Second
	// pingSilence is for the ping that a connection gets after it has been idle.
	pingSilence = time.Second
	// connectionLifetime bounds how long a failover that shows no sign can go unnoticed.
	connectionLifetime = 5 * time.Minute
)

// pools are a server's connections to PostgreSQL, which follow the primary through a failover.
//
// A former primary may close its connections, refuse writes or fall silent. One connection that
// meets a refusal or silence retires all the others, or the readers would go on reading old records.
type pools struct{ writer, reader, listener *pgxpool.Pool }

// openPools connects to nothing yet. It tells faults of every error that PostgreSQL sends.
func openPools(ctx context.Context, settings *pgxpool.Config, faults *faults) (*pools, error) {
	p := &pools{}
	open := func(connections int32, silence time.Duration) (*pgxpool.Pool, error) {
		c := settings.Copy()
		// A silent connection keeps its place in the pool for the 15 seconds that it takes to close.
		c.MinConns, c.MinIdleConns, c.MaxConns = 0, 0, 2*connections
		c.MaxConnLifetime, c.MaxConnLifetimeJitter, c.PingTimeout = connectionLifetime, connectionLifetime/10, pingSilence
		c.ConnConfig.Tracer = statementTimeout{silence, p.retire}
		keepsOpen := c.ConnConfig.OnPgError
		c.ConnConfig.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
			faults.note(err)
			if postgresReadOnly(err) {
				p.retire()
			}
			return keepsOpen(conn, err)
		}
		return pgxpool.NewWithConfig(ctx, c)
	}
	var errs [3]error
	p.writer, errs[0] = open(postgresWriters, writeSilence)
	p.reader, errs[1] = open(postgresReaders, readSilence)
	p.listener, errs[2] = open(1, readSilence)
	return p, errors.Join(errs[:]...)
}

// retire closes the idle connections, and each of the others when it is given back.
func (p *pools) retire() {
	p.writer.Reset()
	p.reader.Reset()
}

func (p *pools) close() {
	p.writer.Close()
	p.reader.Close()
	p.listener.Close()
}

// sqlOver lets database/sql use so many of a pool's connections at once.
func sqlOver(pool *pgxpool.Pool, connections int) *sql.DB {
	db := stdlib.OpenDBFromPool(pool)
	db.SetMaxOpenConns(connections)
	return db
}

// statementTimeout is a pgx.QueryTracer that gives every statement a deadline. River's have none
// of their own, and PostgreSQL's statement_timeout cannot help when its answers no longer arrive.
type statementTimeout struct {
	limit   time.Duration
	expired func()
}

type stopTimeoutKey struct{}

var errSilent = errors.New("the database did not answer")

// TraceQueryStart implements pgx.QueryTracer.
func (t statementTimeout) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	ctx, stop := context.WithTimeoutCause(ctx, t.limit, errSilent)
	return context.WithValue(ctx, stopTimeoutKey{}, stop)
}

// TraceQueryEnd implements pgx.QueryTracer.
func (t statementTimeout) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryEndData) {
	if errors.Is(context.Cause(ctx), errSilent) {
		t.expired()
	}
	ctx.Value(stopTimeoutKey{}).(context.CancelFunc)()
}
