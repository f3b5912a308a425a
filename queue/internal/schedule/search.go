package schedule

import (
	"cmp"
	"slices"

	"github.com/submit-queue/submit-queue/queue/internal/belief"
)

const (
	mostRefined = 3    // options that are refined
	refinements = 2    // passes over each
	margin      = 1.02 // a smaller gain from refining is sampling noise
	mostSingles = 4    // suspects that are considered for a run of their own
	mostGrouped = 12   // suspects that are considered for one run together
)

// An option is a run that could start.
type option struct {
	parent *Run
	batch  []int
	worth  float64
}

// best returns the run that is worth most for its slot time, of two families: the safest pull
// requests on the branch or on any run, and suspects on the branch. Its batch is nil if there is none.
func (f *forecast) best() option {
	var options []option
	if f.Base == nil {
		options = append(options, f.safest(nil), f.suspects())
	}
	for _, parent := range f.runs {
		if !parent.Stale && parent.On(f.Base) {
			options = append(options, f.safest(parent))
		}
	}
	options = slices.DeleteFunc(options, func(o option) bool { return o.batch == nil })
	slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(b.worth, a.worth) })
	var best option
	for _, o := range options[:min(len(options), mostRefined)] {
		for range refinements {
			if !f.refine(&o) {
				break
			}
		}
		if best.batch == nil || o.worth > best.worth {
			best = o
		}
	}
	return best
}

func (f *forecast) safest(parent *Run) (best option) {
	t := f.newTrial(parent)
	if useful := t.useful(); useful.Count() > 0 {
		t.tryPrefixes(&best, f.safestFirst(parent, &useful))
	}
	return best
}

func (f *forecast) suspects() (best option) {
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
			t.tryPrefixes(&best, []int{s.pr})
		}
	}
	if len(order) > 1 {
		t := f.newTrial(nil)
		t.tryPrefixes(&best, order[:min(len(order), mostGrouped, f.MaxBatch)])
	}
	return best
}

// tryPrefixes raises best to the best batch that order begins with.
func (t *trial) tryPrefixes(best *option, order []int) {
	for i, p := range order {
		t.add(p)
		batch, worth := order[:i+1], t.worth()/t.slotTime()
		if _, ok := t.accuses(batch); ok && t.parent == nil {
			worth += t.verdictWorth(p)
		}
		if (best.batch == nil || worth > best.worth) && !t.repeats(t.parent, batch) {
			*best = option{t.parent, batch, worth}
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
	inRun := f.inRun(parent)
	open := make([]ranked, 0, min(len(f.PRs), 2*f.MaxBatch))
	untested := 0
	for p := range f.PRs {
		if inRun[p] || f.PRs[p].Barred {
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
		if pr.Record != 0 || pr.Cleared || r.key > (1+plainRisk)*pr.Prior {
			r.key /= pr.pull
		} else {
			r.key = max(last, pr.Prior/pr.pull)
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

// refine tries taking each suspect out of an option, or putting it in. A prefix of one order cannot
// see that two suspects are better tested apart. It reports whether the option changed.
func (f *forecast) refine(o *option) (changed bool) {
	build := func(batch []int) trial {
		t := f.newTrial(o.parent)
		for _, p := range batch {
			t.add(p)
		}
		return t
	}
	adopt := func(t *trial, batch []int) bool {
		worth := t.worth() / t.slotTime()
		better := worth > o.worth*margin && !f.repeats(o.parent, batch)
		if better {
			o.batch, o.worth, changed = batch, worth, true
		}
		return better
	}
	// Of neighbours with one record the earlier go first, so only the edge of each group may move.
	inRun := f.inRun(o.parent)
	in := func(p int) bool { return slices.Contains(o.batch, p) }
	alike := func(p, q int) bool { return q >= 0 && q < len(f.PRs) && f.record[p] == f.record[q] }
	for p := len(f.PRs) - 1; p >= 0; p-- {
		if f.PRs[p].Record != 0 && len(o.batch) > 1 && in(p) && (!alike(p, p+1) || !in(p+1)) {
			batch := slices.DeleteFunc(slices.Clone(o.batch), func(q int) bool { return q == p })
			t := build(batch)
			adopt(&t, batch)
		}
	}
	base := build(o.batch)
	spare := make([]stake, len(base.stakes))
	for p := range f.PRs {
		open := f.PRs[p].Record != 0 && !f.PRs[p].Barred && !inRun[p]
		if open && len(o.batch) < f.MaxBatch && !in(p) && (!alike(p, p-1) || in(p-1)) {
			t := base
			t.stakes = spare
			copy(t.stakes, base.stakes)
			if t.add(p); adopt(&t, append(slices.Clip(o.batch), p)) {
				base, spare = t, base.stakes
			}
		}
	}
	return changed
}

// inRun says which pull requests are in a run already.
func (f *forecast) inRun(r *Run) []bool {
	inRun := make([]bool, len(f.PRs))
	if r != nil {
		for _, p := range r.PRs {
			inRun[p] = true
		}
	}
	return inRun
}
