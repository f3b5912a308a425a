package queue

import (
	"math"
	"time"

	"github.com/submit-queue/submit-queue/queue/internal/rates"
)

// Estimate returns when each entry should merge if it is sound. That is the likeliest time, and a
// failure ahead of it makes it later. It leaves out those that wait for a person: all but a critical
// fix in a freeze, and all while the branch is broken.
func Estimate(s Snapshot) map[Number]time.Time {
	p := observe(s)
	s, learned := p.snapshot, p.memory.Rates
	if s.RunLength > 0 {
		learned.Green = rates.Mean{Value: s.RunLength, Count: 1}
	}
	estimates := make(map[Number]time.Time, len(s.Entries))
	if p.memory.Health.Broken != nil {
		return estimates
	}
	line := p.newLineMaker(standby{})
	byRun, underWay, nextSlot := runsLeft(s, p.view.tree, learned.RunLength())
	if p.byCheck() {
		underWay = line.checksLeft(byRun)
	}
	suspects := p.memory.Failures.suspects()
	waiting := 0
	for i, e := range p.view.queue.entries {
		runs, ok := underWay[e.PR]
		switch {
		case s.Frozen && e.Priority < PriorityCritical:
			continue
		case ok:
		case line.fresh(e.Member) && i == 0:
			runs = 0
		case e.Priority >= PriorityCritical:
			runs = float64(i + 1)
		default:
			// A slot, those ahead, and then a run of its own. A suspect needs one more, to be cleared.
			fullRounds := waiting / (s.Slots * s.MaxBatch)
			runs = nextSlot + max(float64(fullRounds), congestion(&learned, s.Slots, i, len(suspects))) + 1
			if suspects[e.PR] {
				runs++
			}
			waiting++
		}
		estimates[e.PR] = s.Now.Add(time.Duration(runs * float64(learned.RunLength())))
	}
	return estimates
}

// runsLeft returns, in run lengths, how soon each run and each pull request's first live candidate
// ends, and how soon one that is in none can expect a slot.
func runsLeft(s Snapshot, t planTree, runLength time.Duration) (byRun map[int64]float64, byPR map[Number]float64, nextSlot float64) {
	const (
		overdue   = 0.05 // what a late run is taken to need still
		gathering = 0.2  // how long a free slot is kept for a fuller batch
	)
	byRun, byPR, nextSlot = map[int64]float64{}, map[Number]float64{}, 1
	for _, n := range t {
		left := 0.0
		if n.running() {
			left = max(overdue, 1-float64(s.Now.Sub(n.Started))/float64(runLength))
			nextSlot, byRun[int64(n.ID)] = min(nextSlot, left), left
		}
		for _, m := range n.members {
			if known, ok := byPR[m.PR]; n.live() && (!ok || left < known) {
				byPR[m.PR] = left
			}
		}
	}
	switch free := s.Slots - t.running(); {
	case free == s.Slots:
		nextSlot = 0
	case free > 0:
		nextSlot = gathering
	}
	return byRun, byPR, nextSlot
}

// checksLeft returns how soon each pull request of the line has passed its checks, given what is left
// of each run. It leaves out those that still lack a run.
func (lm *lineMaker) checksLeft(lefts map[int64]float64) map[Number]float64 {
	b, byPR := lm.newLineup(), map[Number]float64{}
	for place, e := range lm.queue.entries {
		runs, ok := b.Awaited(place)
		if ok {
			byPR[e.PR] = 0
		}
		for _, run := range runs {
			byPR[e.PR] = max(byPR[e.PR], lefts[run])
		}
	}
	return byPR
}

// congestion is how many run lengths a pull request loses to the culprits ahead of it, in a queue too
// long for one pass. The curve is fitted to the simulator.
func congestion(learned *rates.Learned, slots, ahead, suspects int) float64 {
	landedPerRun := 2.5 * math.Pow(float64(slots), 0.7) * math.Pow(learned.Breakage(0), -0.17) * (1 - learned.Flakiness())
	return max(0, (float64(ahead)+0.4*float64(suspects))/landedPerRun-3.6)
}
