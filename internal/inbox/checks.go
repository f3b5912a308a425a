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
		byCheck := len(c.Needs) > 0 && !e.Pending // the planner then acts on each result
		if in.watches(in.repo.Branch(c.Queue), e, c.Checks) && (byCheck || runOfCandidate(c).decisive(e)) {
			c.Stale = true
		}
	}
	for _, pr := range in.repo.Pulls {
		if pr.Head == e.Head && pr.Followed() && in.watches(in.repo.Branch(pr.Queue), e, pr.Checks) && runOfHead(pr).decisive(e) {
			pr.Stale.Checks = true
		}
	}
}

// midRunResyncs is how many resyncs share one reading of a run that is far from its end.
const midRunResyncs = 5

// A run is the CI of a head or a candidate, as far as it bears on when to read it.
type run struct {
	// known are its checks as last read, and awaited names those that its verdict waits for.
	known   []queue.Check
	awaited []string
	claims  *state.Claims
}

func runOfCandidate(c *state.Candidate) run {
	r := run{known: c.Checks, claims: &c.Claims}
	for _, check := range c.Checks {
		if check.State == queue.CheckPending {
			r.awaited = append(r.awaited, check.Name)
		}
	}
	return r
}

// runOfHead awaits no check that is overdue or never started, since any news of those changes the verdict.
func runOfHead(pr *state.Pull) run {
	r := run{known: pr.Checks, claims: &pr.Claims}
	for _, b := range pr.Blockers {
		if b.Kind == queue.BlockedCheckPending {
			r.awaited = b.Names
		}
	}
	return r
}

// decisive notes what a check's event claims, and reports whether it is worth a read. Of the awaited
// checks, only the first to start, the last to pass and any that ends otherwise are.
func (r run) decisive(e state.Event) bool {
	switch {
	case !containsFold(r.awaited, e.Check):
		return true
	case e.Pending:
		return !slices.ContainsFunc(r.known, func(c queue.Check) bool { return c.State == queue.CheckPending && !c.Started.IsZero() })
	case !e.Passed:
		return true
	}
	if !containsFold(r.claims.Passed, e.Check) {
		r.claims.Passed = append(r.claims.Passed, e.Check)
	}
	return r.outstanding() == 0
}

// dueAtResync reports whether a resync is to read the run. While deliveries are arriving and several
// checks are still out, only one resync in a few does: the others would pay just to see one more pass.
func (r run) dueAtResync() bool {
	if len(r.claims.Passed) == 0 || r.outstanding() <= 1 {
		return true
	}
	r.claims.Resyncs++
	return r.claims.Resyncs%midRunResyncs == 0
}

// outstanding counts the awaited checks that neither a delivery nor a reading has shown as ended.
func (r run) outstanding() (n int) {
	for _, name := range r.awaited {
		ended := func(c queue.Check) bool { return strings.EqualFold(c.Name, name) && c.State != queue.CheckPending }
		if !containsFold(r.claims.Passed, name) && !slices.ContainsFunc(r.known, ended) {
			n++
		}
	}
	return n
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
