// Package storetest gives each test a database of its own.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/testenv"
)

// Storage returns a fresh SQLite folder, or what Postgres returns when SUBMIT_QUEUE_TEST_ON is "postgres".
func Storage(t testing.TB) config.Storage {
	t.Helper()
	if os.Getenv("SUBMIT_QUEUE_TEST_ON") == "postgres" {
		return Postgres(t)
	}
	return SQLite(t)
}

// SQLite returns a fresh SQLite folder.
func SQLite(t testing.TB) config.Storage { return config.Storage{DataDir: t.TempDir()} }

// Postgres returns a fresh schema on the server that SUBMIT_QUEUE_TEST_DATABASE_URL names, and a
// fresh data folder. The schema is dropped when the test ends.
func Postgres(t testing.TB) config.Storage {
	t.Helper()
	server := os.Getenv("SUBMIT_QUEUE_TEST_DATABASE_URL")
	if server == "" {
		testenv.Missing(t, "set SUBMIT_QUEUE_TEST_DATABASE_URL to test on PostgreSQL")
	}
	u, err := url.Parse(server)
	if err != nil {
		t.Fatalf("SUBMIT_QUEUE_TEST_DATABASE_URL: %v", err)
	}
	schema := "test_" + strings.ToLower(rand.Text())
	execute(t, server, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { execute(t, server, "DROP SCHEMA "+schema+" CASCADE") })
	options := u.Query()
	options.Set("search_path", schema)
	u.RawQuery = options.Encode()
	return config.Storage{DataDir: t.TempDir(), DatabaseURL: u.String()}
}

func execute(t testing.TB, server, statement string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}
