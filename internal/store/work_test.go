package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func TestNoWakeUpIsLostAndNoRunsOverlap(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		const wakeUps = 5
		repos := queue.RepoID(300)
		// The race detector makes SQLite many times slower.
		if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			repos = 30
		}
		replicas := []*server{open(t, storage)}
		if storage.DatabaseURL != "" {
			replicas = append(replicas, open(t, storage), open(t, storage))
		}
		asked, seen, running := make([]atomic.Int32, repos+1), make([]atomic.Int32, repos+1), make([]atomic.Int32, repos+1)
		worker := func(_ context.Context, l *Lease) (time.Time, error) {
			if running[l.Repo].Add(1) > 1 {
				t.Errorf("repository %d has two runs at once", l.Repo)
			}
			defer running[l.Repo].Add(-1)
			seen[l.Repo].Store(asked[l.Repo].Load())
			time.Sleep(time.Duration(l.Repo%20) * time.Millisecond)
			return time.Time{}, nil
		}
		for _, s := range replicas {
			s.work(rarely, map[Lane]Worker{LaneQueue: worker})
		}
		var wakers sync.WaitGroup
		for id := queue.RepoID(1); id <= repos; id++ {
			replicas[0].serve(id)
			wakers.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(id)))
				for range wakeUps {
					time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
					asked[id].Add(1)
					if err := replicas[random.IntN(len(replicas))].Wake(t.Context(), LaneQueue, id); err != nil {
						t.Error(err)
					}
				}
			})
		}
		wakers.Wait()
		for id := queue.RepoID(1); id <= repos; id++ {
			eventually(t, "a run follows the last wake-up", func() bool { return seen[id].Load() == wakeUps })
		}
	})
}

func TestWakeUpsDuringARunBringOneMore(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		s.serve(widgets)
		runs := s.puppet(LaneQueue, rarely)
		first := next(t, runs)
		for range 3 {
			ok(t, s.Wake(t.Context(), LaneQueue, widgets))
		}
		first.done()
		second := next(t, runs)
		if !first.Resync || second.Resync {
			t.Errorf("Resync was %v and then %v, want it on the first run only", first.Resync, second.Resync)
		}
		second.done()
		s.rests(LaneQueue, widgets)
		if err := first.Save(t.Context(), Edits{Moments: []state.Moment{{Kind: state.MomentRun}}}); !errors.Is(err, ErrLeaseLost) {
			t.Errorf("a save after its run gave %v", err)
		}
	})
}

func TestTimersFireAndDoNotPileUp(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		s.serve(widgets)
		runs := s.puppet(LaneQueue, rarely)
		wake := time.Now().Add(200 * time.Millisecond)
		next(t, runs).end(wake, nil)
		r := next(t, runs)
		if r.began.Before(wake.Add(-2 * time.Millisecond)) {
			t.Errorf("the timer fired %s early", wake.Sub(r.began))
		}
		r.end(time.Now().Add(-time.Hour), nil)
		for range 10 {
			next(t, runs).end(time.Now().Add(time.Hour), nil)
			s.rests(LaneQueue, widgets)
			if n := s.count(`river_job WHERE queue = 'queue' AND state NOT IN ('running', 'completed')`); n != 0 {
				t.Fatalf("%d jobs wait while the lane rests", n)
			}
			ok(t, s.Wake(t.Context(), LaneQueue, widgets))
		}
	})
}

func TestFailuresAreLoggedOnceAndRetriedWithTheirResync(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		s.serve(widgets)
		runs := s.puppet(LaneQueue, rarely)
		next(t, runs).end(time.Time{}, errors.New("GitHub is down"))
		next(t, runs).result <- func() (time.Time, error) { panic("a bug") }
		r := next(t, runs)
		if !r.Resync {
			t.Error("the resync was dropped by the runs that failed")
		}
		r.done()
		s.rests(LaneQueue, widgets)
		if logs := s.logs(); strings.Count(logs, "GitHub is down") != 1 || strings.Count(logs, "a bug") != 1 {
			t.Errorf("want each failure once in:\n%s", logs)
		}
	})
}

func TestResyncComesEveryPeriod(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		s.serve(widgets)
		queues, app := make(puppet), make(puppet)
		s.work(50*time.Millisecond, map[Lane]Worker{LaneQueue: queues.work, LaneApp: app.work})
		for _, runs := range []puppet{queues, app, queues, app, queues, app} {
			r := next(t, runs)
			if !r.Resync {
				t.Error("an unprompted run has no Resync")
			}
			r.done()
		}
	})
}

func TestPicksRestOnceTheirEventsAreConsumed(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		s.serve(widgets)
		runs := s.puppet(LanePicks, 50*time.Millisecond)
		id := s.receive(Delivery{Lane: LanePicks, Repo: widgets})
		next(t, runs).done()
		again := next(t, runs)
		ok(t, again.Save(t.Context(), Edits{Consumed: []EventID{id}}))
		again.done()
		s.rests(LanePicks, widgets)
	})
}

func TestEventsWaitUntilTheirRepositoryIsServed(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		queues, picks, app := make(puppet), make(puppet), make(puppet)
		s.work(rarely, map[Lane]Worker{LaneQueue: queues.work, LanePicks: picks.work, LaneApp: app.work})
		next(t, app).done()
		s.rests(LaneApp, 0)

		s.receive(Delivery{ID: "early", Lane: LaneQueue, Repo: widgets})
		next(t, app).done()
		ok(t, s.PutRepository(t.Context(), repo(widgets), false))
		s.receive(Delivery{ID: "pick", Lane: LanePicks, Repo: widgets})
		s.rests(LaneQueue, widgets)
		s.rests(LanePicks, widgets)
		s.rests(LaneApp, 0)

		s.serve(widgets)
		for _, runs := range []puppet{queues, picks} {
			r := next(t, runs)
			if events, err := r.Events(t.Context()); err != nil || len(events) != 1 || !r.Resync {
				t.Errorf("got %v, %v and Resync %v; want the event and a resync", events, err, r.Resync)
			}
			r.done()
		}
	})
}

func TestOnlyAChangedRepositoryIsResynced(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		s.serve(widgets)
		runs := s.puppet(LaneQueue, rarely)
		first := next(t, runs)
		renamed := repo(widgets)
		renamed.Name = "sprockets"
		ok(t, s.PutRepository(t.Context(), renamed, true))
		first.done()
		second := next(t, runs)
		if !second.Resync {
			t.Error("a rename during a run brought no resync")
		}
		ok(t, s.PutRepository(t.Context(), renamed, true))
		second.done()
		s.rests(LaneQueue, widgets)
	})
}

func TestAHungRepositoryDelaysNoOther(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		runs := s.puppet(LaneQueue, rarely)
		for id := queue.RepoID(1); id <= 20; id++ {
			s.serve(id)
			if r := next(t, runs); r.Repo != id {
				t.Fatalf("repository %d ran, want %d", r.Repo, id)
			}
		}
	})
}

func TestALandingOutlivesShutdownForAWhile(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		s.timing.grace = time.Second
		s.serve(widgets)
		began := make(chan struct{})
		stop := s.work(rarely, map[Lane]Worker{LaneQueue: func(ctx context.Context, l *Lease) (time.Time, error) {
			landing, cancel := l.Detach(ctx)
			defer cancel()
			close(began)
			<-ctx.Done()
			if err := errors.Join(landing.Err(), l.Err(), l.Save(context.WithoutCancel(landing), Edits{Ledger: &state.Ledger{LastCandidate: 9}})); err != nil {
				t.Errorf("the landing was cut short: %v", err)
			}
			<-landing.Done()
			return time.Time{}, landing.Err()
		}})
		next(t, began)
		stop()
		if logs := s.logs(); logs != "" {
			t.Errorf("a shutdown logged:\n%s", logs)
		}
		live, err := next(t, s.puppet(LaneQueue, rarely)).Load(t.Context())
		if err != nil || live.Repository.Ledger.LastCandidate != 9 {
			t.Errorf("the next run loaded %+v, %v", live, err)
		}
	})
}
