package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// keptStatements is more than the kinds of statement that a server runs often.
const keptStatements = 128

// reusingConnector makes SQLite connections keep their compiled statements, as pgx does by
// itself. Compiling River's statements anew costs more than running them.
type reusingConnector struct {
	driver.Connector
	// faults hears of each statement that fails.
	faults *faults
}

// sqliteConn is what database/sql uses of a SQLite connection.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

type sqliteStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func (c reusingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	idle, err := simplelru.NewLRU[string, sqliteStmt](keptStatements, nil)
	if err != nil {
		return nil, err
	}
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn, ok := opened.(sqliteConn)
	if !ok {
		return nil, errors.Join(fmt.Errorf("a %T is no SQLite connection", opened), opened.Close())
	}
	return &reusingConn{conn, idle, c.faults}, nil
}

// reusingConn needs no lock: database/sql makes one call at a time on a connection and its rows.
type reusingConn struct {
	sqliteConn
	// idle holds the statements that are not in use, by their SQL.
	idle   *simplelru.LRU[string, sqliteStmt]
	faults *faults
}

func (c *reusingConn) take(ctx context.Context, query string) (sqliteStmt, error) {
	if stmt, ok := c.idle.Peek(query); ok {
		c.idle.Remove(query)
		return stmt, nil
	}
	prepared, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	stmt, ok := prepared.(sqliteStmt)
	if !ok {
		return nil, errors.Join(fmt.Errorf("a %T is no SQLite statement", prepared), prepared.Close())
	}
	return stmt, nil
}

// keep takes back a statement, unless its use ended in an error, which it returns.
func (c *reusingConn) keep(query string, stmt sqliteStmt, err error) error {
	c.faults.note(err)
	if err != nil || c.idle.Contains(query) {
		_ = stmt.Close() // it would only repeat err
		return err
	}
	if c.idle.Len() == keptStatements {
		_, oldest, _ := c.idle.RemoveOldest()
		_ = oldest.Close()
	}
	c.idle.Add(query, stmt)
	return nil
}

func (c *reusingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	stmt, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	result, err := stmt.ExecContext(ctx, args)
	return result, c.keep(query, stmt, err)
}

func (c *reusingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	stmt, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := stmt.QueryContext(ctx, args)
	if err != nil {
		return nil, c.keep(query, stmt, err)
	}
	return reusingRows{rows, func() error { return c.keep(query, stmt, rows.Close()) }}, nil
}

func (c *reusingConn) Close() error {
	for _, stmt := range c.idle.Values() {
		_ = stmt.Close()
	}
	return c.sqliteConn.Close()
}

type reusingRows struct {
	driver.Rows
	close func() error
}

func (r reusingRows) Close() error { return r.close() }
