package queue

import (
	"slices"
	"strings"
)

// interlock makes a pull request wait for another's outcome: one whose head it contains, which
// would otherwise be merged by the back door, or one that it conflicts with.
func (g Gate) interlock(records []*Record, verdicts map[Number]Verdict) {
	ready := func(r *Record) bool { return len(verdicts[r.Number].Blockers) == 0 }
	wait := func(r *Record, kind BlockerKind, others []Number) {
		if len(others) > 0 {
			v := verdicts[r.Number]
			v.Blockers = append(v.Blockers, Blocker{Kind: kind, PRs: others})
			verdicts[r.Number] = v
		}
	}

	guarded := map[SHA][]*Record{}
	for _, r := range records {
		if ready(r) || g.heldByWriter(r) {
			guarded[r.Head] = append(guarded[r.Head], r)
		}
	}
	for _, r := range records {
		var contained []Number
		for _, commit := range r.Change.Commits {
			for _, other := range guarded[commit] {
				// Of two that share a head, the older goes first.
				if other != r && (other.Head != r.Head || other.Number < r.Number || g.heldByWriter(other)) {
					contained = append(contained, other.Number)
				}
			}
		}
		if r.Parent == 0 { // otherwise it waits for those below it already
			wait(r, BlockedContains, contained)
		}
	}

	queued := map[Member]*Record{}
	for _, r := range records {
		if ready(r) {
			queued[r.Member()] = r
		}
	}
	for _, r := range records {
		var rivals []Number
		for _, rival := range r.Rivals {
			// One that has since overtaken its rival goes on, and the rival is found to wait in turn.
			if other := queued[rival]; other != nil && other.Priority(g.Frozen) >= r.Priority(g.Frozen) {
				rivals = append(rivals, rival.PR)
			}
		}
		wait(r, BlockedRival, rivals)
	}
}

// heldByWriter leaves out an outsider's hold on their own pull request, with which they could
// stop any other by opening one on its commits.
func (g Gate) heldByWriter(r *Record) bool {
	return slices.ContainsFunc(g.blocking(r), func(label string) bool {
		switch strings.ToLower(label) {
		case LabelHold:
			return r.Hold == nil || r.Hold.Writer
		case LabelNeedsRebase, LabelNoteNeeded:
			return false
		default:
			return true
		}
	})
}

// KeepsPlace reports whether a pull request with this blocker keeps its place in the queue,
// as it does while it waits for another's outcome or for the set-up to be mended.
func (b Blocker) KeepsPlace() bool {
	switch b.Kind {
	case BlockedRival, BlockedContains, BlockedUnread, FaultNotStarted, FaultCancelled, FaultSkipped, FaultUnfinished, FaultRefused:
		return true
	default:
		return false
	}
}
