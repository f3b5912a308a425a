package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	// writeTimeout bounds a transaction, with the wait for its turn.
	writeTimeout = 30 * time.Second
	// writeAttempts is how often a transaction is tried that meets a deadlock or a former primary.
	writeAttempts = 3
	// rowsPerStatement bounds a list of values in one statement.
	rowsPerStatement = 64
)

// tx is a transaction that writes.
type tx struct {
	*sql.Tx
	ctx   context.Context
	store *Store
}

// write runs fn in a transaction, perhaps more than once. Its errors start with what.
func (s *Store) write(ctx context.Context, what string, fn func(*tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if err := s.turns.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	defer s.turns.Release(1)
	return s.writeNow(ctx, what, fn)
}

// writeNow is write without the wait for a turn, and without a timeout.
func (s *Store) writeNow(ctx context.Context, what string, fn func(*tx) error) error {
	err := s.transact(ctx, fn)
	for attempt := 1; attempt < writeAttempts && (postgresDeadlock(err) || postgresReadOnly(err)); attempt++ {
		err = s.transact(ctx, fn)
	}
	if err == nil {
		return nil
	}
	s.faults.note(err)
	return fmt.Errorf("%s: %w", what, err)
}

func (s *Store) transact(ctx context.Context, fn func(*tx) error) error {
	return commit(ctx, s.writer, func(begun *sql.Tx) error { return fn(&tx{Tx: begun, ctx: ctx, store: s}) })
}

// commit runs fn in a transaction, which it commits unless fn fails.
func commit(ctx context.Context, db *sql.DB, fn func(*sql.Tx) error) error {
	begun, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer begun.Rollback() //nolint:errcheck // it does nothing after a commit
	if err := fn(begun); err != nil {
		return err
	}
	return begun.Commit()
}

func (t *tx) exec(query string, args ...any) error {
	_, err := t.ExecContext(t.ctx, query, args...)
	return err
}

// querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// view runs fn with queries that all see the database as of one moment.
func (s *Store) view(ctx context.Context, fn func(querier) error) error {
	begun, err := s.reader.BeginTx(ctx, &s.snapshot)
	if err != nil {
		return err
	}
	defer begun.Rollback() //nolint:errcheck // it wrote nothing
	return fn(begun)
}

// collect runs a query and scans each of its rows.
func collect[T any](ctx context.Context, q querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		v, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, rows.Err()
}

// records runs a query whose one column is a JSON document.
func records[T any](ctx context.Context, q querier, query string, args ...any) ([]*T, error) {
	return collect(ctx, q, func(rows *sql.Rows) (*T, error) {
		v := new(T)
		return v, rows.Scan(document{v})
	}, query, args...)
}

// record is records for at most one row. With none it returns nil.
func record[T any](ctx context.Context, q querier, query string, args ...any) (*T, error) {
	all, err := records[T](ctx, q, query, args...)
	if len(all) == 0 {
		return nil, err
	}
	return all[0], nil
}

// exists reports whether a query has any row.
func exists(ctx context.Context, q querier, query string, args ...any) (bool, error) {
	var found bool
	err := q.QueryRowContext(ctx, `SELECT EXISTS (`+query+`)`, args...).Scan(&found)
	return found, err
}

// document scans a JSON column into the value that it points at.
type document struct{ into any }

// Scan implements sql.Scanner.
func (d document) Scan(column any) error {
	stored, ok := column.(string)
	if !ok {
		return errors.New("the column is not text")
	}
	return json.Unmarshal([]byte(stored), d.into)
}

// placeholders returns "($1, $2), ($3, $4)" for two rows of two columns.
func placeholders(rows, columns int) string {
	var b strings.Builder
	for i := range rows * columns {
		switch {
		case i == 0:
			b.WriteString("($")
		case i%columns == 0:
			b.WriteString("), ($")
		default:
			b.WriteString(", $")
		}
		b.WriteString(strconv.Itoa(i + 1))
	}
	return b.String() + ")"
}

// text makes users' text fit a column: PostgreSQL refuses NUL and invalid UTF-8.
func text[S ~string](s S) string {
	return strings.ReplaceAll(strings.ToValidUTF8(string(s), "\uFFFD"), "\x00", "\uFFFD")
}

// millis is a time as a column holds it, and timeOf the reverse.
func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func timeOf(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}
