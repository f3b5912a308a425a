package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
	"github.com/submit-queue/submit-queue/queue"
)

const secretPath = "/services/T000/very-secret"

var widgets = queue.Repository{ID: 1, Owner: "acme", Name: "widgets"}

// chat is a webhook that answers with the statuses that it is given, and then with success.
type chat struct {
	*httptest.Server
	statuses chan int
	heard    chan string
	attempts atomic.Int32
}

func newChat(t *testing.T, statuses ...int) *chat {
	c := &chat{statuses: make(chan int, len(statuses)), heard: make(chan string, 100)}
	for _, status := range statuses {
		c.statuses <- status
	}
	close(c.statuses)
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.attempts.Add(1)
		if status, refuse := <-c.statuses; refuse {
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, "no such hook: "+r.URL.Path, status)
			return
		}
		var message struct{ Text string }
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
			t.Error(err)
		}
		c.heard <- message.Text
	}))
	t.Cleanup(c.Close)
	return c
}

// want holds the next announcements to contain these texts, one each.
func (c *chat) want(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if got := receive(t, c.heard); !strings.Contains(got, text) {
			t.Fatalf("heard %q, want %q", got, text)
		}
	}
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
	}
	return value
}

// replica is a store that works the notifier's lane, beside a queue lane that saves what it is told to.
type replica struct {
	*Notifier
	log      bytes.Buffer // safe to read after stop
	changes  chan store.Edits
	saved    chan error
	outcomes chan error
	stop     func()
}

func startReplica(t *testing.T, storage config.Storage, c *chat, pause time.Duration) *replica {
	t.Helper()
	r := &replica{changes: make(chan store.Edits, 1), saved: make(chan error, 1), outcomes: make(chan error, 100)}
	log := slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	s, err := store.Open(t.Context(), storage, log)
	if err == nil {
		err = s.PutRepository(t.Context(), widgets, true)
	}
	if err != nil {
		t.Fatal(err)
	}
	r.Notifier = New(Options{
		URL: c.URL + secretPath, PublicURL: "https://queue.example.com", Store: s, Log: log, Observe: func(err error) { r.outcomes <- err },
	})
	r.poster.firstPause = pause
	save := func(ctx context.Context, l *store.Lease) (time.Time, error) {
		select {
		case change := <-r.changes:
			r.saved <- l.Save(ctx, change)
		default:
		}
		return time.Time{}, nil
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	running.Go(func() {
		if err := s.Work(ctx, 100*time.Millisecond, map[store.Lane]store.Worker{Lane: r.Repository, store.LaneQueue: save}); err != nil {
			t.Error(err)
		}
	})
	r.stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		_ = s.Close()
	})
	t.Cleanup(r.stop)
	return r
}

// record stores main's state with moments of its history. One without a time happens now.
func (r *replica) record(t *testing.T, q state.Queue, moments ...state.Moment) {
	t.Helper()
	q.Branch = "main"
	now := time.Now()
	for i := range moments {
		if moments[i].Queue = q.Branch; moments[i].At.IsZero() {
			moments[i].At = now
		}
	}
	trouble := &state.Trouble{Cause: "push candidates: <timeout>"}
	r.changes <- store.Edits{Ledger: &state.Ledger{Trouble: trouble}, Queues: []*state.Queue{&q}, Moments: moments}
	if err := receive(t, r.saved); err != nil {
		t.Fatal(err)
	}
}

func TestEachEventIsAnnouncedOnceAndInOrder(t *testing.T) {
	t.Parallel()
	storage, c := storetest.Storage(t), newChat(t)
	r := startReplica(t, storage, c, 0)
	ago := func(d time.Duration) time.Time { return time.Now().Add(-d) }
	r.record(t, state.Queue{},
		state.Moment{Kind: state.MomentFrozen, At: ago(2 * freshFor)},
		state.Moment{Kind: state.MomentBroken, At: ago(3 * time.Minute), Subject: "e2e"},
		state.Moment{Kind: state.MomentRepaired, At: ago(2 * time.Minute)},
		state.Moment{Kind: state.MomentMerged},
		state.Moment{Kind: state.MomentInterrupted, Subject: "someone else moved the branch", Commit: "0123456789"},
	)
	c.want(t, "`main` of `acme/widgets` is broken: `e2e` fails", "is repaired", "interrupted at `0123456`, because `someone else")

	r.stop()
	r = startReplica(t, storage, c, 0)
	// One freeze gives way to another within a millisecond.
	r.record(t, state.Queue{Frozen: &queue.Freeze{}},
		state.Moment{Kind: state.MomentUnfrozen, Actor: "admin"}, state.Moment{Kind: state.MomentFrozen, Subject: "holidays"})
	c.want(t, "was unfrozen by `admin`. <https://queue.example.com/repos/acme/widgets?branch=main|See the queue>", "was frozen: `holidays`.")
}

func TestAStallAndItsEndAreAnnouncedOnce(t *testing.T) {
	t.Parallel()
	storage, c := storetest.Storage(t), newChat(t)
	r := startReplica(t, storage, c, 0)
	stuck := state.Queue{Progress: time.Now().Add(-time.Hour)}
	r.record(t, stuck)
	c.want(t, "has stalled: pull requests are ready, but no run has started for 1h0m")

	r.stop()
	r = startReplica(t, storage, c, 0)
	r.record(t, stuck, state.Moment{Kind: state.MomentRepaired})
	c.want(t, "is repaired")
	r.record(t, state.Queue{Progress: time.Now()})
	c.want(t, "is no longer stalled")
	r.record(t, state.Queue{Progress: time.Now().Add(-time.Hour)})
	c.want(t, "The last error was `push candidates: &lt;timeout&gt;`")
}

func TestAQueueThatStaysBlockedIsAnnouncedOnce(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	r := startReplica(t, storetest.Storage(t), c, 0)
	blocked := state.Queue{ObstaclesSince: time.Now(), Obstacles: []state.Obstacle{
		{Blocker: queue.Blocker{Kind: queue.FaultNotStarted, Names: []string{"<!here>"}}, PRs: []queue.Number{3, 4}},
	}}
	r.record(t, blocked, state.Moment{Kind: state.MomentRepaired})
	c.want(t, "is repaired")

	blocked.ObstaclesSince = time.Now().Add(-blockedFor)
	r.record(t, blocked)
	c.want(t, "are approved, but cannot merge: `set-up fault: &lt;!here&gt; never started`.")
	r.record(t, blocked, state.Moment{Kind: state.MomentUnfrozen})
	c.want(t, "was unfrozen")
	r.record(t, state.Queue{})
	c.want(t, "is no longer blocked")
}

func TestARestartSendsWhatWasStillOwed(t *testing.T) {
	t.Parallel()
	storage, c := storetest.Storage(t), newChat(t, http.StatusBadGateway)
	r := startReplica(t, storage, c, time.Hour)
	r.record(t, state.Queue{}, state.Moment{Kind: state.MomentRepaired})
	for deadline := time.Now().Add(time.Minute); c.attempts.Load() == 0 && time.Now().Before(deadline); {
		r.record(t, state.Queue{}) // the queue's lane goes on all the while
	}
	r.record(t, state.Queue{})
	r.stop()

	startReplica(t, storage, c, 0)
	c.want(t, "is repaired")
}

func TestReplicasDoNotRepeatEachOther(t *testing.T) {
	t.Parallel()
	storage, c := storetest.Postgres(t), newChat(t)
	first, second := startReplica(t, storage, c, 0), startReplica(t, storage, c, 0)
	for _, reason := range []string{"one", "two", "three", "four", "five"} {
		change := store.Edits{
			Queues:  []*state.Queue{{Branch: "main"}},
			Moments: []state.Moment{{At: time.Now(), Kind: state.MomentFrozen, Queue: "main", Subject: reason}},
		}
		first.changes <- change
		if err := receive(t, first.saved); err != nil {
			t.Fatal(err)
		}
		first.Wake(widgets.ID)
		second.Wake(widgets.ID)
		c.want(t, reason)
	}
}

func TestRetriesAreBoundedAndTheAddressStaysOutOfTheLog(t *testing.T) {
	for name, c := range map[string]struct {
		statuses []int
		down     bool
		attempts int32
		logged   string
	}{
		"a hiccup":    {statuses: []int{500, 429}, attempts: 3},
		"an outage":   {statuses: []int{503, 503, 503, 503, 503, 503}, attempts: 6, logged: "answered 503"},
		"revoked":     {statuses: []int{404}, attempts: 1, logged: "answered 404"},
		"a redirect":  {statuses: []int{302}, attempts: 1, logged: "answered 302"},
		"unreachable": {down: true, logged: "reach the webhook"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chat := newChat(t, c.statuses...)
			if c.down {
				chat.Config.Handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
			}
			r := startReplica(t, storetest.Storage(t), chat, time.Millisecond)
			r.record(t, state.Queue{}, state.Moment{Kind: state.MomentRepaired})
			err := receive(t, r.outcomes)
			r.record(t, state.Queue{})
			r.stop()
			if (err != nil) != (c.logged != "") || chat.attempts.Load() != c.attempts {
				t.Errorf("ended with %v after %d attempts, want %d", err, chat.attempts.Load(), c.attempts)
			}
			if log := r.log.String(); !strings.Contains(log, c.logged) || strings.Contains(log, "very-secret") || strings.Contains(log, chat.URL) {
				t.Errorf("want %q and no address in the log:\n%s", c.logged, log)
			}
		})
	}
}
