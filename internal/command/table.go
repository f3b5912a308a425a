// Package command defines the slash commands: how they are written, who may use them and what
// they do.
package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

// Name is a command's main spelling, without the slash. The rules switch it off by this name.
type Name string

// The commands. /unhold, /unfreeze, /unassign and /uncc are cancel forms, and /merge is NameQueue.
const (
	NameLGTM            Name = "lgtm"
	NameApprove         Name = "approve"
	NameQueue           Name = "queue"
	NameDequeue         Name = "dequeue"
	NameHold            Name = "hold"
	NameRetry           Name = "retry"
	NameRetest          Name = "retest"
	NameTry             Name = "try"
	NamePriority        Name = "priority"
	NameFreeze          Name = "freeze"
	NameAssign          Name = "assign"
	NameCC              Name = "cc"
	NameCherryPick      Name = "cherry-pick"
	NameRevert          Name = "revert"
	NameReleaseNoteNone Name = "release-note-none"
	NameStatus          Name = "status"
	NameHelp            Name = "help"
)

// definition is all that there is to say about one command, apart from carrying it out.
type definition struct {
	name Name
	do   form
	undo form // zero for a command that has no cancel form
	// args reads the text after the command's word.
	args func(c *Command, text string) error
}

// form is a command or its cancel form.
type form struct {
	// usage lists its spellings. Their first words are what the parser looks for.
	usage  []string
	who    audience
	effect string
}

var table = []definition{{
	name: NameLGTM, args: approvalArgs,
	do:   form{[]string{"/lgtm"}, reviewers, "Gives `lgtm` to the head that you saw. A push takes it off."},
	undo: form{[]string{"/lgtm cancel", "/remove-lgtm"}, writersAndAuthor, "Takes `lgtm` off."},
}, {
	name: NameApprove, args: approvalArgs,
	do:   form{[]string{"/approve"}, approvers, "Gives `approved`. With OWNERS files it approves the files that you own, and the label follows once all are covered."},
	undo: form{[]string{"/approve cancel", "/remove-approve"}, writers, "Takes `approved` off. With OWNERS files it withdraws only your own approval."},
}, {
	name: NameQueue, args: noArgs,
	do: form{[]string{"/queue", "/merge"}, writers, "Gives each required label that you may give."},
}, {
	name: NameDequeue, args: noArgs,
	do: form{[]string{"/dequeue"}, writersAndAuthor, "Takes the pull request out of the queue, by taking its required labels off as a push would."},
}, {
	name: NameHold, args: holdArgs,
	do:   form{[]string{"/hold [REASON]"}, writersAndAuthor, "Adds `do-not-merge/hold`, which keeps it out of the queue."},
	undo: form{[]string{"/hold cancel", "/unhold", "/remove-hold"}, writersAndHolder, "Lifts the hold."},
}, {
	name: NameRetry, args: noArgs,
	do: form{[]string{"/retry"}, writersAndAuthor, "Lets an ejected head that is still approved back into the queue."},
}, {
	name: NameRetest, args: noArgs,
	do: form{[]string{"/retest"}, writersAndAuthor, "Does what `/retry` does, and reruns the pull request's failed Actions jobs."},
}, {
	name: NameTry, args: noArgs,
	do: form{[]string{"/try"}, writers, "Runs the queue's checks once on this head and the current branch, and reports. Nothing lands."},
}, {
	name: NamePriority, args: priorityArgs,
	do: form{[]string{"/priority low|normal|high|critical"}, writers, "Sets its place in the queue. A critical fix goes first and alone; during a freeze, only if a maintainer or admin marked it."},
}, {
	name: NameFreeze, args: freezeArgs,
	do:   form{[]string{"/freeze [DURATION] REASON"}, maintainers, "Stops landing on this branch, for a time such as `90m`, `2h` or `3d`, or until `/unfreeze`."},
	undo: form{[]string{"/unfreeze", "/freeze cancel"}, maintainers, "Ends that freeze."},
}, {
	name: NameAssign, args: userArgs,
	do:   form{[]string{"/assign [@USER…]"}, anyone, "Assigns those people, or you."},
	undo: form{[]string{"/unassign [@USER…]"}, anyone, "Unassigns those people, or you."},
}, {
	name: NameCC, args: userArgs,
	do:   form{[]string{"/cc [@USER…]"}, anyone, "Asks those people or teams (`@org/team`), or you, for a review."},
	undo: form{[]string{"/uncc [@USER…]"}, anyone, "Withdraws those review requests, or yours."},
}, {
	name: NameCherryPick, args: cherryPickArgs,
	do:   form{[]string{"/cherry-pick BRANCH…", "/cherrypick BRANCH…"}, writers, "Once this has merged, opens a pull request with the same change on each branch."},
	undo: form{[]string{"/cherry-pick cancel [BRANCH…]"}, writers, "Withdraws the request for those branches, or for all."},
}, {
	name: NameRevert, args: reasonArgs,
	do: form{[]string{"/revert [REASON]"}, writers, "Opens a pull request that undoes this merged one."},
}, {
	name: NameReleaseNoteNone, args: noArgs,
	do: form{[]string{"/release-note-none"}, writersAndAuthor, "Says that this change needs no release note."},
}, {
	name: NameStatus, args: sharedWord,
	do: form{[]string{"/status"}, anyone, "Says why this pull request has not merged."},
}, {
	name: NameHelp, args: sharedWord,
	do: form{[]string{"/help"}, anyone, "Lists the commands."},
}}

// lookup finds the command that a word such as "unhold" spells, and whether that word alone
// makes it the cancel form.
func lookup(word string) (d definition, cancel, ok bool) {
	spells := func(usage string) bool {
		first, _, _ := strings.Cut(usage, " ")
		return first == "/"+word
	}
	for _, d := range table {
		if slices.ContainsFunc(d.do.usage, spells) {
			return d, false, true
		}
		if slices.ContainsFunc(d.undo.usage, spells) {
			return d, true, true
		}
	}
	return definition{}, false, false
}

func (d definition) form(cancel bool) form {
	if cancel && d.undo.usage != nil {
		return d.undo
	}
	return d.do
}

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
	anyone           = audience{role: queue.RoleNone}
	writers          = audience{role: queue.RoleWrite}
	maintainers      = audience{role: queue.RoleMaintain}
	writersAndAuthor = audience{queue.RoleWrite, authorMay}
	writersAndHolder = audience{queue.RoleWrite, authorMayIfHolder}
	reviewers        = audience{queue.RoleWrite, authorMayNot}
	approvers        = audience{queue.RoleWrite, authorMayNotDecide}
)

func (a audience) excludesAuthor(rules config.Rules) bool {
	return !rules.AllowSelfApproval &&
		(a.author == authorMayNot || a.author == authorMayNotDecide && !rules.Labels.Requires("lgtm"))
}

func (a audience) describe(rules config.Rules) string {
	switch {
	case a.role == queue.RoleNone:
		return "anyone"
	case a.role == queue.RoleMaintain:
		return "a maintainer or admin"
	case a.author == authorMay:
		return "the author, or anyone with write access"
	case a.author == authorMayIfHolder:
		return "anyone with write access, or the author for their own hold"
	case a.excludesAuthor(rules):
		return "anyone with write access but the author"
	default:
		return "anyone with write access"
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
		return "That is not a command. `/help` lists them."
	case c.Disabled(rules):
		return fmt.Sprintf("`/%s` is switched off by `commands.disabled` in `%s`. Anyone who can change that file can switch it on.",
			c.Name, config.RulesPaths[0])
	}

	f := d.form(c.Cancel)
	spelling, _, _ := strings.Cut(f.usage[0], " [")
	if !c.Cancel {
		spelling = "/" + string(c.Name)
	}
	var cause, hint string
	switch {
	case who.IsAuthor && (f.who.author == authorMay || f.who.author == authorMayIfHolder && who.OwnsHold):
		return c.Problem
	case who.Role < f.who.role && who.IsAuthor && f.who.author == authorMayIfHolder:
		cause = "the hold is not yours"
	case who.Role < f.who.role && f.who.role == queue.RoleMaintain:
		cause = "you do not have the maintain or admin role here"
	case who.Role < f.who.role:
		cause = "you do not have write access here"
	case who.IsAuthor && f.who.excludesAuthor(rules):
		cause = "this is your own pull request"
		hint = fmt.Sprintf(" If you maintain this repository alone, set `allow_self_approval: true` in `%s`.", config.RulesPaths[0])
	default:
		return c.Problem
	}
	return fmt.Sprintf("`%s` was refused because %s. It is for %s.%s", spelling, cause, f.who.describe(rules), hint)
}
