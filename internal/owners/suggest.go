package owners

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// searchBudget bounds the look-ups spent on improving the first answer. Set cover is hard in
// general; on real trees the search ends long before, with the best answer.
const searchBudget = 1_000_000

// fewest returns the fewest people who between them meet every need. Among equals it prefers
// those named nearest to the files, then the first by login.
func fewest(needs []owners) []queue.Login {
	s := search{budget: searchBudget}
	s.extend(nil, needs)
	slices.SortFunc(s.best, func(a, b queue.Login) int {
		return cmp.Compare(strings.ToLower(string(a)), strings.ToLower(string(b)))
	})
	return s.best
}

type search struct {
	best   []queue.Login
	budget int
}

// extend tries each person who could meet the narrowest need, the most useful first.
func (s *search) extend(chosen []queue.Login, needs []owners) {
	if len(needs) == 0 {
		s.best = slices.Clone(chosen)
		return
	}
	narrowest := slices.MinFunc(needs, func(a, b owners) int { return cmp.Compare(len(a), len(b)) })
	meets := map[string]int{}
	for name := range narrowest {
		for _, need := range needs {
			if _, ok := need[name]; ok {
				meets[name]++
			}
		}
	}
	s.budget -= len(narrowest) * len(needs)
	names := slices.SortedFunc(maps.Keys(narrowest), func(a, b string) int {
		return cmp.Or(cmp.Compare(meets[b], meets[a]), cmp.Compare(narrowest[b].depth, narrowest[a].depth), cmp.Compare(a, b))
	})
	for _, name := range names {
		atLeast := len(chosen) + 1
		if meets[name] < len(needs) {
			atLeast++
		}
		if s.best != nil && (atLeast >= len(s.best) || s.budget < 0) {
			return
		}
		login := narrowest[name].login
		s.extend(append(chosen, login), slices.DeleteFunc(slices.Clone(needs), func(o owners) bool { return o.has(login) }))
	}
}
