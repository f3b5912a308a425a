package store

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	// patience is how long a test waits for what must happen. It is well below the resync
	// period, rarely, so that no resync can stand in for a lost wake-up.
	patience = 15 * time.Second
	rarely   = 1000 * time.Hour
	widgets  = queue.RepoID(5_000_000_001)
	gadgets  = queue.RepoID(5_000_000_002)
)

// onBoth runs a test on SQLite and on PostgreSQL.
func onBoth(t *testing.T, test func(*testing.T, config.Storage)) {
	t.Parallel()
	for name, fresh := range map[string]func(testing.TB) config.Storage{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, fresh(t))
		})
	}
}

// server is an open store, with its log.
type server struct {
	*Store
	t *testing.T

	mu     sync.Mutex
	logged strings.Builder
}

func open(t *testing.T, storage config.Storage) *server {
	t.Helper()
	s := &server{t: t}
	var err error
	s.Store, err = Open(t.Context(), storage, slog.New(slog.NewTextHandler(s, nil)))
	ok(t, err)
	t.Cleanup(func() { ok(t, s.Close()) })
	return s
}

func (s *server) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logged.Write(line)
}

func (s *server) logs() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logged.String()
}

func repo(id queue.RepoID) queue.Repository {
	return queue.Repository{ID: id, Installation: 7, Owner: "acme", Name: "widgets", DefaultBranch: "main"}
}

func (s *server) serve(ids ...queue.RepoID) {
	s.t.Helper()
	for _, id := range ids {
		ok(s.t, s.PutRepository(s.t.Context(), repo(id), true))
	}
}

// work runs the workers until stop is called or the test ends.
func (s *server) work(resync time.Duration, workers map[Lane]Worker) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var working sync.WaitGroup
	working.Go(func() {
		if err := s.Work(ctx, resync, workers); err != nil {
			s.t.Error(err)
		}
	})
	stop = func() {
		cancel()
		working.Wait()
	}
	s.t.Cleanup(stop)
	return stop
}

// run is a call of a worker that lasts until the test ends it.
type run struct {
	*Lease
	ctx    context.Context
	began  time.Time
	result chan func() (time.Time, error)
}

func (r run) end(wake time.Time, err error) {
	r.result <- func() (time.Time, error) { return wake, err }
}

func (r run) done() { r.end(time.Time{}, nil) }

// puppet is a worker that hands each of its runs to the test.
type puppet chan run

func (p puppet) work(ctx context.Context, l *Lease) (time.Time, error) {
	r := run{Lease: l, ctx: ctx, began: time.Now(), result: make(chan func() (time.Time, error), 1)}
	select {
	case p <- r:
	case <-ctx.Done():
		return time.Time{}, ctx.Err()
	}
	select {
	case result := <-r.result:
		return result()
	case <-ctx.Done():
		return time.Time{}, ctx.Err()
	}
}

func (s *server) puppet(lane Lane, resync time.Duration) puppet {
	p := make(puppet)
	s.work(resync, map[Lane]Worker{lane: p.work})
	return p
}

// lease serves widgets and holds its queue lane for the rest of the test.
func (s *server) lease() *Lease {
	s.serve(widgets)
	return next(s.t, s.puppet(LaneQueue, rarely)).Lease
}

func (s *server) receive(d Delivery) EventID {
	s.t.Helper()
	id, err := s.Receive(s.t.Context(), d)
	ok(s.t, err)
	return id
}

func (s *server) count(from string, args ...any) (n int) {
	s.t.Helper()
	ok(s.t, s.reader.QueryRowContext(s.t.Context(), `SELECT count(*) FROM `+from, args...).Scan(&n))
	return n
}

// rests waits until a lane is neither running nor about to.
func (s *server) rests(lane Lane, id queue.RepoID) {
	s.t.Helper()
	eventually(s.t, "the lane rests", func() bool {
		return s.count(`lanes WHERE lane = $1 AND repo_id = $2 AND leased_until = 0 AND job_id = 0 AND due_at NOT BETWEEN 1 AND $3`,
			lane, id, millis(time.Now().Add(patience))) == 1
	})
}

func next[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		t.Fatal("waited in vain")
		panic("unreachable")
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v, want one that says %q", err, words)
	}
}

// Load loads all that a pass does.
func (l *Lease) Load(ctx context.Context) (state.Records, error) {
	live, err := l.LoadQueues(ctx)
	if err == nil {
		live.Pulls, err = l.LoadPulls(ctx)
	}
	return live, err
}
