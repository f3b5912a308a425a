package stall

import (
	"cmp"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Pace is how long a queue's green runs take. Estimates, bars and the word "overdue" all go by it.
type Pace struct {
	Usual time.Duration
	// Guess says that no candidate has passed yet, so that Usual is not measured.
	Guess bool
}

// PaceOf gives the median of the green runs among a queue's latest. With none it guesses: from the
// queued pull requests' own runs, or else as the planner does.
func PaceOf(q *state.Queue, runs []state.Moment) Pace {
	var green []time.Duration
	for _, m := range runs {
		passed := m.Subject == string(queue.CandidatePassed) || m.Subject == string(queue.CandidatePartial)
		if m.Kind == state.MomentRun && passed && m.Duration > 0 {
			green = append(green, m.Duration)
		}
	}
	if len(green) == 0 {
		return Pace{Usual: cmp.Or(q.OwnRunLength, q.Memory.Rates().RunLength), Guess: true}
	}
	slices.Sort(green)
	return Pace{Usual: green[(len(green)-1)/2]}
}

// Overdue reports whether a run has gone on for half as long again as usual, and a minute more at least.
func (p Pace) Overdue(c *state.Candidate, now time.Time) bool {
	return c.State == queue.CandidateRunning && c.Pushed && now.Sub(c.Started) > p.Usual+max(p.Usual/2, time.Minute)
}
