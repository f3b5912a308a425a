package inbox

import (
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// takeCheck has a commit's checks read only when its verdict can change: a big CI sends hundreds of events.
func (in *Inbox) takeCheck(e state.Event) {
	if in.ownCheck(e) {
		return
	}
	if c := in.repo.CandidateAt(e.Head); c != nil && c.Alive() {
		c.LastActivity = e.Received
		if in.watches(in.repo.Branch(c.Queue), e, c.Checks) && decisive(e, awaitedOnCandidate(c), c.Checks, &c.Passed) {
			c.Stale = true
		}
	}
	for _, pr := range in.repo.Pulls {
		if pr.Head == e.Head && pr.Followed() &&
			in.watches(in.repo.Branch(pr.Queue), e, pr.Checks) && decisive(e, awaitedOnHead(pr), pr.Checks, &pr.Passed) {
			pr.Stale.Checks = true
		}
	}
}

// decisive reports whether a check's event is worth a read. Of the awaited checks, only the first to
// start, the last to pass and any that ends otherwise are. It notes in passed what the event claims.
//
// A claim only ever brings a read forward: no verdict rests on it, and none is taken back, since
// deliveries come in any order.
func decisive(e state.Event, awaited []string, known []queue.Check, passed *[]string) bool {
	switch {
	case !containsFold(awaited, e.Check):
		return true
	case e.Pending:
		return !slices.ContainsFunc(known, func(c queue.Check) bool { return c.State == queue.CheckPending && !c.Started.IsZero() })
	case !e.Passed:
		return true
	}
	if !containsFold(*passed, e.Check) {
		*passed = append(*passed, e.Check)
	}
	return !slices.ContainsFunc(awaited, func(name string) bool {
		// One that was read as passed is awaited only for what may follow it.
		return !containsFold(*passed, name) &&
			!slices.ContainsFunc(known, func(c queue.Check) bool { return strings.EqualFold(c.Name, name) && c.State != queue.CheckPending })
	})
}

func awaitedOnCandidate(c *state.Candidate) (names []string) {
	for _, check := range c.Checks {
		if check.State == queue.CheckPending {
			names = append(names, check.Name)
		}
	}
	return names
}

// awaitedOnHead leaves out checks that are overdue or never started, since any news of those changes the verdict.
func awaitedOnHead(pr *state.Pull) []string {
	for _, b := range pr.Blockers {
		if b.Kind == queue.BlockedCheckPending {
			return b.Names
		}
	}
	return nil
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// inertCheck reports whether a check's event concerns no candidate's verdict and no followed head's.
func (in *Inbox) inertCheck(e state.Event) bool {
	if in.repo.CandidateAt(e.Head) == nil && !in.repo.Ledger.Rest.Follows(e.Head) {
		return true
	}
	return e.Check != "" && !slices.ContainsFunc(in.repo.Branches(), func(b *state.Branch) bool { return in.watches(b, e, nil) })
}

func (in *Inbox) ownCheck(e state.Event) bool {
	return e.App != 0 && e.App == in.facts.App || strings.EqualFold(e.Check, queue.CheckName)
}

// watches reports whether a check's event can change the verdict on a commit with these known checks.
func (in *Inbox) watches(b *state.Branch, e state.Event, known []queue.Check) bool {
	if e.Check == "" { // a suite has finished, which is what a skipped check or a pattern waits for
		return slices.ContainsFunc(known, func(c queue.Check) bool { return c.Suite != "" || c.Workflows == queue.CheckPending })
	}
	return b != nil && !in.ownCheck(e) && b.Conditions(e.Received).Watches(e.Check)
}
