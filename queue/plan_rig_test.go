package queue_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/submit-queue/submit-queue/queue"
)

// fataler is what the rig needs of a test, whether plain or driven by rapid.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

// rig plays the server's part for the planner, and holds every decision to the contract.
type rig struct {
	queue.Snapshot
	t fataler
	// ci gives the result of a run from all the pull requests in its tree.
	ci     func(c queue.Candidate, tree []queue.Number) queue.CandidateState
	length time.Duration
	// passed holds the inputs that each check has passed on, where checks have inputs of their own.
	passed map[string]bool

	trees      map[queue.SHA][]queue.Number
	last       queue.Decision
	started    []queue.Candidate
	landed     []queue.Number
	ejected    []queue.Ejection
	flakes     []queue.Evidence
	readmitted []queue.Number
}

func newRig(t fataler, slots int) *rig {
	return &rig{
		t: t, ci: failing(), length: 10 * time.Minute, trees: map[queue.SHA][]queue.Number{}, passed: map[string]bool{},
		Snapshot: queue.Snapshot{
			Now: time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC), Tip: "root", NextID: 1, Slots: slots, MaxBatch: 40,
		},
	}
}

// failing returns a CI that fails the trees with any of the given pull requests.
func failing(bad ...queue.Number) func(queue.Candidate, []queue.Number) queue.CandidateState {
	return func(_ queue.Candidate, tree []queue.Number) queue.CandidateState {
		return redIf(slices.ContainsFunc(bad, func(n queue.Number) bool { return slices.Contains(tree, n) }))
	}
}

func redIf(red bool) queue.CandidateState {
	if red {
		return queue.CandidateFailed
	}
	return queue.CandidatePassed
}

func headOf(pr queue.Number) queue.Member {
	return queue.Member{PR: pr, Head: queue.SHA(fmt.Sprint("head", int(pr)))}
}

func (r *rig) enqueue(priority queue.Priority, prs ...queue.Number) {
	for _, pr := range prs {
		r.Entries = append(r.Entries, queue.Entry{Member: headOf(pr), Since: r.Now, Priority: priority})
	}
}

// add enqueues pull requests and plans.
func (r *rig) add(prs ...queue.Number) {
	r.t.Helper()
	r.enqueue(queue.PriorityNormal, prs...)
	r.settle()
}

func (r *rig) remove(pr queue.Number) {
	r.Entries = slices.DeleteFunc(r.Entries, func(e queue.Entry) bool { return e.PR == pr })
}

// push moves the branch from outside, adding pull requests to its tree.
func (r *rig) push(prs ...queue.Number) {
	tip := queue.SHA(fmt.Sprint("push", len(r.trees)))
	r.trees[tip], r.Tip = slices.Concat(r.trees[r.Tip], prs), tip
}

// plan calls the planner, and checks that it is pure and that its memory can be stored.
func (r *rig) plan() queue.Decision {
	r.t.Helper()
	before, err := json.Marshal(r.Snapshot)
	if err != nil {
		r.t.Fatalf("encode the snapshot: %v", err)
	}
	d := queue.Plan(r.Snapshot)
	if after, _ := json.Marshal(r.Snapshot); string(after) != string(before) {
		r.t.Fatalf("Plan changed its snapshot:\n%s\n%s", before, after)
	}
	var stored queue.Snapshot
	if err := json.Unmarshal(before, &stored); err != nil {
		r.t.Fatalf("decode the snapshot: %v", err)
	}
	got, _ := json.Marshal(queue.Plan(stored))
	if want, _ := json.Marshal(d); string(got) != string(want) {
		r.t.Fatalf("a restart changes the decision:\n%s\n%s", want, got)
	}
	if !d.Wake.IsZero() && !d.Wake.After(r.Now) {
		r.t.Fatalf("wake %v is not after %v", d.Wake, r.Now)
	}
	return d
}

// settle plans and acts until nothing is left to do.
func (r *rig) settle() {
	r.t.Helper()
	for range 30 {
		r.last = r.plan()
		r.apply(r.last)
		if !r.last.Acts() {
			r.checkStable()
			return
		}
	}
	r.t.Fatalf("planning does not settle: %+v", r.last)
}

func (r *rig) checkStable() {
	r.t.Helper()
	later := r.Snapshot
	later.Now = r.Now.Add(100 * time.Hour)
	if !r.last.Wake.IsZero() {
		later.Now = r.last.Wake.Add(-time.Microsecond)
	}
	if d := queue.Plan(later); d.Acts() || len(d.Flakes) > 0 || !d.Memory.Equal(r.Memory) {
		r.t.Fatalf("with nothing new, the planner decides %+v\nafter %+v", d, r.Memory)
	}
}

func (r *rig) candidate(id queue.CandidateID) *queue.Candidate {
	r.t.Helper()
	i := slices.IndexFunc(r.Candidates, func(c queue.Candidate) bool { return c.ID == id })
	if i < 0 {
		r.t.Fatalf("no candidate %d", id)
	}
	return &r.Candidates[i]
}

func (r *rig) entry(m queue.Member) queue.Entry {
	r.t.Helper()
	i := slices.IndexFunc(r.Entries, func(e queue.Entry) bool { return e.Member == m })
	if i < 0 {
		r.t.Fatalf("%v is not queued", m)
	}
	return r.Entries[i]
}

func (r *rig) apply(d queue.Decision) {
	r.t.Helper()
	r.Memory, r.flakes = d.Memory, append(r.flakes, d.Flakes...)
	if d.Land != 0 {
		if len(d.Eject)+len(d.Readmit)+len(d.Drop)+len(d.Start) > 0 {
			r.t.Fatalf("a landing comes with other actions: %+v", d)
		}
		if c := r.candidate(d.Land); c.State != queue.CandidatePassed || c.Purpose != queue.PurposeBatch {
			r.t.Fatalf("asked to land %+v", c)
		}
		r.checkTested(r.candidate(d.Land))
		before, entries := len(r.landed), slices.Clone(r.Entries)
		r.land(r.candidate(d.Land))
		if together := r.landed[before:]; len(together) > 1 && slices.ContainsFunc(entries, func(e queue.Entry) bool { return e.Alone && slices.Contains(together, e.PR) }) {
			r.t.Fatalf("%v landed together, though one goes alone", together)
		}
	}
	for _, e := range d.Eject {
		if len(e.Runs) < 2 || d.Broken != nil {
			r.t.Fatalf("ejected without evidence: %+v", d)
		}
		r.remove(r.entry(e.Member).PR)
		r.ejected = append(r.ejected, e)
	}
	for _, e := range d.Readmit {
		r.readmit(e)
	}
	r.Candidates = slices.DeleteFunc(r.Candidates, func(c queue.Candidate) bool { return slices.Contains(d.Drop, c.ID) })
	for _, s := range d.Start {
		r.start(s)
	}
	if d.Land == 0 && len(r.running()) > r.Slots {
		r.t.Fatalf("%d runs in %d slots", len(r.running()), r.Slots)
	}
}

// readmit puts a head back in its old place, unless the pull request has gone on without it.
func (r *rig) readmit(e queue.Entry) {
	if slices.ContainsFunc(r.Entries, func(o queue.Entry) bool { return o.PR == e.PR }) || slices.Contains(r.landed, e.PR) {
		return
	}
	r.Entries, r.readmitted = append(r.Entries, e), append(r.readmitted, e.PR)
	slices.SortStableFunc(r.Entries, func(a, b queue.Entry) int { return a.Since.Compare(b.Since) })
}

func (r *rig) land(c *queue.Candidate) {
	r.t.Helper()
	if c.Parent != r.Tip {
		i := slices.IndexFunc(r.Candidates, func(p queue.Candidate) bool { return p.Commit == c.Parent })
		if i < 0 || r.Candidates[i].State == queue.CandidateLanded || r.Candidates[i].Purpose != queue.PurposeBatch {
			r.t.Fatalf("candidate %d does not descend from the tip", c.ID)
		}
		r.land(&r.Candidates[i])
	}
	for _, m := range c.Batch {
		if e := r.entry(m); r.Frozen && e.Priority != queue.PriorityCritical {
			r.t.Fatalf("%v lands in a freeze", m.PR)
		}
		r.remove(m.PR)
		r.landed = append(r.landed, m.PR)
	}
	c.State, r.Tip = queue.CandidateLanded, c.Commit
}

func (r *rig) start(s queue.Start) {
	r.t.Helper()
	if s.ID != r.NextID || len(s.Batch) > r.MaxBatch || (len(s.Batch) == 0) != (s.Purpose == queue.PurposeProbe) {
		r.t.Fatalf("malformed start %+v", s)
	}
	c := queue.Candidate{
		ID: s.ID, Purpose: s.Purpose, State: queue.CandidateRunning, Batch: s.Batch, Started: r.Now,
		Parent: r.Tip, Commit: queue.SHA(fmt.Sprint("commit", s.ID)),
	}
	if s.Parent != 0 {
		c.Parent = r.candidate(s.Parent).Commit
	}
	tree := slices.Clone(r.trees[c.Parent])
	for _, m := range s.Batch {
		if s.Purpose == queue.PurposeBatch {
			critical := r.entry(m).Priority == queue.PriorityCritical
			if slices.Contains(tree, m.PR) || critical && (len(s.Batch) > 1 || s.Parent != 0) || r.Frozen && !critical {
				r.t.Fatalf("%v does not belong in %+v", m.PR, s)
			}
		}
		tree = append(tree, m.PR)
	}
	r.NextID++
	r.trees[c.Commit] = tree
	r.askChecks(&c, s.LeaveOut)
	r.Candidates, r.started = append(r.Candidates, c), append(r.started, c)
}

func (r *rig) running() []queue.Candidate {
	return slices.DeleteFunc(slices.Clone(r.Candidates), func(c queue.Candidate) bool { return c.State != queue.CandidateRunning })
}

// end finishes a run now, and plans.
func (r *rig) end(id queue.CandidateID, state queue.CandidateState) {
	r.t.Helper()
	c := r.candidate(id)
	c.State, c.Ended = state, r.Now
	r.endChecks(c)
	if state == queue.CandidateFailed && c.Failure.Name == "" {
		c.Failure = queue.Check{Name: "ci", State: queue.CheckFailed}
	}
	if c.Purpose == queue.PurposeTry {
		r.Tries = slices.DeleteFunc(r.Tries, func(m queue.Member) bool { return m == c.Batch[0] })
	}
	r.settle()
}

// step goes to the end of the oldest run or to the planner's wake-up, and reports whether there was one.
func (r *rig) step() bool {
	r.t.Helper()
	running, wake := r.running(), r.last.Wake
	switch {
	case len(running) > 0 && (wake.IsZero() || running[0].Started.Add(r.length).Before(wake)):
		if end := running[0].Started.Add(r.length); end.After(r.Now) {
			r.Now = end
		}
		r.end(running[0].ID, r.ci(running[0], r.trees[running[0].Commit]))
	case !wake.IsZero():
		r.Now = wake
		r.settle()
	default:
		return false
	}
	return true
}

func (r *rig) until(what string, done func() bool) {
	r.t.Helper()
	for steps := 0; !done(); steps++ {
		if steps > 600 || !r.step() {
			r.t.Fatalf("never: %s\nentries %v\nlast decision %+v", what, r.Entries, r.last)
		}
	}
}

func (r *rig) drain() {
	r.t.Helper()
	r.until("the queue empties", func() bool { return len(r.Entries)+len(r.Tries)+len(r.Candidates) == 0 })
}

// outcome checks who landed, in any order, and who was ejected.
func (r *rig) outcome(landed []queue.Number, ejected ...queue.Number) {
	r.t.Helper()
	var out []queue.Number
	for _, e := range r.ejected {
		out = append(out, e.PR)
	}
	r.same("landed", slices.Sorted(slices.Values(r.landed)), landed)
	r.same("ejected", slices.Sorted(slices.Values(out)), ejected)
}

func (r *rig) same(what string, got, want any) {
	r.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Fatalf("%s (-want +got):\n%s\nruns: %v", what, diff, r.story())
	}
}

// story lists the runs so far.
func (r *rig) story() []string {
	var runs []string
	for _, c := range r.started {
		var prs []queue.Number
		for _, m := range c.Batch {
			prs = append(prs, m.PR)
		}
		runs = append(runs, fmt.Sprint(c.Purpose, prs))
	}
	return runs
}

func (r *rig) startedFor(purpose queue.Purpose) []queue.Candidate {
	return slices.DeleteFunc(slices.Clone(r.started), func(c queue.Candidate) bool { return c.Purpose != purpose })
}
