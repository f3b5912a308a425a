package command

import (
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// audience says who may use a form.
type audience struct {
	role   queue.Role // anyone with at least this role may
	author authorship
}

// authorship is how being the pull request's author changes what a role allows.
type authorship int

const (
	authorAsOthers authorship = iota
	authorMay
	authorMayIfHolder
	authorMayNot       // unless the rules allow self-approval
	authorMayNotDecide // the same, but only where no reviewer's lgtm is needed besides
)

var (
	anyone            = audience{role: queue.RoleNone}
	writers           = audience{role: queue.RoleWrite}
	maintainers       = audience{role: queue.RoleMaintain}
	writersAndAuthor  = audience{queue.RoleWrite, authorMay}
	writersAndOwnHold = audience{queue.RoleWrite, authorMayIfHolder}
	reviewers         = audience{queue.RoleWrite, authorMayNot}
	approvers         = audience{queue.RoleWrite, authorMayNotDecide}
)

func (a audience) excludesAuthor(rules config.Rules) bool {
	return !rules.AllowSelfApproval &&
		(a.author == authorMayNot || a.author == authorMayNotDecide && !rules.Labels.Requires("lgtm"))
}

func (a audience) describe(rules config.Rules) string {
	switch {
	case a.role == queue.RoleNone:
		return message.WhoAnyone
	case a.role == queue.RoleMaintain:
		return message.WhoMaintainers
	case a.author == authorMay:
		return message.WhoWritersAndAuthor
	case a.author == authorMayIfHolder:
		return message.WhoWritersAndOwnHold
	case a.excludesAuthor(rules):
		return message.WhoWritersButAuthor
	default:
		return message.WhoWriters
	}
}

// Actor is the person who gave a command.
type Actor struct {
	Login queue.Login
	// Role is their access to the repository. A bot that the rules trust has queue.RoleWrite.
	Role     queue.Role
	IsAuthor bool
	// OwnsHold says that nobody else has a hold on the pull request.
	OwnsHold bool
}

// Disabled reports whether the rules switch the command off. Such a command is best ignored, as
// an unknown one is: another bot probably answers it.
func (c Command) Disabled(rules config.Rules) bool {
	return slices.Contains(rules.Commands.Disabled, string(c.Name))
}

// Authorize returns "" if the command may take effect. Otherwise it returns Markdown that gives
// the cause and who can do it, or the command's Problem.
func Authorize(c Command, who Actor, rules config.Rules) (refusal string) {
	d, _, ok := lookup(string(c.Name))
	switch {
	case !ok && c.Problem != "":
		return c.Problem
	case !ok:
		return message.NotACommand
	case c.Disabled(rules):
		return message.CommandDisabled(string(c.Name))
	}

	f := d.form(c.Cancel)
	spelling, _, _ := strings.Cut(f.usage[0], " [")
	if !c.Cancel {
		spelling = "/" + string(c.Name)
	}
	var cause string
	switch {
	case who.IsAuthor && (f.who.author == authorMay || f.who.author == authorMayIfHolder && who.OwnsHold):
		return c.Problem
	case who.Role < f.who.role && who.IsAuthor && f.who.author == authorMayIfHolder:
		cause = message.DeniedOthersHold
	case who.Role < f.who.role && f.who.role == queue.RoleMaintain:
		cause = message.DeniedNoMaintainer
	case who.Role < f.who.role:
		cause = message.DeniedNoWriter
	case who.IsAuthor && f.who.excludesAuthor(rules):
		cause = message.DeniedOwnPull
	default:
		return c.Problem
	}
	return message.CommandDenied(spelling, cause, f.who.describe(rules))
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
