package handlers

import (
	"bufio"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
	"github.com/submit-queue/submit-queue/queue"
)

func TestAStreamOutlivesTheServersTimeoutsAndEndsAtShutdown(t *testing.T) {
	db, err := store.Open(t.Context(), storetest.Storage(t), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	stopping := make(chan struct{})
	server := httptest.NewUnstartedServer(New(Options{Store: db, Stopping: stopping}))
	// Both are over before the stream next looks at the database.
	server.Config.ReadTimeout, server.Config.WriteTimeout = 400*time.Millisecond, time.Millisecond
	server.Start()
	defer server.Close()
	repo := queue.Repository{ID: 7, Owner: "acme", Name: "streams", DefaultBranch: "main"}
	if err := db.PutRepository(t.Context(), repo, true); err != nil {
		t.Fatal(err)
	}
	resp, err := http.Get(server.URL + "/api/v1/repos/acme/streams/events")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	lines := bufio.NewScanner(resp.Body)
	changed := func() bool {
		for lines.Scan() {
			if lines.Text() == "event: change" {
				return true
			}
		}
		return false
	}
	if !changed() {
		t.Fatalf("no first event: %v", lines.Err())
	}
	repo.DefaultBranch = "trunk"
	if err := db.PutRepository(t.Context(), repo, true); err != nil {
		t.Fatal(err)
	}
	if !changed() {
		t.Fatalf("the stream ended early: %v", lines.Err())
	}
	close(stopping)
	if changed() || lines.Err() != nil {
		t.Errorf("the stream did not end cleanly: %v", lines.Err())
	}
}
