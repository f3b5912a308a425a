package store

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
)

func TestPicksAreBackedUpAndPrunedOnlyOnceSettled(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		ctx, s := t.Context(), open(t, storage)
		l := s.lease()
		live := &Picks{Source: Source{Number: 1}, Targets: []*Pick{{Branch: "release-1", State: PickOpen, PR: 3}}}
		done := &Picks{Source: Source{Number: 2}, Settled: true}
		ok(t, l.Save(ctx, Change{Picks: []*Picks{live, done}}))
		want(t, []*Picks{live})(s.Picks(ctx, widgets))

		file, fresh := filepath.Join(t.TempDir(), "backup.db"), storetest.SQLite(t)
		ok(t, Backup(ctx, storage, file))
		ok(t, Restore(ctx, fresh, file))
		want(t, []*Picks{live})(open(t, fresh).Picks(ctx, widgets))

		ok(t, s.Prune(ctx, time.Now().Add(-time.Hour)))
		want(t, done)(l.PicksOf(ctx, 2))
		ok(t, s.Prune(ctx, time.Now().Add(time.Hour)))
		want[*Picks](t, nil)(l.PicksOf(ctx, 2))
		want(t, live)(l.PicksOf(ctx, 1))
	})
}
