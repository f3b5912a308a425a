package store

import (
	"math"
	"time"
)

const (
	firstRetry = 200 * time.Millisecond
	// maxDoublings keeps the back-off from overflowing.
	maxDoublings = 30
	// quietPeriods is how many resync periods a quiet lane rests for.
	quietPeriods = 10
)

// outcome is how a run ended.
type outcome struct {
	// wake is when its worker asked to run again, if it did.
	wake   time.Time
	failed bool
	// resync says that the run was to resync.
	resync bool
	// quiet says that it found nothing going on.
	quiet bool
	// unconsumed says that it left events in the lane.
	unconsumed bool
}

// finish notes a run's outcome in its lane, and returns when the next run is due, if any is.
func (r *laneRow) finish(o outcome, now time.Time, period time.Duration) (next time.Time, ok bool) {
	if o.failed {
		r.failures++
	} else {
		r.failures = 0
	}
	switch {
	case o.failed && o.resync, r.resyncAt.IsZero(): // it is still due, or has been asked for meanwhile
		r.resyncAt = time.Time{}
	case o.quiet:
		r.resyncAt = r.nextResync(now, quietPeriods*period)
	case r.resyncAt.Sub(now) > period: // it was quiet until this run
		r.resyncAt = r.nextResync(now, period)
	}
	switch {
	case r.dirty:
		return now, true
	case o.failed && o.wake.After(now):
		return o.wake, true
	case o.failed:
		return now.Add(min(firstRetry<<min(r.failures-1, maxDoublings), period)), true
	case !o.wake.IsZero() && o.wake.Before(r.resyncAt):
		return o.wake, true
	default:
		return r.resyncAt, !r.Lane.onDemand() || o.unconsumed || !o.wake.IsZero()
	}
}

// nextResync is the lane's first turn after now. Each repository has its own place in the period,
// so that they do not all ask GitHub at once. Multiples of the golden ratio spread even
// consecutive ids evenly.
func (k laneKey) nextResync(now time.Time, period time.Duration) time.Time {
	_, place := math.Modf(float64(k.Repo) * math.Phi)
	offset := time.Duration(place * float64(period)).Truncate(time.Millisecond)
	return now.Add(-offset).Truncate(period).Add(period + offset)
}
