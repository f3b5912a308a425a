package state

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

const (
	// maxStrikes is how many void runs in a row a head gets before it is suspended.
	maxStrikes = 3
	// faultRetry is how long a suspended head waits for one more run, so that the queue recovers
	// by itself from a CI that was down.
	faultRetry = time.Hour
	// maxOverruled bounds the failed runs that are kept of a head which is retried again and again.
	maxOverruled = 20
)

// Strike counts a candidate's void run against one of its heads. Runs that overlapped count once,
// and only a head that was void alone is suspended, since a neighbour may have broken CI's own set-up.
func (p *Pull) Strike(c *Candidate, fault queue.Blocker, now time.Time) {
	if c.Started.Before(p.Strikes.At) {
		return
	}
	p.Strikes = Strikes{Count: p.Strikes.Count + 1, Size: len(c.PRs), Last: fault, At: now}
	if p.Strikes.Count >= maxStrikes && len(c.PRs) == 1 {
		p.Suspend(fault, now)
	}
}

// Suspend keeps a head out of the queue for a fault of the set-up, which blames nobody.
func (p *Pull) Suspend(fault queue.Blocker, now time.Time) {
	p.Fault, p.Strikes = &fault, Strikes{Count: maxStrikes, Last: fault, At: now}
}

// Retry lifts an ejection or a suspension.
func (p *Pull) Retry() {
	if e := p.Ejection; e != nil {
		runs := e.Runs
		if p.Overruled != nil && p.Overruled.Member == e.Member {
			runs = slices.Concat(p.Overruled.Runs, runs)
		}
		p.Overruled = &queue.Ejection{Member: e.Member, Runs: runs[max(0, len(runs)-maxOverruled):]}
	}
	p.Ejected, p.Ejection, p.Fault, p.Strikes = nil, nil, nil, Strikes{}
}
