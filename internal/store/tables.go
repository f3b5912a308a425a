package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// table describes one of our tables, which has the same columns in both databases.
type table struct {
	name    string
	columns []column
}

type column struct {
	name string
	// kind is its declared type in SQLite.
	kind string
	// serial says that the database numbers it.
	serial bool
}

// tablesOf lists our tables in a SQLite database, each after those that it refers to. Asking the
// database means that no migration can add a table that backups miss.
func tablesOf(ctx context.Context, q querier) ([]table, error) {
	tables, err := collect(ctx, q, func(rows *sql.Rows) (t table, err error) {
		err = rows.Scan(&t.name)
		return t, err
	}, `SELECT name FROM sqlite_schema
		WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'river_*' AND name NOT GLOB 'goose_*' ORDER BY rowid`)
	if err != nil {
		return nil, err
	}
	for i, t := range tables {
		tables[i].columns, err = collect(ctx, q, func(rows *sql.Rows) (c column, err error) {
			err = rows.Scan(&c.name, &c.kind, &c.serial)
			return c, err
		}, `SELECT name, type, name = 'id' AND type = 'INTEGER' FROM pragma_table_info($1)`, t.name)
		if err != nil {
			return nil, err
		}
	}
	return tables, nil
}

func copyTables(ctx context.Context, tables []table, from querier, to *sql.Tx) error {
	for _, t := range tables {
		if err := t.copy(ctx, from, to); err != nil {
			return fmt.Errorf("copy %s: %w", t.name, err)
		}
	}
	return nil
}

func (t table) copy(ctx context.Context, from querier, to *sql.Tx) error {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = quote(c.name)
	}
	list := strings.Join(names, ", ")
	rows, err := from.QueryContext(ctx, `SELECT `+list+` FROM `+quote(t.name))
	if err != nil {
		return err
	}
	defer rows.Close()
	var values []any
	flush := func() error {
		if len(values) == 0 {
			return nil
		}
		_, err := to.ExecContext(ctx, `INSERT INTO `+quote(t.name)+` (`+list+`) VALUES `+placeholders(len(values)/len(names), len(names)), values...)
		values = values[:0]
		return err
	}
	for rows.Next() {
		row := t.blankRow()
		if err := rows.Scan(row...); err != nil {
			return err
		}
		if values = append(values, row...); len(values) == rowsPerStatement*len(names) {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return flush()
}

// blankRow returns values that can be scanned from one database and passed to the other.
func (t table) blankRow() []any {
	row := make([]any, len(t.columns))
	for i, c := range t.columns {
		if c.kind == "BOOLEAN" {
			row[i] = new(sql.NullBool) // SQLite has only numbers
		} else {
			row[i] = new(sql.Null[any])
		}
	}
	return row
}

// advanceSequences makes PostgreSQL number new rows after those that were copied in.
func advanceSequences(ctx context.Context, tables []table, to *sql.Tx) error {
	for _, t := range tables {
		for _, c := range t.columns {
			if !c.serial {
				continue
			}
			_, err := to.ExecContext(ctx, `SELECT setval(pg_get_serial_sequence($1, $2), max(`+quote(c.name)+`)) FROM `+quote(t.name), t.name, c.name)
			if err != nil {
				return fmt.Errorf("number %s: %w", t.name, err)
			}
		}
	}
	return nil
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }
