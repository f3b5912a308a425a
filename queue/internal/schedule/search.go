package schedule

import (
	"cmp"
	"slices"

	"github.com/submit-queue/submit-queue/queue/internal/belief"
)

const (
	mostSingles = 4  // suspects that are considered for a run of their own
	mostGrouped = 12 // suspects that are considered for one run together
)

// An option is a run that could start.
type option struct {
	parent *Run
	batch  []int
	worth  float64
}

// best returns the run that is worth most, of two families: the safest pull requests on the branch
// or on any run, and suspects on the branch.
func (f *forecast) best() option {
	best := option{worth: -1}
	if f.Base == nil {
		f.trySafest(&best, nil)
	}
	for _, parent := range f.runs {
		if !parent.Stale && parent.On(f.Base) {
			f.trySafest(&best, parent)
		}
	}
	if f.Base == nil {
		f.trySuspects(&best)
	}
	return best
}

func (f *forecast) trySafest(best *option, parent *Run) {
	t := f.newTrial(parent)
	if useful := t.useful(); useful.Count() > 0 {
		t.tryPrefixes(best, parent, f.safestFirst(parent, &useful))
	}
}

func (f *forecast) trySuspects(best *option) {
	var suspects []ranked
	for p := range f.PRs {
		if pr := &f.PRs[p]; pr.Record != 0 && !pr.Barred {
			suspects = append(suspects, ranked{pr: p})
		}
	}
	f.poolRisks(suspects, &f.possible)
	for i, s := range suspects {
		suspects[i].key = -s.key * f.PRs[s.pr].Weight
	}
	slices.SortStableFunc(suspects, byKey)

	var order []int
	var tried []uint64
	for _, s := range suspects {
		order = append(order, s.pr)
		// Among equals only the earliest goes alone, so that of a clashing pair it is the one to land.
		if record := f.record[s.pr]; len(tried) < mostSingles && !slices.Contains(tried, record) {
			tried = append(tried, record)
			t := f.newTrial(nil)
			t.tryPrefixes(best, nil, []int{s.pr})
		}
	}
	if len(order) > 1 {
		t := f.newTrial(nil)
		t.tryPrefixes(best, nil, order[:min(len(order), mostGrouped, f.MaxBatch)])
	}
}

// tryPrefixes raises best to the best batch that order begins with.
func (t *trial) tryPrefixes(best *option, parent *Run, order []int) {
	for i, p := range order {
		t.add(p)
		worth := t.worth()
		if _, ok := t.onTrial(order[:i+1]); ok && parent == nil {
			worth += t.verdictWorth(p)
		}
		if worth > best.worth && !t.repeats(parent, order[:i+1]) {
			*best = option{parent, append(best.batch[:0], order[:i+1]...), worth}
		}
	}
}

// repeats reports whether a run would only duplicate one that nothing speaks against.
func (f *forecast) repeats(parent *Run, batch []int) bool {
	if slices.ContainsFunc(batch, func(p int) bool { return f.PRs[p].Record != 0 }) {
		return false
	}
	return slices.ContainsFunc(f.runs, func(r *Run) bool {
		return r.Parent == parent && !r.Stale && len(r.Batch) == len(batch) &&
			!slices.ContainsFunc(batch, func(p int) bool { return !slices.Contains(r.Batch, p) })
	})
}

// ranked is a pull request with a key to sort by.
type ranked struct {
	pr  int
	key float64
}

func byKey(a, b ranked) int { return cmp.Compare(a.key, b.key) }

// safestFirst returns a batch's worth of the pull requests that parent lacks, by their risk in the
// given worlds for their weight. Those with no evidence against them keep their order.
func (f *forecast) safestFirst(parent *Run, worlds *belief.Mask) []int {
	held := make([]bool, len(f.PRs))
	if parent != nil {
		for _, p := range parent.PRs {
			held[p] = true
		}
	}
	open := make([]ranked, 0, min(len(f.PRs), 2*f.MaxBatch))
	untested := 0
	for p := range f.PRs {
		if held[p] || f.PRs[p].Barred {
			continue
		}
		if f.record[p] == 0 {
			if untested++; untested > f.MaxBatch {
				continue
			}
		}
		open = append(open, ranked{pr: p})
	}
	f.poolRisks(open, worlds)
	last := 0.0
	for i := range open {
		r, pr := &open[i], &f.PRs[open[i].pr]
		if r.key > plainRisk*pr.Prior {
			r.key /= pr.Weight
		} else {
			r.key = max(last, pr.Prior/pr.Weight)
			last = r.key
		}
	}
	slices.SortStableFunc(open, byKey)
	order := make([]int, min(len(open), f.MaxBatch))
	for i := range order {
		order[i] = open[i].pr
	}
	return order
}

// poolRisks sets each key to the pull request's risk in the given worlds. Neighbours with one record
// share their mean, so that sampling noise cannot reorder them.
func (f *forecast) poolRisks(prs []ranked, worlds *belief.Mask) {
	size := worlds.Count()
	for len(prs) > 0 {
		first := prs[0].pr
		n, sound := 0, 0
		for ; n < len(prs) && f.record[prs[n].pr] == f.record[first] && f.PRs[prs[n].pr].Prior == f.PRs[first].Prior; n++ {
			sound += worlds.Common(&f.PRs[prs[n].pr].Sound)
		}
		risk := f.PRs[first].Prior
		if f.record[first] != 0 {
			risk = 1 - float64(sound)/float64(n*size)
		}
		for i := range n {
			prs[i].key = risk
		}
		prs = prs[n:]
	}
}
