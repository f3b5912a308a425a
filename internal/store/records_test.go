package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func pull(number queue.Number, is queue.PullState, settled bool) *state.Pull {
	p := &state.Pull{Queue: "main", Settled: settled}
	p.Number, p.State = number, is
	return p
}

func candidate(id queue.CandidateID, settled bool, prs ...queue.Number) *state.Candidate {
	c := &state.Candidate{Queue: "main", PRs: prs, Settled: settled}
	c.ID, c.Commit = id, queue.SHA(fmt.Sprintf("%040d", id))
	return c
}

// want compares a call's result with what it should be.
func want[T any](t *testing.T, expected T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		ok(t, err)
		if diff := cmp.Diff(expected, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestRecordsSurviveARestart(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		ctx, s := t.Context(), open(t, storage)
		s.serve(widgets)
		runs := make(puppet)
		stop := s.work(rarely, map[Lane]Worker{LaneQueue: runs.work})
		ledger := state.Ledger{LastCandidate: 3, Rules: state.Rules{Text: []byte("\xff\x00")}}
		queues := []*state.Queue{{Branch: "Zeta"}, {Branch: "main", Tip: "abc"}}
		pulls := []*state.Pull{pull(10, queue.PullOpen, false), pull(9, queue.PullOpen, false), pull(8, queue.PullMerged, true)}
		candidates := []*state.Candidate{candidate(3, false, 9, 10), candidate(2, false, 9), candidate(1, true, 8, 9)}
		moment := state.Moment{
			At: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Kind: state.MomentMerged, Queue: "main", PR: 8,
			Actor: "ann", Subject: "Fix it", Candidate: 1, Commit: "abc", Duration: time.Minute,
		}
		ok(t, next(t, runs).Save(ctx, Edits{Ledger: &ledger, Queues: queues, Pulls: pulls, Candidates: candidates, Moments: []state.Moment{moment}}))
		ok(t, s.SetCheckpoint(ctx, "searched", moment.At))
		stop()
		ok(t, s.PutRepository(ctx, repo(widgets), false))
		ok(t, s.Close())

		s = open(t, storage)
		want(t, []state.Repository{{Repository: repo(widgets), Ledger: ledger}})(s.Repositories(ctx))
		l := s.lease()
		want(t, state.Records{
			Repository: state.Repository{Repository: repo(widgets), Served: true, Ledger: ledger}, Queues: queues,
			Pulls: []*state.Pull{pulls[1], pulls[0]}, Candidates: []*state.Candidate{candidates[1], candidates[0]},
		})(l.Load(ctx))
		want(t, state.Records{})(s.Read(ctx, gadgets))
		want(t, pulls[2])(l.Pull(ctx, 8))
		want[*state.Pull](t, nil)(l.Pull(ctx, 7))
		want(t, true)(l.Built(ctx, candidates[2].Commit))
		want(t, false)(l.Built(ctx, "abc"))
		want(t, []state.Moment{moment})(s.PullMoments(ctx, widgets, 8))
		want(t, moment.At)(s.Checkpoint(ctx, "searched"))
		want(t, time.Time{})(s.Checkpoint(ctx, "other"))
		candidates[2].Flaked = true
		want(t, candidates[2])(l.MarkFlaked(ctx, 1))
		want[*state.Candidate](t, nil)(l.MarkFlaked(ctx, 4))
		want(t, candidates[2:])(s.PullCandidates(ctx, widgets, 8))
	})
}

func TestAnyTextCanBeStored(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		const odd = "a\x00b\xffc'); --"
		ctx, s := t.Context(), open(t, storage)
		l := s.lease()
		p := pull(1, queue.PullOpen, false)
		p.Title, p.Queue = odd, odd
		ok(t, l.Save(ctx, Edits{Pulls: []*state.Pull{p}, Moments: []state.Moment{{PR: 1, Subject: odd}}}))
		s.receive(Delivery{ID: odd, Lane: LaneQueue, Repo: widgets, Payload: []byte(odd)})

		p.Title, p.Queue = "a\x00b\uFFFDc'); --", "a\x00b\uFFFDc'); --"
		want(t, p)(l.Pull(ctx, 1))
		want(t, []state.Moment{{PR: 1, Subject: "a\uFFFDb\uFFFDc'); --"}})(s.PullMoments(ctx, widgets, 1))
		events, err := l.Events(ctx)
		want(t, []byte(odd))(events[0].Payload, err)
	})
}

func TestSaveSkipsWhatHasNotChanged(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		ctx, s := t.Context(), open(t, storage)
		s.serve(widgets)
		runs := s.puppet(LaneQueue, rarely)
		first := next(t, runs)
		ok(t, first.Save(ctx, Edits{Pulls: []*state.Pull{pull(1, queue.PullOpen, false)}}))
		first.end(time.Now(), nil)

		l := next(t, runs)
		live, err := l.Load(ctx)
		ok(t, err)
		change := Edits{Ledger: &live.Repository.Ledger, Pulls: live.Pulls}
		// Nothing that touches the database can succeed with this context.
		ended, cancel := context.WithCancel(ctx)
		cancel()
		ok(t, l.Save(ended, change))
		live.Pulls[0].Title = "Changed"
		wantError(t, l.Save(ended, change), "canceled")
		ok(t, l.Save(ctx, change))
		ok(t, l.Save(ended, change))
		want(t, live)(s.Read(ctx, widgets))
	})
}

func TestARepeatedDeliveryHasOneEffect(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		const deliveries = 100
		ctx, s := t.Context(), open(t, storage)
		l := s.lease()
		var stored sync.Map
		var senders sync.WaitGroup
		for i := range 3 * deliveries {
			senders.Go(func() {
				name := DeliveryID(fmt.Sprint(i / 3))
				id, err := s.Receive(ctx, Delivery{name, LaneQueue, widgets, []byte(name)})
				if err != nil {
					t.Error(err)
				} else if id != 0 {
					if _, twice := stored.LoadOrStore(name, id); twice {
						t.Errorf("delivery %s was stored twice", name)
					}
				}
			})
		}
		senders.Wait()
		events, err := l.Events(ctx)
		want(t, deliveries)(len(events), err)
		var ids []EventID
		for _, e := range events {
			if id, _ := stored.Load(e.Delivery); id != e.ID || string(e.Payload) != string(e.Delivery) {
				t.Errorf("event %+v was announced as %v", e, id)
			}
			ids = append(ids, e.ID)
		}

		want(t, false)(s.Consumed(ctx, ids[0]))
		ok(t, l.Save(ctx, Edits{Consumed: ids}))
		want(t, true)(s.Consumed(ctx, ids[0]))
		want[EventID](t, 0)(s.Receive(ctx, Delivery{ID: "0", Lane: LaneQueue, Repo: widgets}))
		want[[]Event](t, nil)(l.Events(ctx))
	})
}

func TestSaveSendsEventsToAnotherLane(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		s := open(t, storage)
		s.serve(widgets)
		queues, picks := make(puppet), make(puppet)
		s.work(rarely, map[Lane]Worker{LaneQueue: queues.work, LanePicks: picks.work})
		named, nameless := Delivery{"pick", LanePicks, widgets, []byte("a")}, Delivery{"", LanePicks, widgets, []byte("b")}
		ok(t, next(t, queues).Save(t.Context(), Edits{Send: []Delivery{named, nameless, named, nameless}}))
		events, err := next(t, picks).Events(t.Context())
		var payloads string
		for _, e := range events {
			payloads += string(e.Payload)
		}
		want(t, "abb")(payloads, err)
	})
}

func TestPruneKeepsWhatIsLiveOrRecent(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		ctx, s := t.Context(), open(t, storage)
		l := s.lease()
		later := time.Now().Add(time.Hour)
		change := Edits{
			Pulls:      []*state.Pull{pull(1, queue.PullOpen, false), pull(2, queue.PullOpen, true), pull(3, queue.PullMerged, false), pull(4, queue.PullClosed, true)},
			Candidates: []*state.Candidate{candidate(1, true, 1, 4), candidate(2, false, 1)},
			Moments:    []state.Moment{{At: later}},
		}
		for range pruneBatch + 1 {
			change.Moments = append(change.Moments, state.Moment{At: time.Now()})
		}
		ok(t, l.Save(ctx, change))
		s.receive(Delivery{Lane: LaneQueue, Repo: gadgets})
		rows := func() []int {
			return []int{s.count("pulls"), s.count("candidates"), s.count("candidate_pulls"), s.count("moments"), s.count("events")}
		}

		err := s.Prune(ctx, time.Now().Add(-time.Hour))
		want(t, []int{4, 2, 3, pruneBatch + 2, 1})(rows(), err)
		err = s.Prune(ctx, later)
		want(t, []int{3, 1, 1, 1, 1})(rows(), err)
		want[*state.Pull](t, nil)(l.Pull(ctx, 4))
		err = s.prune(ctx, later, later)
		want(t, []int{3, 1, 1, 1, 0})(rows(), err)
	})
}

func TestPruneForgetsARepositoryThatHasLongBeenUnserved(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		ctx, s := t.Context(), open(t, storage)
		ok(t, s.lease().Save(ctx, Edits{
			Queues: []*state.Queue{{Branch: "main"}}, Pulls: []*state.Pull{pull(1, queue.PullOpen, false)}, Candidates: []*state.Candidate{candidate(1, false, 1)},
		}))
		repo, _, err := s.Repository(ctx, widgets)
		ok(t, err)
		rowsAfter := func(served bool, retention time.Duration) ([]int, error) {
			err := errors.Join(s.PutRepository(ctx, repo.Repository, served), s.Prune(ctx, time.Now().Add(-retention)))
			return []int{s.count("repositories"), s.count("queues"), s.count("pulls"), s.count("candidates"), s.count("candidate_pulls")}, err
		}

		want(t, []int{1, 1, 1, 1, 1})(rowsAfter(false, time.Hour))
		want(t, []int{1, 1, 1, 1, 1})(rowsAfter(true, -time.Hour))
		want(t, []int{0, 0, 0, 0, 0})(rowsAfter(false, -time.Hour))
	})
}
