package simulate

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// maxBatch is the default of the rules file.
const maxBatch = 40

// epoch is the wall-clock time at which a simulation begins.
var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// planner stands where the server does: it shows [queue.Plan] a snapshot and carries out the decision.
type planner struct {
	snapshot queue.Snapshot
	runs     map[queue.CandidateID]*run
	// promised is the estimate that each queued pull request got when it first arrived.
	promised map[queue.Number]time.Time
	arrived  queue.Number
}

func newPlanner() *planner {
	return &planner{
		snapshot: queue.Snapshot{Tip: "0", NextID: 1, MaxBatch: maxBatch},
		runs:     map[queue.CandidateID]*run{},
		promised: map[queue.Number]time.Time{},
	}
}

func (p *planner) react(w *world, ended *run) {
	s := &p.snapshot
	s.Now, s.Slots = epoch.Add(w.now), w.Slots
	for i := range s.Candidates {
		if c := &s.Candidates[i]; p.runs[c.ID] == ended {
			c.State, c.Ended = queue.CandidatePassed, s.Now
			if !ended.passed {
				c.State, c.Failure = queue.CandidateFailed, queue.Check{Name: "ci", State: queue.CheckFailed}
			}
		}
	}
	for acts := true; acts && w.foul == nil; {
		s.Entries = s.Entries[:0]
		for _, pr := range w.queue {
			s.Entries = append(s.Entries, queue.Entry{Member: queue.Member{PR: pr.Number}, Since: epoch.Add(pr.since)})
		}
		d := queue.Plan(*s)
		p.carryOut(w, d)
		acts = d.Acts()
	}
	if n := len(w.queue); n > 0 && w.queue[n-1].Number > p.arrived {
		p.arrived = w.queue[n-1].Number
		if at, ok := queue.Estimate(*s)[p.arrived]; ok {
			p.promised[p.arrived] = at
		}
	}
}

func (p *planner) carryOut(w *world, d queue.Decision) {
	s := &p.snapshot
	s.Memory, w.alarm = d.Memory, never
	if !d.Wake.IsZero() {
		w.alarm = d.Wake.Sub(epoch)
	}
	if d.Land != 0 {
		p.land(w, d.Land)
	}
	for _, e := range d.Eject {
		w.eject(&w.pulls[e.PR-1])
	}
	for _, e := range d.Readmit {
		w.readmit(&w.pulls[e.PR-1], e.Since.Sub(epoch))
	}
	for _, id := range d.Drop {
		w.cancel(p.runs[id])
		delete(p.runs, id)
	}
	s.Candidates = slices.DeleteFunc(s.Candidates, func(c queue.Candidate) bool { return slices.Contains(d.Drop, c.ID) })
	for _, start := range d.Start {
		p.start(w, start)
	}
}

func commitOf(id queue.CandidateID) queue.SHA { return queue.SHA(strconv.FormatInt(int64(id), 10)) }

func (p *planner) start(w *world, start queue.Start) {
	s := &p.snapshot
	parent, parentCommit := w.tip, s.Tip
	if start.Parent != 0 {
		parent, parentCommit = p.runs[start.Parent], commitOf(start.Parent)
	}
	batch := make([]*pull, len(start.Batch))
	for i, m := range start.Batch {
		batch[i] = &w.pulls[m.PR-1]
	}
	p.runs[start.ID] = w.start(parent, batch)
	s.NextID = start.ID + 1
	s.Candidates = append(s.Candidates, queue.Candidate{
		ID: start.ID, Purpose: start.Purpose, State: queue.CandidateRunning,
		Parent: parentCommit, Commit: commitOf(start.ID), Batch: start.Batch, Started: s.Now,
	})
}

func (p *planner) land(w *world, id queue.CandidateID) {
	s := &p.snapshot
	for _, pr := range p.runs[id].pending() {
		if at, ok := p.promised[pr.Number]; ok {
			w.estimateErrors = append(w.estimateErrors, math.Abs(s.Now.Sub(at).Minutes()))
			delete(p.promised, pr.Number)
		}
	}
	w.land(p.runs[id])
	s.Tip = commitOf(id)
	for i := range s.Candidates {
		if c := &s.Candidates[i]; p.runs[c.ID].landed {
			c.State = queue.CandidateLanded
			w.cancel(p.runs[c.ID])
		}
	}
}
