package simulate

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// maxBatch is the default of the rules file.
const maxBatch = 40

// scopedSlots is how many of the planner's slots stand for one of a workload with several checks, since
// most runs then have only a few. It gets no more runners for that.
const scopedSlots = 3

// epoch is the wall-clock time at which a simulation begins.
var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// planner stands where the server does: it shows [queue.Plan] a snapshot and carries out the decision.
type planner struct {
	snapshot queue.Snapshot
	runs     map[queue.CandidateID]*run
	// promised is the estimate that each queued pull request got when it first arrived.
	promised map[queue.Number]time.Time
	arrived  queue.Number
	// broken says that the tip is red, so that a candidate needs every check.
	broken bool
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
	s.Now, s.Slots, s.Reuse = epoch.Add(w.now), w.Slots, w.reuses()
	if w.scoped() {
		s.Slots *= scopedSlots
	}
	for i := range s.Candidates {
		if c := &s.Candidates[i]; p.runs[c.ID] == ended {
			p.judge(c, ended)
		}
	}
	for acts := true; acts && w.foul == nil; {
		p.showQueue(w)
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

// checkNames are enough for any workload.
var checkNames = strings.Split("abcdefghijklmnopqrstuvwxyz", "")

func namesOf(checks checkSet) []string {
	names := make([]string, 0, checks.size())
	for check := range checks.each {
		names = append(names, checkNames[check])
	}
	return names
}

func (p *planner) showQueue(w *world) {
	s := &p.snapshot
	s.Entries, s.Touches, s.Fresh = s.Entries[:0], map[queue.Number][]string{}, map[queue.Number]bool{}
	if w.scoped() {
		s.Checks = namesOf(w.allChecks())
	}
	for _, pr := range w.queue {
		s.Entries = append(s.Entries, queue.Entry{Member: queue.Member{PR: pr.Number}, Since: epoch.Add(pr.since)})
		if w.scoped() {
			s.Touches[pr.Number] = namesOf(pr.touches)
		}
		if pr.fresh {
			s.Fresh[pr.Number] = p.needs(w, w.tip.content.with([]*pull{pr})) == 0
		}
	}
}

// needs returns the checks that a candidate must pass and no earlier run proves.
func (p *planner) needs(w *world, tree content) checkSet {
	needed := tree.differs(w.tip.content)
	if p.broken || !w.reuses() {
		needed = w.allChecks()
	}
	if !w.reuses() {
		return needed
	}
	return w.results.unproved(tree, needed, w.now)
}

// judge brings a candidate up to date with its run.
func (p *planner) judge(c *queue.Candidate, r *run) {
	for _, j := range r.jobs {
		if !j.over {
			continue
		}
		need := queue.Need{Check: checkNames[j.check], State: queue.NeedPassed}
		if !j.passes {
			need.State, need.Failure = queue.NeedFailed, queue.Check{Name: need.Check, State: queue.CheckFailed}
			c.Failure = need.Failure
		}
		if i := slices.IndexFunc(c.Needs, func(n queue.Need) bool { return n.Check == need.Check }); i >= 0 {
			c.Needs[i] = need
		}
	}
	switch {
	case slices.ContainsFunc(r.jobs, func(j job) bool { return !j.over }):
		return
	case c.Failure.Name != "":
		c.State = queue.CandidateFailed
	case slices.ContainsFunc(c.Needs, func(n queue.Need) bool { return n.State == queue.NeedLeftOut }):
		c.State = queue.CandidatePartial
	default:
		c.State = queue.CandidatePassed
	}
	c.Ended = p.snapshot.Now
}

func (p *planner) carryOut(w *world, d queue.Decision) {
	s := &p.snapshot
	s.Memory, p.broken, w.alarm = d.Memory, d.Broken != nil, never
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
	r := w.commit(parent, batch)
	c := queue.Candidate{
		ID: start.ID, Purpose: start.Purpose, State: queue.CandidateRunning,
		Parent: parentCommit, Commit: commitOf(start.ID), Batch: start.Batch, Started: s.Now,
	}
	asked := w.allChecks()
	if start.Purpose != queue.PurposeProbe {
		asked = p.needs(w, r.content)
	}
	for check := range asked.each {
		need := queue.Need{Check: checkNames[check], State: queue.NeedRunning}
		if slices.Contains(start.LeaveOut, need.Check) {
			need.State, asked = queue.NeedLeftOut, asked&^(1<<check)
		}
		if w.scoped() {
			c.Needs = append(c.Needs, need)
		}
	}
	if c.NoRun = asked == 0; c.NoRun {
		p.judge(&c, r)
	} else {
		r.outlivesFailure = true
		w.start(r, asked)
	}
	p.runs[start.ID], s.NextID, s.Candidates = r, start.ID+1, append(s.Candidates, c)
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
