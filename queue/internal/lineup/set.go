package lineup

import "slices"

// Set holds indexes in rising order. It is never written to.
type Set []int

// SetOf sorts indexes, and takes them over.
func SetOf(indexes []int) Set {
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

func (s Set) has(i int) bool {
	_, ok := slices.BinarySearch(s, i)
	return ok
}

func (s Set) meets(o Set) bool { return slices.ContainsFunc(s, o.has) }

func (s Set) within(o Set) bool {
	return len(s) <= len(o) && !slices.ContainsFunc(s, func(i int) bool { return !o.has(i) })
}

func (s Set) or(o Set) Set { return SetOf(slices.Concat(s, o)) }

func (s Set) without(o Set) Set { return s.filter(func(i int) bool { return !o.has(i) }) }

func (s Set) filter(keep func(int) bool) (kept Set) {
	for _, i := range s {
		if keep(i) {
			kept = append(kept, i)
		}
	}
	return kept
}
