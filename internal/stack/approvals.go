package stack

import (
	"slices"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// NeedsRange reports whether a pull request is stacked and newly approved, so that [NoteRange] is
// due. It forgets the range of an approval that has ended.
func NeedsRange(pr *state.Pull) bool {
	if len(bound(pr)) == 0 {
		pr.Stack.Head, pr.Stack.Range = "", nil
		return false
	}
	return pr.Parent != 0 && pr.Stack.Head != pr.Head
}

// NoteRange remembers which commits a pull request showed when it was approved, given those that it
// has over its parent now: the parent may later drop a commit that nobody has then reviewed as part of
// either. If the parent's log has a force-push since the approval, what it showed cannot be known.
func NoteRange(pr *state.Pull, commits []queue.SHA, parentLog []queue.Activity) {
	pr.Stack.Head, pr.Stack.Range = pr.Head, commits
	for _, approval := range bound(pr) {
		if slices.ContainsFunc(parentLog, func(a queue.Activity) bool {
			return a.Kind == queue.ActivityForcePushed && !a.At.Before(approval.At)
		}) {
			pr.Stack.Range = nil
		}
	}
}

func bound(pr *state.Pull) queue.Approvals {
	return pr.Approvals.Without(func(a queue.Approval) bool { return !a.Binds(pr.PullRequest) })
}

// CarryApprovals moves approvals to the base that a pull request has followed its parent to, if it
// brings no commit there that was not approved. Those left behind lapse like any others.
func CarryApprovals(pr *state.Pull) {
	stack := pr.Stack
	if stack.Retarget != pr.Base {
		return
	}
	pr.Stack = state.Stack{}
	if pr.Request != nil && pr.Request.Base == stack.Base {
		pr.Request.Base = pr.Base
	}
	if stack.Head != pr.Head || pr.Change.Head != pr.Head || !queue.Carries(pr.Change.Commits, stack.Range, stack.Landed) {
		return
	}
	pr.Approvals = slices.Clone(pr.Approvals)
	for i, a := range pr.Approvals {
		if a.Base == stack.Base {
			pr.Approvals[i].Base = pr.Base
		}
	}
}
