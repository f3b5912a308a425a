// Package stall says when a queue has gone without progress for too long, so that the
// dashboard, the metrics and the announcements agree.
package stall

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// grace is how long the server may need to start a run, or to act on one that has ended.
const grace = 10 * time.Minute

// Watch is how long a queue's ready work has gone without progress, and how long it may.
// The zero Watch says that no progress is due.
type Watch struct {
	// Since is the last progress, and Deadline is when the lack of more becomes a stall.
	Since, Deadline time.Time
	// Running says that a run is under way, which the deadline allows for.
	Running bool
}

// Of watches one of a repository's queues. No progress is due from an empty queue, nor from a
// frozen or broken one: those wait for people, and are reported in their own right.
func Of(q *state.Queue, candidates []*state.Candidate, rules config.Rules) Watch {
	if q.Progress.IsZero() || q.Frozen != nil || q.Broken != nil {
		return Watch{}
	}
	w := Watch{Since: q.Progress, Deadline: q.Progress.Add(min(grace, rules.Checks.Timeout))}
	w.Running = slices.ContainsFunc(candidates, func(c *state.Candidate) bool {
		return c.Queue == q.Branch && c.Pushed && c.State == queue.CandidateRunning
	})
	if w.Running {
		w.Deadline = w.Deadline.Add(rules.Checks.Timeout)
	}
	return w
}

// Stalled reports whether the deadline has passed.
func (w Watch) Stalled(now time.Time) bool { return !w.Since.IsZero() && !now.Before(w.Deadline) }

// Lack says what has not happened since the last progress.
func (w Watch) Lack() string {
	if w.Running {
		return "no run has ended"
	}
	return "no run has started"
}
