package store

import (
	"context"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

// runTimeout is generous: a run may have to clone a large repository.
const runTimeout = 30 * time.Minute

// startPatience lets Work wait out a restart of the database that began just after Open.
const startPatience = time.Minute

// timing is how fast replicas notice each other's deaths.
type timing struct {
	// lease is how long a lease lasts unless it is renewed.
	lease time.Duration
	// sweep is how often to look for expired leases and lost jobs.
	sweep time.Duration
	// grace is how long a detached context outlives a shutdown.
	grace time.Duration
}

var defaultTiming = timing{lease: 20 * time.Second, sweep: 2 * time.Second, grace: 25 * time.Second}

// Worker does one run of a lane. It returns when it wants to run again, or the zero time.
// After an error it runs again at that time, or else after a back-off. A wake-up cuts either short.
type Worker func(ctx context.Context, l *Lease) (wake time.Time, err error)

// Work runs the workers, for served repositories only, until ctx ends and they have returned.
//
// A lane runs when it is woken, when its worker asked to, and once in each resync period, or
// in every tenth while its runs call it quiet.
// LanePicks and LanePublish take part in the resync only while they have business.
//
// Work outlasts an outage of the database, but stops with an error if its files are deleted.
func (s *Store) Work(ctx context.Context, resync time.Duration, workers map[Lane]Worker) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r := &runner{Store: s, period: resync, workers: workers, alarms: map[laneKey]*time.Timer{}}
	defer r.stopAlarms()
	sweeps := time.NewTicker(s.timing.sweep)
	defer sweeps.Stop()
	stopped, err := r.start(ctx)
	for began := time.Now(); err != nil; stopped, err = r.start(ctx) {
		if ctx.Err() == nil {
			if time.Since(began) > startPatience {
				return fmt.Errorf("start working: %w", err)
			}
			s.log.Warn("cannot start working yet", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-sweeps.C:
		}
	}
	for {
		select {
		case <-stopped:
			return nil
		case <-sweeps.C:
			if err := s.checkFiles(); err != nil {
				stop()
				<-stopped
				return err
			}
			if err := s.sweep(ctx); err != nil && ctx.Err() == nil {
				s.log.Warn("cannot look for abandoned work", "error", err)
			}
		}
	}
}

// runner turns jobs into runs.
type runner struct {
	*Store
	period  time.Duration
	workers map[Lane]Worker

	mu sync.Mutex
	// alarms go off when the timers that this replica has set are due.
	alarms map[laneKey]*time.Timer
}

func (r *runner) start(ctx context.Context) (stopped <-chan struct{}, err error) {
	if err := r.resume(ctx); err != nil {
		return nil, err
	}
	return r.workJobs(ctx, slices.Collect(maps.Keys(r.workers)), func(key laneKey, job int64) {
		if err := r.run(ctx, key, job); err != nil {
			r.log.Warn("a lane waits for the database", "lane", key.Lane, "repo_id", key.Repo, "error", err)
		}
	})
}

// run claims a lane, calls its worker and releases it. If either end fails, a sweep mends it.
func (r *runner) run(ctx context.Context, key laneKey, job int64) error {
	// A shutdown must not strand a job that was fetched, nor a lease.
	bookkeeping := context.WithoutCancel(ctx)
	lease, err := r.claim(bookkeeping, key, job)
	if lease == nil {
		return err
	}
	end := lease.keep()
	wake, err := r.call(ctx, lease)
	end()

	result := outcome{wake: wake, failed: err != nil, resync: lease.Resync, quiet: lease.Quiet}
	if err != nil && ctx.Err() == nil {
		r.log.Error("run failed", "lane", key.Lane, "repo_id", key.Repo, "error", err)
	}
	timer, err := r.release(bookkeeping, lease, result)
	// After a short outage, the lane should not have to wait until its lease expires.
	for err != nil && ctx.Err() == nil && time.Now().Before(lease.deadline()) {
		time.Sleep(r.timing.sweep / 4)
		timer, err = r.release(bookkeeping, lease, result)
	}
	if !timer.IsZero() {
		r.setAlarm(ctx, key, timer)
	}
	return err
}

// call runs the lane's worker, and turns its panic into an error.
func (r *runner) call(ctx context.Context, lease *Lease) (wake time.Time, err error) {
	if err := ctx.Err(); err != nil {
		return time.Time{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	ctx, unbind := lease.bind(ctx)
	defer unbind(nil)
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return r.workers[lease.key.Lane](ctx, lease)
}

// claim takes the lane's lease for a job. It returns nil if there is nothing for the job to do.
func (r *runner) claim(ctx context.Context, key laneKey, job int64) (*Lease, error) {
	var lease *Lease
	err := r.write(ctx, "claim", func(tx *tx) error {
		lease = nil
		now := time.Now()
		lane, err := tx.lock(key)
		if err != nil || lane.job != job {
			return err
		}
		served, err := tx.served(key)
		if err != nil {
			return err
		}
		woken := lane.due
		// A lane that is not served stays dirty, so that its events cost no more jobs.
		lane.job, lane.due, lane.dirty = 0, time.Time{}, !served
		if served {
			lane.epoch++
			lane.leasedUntil = lane.now.Add(r.timing.lease)
			lease = newLease(r.Store, lane, now)
			// The replica whose timer woke the lane may have a clock that is ahead of ours.
			if now.Before(woken) {
				now = woken
			}
			if lease.Resync = !now.Before(lane.resyncAt); lease.Resync {
				lane.resyncAt = key.nextResync(now, r.period)
			}
		}
		return tx.put(lane)
	})
	if err != nil {
		return nil, err
	}
	return lease, nil
}

// release gives up the lease and arranges the lane's next run. It returns the timer, if it set one.
func (r *runner) release(ctx context.Context, lease *Lease, result outcome) (timer time.Time, err error) {
	err = r.update(ctx, "release", lease.key, func(tx *tx, lane *laneRow) (err error) {
		if lane.epoch != lease.epoch || !lane.leased() {
			return nil
		}
		if lane.Lane.onDemand() {
			if result.unconsumed, err = exists(tx.ctx, tx, `SELECT 1 `+unconsumedEvents, lane.Lane, lane.Repo); err != nil {
				return err
			}
		}
		lane.leasedUntil = time.Time{}
		now := time.Now()
		if next, ok := lane.finish(result, now, r.period); ok {
			if !next.After(now) {
				return tx.rouse(lane)
			}
			lane.due, timer = next, next
		}
		return tx.put(lane)
	})
	return timer, err
}

// setAlarm wakes a lane the moment that its timer is due. The database holds the timer, so an
// alarm that is lost or fails costs only the wait for a sweep.
func (r *runner) setAlarm(ctx context.Context, key laneKey, timer time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier, ok := r.alarms[key]; ok {
		earlier.Stop()
	}
	r.alarms[key] = time.AfterFunc(time.Until(timer), func() {
		_ = r.update(ctx, "wake a lane", key, func(tx *tx, lane *laneRow) error {
			if !lane.timerDue(timer) {
				return nil // it has been woken since
			}
			return tx.rouse(lane)
		})
	})
}

func (r *runner) stopAlarms() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, alarm := range r.alarms {
		alarm.Stop()
	}
}
