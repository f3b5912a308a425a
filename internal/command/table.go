// Package command defines the slash commands: how they are written, who may use them and what
// they do. It is pure.
package command

import (
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/message"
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
	NameMilestone       Name = "milestone"
	NameOverride        Name = "override"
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
	do:   form{[]string{"/lgtm"}, reviewers, message.EffectLGTM},
	undo: form{[]string{"/lgtm cancel", "/remove-lgtm"}, reviewersAndAuthor, message.EffectLGTMCancel},
}, {
	name: NameApprove, args: approvalArgs,
	do:   form{[]string{"/approve"}, approvers, message.EffectApprove},
	undo: form{[]string{"/approve cancel", "/remove-approve"}, approversAndAuthor, message.EffectApproveCancel},
}, {
	name: NameQueue, args: queueArgs,
	do: form{[]string{"/queue", "/merge", "/queue alone"}, writers, message.EffectQueue},
}, {
	name: NameDequeue, args: noArgs,
	do: form{[]string{"/dequeue"}, writersAndAuthor, message.EffectDequeue},
}, {
	name: NameHold, args: holdArgs,
	do:   form{[]string{"/hold [REASON]"}, writersAndAuthor, message.EffectHold},
	undo: form{[]string{"/hold cancel", "/unhold", "/remove-hold"}, writersAndOwnHold, message.EffectUnhold},
}, {
	name: NameRetry, args: noArgs,
	do: form{[]string{"/retry"}, writersAndAuthor, message.EffectRetry},
}, {
	name: NameRetest, args: noArgs,
	do: form{[]string{"/retest"}, writersAndAuthor, message.EffectRetest},
}, {
	name: NameTry, args: noArgs,
	do: form{[]string{"/try"}, writers, message.EffectTry},
}, {
	name: NamePriority, args: priorityArgs,
	do: form{[]string{"/priority low|normal|high|critical"}, writers, message.EffectPriority},
}, {
	name: NameFreeze, args: freezeArgs,
	do:   form{[]string{"/freeze [DURATION] REASON"}, maintainers, message.EffectFreeze},
	undo: form{[]string{"/unfreeze", "/freeze cancel"}, maintainers, message.EffectUnfreeze},
}, {
	name: NameAssign, args: userArgs,
	do:   form{[]string{"/assign [@USER…]"}, anyone, message.EffectAssign},
	undo: form{[]string{"/unassign [@USER…]"}, anyone, message.EffectUnassign},
}, {
	name: NameCC, args: userArgs,
	do:   form{[]string{"/cc [@USER…]"}, anyone, message.EffectCC},
	undo: form{[]string{"/uncc [@USER…]"}, anyone, message.EffectUnCC},
}, {
	name: NameCherryPick, args: cherryPickArgs,
	do:   form{[]string{"/cherry-pick BRANCH…", "/cherrypick BRANCH…"}, writers, message.EffectCherryPick},
	undo: form{[]string{"/cherry-pick cancel [BRANCH…]"}, writers, message.EffectCherryPickCancel},
}, {
	name: NameRevert, args: reasonArgs,
	do: form{[]string{"/revert [REASON]"}, writers, message.EffectRevert},
}, {
	name: NameReleaseNoteNone, args: noArgs,
	do: form{[]string{"/release-note-none"}, writersAndAuthor, message.EffectReleaseNoteNone},
}, {
	name: NameMilestone, args: milestoneArgs,
	do:   form{[]string{"/milestone TITLE"}, writers, message.EffectMilestone},
	undo: form{[]string{"/milestone clear"}, writers, message.EffectMilestoneClear},
}, {
	name: NameOverride, args: overrideArgs,
	do:   form{[]string{"/override CHECK…"}, admins, message.EffectOverride},
	undo: form{[]string{"/override cancel", "/override-cancel"}, writers, message.EffectOverrideCancel},
}, {
	name: NameStatus, args: sharedWord,
	do: form{[]string{"/status"}, anyone, message.EffectStatus},
}, {
	name: NameHelp, args: sharedWord,
	do: form{[]string{"/help"}, anyone, message.EffectHelp},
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
