package state

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// Rest says that no decision changes before a time, unless an event brings news.
type Rest struct {
	// Until is zero if no timer is running.
	Until time.Time `json:"until,omitzero"`
	// Heads are those of the followed pull requests, shortened. The checks of any other are no news.
	Heads []string `json:"heads,omitempty"`
	// Quiet says that nothing can come closer to merging without a change in the repository's [Pulse].
	Quiet bool `json:"quiet,omitempty"`
}

// Follows reports whether a commit may be the head of a followed pull request.
func (r *Rest) Follows(head queue.SHA) bool {
	return r == nil || slices.Contains(r.Heads, head.Short())
}

// NoteRest adds to a rest what the next pass needs to know of the pull requests without loading them.
func (r *Repo) NoteRest() {
	rest := r.Ledger.Rest
	if rest == nil {
		return
	}
	rest.Quiet = !slices.ContainsFunc(r.Candidates, func(c *Candidate) bool { return !c.Settled }) &&
		!slices.ContainsFunc(r.Queues, (*Queue).InDoubt)
	for _, pr := range r.Pulls {
		// Heads that conflict are tried on a new tip a few at each resync.
		b := r.QueueOf(pr)
		untried := b != nil && b.Tip != "" && !pr.Dormant && pr.Change.Tip != b.Tip
		rest.Quiet = rest.Quiet && pr.quiet() && !untried
		if pr.Followed() {
			rest.Heads = append(rest.Heads, pr.Head.Short())
		}
	}
}

// quiet reports whether it can come no closer to merging until someone acts on it or pushes, either of
// which changes the pulse.
func (p *Pull) quiet() bool {
	blocked := func(kinds ...queue.BlockerKind) bool {
		return slices.ContainsFunc(p.Blockers, func(b queue.Blocker) bool { return slices.Contains(kinds, b.Kind) })
	}
	switch {
	case !p.Live():
		return p.Settled
	case p.Stale.Pull, p.Try != nil, blocked(queue.BlockedUnread):
		return false
	case !p.HasApproval():
		return true
	default:
		return !blocked(queue.BlockedCheckPending) && (p.Ejected != nil || blocked(
			queue.BlockedUnrequested, queue.BlockedUnowned,
			queue.BlockedMissingLabel, queue.BlockedUncovered, queue.BlockedSelfApproval, queue.BlockedHold, queue.BlockedLabel,
			queue.BlockedDraft, queue.BlockedWIP, queue.BlockedMilestone, queue.BlockedConflict, queue.BlockedParent))
	}
}

// Lasts reports whether there is a rest, and it has not ended.
func (r *Rest) Lasts(now time.Time) bool {
	return r != nil && (r.Until.IsZero() || now.Before(r.Until))
}

// End records how a pass went: a rest if nothing failed, and otherwise the trouble and when to try again.
func (l *Ledger) End(failures []error, facts *Facts, fx *Effects) {
	if len(failures) == 0 {
		if l.Trouble != nil {
			fx.WakeAt(fx.Now) // to take the notice off the checks, and do what had to wait
		}
		l.Trouble, l.Rest = nil, &Rest{Until: fx.Wake}
		return
	}
	if l.Trouble == nil {
		l.Trouble = &Trouble{Since: fx.Now}
	}
	lasted := fx.Now.Sub(l.Trouble.Since)
	if !l.Trouble.Lasting { // from then on it stays as it is, or each change would be a write to every check
		l.Trouble.Cause, l.Trouble.Lasting = failures[0].Error(), lasted > facts.GitHubGrace
	}
	fx.WakeAt(fx.Now.Add(min(lasted/4, facts.Period))) // a longer outage is tried less often, but its end is never noticed much later
}
