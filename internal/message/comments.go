package message

import (
	"fmt"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// MergedComment is the merge message's sentence and the receipt.
func MergedComment(r *state.Receipt) string {
	var labels []string
	for _, a := range r.Approvals {
		labels = append(labels, Code(string(a.By))+" ("+Code(a.Label)+")")
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\n", r.Sentence)
	fmt.Fprintf(&b, "- Approved head: %s\n", r.Head)
	fmt.Fprintf(&b, "- Approved by: %s\n", strings.Join(labels, ", "))
	fmt.Fprintf(&b, "- Tested commit: %s\n", r.Tested)
	fmt.Fprintf(&b, "- Checks: %s\n", list(r.Checks, checkLink))
	fmt.Fprintf(&b, "- Landed: %s, %s\n", r.After, how(r.Method, r.Way))
	if r.Interrupted != "" {
		fmt.Fprintf(&b, "\n**Its batch stopped landing halfway**, so the branch may not have the tested tree: %s. "+
			"The branch is tested as it now stands before anything else lands.\n", r.Interrupted)
	}
	if r.Way == config.LandingFastForward && r.Method != config.MethodMerge {
		fmt.Fprintf(&b, "\nGitHub cannot mark a pushed %s as merged, so this pull request is closed instead. With `landing: api` it would show as merged.\n", r.Method)
	}
	return b.String()
}

// UnmarkedComment explains why a pull request that landed is being closed.
func UnmarkedComment(r *state.Receipt) string {
	return fmt.Sprintf("This pull request landed as %s, but GitHub has not marked it as merged, so it is being closed. It will not be merged again.", r.After)
}

// EjectedComment gives the verdict and, when failed runs brought it, those runs.
func EjectedComment(head queue.SHA, verdict queue.Blocker, runs []queue.Evidence) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s was ejected from the queue. %s\n", head, Explain(verdict).Text)
	if len(runs) > 0 {
		b.WriteString("\nThe runs that show it:\n\n")
	}
	for _, run := range runs {
		failed := "failed"
		if run.Failure.State == queue.CheckPending {
			failed = "timed out"
		}
		fmt.Fprintf(&b, "- %s %s on %s, which held %s\n", checkLink(run.Failure), failed, run.Commit, numbers(run.PRs))
	}
	return b.String()
}

// TryComment reports the end of a try run.
func TryComment(c *state.Candidate) string {
	opening := fmt.Sprintf("The try run of %s on %s", c.Batch[0].Head, Code(string(c.Queue)))
	switch {
	case c.State == queue.CandidatePassed:
		return fmt.Sprintf("%s passed: %s on %s. Nothing landed.", opening, list(c.Checks, checkLink), c.Commit)
	case c.State == queue.CandidateFailed:
		return fmt.Sprintf("%s failed: %s did not pass on %s.", opening, checkLink(c.Failure), c.Commit)
	case c.Fault != nil:
		return NoTryComment(*c.Fault)
	default:
		return opening + " gave no result. Comment `/try` again."
	}
}

// NoTryComment says why a try run gave no result.
func NoTryComment(b queue.Blocker) string {
	return "The try run gave no result. " + strings.ReplaceAll(Explain(b).markdown(), "`/retry`", "`/try`")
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
	RefusedClosed     = "had no effect, because this pull request is no longer open."
	RefusedUnseen     = "had no effect, because nothing shows that you saw the present head and base: they changed at about that time. Look at the pull request again and repeat it."
	RefusedNoQueue    = "had no effect, because this pull request's base has no queue. Add the branch to `branches` in " + RulesFile + "."
	RefusedNotEjected = "had no effect, because this head has not been ejected. `/status` says where it stands."
	RefusedNotQueued  = "had no effect, because this pull request is neither queued nor approved."
	RefusedUnapproved = "had no effect, because this head is no longer approved. Someone with write access can approve it again."
	RefusedTrying     = "had no effect, because this head's try run has not finished. Its result will be posted here."
	RefusedStackedTry = "had no effect, because this pull request is stacked on another, whose commits would run too. Try it once that one has landed."
	RefusedNotFrozen  = "had no effect, because no `/freeze` is in force on this branch. A freeze window ends by the rules, and a merge blocker when its issue is closed."
	RefusedNotesOff   = "had no effect, because release notes are off. Set `release_notes: true` in " + RulesFile + "."
	RefusedHasNote    = "had no effect, because the description has a release note. Edit its `release-note` block."
)

// NotRequired says that a label is no condition here.
func NotRequired(label string, required []string) string {
	return fmt.Sprintf("had no effect, because the queue does not use %s here: it needs %s. `/queue` gives that.", Code(label), Codes(required))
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

// WriteRefused says that GitHub would not do what a command asked.
func WriteRefused(command, message string) string {
	return "GitHub refused " + Code(command) + ": " + Code(message) + "."
}

// Why a landing through the merge API stopped halfway.
const (
	StoppedMoved   = "someone else moved the branch"
	StoppedTree    = "GitHub's merge gave another tree than the tested one"
	StoppedChanged = "a pull request in it no longer qualified"
	StoppedFaults  = "GitHub kept failing"
)

// StoppedRefused is the cause when GitHub refused a merge.
func StoppedRefused(n queue.Number, message string) string {
	return "GitHub refused to merge " + n.String() + " (" + Code(message) + ")"
}

// StatusReply answers /status. Page is the pull request's address on the dashboard, or "".
func StatusReply(to queue.Login, s Status, page string) string {
	text := "@" + string(to) + " **" + s.Title + "**\n\n" + s.Markdown()
	if page != "" {
		text += "\n" + link("See it on the dashboard.", page)
	}
	return text
}

// ProbeCommit is the message of the empty commit that tests a bare branch.
const ProbeCommit = "Test the branch alone\n\nsubmit-queue made this empty commit to learn whether the branch is green. It never lands."

// TryCommit is the message of a try run's commit.
func TryCommit(n queue.Number) string {
	return fmt.Sprintf("Try pull request %d\n\nsubmit-queue made this commit for one run. It never lands.", n)
}
