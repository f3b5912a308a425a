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
	for _, o := range r.Overrides {
		fmt.Fprintf(&b, "- Overridden on that head: %s\n", overridden(o))
	}
	if r.NoRun() {
		fmt.Fprintf(&b, "- Candidate that needed no run: %s\n", r.Tested)
	} else {
		fmt.Fprintf(&b, "- Tested commit: %s\n- Checks: %s\n", r.Tested, list(r.Checks, checkLink))
	}
	for _, item := range r.Spared {
		fmt.Fprintf(&b, "- Not run: %s %s\n", checkLink(item.Result()), Spared(item))
	}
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

// EjectedComment gives the verdict on a pull request that has just been ejected and, when failed runs
// brought it, those runs.
func (c Case) EjectedComment() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s was ejected from the queue. %s\n", c.Pull.Head, c.Explain(*c.Pull.Ejected).Text)
	if e := c.Pull.Ejection; e != nil && len(e.Runs) > 0 {
		b.WriteString("\nThe runs that show it:\n\n")
		for _, run := range e.Runs {
			fmt.Fprintf(&b, "- %s %s on %s, with %s under suspicion\n", checkLink(run.Failure), Failed(run.Failure), run.Commit, numbers(run.PRs))
		}
	}
	return b.String()
}

// TryComment reports the end of a try run.
func (c Case) TryComment(run *state.Candidate) string {
	opening := fmt.Sprintf("The try run of %s on %s", run.Batch[0].Head, Code(string(run.Queue)))
	switch {
	case run.State == queue.CandidatePassed:
		return fmt.Sprintf("%s passed: %s on %s. Nothing landed.", opening, list(run.Checks, checkLink), run.Commit)
	case run.State == queue.CandidateFailed:
		return fmt.Sprintf("%s %s: %s did not pass on %s.", opening, Failed(run.Failure), checkLink(run.Failure), run.Commit)
	case run.Fault != nil:
		return c.NoTryComment(*run.Fault)
	default:
		return opening + " gave no result. Someone with write access can comment `/try` again."
	}
}

// NoTryComment says why a try run gave no result.
func (c Case) NoTryComment(b queue.Blocker) string {
	c.Try = true
	return "The try run gave no result. " + c.Explain(b).markdown()
}

// ProbeCommit is the message of the empty commit that tests a bare branch.
const ProbeCommit = "Test the branch alone\n\nsubmit-queue made this empty commit to learn whether the branch is green. It never lands."

// TryCommit is the message of a try run's commit.
func TryCommit(n queue.Number) string {
	return fmt.Sprintf("Try pull request %d\n\nsubmit-queue made this commit for one run. It never lands.", n)
}
