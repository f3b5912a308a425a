package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// ErrLeaseLost says that another worker may have the lane now.
var ErrLeaseLost = errors.New("the lease on the repository was lost")

// Lease is the right to work a lane, for one run. The run's context ends if it is lost.
type Lease struct {
	Repo queue.RepoID
	// Resync says that a resync is due: on the first run after a start or after a lease expired,
	// then once a period. It stays due until a run that had it succeeds, or clears this to say that it
	// has stored what is left to do.
	Resync bool
	// Quiet is for the run to set. It puts the next resync off by up to ten periods, unless the lane runs before.
	Quiet bool

	store *Store
	key   laneKey
	epoch int64
	// renewed is by our clock, and no later than when the database last extended the lease.
	renewed atomic.Pointer[time.Time]
	// owned ends when the lease does.
	owned context.Context
	lose  context.CancelFunc

	mu sync.Mutex
	// stored holds a digest of each record as the database has it.
	stored map[recordKey]digest
}

func newLease(s *Store, lane *laneRow, claimed time.Time) *Lease {
	l := &Lease{Repo: lane.Repo, store: s, key: lane.laneKey, epoch: lane.epoch, stored: map[recordKey]digest{}}
	l.owned, l.lose = context.WithCancel(context.Background())
	l.renewed.Store(&claimed)
	return l
}

// Err returns ErrLeaseLost once the lease may have expired. It does not ask the database, so it
// is cheap enough to call before every write to GitHub.
func (l *Lease) Err() error {
	// The monotonic clock stands still while a machine is suspended, and the other one can be set.
	if deadline := l.deadline(); time.Until(deadline) <= 0 || l.store.shared && time.Until(deadline.Round(0)) <= 0 {
		l.lose()
	}
	if l.owned.Err() != nil {
		return ErrLeaseLost
	}
	return nil
}

// deadline falls before the lease's end, to leave a write that has begun time to arrive.
func (l *Lease) deadline() time.Time {
	return l.renewed.Load().Add(l.store.timing.lease * 9 / 10)
}

// Detach returns a context for a landing in progress. It outlives ctx by up to 25 seconds, but
// not the lease.
func (l *Lease) Detach(ctx context.Context) (context.Context, context.CancelFunc) {
	detached, cancel := l.bind(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(l.store.timing.grace):
			cancel(context.Cause(ctx))
		case <-detached.Done():
		}
	})
	return detached, func() {
		stop()
		cancel(nil)
	}
}

// bind returns a context that also ends with the lease.
func (l *Lease) bind(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	bound, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(l.owned, func() { cancel(ErrLeaseLost) })
	return leaseContext{bound, l, cancel}, func(cause error) {
		stop()
		cancel(cause)
	}
}

// leaseContext looks at the clock whenever it is consulted, as it is at the start of each call to
// GitHub or git. A process that wakes from a freeze would otherwise race its own timers.
type leaseContext struct {
	context.Context
	lease  *Lease
	cancel context.CancelCauseFunc
}

func (c leaseContext) Done() <-chan struct{} { return c.checked().Done() }
func (c leaseContext) Err() error            { return c.checked().Err() }

func (c leaseContext) checked() context.Context {
	if err := c.lease.Err(); err != nil {
		c.cancel(err)
	}
	return c.Context
}

// keep renews the lease until it is lost or end is called.
func (l *Lease) keep() (end func()) {
	var renewing sync.WaitGroup
	renewing.Go(func() {
		beats := time.NewTicker(l.store.timing.lease / 10)
		defer beats.Stop()
		for l.Err() == nil {
			select {
			case <-beats.C:
				l.renew()
			case <-l.owned.Done():
			}
		}
	})
	return func() {
		l.lose()
		renewing.Wait()
	}
}

// renew extends the lease. A failure is left to the next beat, and in the end to the deadline.
func (l *Lease) renew() {
	ctx, cancel := context.WithDeadline(context.Background(), l.deadline())
	defer cancel()
	began := time.Now()
	err := l.write(ctx, "renew the lease", nil, func(tx *tx, lanes map[laneKey]*laneRow) error {
		lane := lanes[l.key]
		lane.leasedUntil = lane.now.Add(l.store.timing.lease)
		return tx.put(lane)
	})
	if err == nil {
		l.renewed.Store(&began)
	}
}

// write runs fn in a transaction that commits only while the lease is ours. It locks the
// lease's lane and the others given.
func (l *Lease) write(ctx context.Context, what string, others []laneKey, fn func(*tx, map[laneKey]*laneRow) error) error {
	return l.store.write(ctx, what, func(tx *tx) error {
		lanes, err := tx.lockAll(append(others, l.key)...)
		if err != nil {
			return err
		}
		if lane := lanes[l.key]; lane.epoch != l.epoch || !lane.leased() {
			l.lose()
			return ErrLeaseLost
		}
		return fn(tx, lanes)
	})
}
