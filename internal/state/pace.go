package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// keptGreenRuns is how many green runs a queue's pace goes by.
const keptGreenRuns = 25

// Pace is how long a queue's green runs take. Estimates, bars and the word "overdue" all go by it.
type Pace struct {
	Usual time.Duration
	// Guess says that no candidate has passed yet, so that Usual is not measured.
	Guess bool
}

// NoteGreenRun adds to what the queue's pace goes by.
func (q *Queue) NoteGreenRun(length time.Duration) {
	if length > 0 {
		q.GreenRuns = append(slices.Clone(q.GreenRuns[max(0, len(q.GreenRuns)+1-keptGreenRuns):]), length)
	}
}

// Pace gives the median of the latest green runs. With none it guesses: from the queued pull
// requests' own runs, or else as the planner does.
func (q *Queue) Pace() Pace {
	if len(q.GreenRuns) == 0 {
		return Pace{Usual: cmp.Or(q.OwnRunLength, q.Memory.Rates().RunLength), Guess: true}
	}
	return Pace{Usual: slices.Sorted(slices.Values(q.GreenRuns))[(len(q.GreenRuns)-1)/2]}
}

// Overdue reports whether a run has gone on for half as long again as usual, and a minute more at least.
func (p Pace) Overdue(c *Candidate, now time.Time) bool {
	return c.State == queue.CandidateRunning && c.Pushed && !now.Before(p.overdueAt(c))
}

func (p Pace) overdueAt(c *Candidate) time.Time {
	return c.Started.Add(p.Usual + max(p.Usual/2, time.Minute))
}

// OverdueRun is what a pull request's check says of an overdue run. None of it changes by the minute.
type OverdueRun struct {
	Candidate queue.CandidateID `json:"candidate"`
	Started   time.Time         `json:"started"`
	// URL is the log of a check that has not ended.
	URL string `json:"url,omitempty"`
}

// AsOverdue describes a run that is overdue.
func (c *Candidate) AsOverdue() OverdueRun {
	run := OverdueRun{Candidate: c.ID, Started: c.Started}
	if i := slices.IndexFunc(c.Checks, func(check queue.Check) bool { return check.State == queue.CheckPending }); i >= 0 {
		run.URL = c.Checks[i].URL
	}
	return run
}

// OverdueRuns gives the pull requests for which every run that could land them is overdue, each with
// the oldest. The candidates may include those of other queues.
func (q *Queue) OverdueRuns(candidates []*Candidate, now time.Time) map[queue.Number]*OverdueRun {
	pace, overdue, onTime := q.Pace(), map[queue.Number]*OverdueRun{}, map[queue.Number]bool{}
	for _, c := range candidates {
		if c.Queue != q.Branch || c.Purpose != queue.PurposeBatch || c.Dropped || !c.Alive() {
			continue
		}
		for _, n := range c.PRs {
			if !pace.Overdue(c, now) {
				onTime[n] = true
			} else if overdue[n] == nil {
				overdue[n] = new(c.AsOverdue())
			}
		}
	}
	maps.DeleteFunc(overdue, func(n queue.Number, _ *OverdueRun) bool { return onTime[n] })
	return overdue
}

// markOverdue notes which pull requests are overdue, and asks for a pass when the next may be.
func (b *Branch) markOverdue(pulls []*Pull, fx *Effects) {
	overdue, pace := b.OverdueRuns(b.repo.Candidates, fx.Now), b.Pace()
	for _, pr := range pulls {
		pr.Overdue = overdue[pr.Number]
	}
	for c := range b.Candidates() {
		if at := pace.overdueAt(c); c.State == queue.CandidateRunning && c.Pushed && at.After(fx.Now) {
			fx.WakeAt(at)
		}
	}
}
