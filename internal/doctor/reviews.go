package doctor

import (
	"context"

	"github.com/submit-queue/submit-queue/internal/workflow"
	"github.com/submit-queue/submit-queue/queue"
)

// checkReviews names the settings that would fight admission by reviews.
func (e branchExam) checkReviews(ctx context.Context, workflows []workflow.Workflow) error {
	admission, p := e.gate.Rules.Admission, e.gate.Protection
	if !admission.ByReviews() {
		return nil
	}
	if err := e.checkButton(ctx); err != nil {
		return err
	}
	switch {
	case p.CodeOwners && !p.FreshReviews:
		e.add(Warn, `Turn on "Dismiss stale pull request approvals".`,
			"only GitHub knows the code owners, and on %s it counts an owner's review of an older change", e.branch)
	case admission.KeepsApproval() && p.FreshReviews && !p.CodeOwners:
		e.add(Warn, `Turn off "Dismiss stale pull request approvals". The queue itself ends an approval when the change changes.`,
			"%s dismisses stale approvals, so an update from the base or a stack's retargeting may cost a pull request its reviews", e.branch)
	}
	if admission.KeepsApproval() && p.LastPush {
		e.add(Warn, `Turn off "Require approval of the most recent reviewable push". The queue itself ends an approval when the change changes.`,
			"%s wants a review of the last push, so an update from the base may need another", e.branch)
	}
	for _, entry := range admission.Automatic {
		if entry.Reviews == nil {
			continue
		}
		if *entry.Reviews < p.Reviews {
			e.add(Warn, "Lower the number in the branch's protection and leave the count to admission.reviews, or remove that key from the entry.",
				"admission.automatic asks %q for %d reviews, but %s requires %d", entry.Authors, *entry.Reviews, e.branch, p.Reviews)
		}
		if *entry.Reviews == 0 && p.CodeOwners {
			e.add(Warn, "List their files in CODEOWNERS without an owner.",
				"pull requests by %q still wait for a code owner's review where a file has an owner", entry.Authors)
		}
	}
	e.checkMergingWorkflows(workflows)
	e.pass("reviews approve, and the auto-merge button or /queue asks for the queue")
	return nil
}

func (e branchExam) checkButton(ctx context.Context) error {
	settings, err := e.repo.MergeSettings(ctx)
	if err != nil {
		return err
	}
	off := settings.AutoMerge != nil && !*settings.AutoMerge
	const require = `Add "` + queue.CheckName + `" to the branch's required checks.`
	switch required := e.gate.Protection.RequiresOurCheck(); {
	case !required && off:
		e.add(Warn, require, "%s does not require %q, so the merge button merges past the queue", e.branch, queue.CheckName)
	case !required:
		e.add(Warn, require, "%s does not require %q, so the auto-merge button is no request, and merges past the queue", e.branch, queue.CheckName)
	}
	if off {
		e.add(Warn, `Turn on "Allow auto-merge" in the repository's settings.`, "there is no auto-merge button, so only /queue or a label asks for the queue")
	}
	return nil
}

// checkMergingWorkflows finds the workflows that would merge a pull request once it has its reviews.
func (e branchExam) checkMergingWorkflows(workflows []workflow.Workflow) {
	for _, w := range workflows {
		if w.Merges() {
			e.add(Warn, `Remove that step, and list the bot under admission.automatic; or have it use --auto, and add "github-actions[bot]" to commands.bots.`,
				"%s merges pull requests itself, or presses auto-merge as a bot", w.Path)
		}
	}
}
