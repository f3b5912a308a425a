package server

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/store"
)

// shareEvery is how often replicas tell each other what they have written to GitHub.
const shareEvery = 5 * time.Second

// sharer keeps all replicas together within GitHub's secondary limits, across restarts too.
type sharer struct {
	id    string
	store *store.Store
	app   *github.App
	log   *slog.Logger
}

// run shares until ctx ends, and then leaves this process's part of the limits to the others.
func (s sharer) run(ctx context.Context) {
	ticks := time.NewTicker(shareEvery)
	defer ticks.Stop()
	for {
		select {
		case <-ticks.C:
			s.share(ctx, 3*shareEvery)
		case <-ctx.Done():
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
			defer cancel()
			s.share(last, 0)
			return
		}
	}
}

// share leaves what was last heard in force if it fails.
func (s sharer) share(ctx context.Context, live time.Duration) {
	note, _ := json.Marshal(s.app.Writes()) // numbers and times cannot fail
	others, err := s.store.Announce(ctx, s.id, note, live)
	if err != nil {
		if ctx.Err() == nil {
			s.log.Warn("cannot share GitHub's limits with the other replicas", "error", err)
		}
		return
	}
	running, writes := 1, make([]github.Writes, len(others))
	for i, other := range others {
		if other.Live {
			running++
		}
		_ = json.Unmarshal(other.Note, &writes[i]) // a note that we cannot read tells of no writes
	}
	s.app.Share(running, writes)
}
