// Package rates learns how a queue behaves: how often pull requests break the build, how often each
// check flakes, how long runs take and how fast pull requests arrive. Old observations fade, so the
// rates follow change.
package rates

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// The first guesses, and how many observations each is worth.
	guessBreakage, guessPRs = 0.04, 30
	guessFlake, guessRuns   = 0.1, 10
	guessLength             = 30 * time.Minute

	// How many observations it takes for an old one to fade by a factor of e.
	rememberedPRs     = 400
	rememberedRuns    = 200
	rememberedLengths = 12
	// rememberedArrivals is the same for arrivals, in run lengths.
	rememberedArrivals = 4

	mostChecks = 32
)

// Learned holds the observations. The zero value has none. A copy is independent of its original.
type Learned struct {
	Landed   float64 `json:"landed,omitempty"`
	Ejected  float64 `json:"ejected,omitempty"`
	Passes   float64 `json:"passes,omitempty"`
	Flakes   float64 `json:"flakes,omitempty"`
	Checks   []Check `json:"checks,omitempty"`
	Green    Mean    `json:"green,omitzero"`
	Red      Mean    `json:"red,omitzero"`
	Arrivals float64 `json:"arrivals,omitempty"`
}

// Check counts the failures of one check by how they turned out.
type Check struct {
	Name    string  `json:"name"`
	Flakes  float64 `json:"flakes,omitempty"`
	Catches float64 `json:"catches,omitempty"`
	// Passes is counted only for a check with inputs of its own, which not every run has.
	Passes float64 `json:"passes,omitempty"`
}

// Mean is a moving average of durations.
type Mean struct {
	Value time.Duration `json:"value"`
	Count int           `json:"count"`
}

// Add takes in one duration, if it is positive.
func (m *Mean) Add(d time.Duration) {
	if d > 0 {
		m.Count = min(m.Count+1, rememberedLengths)
		m.Value += (d - m.Value) / time.Duration(m.Count)
	}
}

// Land counts a pull request that landed.
func (l *Learned) Land() {
	l.fadePRs()
	l.Landed++
}

// Eject counts a pull request that the named check caught.
func (l *Learned) Eject(check string) {
	l.fadePRs()
	l.Ejected++
	l.check(check).Catches++
}

// Acquit takes back an Eject.
func (l *Learned) Acquit(check string) {
	c := l.check(check)
	l.Ejected, c.Catches = max(0, l.Ejected-1), max(0, c.Catches-1)
}

// Pass counts a green run.
func (l *Learned) Pass() {
	l.fadeRuns()
	l.Passes++
}

// PassCheck counts a success of a check that has inputs of its own.
func (l *Learned) PassCheck(check string) { l.check(check).Passes++ }

// Of returns the rates as they are for the runs of one check that has inputs of its own.
func (l *Learned) Of(check string) *Learned {
	own := *l
	own.Passes, own.Flakes, own.Checks = 0, 0, nil
	for _, c := range l.Checks {
		if c.Name == check {
			own.Passes, own.Flakes = c.Passes, c.Flakes
		}
	}
	return &own
}

// Flake counts a run in which the named check failed with nothing wrong.
func (l *Learned) Flake(check string) {
	l.fadeRuns()
	l.Flakes++
	l.check(check).Flakes++
}

// Arrive counts a pull request that came so long after the previous one.
func (l *Learned) Arrive(gap time.Duration) {
	l.Arrivals = 1 + l.Arrivals*math.Exp(-float64(gap)/float64(l.RunLength())/rememberedArrivals)
}

func (l *Learned) fadePRs() {
	const keep = 1 - 1.0/rememberedPRs
	l.Landed *= keep
	l.Ejected *= keep
}

func (l *Learned) fadeRuns() {
	const keep = 1 - 1.0/rememberedRuns
	l.Passes *= keep
	l.Flakes *= keep
	l.Checks = slices.Clone(l.Checks)
	for i := range l.Checks {
		l.Checks[i].Flakes *= keep
		l.Checks[i].Catches *= keep
		l.Checks[i].Passes *= keep
	}
}

// check returns the named check's counts for writing, making room by forgetting the quietest.
func (l *Learned) check(name string) *Check {
	l.Checks = slices.Clone(l.Checks)
	if i := slices.IndexFunc(l.Checks, func(c Check) bool { return c.Name == name }); i >= 0 {
		return &l.Checks[i]
	}
	if len(l.Checks) >= mostChecks {
		slices.SortStableFunc(l.Checks, func(a, b Check) int { return cmp.Compare(b.Flakes+b.Catches, a.Flakes+a.Catches) })
		l.Checks = l.Checks[:mostChecks-1]
	}
	l.Checks = append(l.Checks, Check{Name: name})
	return &l.Checks[len(l.Checks)-1]
}

// Breakage is the share of pull requests that break the build, if so many more are about to be caught.
func (l *Learned) Breakage(uncaught float64) float64 {
	return min(0.5, (l.Ejected+uncaught+guessBreakage*guessPRs)/(l.Ejected+uncaught+l.Landed+guessPRs))
}

// Flakiness is the share of sound runs that fail.
func (l *Learned) Flakiness() float64 {
	return min(0.9, (l.Flakes+guessFlake*guessRuns)/l.runs())
}

// FlakinessOf is the share of sound runs that one check was seen to fail.
func (l *Learned) FlakinessOf(c Check) float64 { return c.Flakes / max(1, l.Flakes+l.Passes) }

// Uncertainty is the standard error of Flakiness.
func (l *Learned) Uncertainty() float64 {
	p := l.Flakiness()
	return math.Sqrt(p * (1 - p) / l.runs())
}

func (l *Learned) runs() float64 { return l.Flakes + l.Passes + guessRuns }

// Lenience is how much likelier than usual a failure is to be a flake, given the check that failed:
// its share of the flakes over its share of the real catches.
func (l *Learned) Lenience(check string) float64 {
	var own Check
	var flakes, catches float64
	for _, c := range l.Checks {
		flakes, catches = flakes+c.Flakes, catches+c.Catches
		if c.Name == check {
			own = c
		}
	}
	// Both shares start from the check's share of all failures, so that little data says little.
	const smoothing = 4
	usual := (own.Flakes + own.Catches + 1) / (flakes + catches + 1)
	ofFlakes := (own.Flakes + smoothing*usual) / (flakes + smoothing)
	ofCatches := (own.Catches + smoothing*usual) / (catches + smoothing)
	return ofFlakes / ofCatches
}

// RunLength is how long a green run takes.
func (l *Learned) RunLength() time.Duration { return cmp.Or(l.Green.Value, l.Red.Value, guessLength) }

// Survival is the chance that a red run lasts longer than elapsed. It takes the ends of red runs to
// be spread evenly about their mean, up to the length of a green one.
func (l *Learned) Survival(elapsed time.Duration) float64 {
	const least = 0.1
	if l.Green.Count == 0 || l.Red.Count == 0 || l.Red.Value >= l.Green.Value {
		return 1
	}
	spread := min(l.Green.Value-l.Red.Value, l.Red.Value)
	return min(1, max(least, 0.5-float64(elapsed-l.Red.Value)/float64(2*spread)))
}

// ArrivalsPerRun is how many pull requests have lately arrived in one run length.
func (l *Learned) ArrivalsPerRun() float64 { return l.Arrivals / rememberedArrivals }
