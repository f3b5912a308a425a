package inbox

import (
	"slices"

	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// HasStop reports whether any of the events that has not been taken in could stop a candidate from
// being pushed or landing. It errs towards yes, but unrelated deliveries must not starve a landing.
func (in *Inbox) HasStop(events []state.Event, b *state.Branch, c *state.Candidate) bool {
	return slices.ContainsFunc(in.Fresh(events), func(e state.Event) bool {
		if e.Actor.Is(in.facts.Bot) {
			return false
		}
		switch e.Kind {
		case state.EventSettingsChanged, state.EventOrganizationChanged:
			return true
		case state.EventIssueChanged:
			return b.BlockedBy(e.Title, e.Labels...)
		case state.EventBranchPushed: // to the default branch, it may change the rules
			return e.Base == in.repo.Repository.DefaultBranch && e.Head != in.repo.Default().Tip
		case state.EventChecked:
			return e.Head == c.Commit && e.Check != "" && in.watches(b, e, nil)
		case state.EventOpened, state.EventCommented, state.EventReviewed:
			return in.saysStop(e, b, c)
		default:
			return in.concerns(e.PR, b, c)
		}
	})
}

// saysStop reports whether a post has a stop that its writer may have the right to.
func (in *Inbox) saysStop(e state.Event, b *state.Branch, c *state.Candidate) bool {
	role, err := in.facts.Role(b.Rules, e.Actor)
	if err != nil || e.Comment == 0 && e.Kind == state.EventCommented { // unread, or checked by our own API
		role = queue.RoleAdmin
	}
	commands := command.Parse(e.Body)
	if role >= queue.RoleMaintain && slices.ContainsFunc(commands, command.Command.Freezes) {
		return true
	}
	if !in.concerns(e.PR, b, c) {
		return false
	}
	pr := approval.Of(b.Pull(e.PR), b, &state.Effects{Now: e.Received})
	if role < queue.RoleWrite && !e.Actor.Is(pr.Author) && pr.Named(e.Actor) == owners.StandingNone {
		return false
	}
	return e.ReviewState == queue.ReviewChangesRequested || slices.ContainsFunc(commands, func(c command.Command) bool {
		// A priority may be all that lets it through a freeze, and a milestone all that admits it.
		return c.Stops() || c.Name == command.NamePriority || c.Name == command.NameMilestone
	})
}

// BearsOn reports whether news of a pull request could stop a candidate.
func (in *Inbox) BearsOn(pr *state.Pull, c *state.Candidate) bool {
	return pr.MayFreeze() || in.concerns(pr.Number, in.repo.Branch(c.Queue), c)
}

// concerns reports whether a pull request's head is among the commits that a candidate has yet to land.
func (in *Inbox) concerns(n queue.Number, b *state.Branch, c *state.Candidate) bool {
	pr := b.Pull(n)
	return pr != nil && b.Brings(b.ToLand(c), pr)
}
