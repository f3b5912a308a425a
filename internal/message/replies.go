package message

import (
	"errors"
	"fmt"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// NotACommand answers a name that no command has.
const NotACommand = "That is not a command. `/help` lists them."

// CommentTooLong answers a comment of more than so many bytes.
func CommentTooLong(limit int) string {
	return fmt.Sprintf("This comment is over %d KiB, so no command in it was read. Put the commands in a comment of their own.", limit>>10)
}

// TooManyCommands answers a comment with more than so many commands.
func TooManyCommands(limit int) string {
	return fmt.Sprintf("This comment has more than %d commands, so none took effect. Split it into several.", limit)
}

// What can be wrong with the way in which a command is written.
var (
	ErrExtraText    = errors.New("other text follows it")
	ErrPunctuation  = errors.New("punctuation follows it")
	ErrNoPriority   = errors.New("it names no priority")
	ErrBadPriority  = errors.New("that is not one of the priorities")
	ErrBadDuration  = errors.New("its duration is not between one second and one year")
	ErrNoReason     = errors.New("it gives no reason to show to those who wait")
	ErrBadLogin     = errors.New("something after it is not a GitHub login")
	ErrTeamAssigned = errors.New("a team cannot be assigned")
	ErrBadBranch    = errors.New("something after it is not a branch's name")
	ErrNoBranch     = errors.New("it names no branch")
)

// TooManyPeople is wrong with a command that names more people than the limit.
func TooManyPeople(limit int) error { return fmt.Errorf("it names more than %d people", limit) }

// TooManyBranches is wrong with a command that names more branches than the limit.
func TooManyBranches(limit int) error { return fmt.Errorf("it names more than %d branches", limit) }

// CommandMiswritten says what is wrong with a command, and how to write it.
func CommandMiswritten(word string, wrong error, usage string) string {
	return fmt.Sprintf("`/%s` took no effect because %s. Write `%s` on a line of its own.", word, wrong, usage)
}

// CommandDisabled answers a command that the rules switch off.
func CommandDisabled(name string) string {
	return "`/" + name + "` is switched off by `commands.disabled` in " + RulesFile + ". Anyone who can change that file can switch it on."
}

// Why someone has no right to a command.
const (
	DeniedOthersHold   = "the hold is not yours"
	DeniedNoMaintainer = "you do not have the maintain or admin role here"
	DeniedNoWriter     = "you do not have write access here"
	DeniedOwnPull      = "this is your own pull request"
)

// CommandDenied says why someone has no right to a command, and who has.
func CommandDenied(spelling, cause, who string) string {
	text := fmt.Sprintf("`%s` was refused because %s. It is for %s.", spelling, cause, who)
	if cause == DeniedOwnPull {
		text += " If you maintain this repository alone, set `allow_self_approval: true` in " + RulesFile + "."
	}
	return text
}

// Reply addresses the answers to one comment to its author.
func Reply(to queue.Login, answers []string) string {
	// A table or a list must start its own line.
	separator := " "
	if len(answers) > 1 || strings.Contains(answers[0], "\n") {
		separator = "\n\n"
	}
	return "@" + string(to) + separator + strings.Join(answers, "\n\n")
}

// The refusals that depend on the pull request rather than on who asked.
const (
	RefusedClosed      = "had no effect, because this pull request is no longer open."
	RefusedUnseen      = "had no effect, because nothing shows that you saw the present head and base: they changed at about that time. Look at the pull request again and repeat it."
	RefusedNoQueue     = "had no effect, because this pull request's base has no queue. Add the branch to `branches` in " + RulesFile + "."
	RefusedNotEjected  = "had no effect, because this head has not been ejected. `/status` says where it stands."
	RefusedNotQueued   = "had no effect, because this pull request is neither queued nor approved."
	RefusedUnapproved  = "had no effect, because this head is no longer approved. Someone with write access can approve it again."
	RefusedTrying      = "had no effect, because this head's try run has not finished. Its result will be posted here."
	RefusedStackedTry  = "had no effect, because this pull request is stacked on another, whose commits would run too. Try it once that one has landed."
	RefusedNotFrozen   = "had no effect, because no `/freeze` is in force on this branch. A freeze window ends by the rules, and a merge blocker when its issue is closed."
	RefusedBaseInDoubt = "had no effect, because the base of this pull request changed at about that time. Say it again on a pull request for the frozen branch."
	RefusedNotesOff    = "had no effect, because release notes are off. Set `release_notes: true` in " + RulesFile + "."
	RefusedHasNote     = "had no effect, because the description has a release note. Edit its `release-note` block."
)

// NotRequired says that a label is no condition here.
func NotRequired(label string, required []string) string {
	return fmt.Sprintf("had no effect, because the queue does not use %s here: it needs %s. `/status` says who can give that.", Code(label), Codes(required))
}

// LabelRefused says why a label that was put on by hand came off again.
func LabelRefused(label, refusal string) string {
	return "The label " + Code(label) + " was taken off, since a label counts as its command. " + refusal
}

// LabelRestored says why a label that was taken off by hand is back.
func LabelRestored(label, refusal string) string {
	return "The label " + Code(label) + " was put back, since taking it off counts as its command. " + refusal
}

// NotAssigned names the people whom GitHub would not assign.
func NotAssigned(people []queue.Login) string {
	return "GitHub would not assign " + Codes(people) + ". Only collaborators, members of the organization and people who have commented here can be assigned."
}

// NothingToRerun answers a /retest that found no job to start.
func NothingToRerun(to queue.Login) string {
	return Reply(to, []string{"`/retest` had no effect, because this head has no failed GitHub Actions job that can run again now. " +
		"A workflow run must have ended first, and a fork's may need a maintainer's approval. A check from another CI must be run again there, or by a push."})
}

// WriteRefused says that GitHub would not do what a command asked.
func WriteRefused(command, message string) string {
	return "GitHub refused " + Code(command) + ": " + Code(message) + "."
}

// StatusReply answers /status. Page is the pull request's address on the dashboard, or "".
func StatusReply(to queue.Login, s Status, page string) string {
	text := "@" + string(to) + " **" + s.Title + "**\n\n" + s.Markdown()
	if page != "" {
		text += "\n" + link("See it on the dashboard.", page)
	}
	return text
}
