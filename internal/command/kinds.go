package command

import (
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Stops reports whether the command keeps a pull request, or a whole branch, from landing.
func (c Command) Stops() bool {
	switch c.Name {
	case NameHold, NameFreeze, NameDequeue:
		return !c.Cancel
	case NameLGTM, NameApprove:
		return c.Cancel
	default:
		return false
	}
}

// Freezes reports whether the command starts a freeze.
func (c Command) Freezes() bool { return c.Name == NameFreeze && !c.Cancel && c.Problem == "" }

// ConcernsStops reports whether the command is a stop, or lifts one.
func (c Command) ConcernsStops() bool { return c.Stops() || c.Name == NameHold || c.Name == NameFreeze }

// bindsHead reports whether the command lets the head that its writer saw run.
func (c Command) bindsHead() bool {
	return !c.Cancel && (c.Name == NameLGTM || c.Name == NameApprove || c.Name == NameQueue || c.Name == NameTry)
}

// Giving returns the command that putting on a required label amounts to.
func Giving(label string) Command {
	switch strings.ToLower(label) {
	case queue.LabelLGTM:
		return Command{Name: NameLGTM}
	case queue.LabelApproved:
		return Command{Name: NameApprove}
	default:
		return Command{Name: NameQueue}
	}
}

// AuthorizeLabel is [Authorize] for doing by label or by review what a command does. Switching a
// command off does not switch those off.
func AuthorizeLabel(c Command, who Actor, rules config.Rules) (refusal string) {
	rules.Commands.Disabled = nil
	return Authorize(c, who, rules)
}

// ActorOf says who someone is to a pull request.
func ActorOf(pr *state.Pull, login queue.Login, rules config.Rules, facts *state.Facts) (Actor, error) {
	role, err := facts.Role(rules, login)
	return Actor{Login: login, Role: role, IsAuthor: login.Is(pr.Author), OwnsHold: approval.OwnsHold(pr, login)}, err
}
