package queue

import "slices"

// planNode is a candidate in its tree.
type planNode struct {
	*Candidate
	// parent is nil when it stands on a commit of the branch, past or present, whose height is base.
	parent *planNode
	base   int
	// members are its batch and its ancestors', parents first.
	members []Member
	// current says that it descends from the tip.
	current bool
	dropped bool
	// hasEjected says that one of its members was ejected, though its run goes on.
	hasEjected bool
}

func (n *planNode) running() bool { return n.State == CandidateRunning && !n.dropped }

// live reports whether it is a batch that may yet land on its own result.
func (n *planNode) live() bool {
	return n.Purpose == PurposeBatch && n.current && !n.dropped && !n.doomed() &&
		(n.State == CandidateRunning || n.State == CandidatePassed)
}

// doomed reports whether it cannot land, however its run goes on.
func (n *planNode) doomed() bool {
	return n.hasEjected || n.State == CandidateRunning && (n.has(NeedFailed) || n.has(NeedLeftOut))
}

// on reports whether n is base or stands on it.
func (n *planNode) on(base *planNode) bool {
	for n != nil && n != base {
		n = n.parent
	}
	return n != nil
}

// has reports whether one of its checks is in a state.
func (n *planNode) has(state NeedState) bool {
	return slices.ContainsFunc(n.Needs, func(need Need) bool { return need.State == state })
}

// failedCheck names the queue's check that its Failure belongs to, which may be a pattern.
func (n *planNode) failedCheck() string {
	for _, need := range n.Needs {
		if need.State == NeedFailed {
			return need.Check
		}
	}
	return n.Failure.Name
}

// itemized reports whether its Needs say all about its checks.
func (n *planNode) itemized() bool { return len(n.Needs) > 0 || n.NoRun }

// awaits reports whether a candidate's run has yet to give a result in a scope.
func (n *planNode) awaits(s scope) bool {
	return n.running() && (!n.itemized() || slices.ContainsFunc(n.Needs, func(need Need) bool {
		return need.State == NeedRunning && s.meets(scope(need.Check))
	}))
}

func (n *planNode) evidence(check Check, members []Member) Evidence {
	// In UTC and without a monotonic reading, as they would come back from JSON.
	check.Created, check.Started, check.Updated = check.Created.UTC(), check.Started.UTC(), check.Updated.UTC()
	return Evidence{Candidate: n.ID, Commit: n.Commit, PRs: numbersOf(members), Failure: check}
}

// planTree holds the candidates in order of id, so parents come first.
type planTree []*planNode

// link builds the tree of candidates.
func link(candidates []Candidate, tip SHA, moves tipLog) planTree {
	nodes := make([]planNode, len(candidates))
	t := make(planTree, len(nodes))
	for i := range nodes {
		n := &nodes[i]
		n.Candidate, t[i] = &candidates[i], n
		j := slices.IndexFunc(t[:i], func(o *planNode) bool { return o.Commit == n.Parent })
		if n.Parent == tip || j < 0 || nodes[j].State == CandidateLanded {
			n.base, n.members, n.current = moves.height(n.Parent), n.Batch, n.Parent == tip
			continue
		}
		n.parent = &nodes[j]
		n.base, n.members, n.current = n.parent.base, slices.Concat(n.parent.members, n.Batch), n.parent.current
	}
	return t
}

// find returns the first candidate that matches, or nil.
func (t planTree) find(matches func(*planNode) bool) *planNode {
	if i := slices.IndexFunc(t, matches); i >= 0 {
		return t[i]
	}
	return nil
}

func (t planTree) anyLive() bool { return slices.ContainsFunc(t, (*planNode).live) }

// running counts the slots in use.
func (t planTree) running() (count int) {
	for _, n := range t {
		if n.running() {
			count++
		}
	}
	return count
}

// probe returns the probe that is running, or nil.
func (t planTree) probe() *planNode {
	return t.find(func(n *planNode) bool { return n.Purpose == PurposeProbe && n.running() })
}

// soloOf returns the live candidate that holds a head alone on the tip, or nil.
func (t planTree) soloOf(m Member) *planNode {
	return t.find(func(n *planNode) bool { return n.live() && len(n.members) == 1 && n.members[0] == m })
}

// liveOne returns the candidate with this id if it is live, or nil.
func (t planTree) liveOne(id CandidateID) *planNode {
	return t.find(func(n *planNode) bool { return n.ID == id && n.live() })
}

func (t planTree) carriesLanded(n *planNode) bool {
	return slices.ContainsFunc(t, func(o *planNode) bool {
		return o.State == CandidateLanded && o.Parent == n.Commit
	})
}

// carriesOthers reports whether a candidate that is not given up stands on n.
func (t planTree) carriesOthers(n *planNode) bool {
	return slices.ContainsFunc(t, func(above *planNode) bool { return above.parent == n && !above.dropped })
}

// cancelledTwin returns a run that this decision would cancel only to start it again, or nil.
func (t planTree) cancelledTwin(parent CandidateID, batch []Member) *planNode {
	for _, n := range t {
		sameParent := n.parent == nil && parent == 0 || n.parent != nil && n.parent.ID == parent
		if n.dropped && n.State == CandidateRunning && n.Purpose == PurposeBatch && n.current && !n.doomed() &&
			sameParent && slices.Equal(n.Batch, batch) {
			return n
		}
	}
	return nil
}

// drop gives up a candidate and all that stand on it, and reports whether that cancels a run.
func (t planTree) drop(base *planNode) (cancelled bool) {
	for _, n := range t {
		if n.on(base) {
			cancelled = cancelled || n.running()
			n.dropped = true
		}
	}
	return cancelled
}

// split parts the candidates that go on, or carry one that does, from those that are of no more use.
func (t planTree) split() (kept planTree, drop []CandidateID) {
	for _, n := range t {
		if slices.ContainsFunc(t, func(above *planNode) bool { return (above.running() || above.live()) && above.on(n) }) {
			kept = append(kept, n)
		} else {
			drop = append(drop, n.ID)
		}
	}
	return kept, drop
}
