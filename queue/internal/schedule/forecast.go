package schedule

import (
	"math"

	"github.com/submit-queue/submit-queue/queue/internal/belief"
)

// An outcome is one way in which the runs can end.
type outcome struct {
	// head is the run that the branch then stands on, or nil if none lands.
	head   *Run
	worlds belief.Mask
	size   int
}

// forecast sorts the possible worlds by how the runs end in them.
type forecast struct {
	*Board
	runs     []*Run
	outcomes []outcome
	// outcomeOf gives each world's outcome.
	outcomeOf [belief.Worlds]int
	// alone counts the runs that test each pull request with nothing else in doubt.
	alone []int
	// record is each pull request's Record, extended by the runs that it is in.
	record []uint64
	// covered says which pull requests are in a run that can land.
	covered []bool
	// scratch backs the one trial in use.
	scratch []stake
}

func (b *Board) newForecast() *forecast {
	f := &forecast{
		Board:    b,
		outcomes: []outcome{{worlds: b.possible, size: b.possible.Count()}},
		covered:  make([]bool, len(b.PRs)),
		alone:    make([]int, len(b.PRs)),
		record:   make([]uint64, len(b.PRs)),
	}
	for p := range b.PRs {
		f.record[p] = b.PRs[p].Record
	}
	return f
}

// Extend adds a run, known by a number, to a Record.
func Extend(record, run uint64) uint64 { return (record+run)*0x9e3779b97f4a7c15 | 1 }

// add splits each outcome by the result of r, which ends after the runs added before it.
func (f *forecast) add(r *Run) {
	if !r.Running && !r.Passed {
		return
	}
	f.runs = append(f.runs, r)
	for _, p := range r.PRs {
		f.record[p] = Extend(f.record[p], r.Seed)
		f.covered[p] = f.covered[p] || !r.Stale
	}
	if p, ok := f.accuses(r.PRs); ok {
		f.alone[p]++
	}
	fails := r.passes.Not()
	for i := range len(f.outcomes) {
		o := &f.outcomes[i]
		passing := o.worlds.Common(&r.passes)
		if passing == 0 {
			continue
		}
		red := outcome{head: o.head, size: o.size - passing}
		if !r.Stale && r.On(o.head) {
			o.head = r
		}
		if red.size == 0 {
			continue
		}
		red.worlds = o.worlds.And(fails)
		o.worlds, o.size = o.worlds.And(r.passes), passing
		for w := range red.worlds.Each {
			f.outcomeOf[w] = len(f.outcomes)
		}
		f.outcomes = append(f.outcomes, red)
	}
}

// accuses returns the pull request that a run of prs would convict by failing.
func (f *forecast) accuses(prs []int) (int, bool) {
	if len(prs) == 1 && f.PRs[prs[0]].Record != 0 {
		return prs[0], true
	}
	return 0, false
}

// worthOf returns what a run that is under way adds to the forecast.
func (f *forecast) worthOf(r *Run) float64 {
	t := f.newTrial(r)
	for _, p := range r.Batch {
		t.weigh(p)
	}
	worth := t.worth()
	if p, ok := f.accuses(r.PRs); ok {
		worth += f.verdictWorth(p)
	}
	return worth
}

// verdictWorth is what one more run of p alone is worth for ejecting it. The bits that such a run
// teaches dwindle as the belief firms, but the author is still waiting to be told.
func (f *forecast) verdictWorth(p int) float64 {
	risk := f.PRs[p].risk
	if n := f.alone[p]; n > 0 && risk >= (1-risk)*f.Conviction*math.Pow(f.Flake, float64(n)) {
		return 0 // the runs under way will do
	}
	return verdictWorth * risk * f.PRs[p].Weight / float64(1+f.alone[p]) / (1 + f.load())
}
