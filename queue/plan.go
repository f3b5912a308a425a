package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue/internal/schedule"
)

// Plan decides what a queue does next. It is pure: equal snapshots give equal decisions, and the
// snapshot is left as it was. The caller carries out the decision and plans again, until a decision
// no longer [Decision.Acts]. From then on only an event, or reaching Wake, brings a new action.
//
// docs/scheduling.md explains the method.
func Plan(s Snapshot) Decision {
	p := newPlanner(s)
	p.observe()
	if c := p.landing(); c != nil {
		// What was just observed is observed again after the landing.
		return Decision{Land: c.ID, Broken: s.Memory.state.Health.Broken, Memory: s.Memory}
	}
	p.judge()
	p.allocate()
	return p.decide()
}

// planner is the working state of one call of Plan.
type planner struct {
	Snapshot
	memory   memoryState
	decision Decision
	// queue holds the entries in the order in which they should land, and place indexes it.
	queue []Entry
	place map[Number]int
	nodes []*planNode
	// news says that the evidence has changed, so that the runs under way should be reviewed.
	news bool
	// wantsProbe says that the tip is in doubt.
	wantsProbe bool
	// awaiting holds the pull requests that wait for a probe.
	awaiting map[Number]bool
	// adjourned holds those whose ejection waits for the result of another run.
	adjourned []Member
}

// planNode is a candidate in its tree.
type planNode struct {
	*Candidate
	// parent is nil when it stands on a commit of the branch, past or present, whose height is base.
	parent *planNode
	base   int
	// members are its batch and its ancestors', parents first.
	members []Member
	// current says that it descends from the tip.
	current bool
	dropped bool
	// hasEjected says that one of its members was ejected, though its run goes on.
	hasEjected bool
	// yielding says that it has passed, but waits for the result of a rival.
	yielding bool
}

func (n *planNode) running() bool { return n.State == CandidateRunning && !n.dropped }

// live reports whether it is a batch that may yet land on its own result.
func (n *planNode) live() bool {
	return n.Purpose == PurposeBatch && n.current && !n.dropped && !n.doomed() &&
		(n.State == CandidateRunning || n.State == CandidatePassed)
}

// doomed reports whether it cannot land, however its run goes on.
func (n *planNode) doomed() bool {
	return n.hasEjected || n.State == CandidateRunning && (n.has(NeedFailed) || n.has(NeedLeftOut))
}

// on reports whether n is base or stands on it.
func (n *planNode) on(base *planNode) bool {
	for n != nil && n != base {
		n = n.parent
	}
	return n != nil
}

// overtakenLimit is how many landings may pass the oldest entry before it goes to the front.
const overtakenLimit = 8

func newPlanner(s Snapshot) *planner {
	s.Slots, s.MaxBatch = max(s.Slots, 1), max(s.MaxBatch, 1)
	return &planner{Snapshot: s, memory: s.Memory.state}
}

// rank orders the queue by priority, then by arrival.
func (p *planner) rank(entries []Entry) {
	p.queue = entries
	byPriority := func(a, b Entry) int { return cmp.Compare(p.priority(b), p.priority(a)) }
	if slices.ContainsFunc(entries, func(e Entry) bool { return e.Priority != PriorityNormal }) {
		p.queue = slices.Clone(entries)
		slices.SortStableFunc(p.queue, byPriority)
	}
	p.place = make(map[Number]int, len(entries))
	for i, e := range p.queue {
		p.place[e.PR] = i
	}
}

func (p *planner) priority(e Entry) Priority {
	if e.PR == p.memory.Oldest && p.memory.Overtaken >= overtakenLimit {
		return max(e.Priority, PriorityHigh)
	}
	return e.Priority
}

// weight is how much it matters to land an entry.
func (p *planner) weight(e Entry) float64 {
	weight := schedule.Weight(p.runLengths(p.memory.Clock.sub(instantOf(e.Since))))
	if e.PR == p.memory.Oldest {
		weight *= max(1, float64(p.memory.Overtaken)/overtakenLimit) // without bound, so nothing starves
	}
	switch priority := p.priority(e); {
	case priority > PriorityNormal:
		return weight * 3
	case priority < PriorityNormal:
		return weight * 0.75
	default:
		return weight
	}
}

func (p *planner) runLengths(d time.Duration) float64 {
	return float64(d) / float64(p.memory.Rates.RunLength())
}

// find returns the place of a head in the queue.
func (p *planner) find(m Member) (int, bool) {
	i, ok := p.place[m.PR]
	return i, ok && p.queue[i].Head == m.Head
}

func (p *planner) queued(m Member) bool {
	_, ok := p.find(m)
	return ok
}

// places returns where those of the members that are queued stand.
func (p *planner) places(members []Member) []int {
	places := make([]int, 0, len(members)+1)
	for _, m := range members {
		if i, ok := p.find(m); ok {
			places = append(places, i)
		}
	}
	return places
}

func (p *planner) critical(m Member) bool {
	i, ok := p.find(m)
	return ok && p.queue[i].Priority >= PriorityCritical
}

// barred reports whether an entry is to be kept out of ordinary batches.
func (p *planner) barred(e Entry) bool {
	return e.Priority >= PriorityCritical || p.sidelined(e)
}

// drop gives up a candidate and all that stand on it.
func (p *planner) drop(base *planNode) {
	for _, n := range p.nodes {
		if n.on(base) {
			p.news = p.news || n.running()
			n.dropped = true
		}
	}
}

// wake asks to be called again at t.
func (p *planner) wake(t instant) {
	if at := t.time(); at.After(p.Now) && (p.decision.Wake.IsZero() || at.Before(p.decision.Wake)) {
		p.decision.Wake = at
	}
}

// decide drops the finished candidates that carry no other, and completes the decision.
func (p *planner) decide() Decision {
	d := p.decision
	p.memory.Noted = nil
	oldestBase := p.height(p.Tip)
	var kept []*planNode
	for _, n := range p.nodes {
		needed := slices.ContainsFunc(p.nodes, func(above *planNode) bool {
			return (above.running() || above.live()) && above.on(n)
		})
		if !needed {
			d.Drop = append(d.Drop, n.ID)
			continue
		}
		kept, oldestBase = append(kept, n), min(oldestBase, n.base)
		if n.State != CandidateRunning {
			p.memory.Noted = append(p.memory.Noted, n.ID)
		}
	}
	p.forgetMoves(oldestBase)
	p.rememberChecks(kept)
	for _, e := range p.queue {
		if p.awaiting[e.PR] {
			d.AwaitProbe = append(d.AwaitProbe, e.PR)
		}
	}
	d.Broken, d.Memory = p.memory.Health.Broken, Memory{p.memory}
	return d
}

// appendBounded returns a new slice of at most limit items that ends with item.
func appendBounded[T any](items []T, item T, limit int) []T {
	return append(slices.Clip(items[max(0, len(items)+1-limit):]), item)
}

// deleteShared is [slices.DeleteFunc] for a slice that must not be written to.
func deleteShared[T any](items []T, unwanted func(T) bool) []T {
	if !slices.ContainsFunc(items, unwanted) {
		return items
	}
	if items = slices.DeleteFunc(slices.Clone(items), unwanted); len(items) == 0 {
		return nil
	}
	return items
}
