package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue/internal/schedule"
)

// allocator shares out the slots. It is the last step to read the tree, and marks there what it cancels.
type allocator struct {
	queue    waitlist
	tree     planTree
	failures failureLog
	health   tipHealth
	standby  standby
	// yielding are the passed candidates that wait for a rival.
	yielding  []*planNode
	tries     []Member
	pool      slotPool
	boards    *boardMaker
	line      *lineMaker
	maxBatch  int
	runLength time.Duration
	now       instant
	// review says that the runs under way may no longer be worth their slots.
	review                                  bool
	frozen, byCheck, wantsProbe, tryWasLast bool
	allocation
}

// allocation is what becomes of the slots and of the candidates.
type allocation struct {
	start []Start
	kept  planTree
	drop  []CandidateID
	// shortcut is the live candidate that was started to land on earlier results, or zero. If the
	// server finds one of those wanting, the candidate has a run after all.
	shortcut CandidateID
	// noRepairs are the pull requests that have failed to repair a broken tip, and so wait for a probe.
	noRepairs []Number
	wake      time.Time
}

func (p *planner) newAllocator(r ruling, yielding []*planNode) *allocator {
	s, m := &p.snapshot, &p.memory
	return &allocator{
		queue: p.view.queue, tree: p.view.tree,
		failures: m.Failures, health: m.Health, runLength: m.Rates.RunLength(), tryWasLast: m.TryWasLast,
		standby: r.standby, wantsProbe: r.wantsProbe, yielding: yielding, review: p.news,
		boards: p.newBoardMaker(r.standby), line: p.newLineMaker(r.standby), byCheck: p.byCheck(),
		tries: s.Tries, maxBatch: s.MaxBatch, now: instantOf(s.Now), frozen: s.Frozen,
		pool:       slotPool{size: s.Slots, tree: p.view.tree, firstID: s.NextID},
		allocation: allocation{shortcut: m.Shortcut},
	}
}

// allocate gives slots to a critical fix, a probe, some tries, batches, and more tries.
func (a *allocator) allocate() allocation {
	for a.pool.free() < 0 { // the slots were reduced
		a.preempt()
	}
	base := cmp.Or(a.startFix(), a.tree.aloneRun(a.queue))
	var board *planBoard
	ordinary := !a.frozen && a.health.Broken == nil && len(a.queue.entries) > 0
	if a.tree.liveOne(a.shortcut) == nil {
		a.shortcut = 0
	}
	switch {
	case ordinary && a.byCheck:
		a.cancelChecks()
	case ordinary && a.review:
		board = a.boards.newBoard(base, a.yielding)
		for _, r := range board.Cancel() {
			board.nodes[r].dropped = true
		}
	}
	a.startProbe()
	// Tries go first, but leave half of the slots. A single slot takes turns.
	if a.pool.size > 1 || !a.tryWasLast {
		a.pool.startTries(a.tries, max(1, a.pool.size/2))
	}
	switch {
	case !a.frozen && a.health.Broken != nil:
		a.startRepairs()
	case !ordinary || a.pool.free() <= 0 || a.pool.startedBatch():
	case a.byCheck:
		a.startChecks()
	case a.line.fresh(a.queue.entries[0].Member) && !a.standby.barred(a.queue.entries[0]) && !a.tree.anyLive():
		a.pool.start(PurposeBatch, 0, a.queue.entries[0].Member) // it lands at once, and spoils no run
	default:
		if board == nil {
			board = a.boards.newBoard(base, a.yielding)
		}
		a.startBatches(board)
		a.startAlone()
	}
	if !a.pool.startedBatch() { // otherwise the next decision sees to it
		a.pool.startTries(a.tries, a.pool.size)
	}
	a.start = a.pool.started
	a.kept, a.drop = a.tree.split()
	return a.allocation
}

// preempt frees a slot, which changes what the other runs are worth.
func (a *allocator) preempt() {
	a.pool.preempt(a.queue.critical)
	a.review = true
}

// startFix gives the first critical fix a run of its own. It returns that run if it is under way.
func (a *allocator) startFix() *planNode {
	var next *Entry
	for i, e := range a.queue.entries {
		if e.Priority < PriorityCritical {
			break
		}
		if n := a.tree.soloOf(e.Member); n != nil {
			return n
		}
		if next == nil && !a.standby.awaits(e.PR) && !slices.Contains(a.health.Alone, e.Member) {
			next = &a.queue.entries[i]
		}
	}
	if next == nil {
		return nil
	}
	if a.pool.free() == 0 {
		// A fix that has failed before leaves a probe alone, since that may be what clears it.
		if a.failures.suspected(next.Member) && a.pool.size == 1 && a.tree.probe() != nil {
			return nil
		}
		a.preempt()
	}
	a.pool.start(PurposeBatch, 0, next.Member)
	return nil
}

func (a *allocator) startProbe() {
	h := &a.health
	switch {
	case !a.wantsProbe || a.tree.probe() != nil:
		return
	case a.now < h.Retry:
		a.wake = sooner(a.wake, h.Retry.time())
		return
	case a.pool.free() <= 0:
		return
	}
	a.pool.start(PurposeProbe, 0)
	// Only a failure that began no earlier than the probe convicts, so the accused run beside it.
	// After a void probe they do not: the next may well be void too.
	for _, e := range a.queue.entries {
		if a.standby.awaits(e.PR) && h.Setbacks == 0 && a.pool.free() > 0 && (!a.frozen || a.queue.critical(e.Member)) {
			a.pool.start(PurposeBatch, 0, e.Member)
		}
	}
}

// startRepairs looks for a pull request that repairs a broken tip. Each is tried once in a batch and
// once alone, with one such run at a time, since most will fail.
func (a *allocator) startRepairs() {
	h := &a.health
	var fresh, again []Member
	for _, e := range a.queue.entries {
		switch {
		case slices.ContainsFunc(a.tree, func(n *planNode) bool { return n.live() && slices.Contains(n.members, e.Member) }):
		case slices.Contains(h.Alone, e.Member):
			a.noRepairs = append(a.noRepairs, e.PR)
		case e.Priority >= PriorityCritical:
		case e.Alone, slices.Contains(h.Batched, e.Member):
			again = append(again, e.Member)
		default:
			fresh = append(fresh, e.Member)
		}
	}
	switch {
	case a.pool.free() <= 0 || a.pool.startedBatch():
	case len(fresh) > 0:
		a.pool.start(PurposeBatch, 0, fresh[:min(len(fresh), a.maxBatch)]...)
	case len(again) > 0 && !a.tree.anyLive():
		a.pool.start(PurposeBatch, 0, again[0])
	}
}

func (a *allocator) startBatches(b *planBoard) {
	started := map[*schedule.Run]CandidateID{}
	for r, n := range b.nodes {
		started[r] = n.ID
	}
	for _, r := range b.Fill(a.pool.free(), uint64(a.pool.nextID())) {
		batch := a.queue.membersAt(r.Batch)
		if n := a.tree.cancelledTwin(started[r.Parent], batch); n != nil {
			n.dropped, started[r] = false, n.ID
			continue
		}
		started[r] = a.pool.start(PurposeBatch, started[r.Parent], batch...)
	}
}

// cancelChecks gives up the batches whose checks are of no more use. What has passed is remembered.
func (a *allocator) cancelChecks() {
	b := a.line.newLineup()
	for _, n := range a.tree {
		pinned := n == a.tree.liveOne(a.shortcut) || a.standby.besideProbe(n, a.tree.probe()) || n.live() && slices.ContainsFunc(n.members, a.queue.critical)
		if n.Purpose == PurposeBatch && !pinned && !b.Needs(int64(n.ID)) && !a.tree.carriesOthers(n) {
			n.dropped = true
		}
	}
}

// startChecks starts a candidate of all that is proved, or else runs for the checks that are missing.
func (a *allocator) startChecks() {
	b := a.line.newLineup()
	if proved := b.Proved(); len(proved) > 0 && a.tree.liveOne(a.shortcut) == nil {
		a.shortcut = a.pool.start(PurposeBatch, 0, a.queue.membersAt(proved)...)
		return
	}
	for a.pool.free() > 0 {
		run, ok := b.Next(int64(a.pool.nextID()), a.pool.free())
		if !ok {
			return
		}
		if due := a.pool.nextTurn(a.now, a.runLength); a.now < due {
			a.wake = sooner(a.wake, due.time())
			return
		}
		start := Start{ID: a.pool.nextID(), Purpose: PurposeBatch, Batch: a.queue.membersAt(run.PRs)}
		for check, name := range a.line.scopes.checks {
			if !slices.Contains(run.Checks, check) {
				start.LeaveOut = append(start.LeaveOut, name)
			}
		}
		a.pool.started = append(a.pool.started, start)
	}
}
