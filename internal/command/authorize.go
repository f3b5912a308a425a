package command

import (
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// audience says who may use a form.
type audience struct {
	role   queue.Role // anyone with at least this role may
	author authorship
	// owner, if set, is the standing that does in place of the role, where the rules allow that.
	owner owners.Standing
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
	anyone             = audience{role: queue.RoleNone}
	writers            = audience{role: queue.RoleWrite}
	maintainers        = audience{role: queue.RoleMaintain}
	admins             = audience{role: queue.RoleAdmin}
	writersAndAuthor   = audience{role: queue.RoleWrite, author: authorMay}
	writersAndOwnHold  = audience{role: queue.RoleWrite, author: authorMayIfHolder}
	reviewers          = audience{queue.RoleWrite, authorMayNot, owners.StandingReviewer}
	reviewersAndAuthor = audience{queue.RoleWrite, authorMay, owners.StandingReviewer}
	approvers          = audience{queue.RoleWrite, authorMayNotDecide, owners.StandingApprover}
	approversAndAuthor = audience{queue.RoleWrite, authorAsOthers, owners.StandingApprover}
)

func (a audience) excludesAuthor(rules config.Rules) bool {
	return !rules.AllowSelfApproval &&
		(a.author == authorMayNot || a.author == authorMayNotDecide && !rules.Labels.Requires("lgtm"))
}

// takesOwners reports whether an owner may use the form without write access.
func (a audience) takesOwners(rules config.Rules) bool {
	return a.owner != owners.StandingNone && rules.Owners.Enabled && !rules.Owners.NeedWrite
}

func (a audience) describe(rules config.Rules) string {
	switch {
	case !a.takesOwners(rules):
		return a.describeRole(rules)
	case a.owner == owners.StandingReviewer:
		return a.describeRole(rules) + message.OrReviewers
	default:
		return a.describeRole(rules) + message.OrApprovers
	}
}

func (a audience) describeRole(rules config.Rules) string {
	switch {
	case a.role == queue.RoleNone:
		return message.WhoAnyone
	case a.role == queue.RoleMaintain:
		return message.WhoMaintainers
	case a.role == queue.RoleAdmin:
		return message.WhoAdmins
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
	// Standing is what OWNERS makes someone who lacks write access. It is read only where it can count.
	Standing owners.Standing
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
	asOwner := who.Role < f.who.role && f.who.takesOwners(rules)
	var cause string
	switch {
	case who.IsAuthor && (f.who.author == authorMay || f.who.author == authorMayIfHolder && who.OwnsHold):
		return c.Problem
	case asOwner && who.Standing < f.who.owner:
		cause = message.DeniedNoOwner
	case asOwner && who.IsAuthor && f.who.excludesAuthor(config.Rules{Labels: rules.Labels}): // self-approval is for writers
		cause = message.DeniedOwnPullAsOwner
	case asOwner:
		return c.Problem
	case who.Role < f.who.role && who.IsAuthor && f.who.author == authorMayIfHolder:
		cause = message.DeniedOthersHold
	case who.Role < f.who.role && f.who.role == queue.RoleMaintain:
		cause = message.DeniedNoMaintainer
	case who.Role < f.who.role && f.who.role == queue.RoleAdmin:
		cause = message.DeniedNoAdmin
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

// ApproverOf is [ActorOf] with the standing of someone who lacks write access.
func ApproverOf(pr approval.Pull, login queue.Login, facts *state.Facts) (Actor, error) {
	who, err := ActorOf(pr.Pull, login, pr.Conditions.Rules, facts)
	if err == nil && who.Role < queue.RoleWrite {
		who.Standing, err = pr.Standing(login, facts)
	}
	return who, err
}

// Trusted reports whether someone is a writer or an owner, and so may approve in some way.
func (who Actor) Trusted() bool {
	return who.Role >= queue.RoleWrite || who.Standing != owners.StandingNone
}
