// Package lineup schedules a queue whose checks have inputs of their own, and whose results can be
// reused. Testing is then apart from landing.
//
// The pull requests that no failure points at form the line. Each check is run once on those of the
// line that touch it, and whichever part of the line has passed all its checks can land. The others
// are tested aside, on the check that failed.
package lineup

import (
	"cmp"
	"slices"
)

// PR is a queued pull request.
type PR struct {
	// Checks are those whose inputs it touches.
	Checks Set
	// Barred keeps it out of new runs.
	Barred bool
}

// Test is one check of one run.
type Test struct {
	// Run identifies the run. Later ones have greater numbers.
	Run   int64
	Check int
	// PRs are the queued pull requests in the run that touch the check. There is at least one.
	PRs Set
	// Outdated says that the check would read something else in these pull requests on the tip, so that
	// its result can teach but not prove.
	Outdated bool
}

// Board is a queue as the scheduler sees it.
type Board struct {
	// PRs are in the order in which they should land, other things being equal.
	PRs                     []PR
	Running, Passed, Failed []Test
	Checks, MaxBatch        int

	line   Set
	doubts []doubt
	// blamed holds the pull requests of all the doubts.
	blamed Set
}

// A doubt is a failure, and those of its pull requests that it points at.
type doubt struct {
	Test
	blamed Set
}

// Prepare must be called once the exported fields are set, before any other method.
func (b *Board) Prepare() {
	var doubts []doubt
	for _, f := range b.Failed {
		if !slices.ContainsFunc(b.Passed, func(t Test) bool { return !t.Outdated && t.Check == f.Check && f.PRs.within(t.PRs) }) {
			if blamed := b.likeliest(f.Check, b.blame(f)); blamed != nil {
				doubts = append(doubts, doubt{f, blamed})
			}
		}
	}
	// The narrowest comes first, and explains the other failures that hold its pull requests.
	slices.SortStableFunc(doubts, func(x, y doubt) int {
		return cmp.Or(cmp.Compare(len(x.blamed), len(y.blamed)), cmp.Compare(len(x.PRs), len(y.PRs)))
	})
	for _, d := range doubts {
		if !slices.ContainsFunc(b.doubts, func(o doubt) bool { return o.Check == d.Check && o.blamed.meets(d.PRs) }) {
			b.doubts, b.blamed = append(b.doubts, d), b.blamed.or(d.blamed)
		}
	}
	for p := 0; p < len(b.PRs) && len(b.line) < b.MaxBatch; p++ {
		if b.trusted(p) {
			b.line = append(b.line, p)
		}
	}
}

// blame returns the pull requests that a failure points at. Those that have passed the check are
// spared, and so are those of an older run that has not failed yet, since red runs end early.
func (b *Board) blame(f Test) Set {
	blamed := f.PRs
	for _, t := range b.Passed {
		if t.Check == f.Check {
			blamed = blamed.without(t.PRs)
		}
	}
	if len(blamed) == 0 {
		return b.clashing(f)
	}
	for _, t := range b.Running {
		if t.precedes(f) && !blamed.within(t.PRs) {
			blamed = blamed.without(t.PRs)
		}
	}
	return blamed
}

// clashing returns the blame for a failure whose pull requests have all passed apart. It spares the most
// that have passed together, and of two that clash the earlier.
func (b *Board) clashing(f Test) Set {
	blamed := f.PRs
	for _, t := range b.Passed {
		if t.Check != f.Check {
			continue
		}
		rest := f.PRs.without(t.PRs)
		if rest == nil {
			rest = f.PRs[len(f.PRs)-1:] // they have all passed, but on another tip
		}
		if cmp.Or(cmp.Compare(len(rest), len(blamed)), slices.Compare(blamed, rest)) < 0 {
			blamed = rest
		}
	}
	return blamed
}

// likeliest narrows the blame for failing a check. A pull request that touches many is less likely to
// break any one of them, and taking it out of the line starts them all again. So it is blamed only when
// no other can be, and once the check has failed twice.
func (b *Board) likeliest(check int, blamed Set) Set {
	if narrow := blamed.filter(func(p int) bool { return len(b.PRs[p].Checks) <= fewChecks }); narrow != nil {
		return narrow
	}
	if b.failures(check, blamed) < 2 {
		return nil
	}
	return blamed
}

// failures counts those of a check that hold any of these pull requests.
func (b *Board) failures(check int, prs Set) (n int) {
	for _, f := range b.Failed {
		if f.Check == check && f.PRs.meets(prs) {
			n++
		}
	}
	return n
}

// precedes reports whether t is an older test of a part of what the other tests.
func (t Test) precedes(other Test) bool {
	return t.Check == other.Check && t.Run < other.Run && t.PRs.within(other.PRs)
}

func (b *Board) trusted(p int) bool { return !b.PRs[p].Barred && !b.blamed.has(p) }

// hopeful reports whether a test's pass would help to land the line.
func (b *Board) hopeful(t Test) bool {
	return !t.Outdated && !slices.ContainsFunc(t.PRs, func(p int) bool { return !b.trusted(p) })
}

// readBy returns those of the pull requests that touch a check.
func (b *Board) readBy(check int, prs Set) Set {
	return prs.filter(func(p int) bool { return b.PRs[p].Checks.has(check) })
}

// Proved returns the largest part of the line that has passed every check that it touches, and whose
// landing spoils no hopeful test.
func (b *Board) Proved() Set {
	return b.coveredBy(slices.DeleteFunc(slices.Clone(b.Passed), func(proof Test) bool {
		return slices.ContainsFunc(b.Running, func(t Test) bool {
			return t.Check == proof.Check && !proof.PRs.within(t.PRs) && !t.PRs.within(proof.PRs) && b.hopeful(t)
		})
	}))
}

// coveredBy returns the largest part of the line that could land if these tests had passed.
func (b *Board) coveredBy(tests []Test) Set {
	covered := b.line
	for before := -1; len(covered) != before; {
		before = len(covered)
		for check := range b.Checks {
			read := b.readBy(check, covered)
			var most Set
			for _, t := range tests {
				if t.Check == check && !t.Outdated && len(t.PRs) > len(most) && t.PRs.within(read) {
					most = t.PRs
				}
			}
			if len(most) < len(read) {
				covered = covered.without(read.without(most))
			}
		}
	}
	return covered
}

// Needs reports whether a run is still of use: for landing the line, or for clearing up a doubt.
func (b *Board) Needs(run int64) bool {
	for _, t := range b.Running {
		if t.Run == run && (b.hopeful(t) || slices.ContainsFunc(b.doubts, func(d doubt) bool {
			return t.precedes(d.Test) && !t.PRs.meets(d.blamed)
		})) {
			return true
		}
	}
	for _, d := range b.doubts {
		for _, piece := range b.pieces(d) {
			if t, ok := b.trial(d.Check, piece); ok && t.Run == run {
				return true
			}
		}
	}
	return false
}

// pieces cuts the pull requests of a doubt into those that are tested together.
func (b *Board) pieces(d doubt) []Set {
	open := d.blamed.filter(func(p int) bool { return !b.PRs[p].Barred })
	return slices.Collect(slices.Chunk(open, min(max(1, (len(open)+ways-1)/ways), b.MaxBatch)))
}

// trial returns the oldest running test in which a piece is all that is blamed.
func (b *Board) trial(check int, piece Set) (Test, bool) {
	for _, t := range b.Running {
		if t.Check == check && slices.Equal(t.PRs.filter(b.blamed.has), piece) {
			return t, true
		}
	}
	return Test{}, false
}

// Awaited returns the runs that a pull request waits for, if each of its checks has a hopeful test.
func (b *Board) Awaited(p int) (runs []int64, ok bool) {
	for _, check := range b.PRs[p].Checks {
		serves := func(t Test) bool { return t.Check == check && t.PRs.has(p) && b.hopeful(t) }
		if slices.ContainsFunc(b.Passed, serves) {
			continue
		}
		i := slices.IndexFunc(b.Running, serves)
		if i < 0 {
			return nil, false
		}
		runs = append(runs, b.Running[i].Run)
	}
	return runs, true
}
