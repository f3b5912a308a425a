// Package live tells browsers when to look again. It watches the database, so a change that any
// server makes reaches the browsers of all.
package live

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/submit-queue/submit-queue/handlers/internal/problem"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	// pollEvery is for one repository. A stream about many polls each less often.
	pollEvery    = 500 * time.Millisecond
	pollManyEach = 2 * time.Second
	// heartbeat lets a page tell a quiet queue from a hung server, and keeps proxies from closing the stream.
	heartbeat    = 2 * time.Second
	writeTimeout = 30 * time.Second
	maxStreams   = 2000
)

// Hub serves streams of server-sent events. It is safe for concurrent use.
type Hub struct {
	store    *store.Store
	stopping <-chan struct{}
	streams  *semaphore.Weighted
	watches  sync.Map // queue.RepoID → *watch
}

// watch is the latest reading of one repository, which all its streams share.
type watch struct {
	sync.Mutex
	reading
	at time.Time
}

type reading struct {
	repository state.Repository
	version    string
}

// New returns a Hub whose streams end when stopping is closed.
func New(db *store.Store, stopping <-chan struct{}) *Hub {
	return &Hub{store: db, stopping: stopping, streams: semaphore.NewWeighted(maxStreams)}
}

// Allowed reports whether the viewer may see the repositories as they now are.
type Allowed func(context.Context, ...queue.Repository) bool

// Stream sends a "change" event at once, and again whenever one of the repositories changes, and
// "alive" in between. It ends when one is no longer served or allowed.
func (h *Hub) Stream(w http.ResponseWriter, r *http.Request, repos []queue.Repository, allowed Allowed) error {
	if !h.streams.TryAcquire(1) {
		return problem.New(http.StatusServiceUnavailable, "Too many live streams are open. Poll instead, or try again later.")
	}
	defer h.streams.Release(1)
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	if r.Method == http.MethodHead {
		return nil
	}
	every := pollEvery
	if len(repos) > 1 {
		every = pollManyEach
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	// The server's own deadlines are for requests that end. A writer that has none needs no other.
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	for sent, sentAt := "", time.Now(); ; {
		version, ok := h.version(r.Context(), repos, allowed)
		switch {
		case !ok:
			send(w, "event: end\ndata:\n\n")
		case version != sent:
			ok, sent, sentAt = send(w, fmt.Sprintf("event: change\ndata: %s\n\n", version)), version, time.Now()
		case time.Since(sentAt) > heartbeat-every/2:
			ok, sentAt = send(w, "event: alive\ndata:\n\n"), time.Now()
		}
		if !ok {
			return nil
		}
		select {
		case <-ticker.C:
		case <-r.Context().Done():
			return nil
		case <-h.stopping:
			return nil
		}
	}
}

// send reports whether the browser is still there.
func send(w http.ResponseWriter, text string) bool {
	stream := http.NewResponseController(w)
	_ = stream.SetWriteDeadline(time.Now().Add(writeTimeout))
	_, err := io.WriteString(w, text)
	return err == nil && stream.Flush() == nil
}

// version sums up the repositories. It fails closed: when in doubt, the browser must ask again.
func (h *Hub) version(ctx context.Context, repos []queue.Repository, allowed Allowed) (version string, ok bool) {
	sum := sha256.New()
	current := make([]queue.Repository, len(repos))
	for i, repo := range repos {
		read, err := h.read(ctx, repo.ID)
		if err != nil || !read.repository.Active() {
			return "", false
		}
		current[i] = read.repository.Repository
		sum.Write([]byte(read.version))
	}
	return hex.EncodeToString(sum.Sum(nil)[:8]), allowed(ctx, current...)
}

func (h *Hub) read(ctx context.Context, repo queue.RepoID) (reading, error) {
	found, _ := h.watches.LoadOrStore(repo, &watch{})
	w := found.(*watch)
	w.Lock()
	defer w.Unlock()
	if time.Since(w.at) < pollEvery/2 {
		return w.reading, nil
	}
	version, err := h.store.Version(ctx, repo)
	if err != nil {
		return reading{}, err
	}
	if version != w.version {
		repository, _, err := h.store.Repository(ctx, repo)
		if err != nil {
			return reading{}, err
		}
		w.reading = reading{repository, version}
	}
	w.at = time.Now()
	return w.reading, nil
}
