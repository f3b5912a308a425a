// Package testenv lets tests depend on more than Go and git without ever being skipped in CI.
package testenv

import (
	"os"
	"testing"
)

// Missing ends a test whose prerequisite is absent: it skips, or fails when
// SUBMIT_QUEUE_TEST_ALL says that everything should have been installed.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("SUBMIT_QUEUE_TEST_ALL") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}
