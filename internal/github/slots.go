package github

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// maxInFlight bounds one caller's calls, over all replicas. GitHub objects at a hundred.
	maxInFlight = 90
	// maxRoutine bounds those that are not for a landing, which so finds room to read its batch at once.
	maxRoutine = 16
	// routineTime is how long a call counts against maxRoutine, so that a repository whose calls
	// hang cannot starve the others of its installation.
	routineTime = 500 * time.Millisecond
)

// slots bounds the calls that one caller has in flight.
type slots struct{ all, routine *semaphore.Weighted }

func newSlots() slots {
	return slots{all: semaphore.NewWeighted(maxInFlight), routine: semaphore.NewWeighted(maxRoutine)}
}

// acquire waits for room. A landing's write never does: it has passed the gate, and must go at once.
func (s slots) acquire(ctx context.Context, c claim, replicas int) (release func(), err error) {
	if c.worth == WorthLanding && c.write {
		return func() {}, nil
	}
	leave := func() {}
	if c.worth < WorthLanding {
		if err := s.routine.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		leave = sync.OnceFunc(func() { s.routine.Release(1) })
	}
	weight := int64(min(replicas, maxInFlight)) // each replica keeps to its share
	if err := s.all.Acquire(ctx, weight); err != nil {
		leave()
		return nil, err
	}
	overdue := time.AfterFunc(routineTime, leave)
	return func() {
		overdue.Stop()
		leave()
		s.all.Release(weight)
	}, nil
}
