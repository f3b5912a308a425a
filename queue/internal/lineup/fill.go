package lineup

import (
	"math"
	"slices"
)

// Run is a candidate to start on the tip, and the checks to run on it.
type Run struct{ PRs, Checks Set }

// Next returns the run to start in one of so many free slots, if any test is missing. From then on it
// counts as running, under this id.
func (b *Board) Next(id int64, free int) (Run, bool) {
	wants := b.asideWants()
	if len(b.Failed) <= mostFailures || len(b.Running) == 0 {
		wants = append(wants, b.lineWants(free)...)
	}
	run := b.pack(wants)
	for _, check := range run.Checks {
		b.Running = append(b.Running, Test{Run: id, Check: check, PRs: b.readBy(check, run.PRs)})
	}
	return run, run.PRs != nil
}

// lineWants returns the tests that would cover the next part of the line.
func (b *Board) lineWants(free int) []Test {
	tests := slices.Concat(b.Running, b.Passed)
	covered := b.coveredBy(tests)
	for len(covered) < len(b.line) {
		covered = covered.or(b.step(b.line.without(covered), free))
		var wants []Test
		for check := range b.Checks {
			if t := (Test{Check: check, PRs: b.readBy(check, covered)}); len(t.PRs) > 0 && !t.among(tests) {
				wants = append(wants, t)
			}
		}
		if wants != nil {
			return wants
		}
	}
	return nil
}

// step returns those of the waiting pull requests that join the next run. Few join each check while
// slots allow, so that a failure points at few and spares those ahead.
func (b *Board) step(waiting Set, free int) (step Set) {
	room := make([]int, b.Checks)
	for check := range room {
		room[check] = int(min(mostStep, max(leastStep, math.Ceil(float64(len(b.readBy(check, waiting)))/max(1, stepShare*float64(free))))))
	}
	for _, p := range waiting {
		checks := b.PRs[p].Checks
		fits := !slices.ContainsFunc(checks, func(check int) bool { return room[check] == 0 })
		for _, check := range checks {
			if room[check]--; !fits {
				room[check] = 0 // nobody passes it
			}
		}
		if fits {
			step = append(step, p)
		}
	}
	return step
}

// asideWants returns a test for each piece of a doubt that has none. It stands on the line, so that a
// pass may land it. After a second failure it stands alone, so that a third narrows the blame or convicts.
func (b *Board) asideWants() []Test {
	var wants []Test
	for _, d := range b.doubts {
		for _, piece := range b.pieces(d) {
			t := Test{Check: d.Check, PRs: piece.or(b.readBy(d.Check, b.line))}
			if len(t.PRs) > b.MaxBatch || b.failures(d.Check, piece) > 1 {
				t.PRs = piece
			}
			if _, tried := b.trial(d.Check, piece); !tried && !t.among(b.Passed) {
				wants = append(wants, t)
			}
		}
	}
	return wants
}

// among reports whether one of the tests is of the same inputs.
func (t Test) among(tests []Test) bool {
	return slices.ContainsFunc(tests, func(o Test) bool {
		return o.Check == t.Check && !o.Outdated && slices.Equal(o.PRs, t.PRs)
	})
}

// pack puts as many tests as it can in one run. They fit together as long as the pull requests of one
// change nothing that another's check reads.
func (b *Board) pack(wants []Test) (run Run) {
	var packed []Test
	for _, t := range wants {
		prs := run.PRs.or(t.PRs)
		misfit := func(o Test) bool { return !slices.Equal(b.readBy(o.Check, prs), o.PRs) }
		if len(prs) <= b.MaxBatch && !slices.ContainsFunc(packed, misfit) && !misfit(t) {
			packed, run = append(packed, t), Run{PRs: prs, Checks: run.Checks.or(Set{t.Check})}
		}
	}
	return run
}
