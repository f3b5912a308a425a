package state

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// maxArrivals bounds the merges that a queue remembers.
const maxArrivals = 100

// Arrival says that a pull request reached the branch no later than a time.
type Arrival struct {
	PR queue.Number `json:"pr"`
	At time.Time    `json:"at"`
	// Critical says that no freeze would have stopped it.
	Critical bool `json:"critical,omitempty"`
}

// Arrived notes that a pull request has reached the branch.
func (q *Queue) Arrived(a Arrival) {
	q.Arrivals = append(q.Arrivals[max(0, len(q.Arrivals)-maxArrivals+1):], a)
}

// Overtook reports whether the pull request arrived after an event had been written or stored.
func (a Arrival) Overtook(e Event) bool {
	// GitHub's clock drops the fraction of a second.
	return e.Received.Before(a.At) || !e.At.IsZero() && e.At.Add(time.Second).Before(a.At)
}

// Overtook reports whether a pull request landed in spite of a stop in this event.
func (q *Queue) Overtook(n queue.Number, e Event) bool {
	return slices.ContainsFunc(q.Arrivals, func(a Arrival) bool { return a.PR == n && a.Overtook(e) })
}

// OvertookFreeze lists the pull requests that landed in spite of a freeze in this event, which lasts
// until a time or, if that is zero, until further notice.
func (q *Queue) OvertookFreeze(e Event, until time.Time) []queue.Number {
	var late []queue.Number
	for _, a := range q.Arrivals {
		if !a.Critical && a.Overtook(e) && (until.IsZero() || a.At.Before(until)) {
			late = append(late, a.PR)
		}
	}
	return late
}

// NoteFreeze remembers a freeze that a landing in progress may have overtaken, since it may be over
// before we find that out. It was written on a pull request, or on none if n is 0.
func (b *Branch) NoteFreeze(n queue.Number) {
	if c := b.Landing(); c != nil {
		c.Landing.Freezes = append(c.Landing.Freezes, n)
	}
}

const (
	// KeyTooLate is the key of the one comment that tells a pull request that a stop came too late.
	KeyTooLate = "too-late"
	// KeyStrayed is the key of the comment about a merge into another base, which no milder one replaces.
	KeyStrayed = "strayed"
)
