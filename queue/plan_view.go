package queue

import (
	"cmp"
	"slices"

	"github.com/submit-queue/submit-queue/queue/internal/lineup"
	"github.com/submit-queue/submit-queue/queue/internal/schedule"
)

// planView is a snapshot in the planner's terms: where each pull request is, and what it touches.
type planView struct {
	queue  waitlist
	tree   planTree
	moves  tipLog
	scopes scopes
}

// gone reports whether a head has left the queue without landing.
func (v planView) gone(m Member) bool { return !v.queue.queued(m) && v.moves.landedAt(m) == 0 }

// placesIn returns where those of the members stand that are queued and touch a scope.
func (v planView) placesIn(s scope, members []Member) lineup.Set {
	return lineup.SetOf(v.queue.places(v.scopes.readBy(s, members)))
}

// onlyAdds reports whether a check reads the same in a run on an earlier tip as it would in the run's
// queued members on this one.
func (v planView) onlyAdds(s scope, base int, members []Member) bool {
	if base < v.moves[0].Height || slices.ContainsFunc(members, func(m Member) bool { return v.scopes.reads(s, m) && v.gone(m) }) {
		return false
	}
	lacks := func(m Member) bool { return v.scopes.reads(s, m) && !slices.Contains(members, m) }
	return !slices.ContainsFunc(v.moves, func(move tipMove) bool {
		return move.Height > base && (len(move.Batch) == 0 || slices.ContainsFunc(move.Batch, lacks))
	})
}

// beyond returns the pull requests that were in a failed run's tree and not in a green run's.
func (v planView) beyond(f failedRun, pass passedRun) []Number {
	extra := slices.Clone(f.PRs)
	without := func(members []Member) {
		extra = slices.DeleteFunc(extra, func(pr Number) bool {
			return slices.ContainsFunc(members, func(m Member) bool { return m.PR == pr })
		})
	}
	for _, move := range v.moves {
		switch {
		case move.Height <= pass.Base:
			without(move.Batch)
		case move.Height <= f.Base:
			extra = append(extra, numbersOf(v.scopes.readBy(f.Scope, move.Batch))...)
		}
	}
	without(pass.Members)
	return extra
}

// overtakenLimit is how many landings may pass the oldest entry before it goes to the front.
const overtakenLimit = 8

// waitlist holds the entries in the order in which they should land.
type waitlist struct {
	entries []Entry
	// place indexes entries.
	place map[Number]int
	// oldest has waited longest, and overtaken landings have passed it.
	oldest    Number
	overtaken int
}

// newWaitlist orders the entries by priority, then by arrival.
func newWaitlist(entries []Entry, oldest Number, overtaken int) waitlist {
	q := waitlist{entries: entries, place: make(map[Number]int, len(entries)), oldest: oldest, overtaken: overtaken}
	if slices.ContainsFunc(entries, func(e Entry) bool { return e.Priority != PriorityNormal }) {
		q.entries = slices.Clone(entries)
		slices.SortStableFunc(q.entries, func(a, b Entry) int { return cmp.Compare(q.priority(b), q.priority(a)) })
	}
	for i, e := range q.entries {
		q.place[e.PR] = i
	}
	return q
}

func (q waitlist) priority(e Entry) Priority {
	if e.PR == q.oldest && q.overtaken >= overtakenLimit {
		return max(e.Priority, PriorityHigh)
	}
	return e.Priority
}

// weight is how much it matters to land an entry that has waited so many run lengths.
func (q waitlist) weight(e Entry, waited float64) float64 {
	weight := schedule.Weight(waited)
	if e.PR == q.oldest {
		weight *= max(1, float64(q.overtaken)/overtakenLimit) // without bound, so nothing starves
	}
	switch priority := q.priority(e); {
	case priority > PriorityNormal:
		return weight * 3
	case priority < PriorityNormal:
		return weight * 0.75
	default:
		return weight
	}
}

// find returns the place of a head in the queue.
func (q waitlist) find(m Member) (int, bool) {
	i, ok := q.place[m.PR]
	return i, ok && q.entries[i].Head == m.Head
}

func (q waitlist) queued(m Member) bool {
	_, ok := q.find(m)
	return ok
}

// places returns where those of the members that are queued stand.
func (q waitlist) places(members []Member) []int {
	places := make([]int, 0, len(members)+1)
	for _, m := range members {
		if i, ok := q.find(m); ok {
			places = append(places, i)
		}
	}
	return places
}

func (q waitlist) membersAt(places []int) []Member {
	members := make([]Member, len(places))
	for i, place := range places {
		members[i] = q.entries[place].Member
	}
	return members
}

func (q waitlist) critical(m Member) bool {
	i, ok := q.find(m)
	return ok && q.entries[i].Priority >= PriorityCritical
}

// tipLog holds the latest tips of the branch, oldest first.
type tipLog []tipMove

// height returns the height of a recent tip, or 0.
func (tips tipLog) height(commit SHA) int {
	for _, move := range slices.Backward(tips) {
		if move.Commit == commit {
			return move.Height
		}
	}
	return 0
}

// landedAt returns the height at which one of the heads recently landed, or 0.
func (tips tipLog) landedAt(members ...Member) int {
	for _, move := range slices.Backward(tips) {
		for _, m := range members {
			if slices.Contains(move.Batch, m) {
				return move.Height
			}
		}
	}
	return 0
}

// lastPush returns the height of the latest push by somebody else, and at least 1.
func (tips tipLog) lastPush() int {
	for _, move := range slices.Backward(tips) {
		if len(move.Batch) == 0 {
			return move.Height
		}
	}
	return 1
}
