package queue

import (
	"math"
	"slices"
	"time"
)

// Estimate returns when each entry should merge, if it is sound: about half merge sooner. It leaves
// out those that wait for a person, which is all but a critical fix in a freeze, and all that have
// not passed while the branch is broken.
func Estimate(s Snapshot) map[Number]time.Time {
	p := newPlanner(s)
	p.observe()
	learned := &p.memory.Rates
	length := learned.RunLength()
	after := func(runLengths float64) time.Time { return s.Now.Add(time.Duration(runLengths * float64(length))) }
	left := func(n *planNode) float64 {
		if n.State == CandidatePassed {
			return 0
		}
		return max(0.05, 1-p.runLengths(s.Now.Sub(n.Started)))
	}

	// A queued pull request waits for a slot, then for those ahead of it, then for its own run.
	slot := 0.0
	if p.free() <= 0 {
		slot = 1
		for _, n := range p.nodes {
			if n.running() {
				slot = min(slot, left(n))
			}
		}
	}
	// One run length lands about the pull requests between two culprits, and more with more slots.
	breakage := learned.Breakage(0)
	perRun := min(float64(p.Slots*p.MaxBatch), max(1, 0.25*math.Sqrt(float64(p.Slots))/breakage)) * (1 - learned.Flakiness())

	suspicion := make([]float64, len(p.queue))
	for _, f := range p.memory.Failures {
		for _, i := range p.places(f.Suspects) {
			suspicion[i] = 1
		}
	}
	estimates := make(map[Number]time.Time, len(p.queue))
	for _, n := range p.nodes {
		if !n.live() {
			continue
		}
		// The more it carries, the likelier it is to need a second attempt.
		setbacks := 0.0
		if n.State == CandidateRunning {
			setbacks = max(0, breakage*float64(len(n.members))*left(n)-0.5)
		}
		for _, m := range n.members {
			if at, known := estimates[m.PR]; !known || after(left(n)+setbacks).Before(at) {
				estimates[m.PR] = after(left(n) + setbacks)
			}
		}
	}
	for i, e := range p.queue {
		_, underWay := estimates[e.PR]
		passed := slices.ContainsFunc(p.nodes, func(n *planNode) bool {
			return n.live() && n.State == CandidatePassed && slices.Contains(n.members, e.Member)
		})
		switch {
		case s.Frozen && e.Priority < PriorityCritical, p.memory.Health.Broken != nil && !passed:
			delete(estimates, e.PR)
		case underWay:
		case e.Priority >= PriorityCritical:
			estimates[e.PR] = after(float64(i + 1))
		default:
			estimates[e.PR] = after(slot + 1 + suspicion[i]/2 + max(0, float64(i)/perRun-0.5))
		}
	}
	return estimates
}
