package schedule

import (
	"math"

	"github.com/submit-queue/submit-queue/queue/internal/belief"
)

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
	parent *Run
	stakes []stake
	// lands, landed and bits are the stakes summed over the worlds.
	lands, landed, bits float64
	// sound holds the worlds in which nothing is wrong with it, and parentSound counts its parent's.
	sound       belief.Mask
	parentSound int
	// weight is all that a pass would land.
	weight float64
	// Of its batch: the summed risks, and the same with each weighted by how much its lesson matters.
	risk, weightedRisk float64
	// Of its batch: the weight that no failure holds, and that of the suspects in no other run.
	unsuspected, stuck float64
}

// newTrial starts a trial with an empty batch. It ends the previous trial.
func (f *forecast) newTrial(parent *Run) trial {
	t := trial{forecast: f, parent: parent, stakes: f.scratch[:0], sound: f.possible}
	if parent != nil {
		t.sound, t.weight = t.sound.And(parent.sound), parent.weight
	}
	t.parentSound = t.sound.Count()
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

// weigh counts a pull request of the batch towards what the result would teach.
func (t *trial) weigh(p int) {
	const stuckRisk = 0.25 // at which no batch will have it
	pr := &t.PRs[p]
	t.risk += pr.risk
	if pr.Record == 0 {
		t.unsuspected += pr.Weight
		t.weightedRisk += pr.risk * pr.Weight * freshBit
		return
	}
	t.weightedRisk += pr.risk * pr.Weight
	if t.record[p] == pr.Record {
		t.stuck += pr.Weight * min(1, pr.risk/stuckRisk)
	}
}

// worth adds up what only this run would land, what it would teach and whom its pass would clear,
// less whom its failure would bring under suspicion.
func (t *trial) worth() float64 {
	sound := t.sound.Count()
	onPass := t.lands*t.weight - t.landed + clearWorth*t.stuck*float64(sound)
	onFailure := taintCost * t.unsuspected * float64(t.parentSound-sound)
	worth := (1-t.Flake)*onPass - onFailure
	if t.risk > 0 {
		worth += bitWorth * (1 + crowdedBit*t.Crowding*t.Crowding) * t.bits * t.weightedRisk / t.risk
	}
	return worth * t.unit
}

// slotTime is how much of a run length the trial should hold its slot for. One on a doubtful parent
// is cheap, because it is cancelled as soon as that fails.
func (t *trial) slotTime() float64 {
	const redLength = 0.7
	if t.parent == nil {
		return 1
	}
	return 1 - refund*(1-float64(t.parentSound)*t.unit)*(1-redLength*t.parent.Left)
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
