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
	if p, ok := f.onTrial(r.PRs); ok {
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

// onTrial returns the pull request that a run of prs would convict by failing.
func (f *forecast) onTrial(prs []int) (int, bool) {
	if len(prs) == 1 && f.PRs[prs[0]].Record != 0 {
		return prs[0], true
	}
	return 0, false
}

// worthOf returns what a run that is under way adds to the forecast.
func (f *forecast) worthOf(r *Run) float64 {
	t := f.newTrial(r)
	t.weigh(r.Batch...)
	worth := t.worth()
	if p, ok := f.onTrial(r.PRs); ok {
		worth += f.verdictWorth(p)
	}
	return worth
}

// verdictWorth is what one more run of p alone is worth for ejecting it. The bits that such a run
// teaches dwindle as the belief firms, but the author is still waiting to be told.
func (f *forecast) verdictWorth(p int) float64 {
	risk := f.risk(p)
	if n := f.alone[p]; n > 0 && risk >= (1-risk)*f.Conviction*math.Pow(f.Flake, float64(n)) {
		return 0 // the runs under way will do
	}
	return verdictWorth * risk * f.PRs[p].Weight / float64(1+f.alone[p])
}

// A stake is what a trial stands to gain in one outcome.
type stake struct {
	sound  int     // worlds in which the trial has nothing wrong with it
	lands  float64 // 1 if a pass would land
	landed float64 // the weight that would have landed without it
	bits   float64
}

// A trial is a run being put together. It keeps its worth up to date as pull requests are added, at
// a cost that follows the number of worlds which each one spoils.
type trial struct {
	*forecast
	stakes []stake
	sound  belief.Mask
	weight float64
	// The sums of the stakes.
	lands, landed, bits float64
	// The batch's size and weight.
	size                                  int
	batchWeight                           float64
	occupancy, start, fresh, doubt, stuck float64
}

// newTrial starts a trial with an empty batch. It ends the previous trial.
func (f *forecast) newTrial(parent *Run) trial {
	t := trial{forecast: f, stakes: f.scratch[:0], sound: f.possible}
	if parent != nil {
		t.sound, t.weight = t.sound.And(parent.sound), parent.weight
	}
	t.start = float64(t.sound.Count())
	t.occupancy = 1
	if parent != nil {
		t.occupancy -= min(refund, 1) * (1 - t.start*f.unit) * (1 - 0.7*parent.Left)
	}
	for i := range f.outcomes {
		o := &f.outcomes[i]
		s := stake{sound: o.worlds.Common(&t.sound)}
		if s.sound > 0 && (parent == nil || !parent.Stale) && parent.On(o.head) {
			s.lands = 1
			if o.head != nil {
				s.landed = o.head.weight
			}
		}
		s.bits = f.lesson.bits(s.sound, o.size)
		t.lands += s.lands * float64(s.sound)
		t.landed += s.landed * float64(s.sound)
		t.bits += s.bits
		t.stakes = append(t.stakes, s)
	}
	f.scratch = t.stakes
	return t
}

// useful returns the worlds in which the trial would land by passing.
func (t *trial) useful() (worlds belief.Mask) {
	for i, s := range t.stakes {
		if s.lands > 0 {
			worlds = worlds.Or(t.outcomes[i].worlds)
		}
	}
	return worlds.And(t.sound)
}

func (t *trial) weigh(batch ...int) {
	for _, p := range batch {
		t.size++
		pr := &t.PRs[p]
		w := pr.Weight
		if pr.Record == 0 {
			t.fresh += w
			w *= freshBit
		} else if t.record[p] == pr.Record {
			t.stuck += w * min(1, 4*pr.risk)
		}
		t.doubt += pr.risk
		t.batchWeight += w * pr.risk
	}
}

// add puts a pull request in the batch.
func (t *trial) add(p int) {
	pr := &t.PRs[p]
	t.weigh(p)
	if t.covered[p] {
		t.weight += hedgeWorth * pr.Weight
	} else {
		t.weight += pr.Weight
	}
	spoiled := t.sound.And(pr.Sound.Not())
	t.sound = t.sound.And(pr.Sound)
	for w := range spoiled.Each {
		o := t.outcomeOf[w]
		s := &t.stakes[o]
		s.sound--
		bits := t.lesson.bits(s.sound, t.outcomes[o].size)
		t.lands -= s.lands
		t.landed -= s.landed
		t.bits += bits - s.bits
		s.bits = bits
	}
}

// worth is the weight that only this run would land, plus what it would teach.
func (t *trial) worth() float64 {
	landing := (1 - t.Flake) * (t.lands*t.weight - t.landed)
	teaching := bitWorth * t.bits * t.batchWeight / max(t.doubt, 1e-9)
	sound := float64(t.sound.Count())
	return (landing + teaching + clearWorth*t.stuck*sound*(1-t.Flake) - taintCost*t.fresh*(t.start-sound)) * t.unit
}

const lessonSteps = 32

// lessons tabulates the bits that a run teaches about its pull requests, by the chance that all are
// sound. A flaky run teaches less.
type lessons [lessonSteps + 2]float64

func newLessons(flake float64) (l lessons) {
	noise := entropy(flake)
	for i := range lessonSteps + 1 {
		sound := float64(i) / lessonSteps
		l[i] = entropy(sound*(1-flake)) - sound*noise
	}
	return l
}

// bits sums the lesson over an outcome of size worlds.
func (l *lessons) bits(sound, size int) float64 {
	at := float64(sound*lessonSteps) / float64(size)
	i := int(at)
	return (l[i] + (l[i+1]-l[i])*(at-float64(i))) * float64(size)
}

func entropy(p float64) float64 {
	if p <= 0 || p >= 1 {
		return 0
	}
	return -p*math.Log2(p) - (1-p)*math.Log2(1-p)
}
