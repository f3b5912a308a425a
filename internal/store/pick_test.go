package store

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
)

func TestPicksAreBackedUpAndPrunedOnlyOnceSettled(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		ctx, s := t.Context(), open(t, storage)
		l := s.lease()
		live := &state.Picks{Source: state.PickSource{Number: 1}, Targets: []*state.Pick{{Branch: "release-1", State: state.PickOpen, PR: 3}}}
		done := &state.Picks{Source: state.PickSource{Number: 2}, Settled: true}
		ok(t, l.Save(ctx, Edits{Picks: []*state.Picks{live, done}}))
		want(t, []*state.Picks{live})(s.Picks(ctx, widgets))

		file, fresh := filepath.Join(t.TempDir(), "backup.db"), storetest.SQLite(t)
		ok(t, Backup(ctx, storage, file))
		ok(t, Restore(ctx, fresh, file))
		want(t, []*state.Picks{live})(open(t, fresh).Picks(ctx, widgets))

		ok(t, s.Prune(ctx, time.Now().Add(-time.Hour)))
		want(t, done)(l.PicksOf(ctx, 2))
		ok(t, s.Prune(ctx, time.Now().Add(time.Hour)))
		want[*state.Picks](t, nil)(l.PicksOf(ctx, 2))
		want(t, live)(l.PicksOf(ctx, 1))
	})
}
