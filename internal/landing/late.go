package landing

import (
	"fmt"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// arrive notes that steps have reached the branch. If we learn that late, as after a crash, a stop
// may have been heard meanwhile and seemed to be obeyed.
func (l Landing) arrive(steps []state.Step, fx *state.Effects) {
	b, freezes := l.Branch, l.Top.Landing.Freezes
	var late []queue.Number
	for _, step := range steps {
		pr := b.Pull(step.PR)
		critical := pr.Priority(true) == queue.PriorityCritical
		b.Arrived(state.Arrival{PR: step.PR, At: fx.Now, Critical: critical})
		if pr.Head == step.Head && isStopped(b, pr, fx.Now) {
			pr.CommentOnce(state.KeyTooLate, message.TooLate(message.LateStop))
		}
		if !critical && (b.Frozen != nil || len(freezes) > 0) {
			pr.CommentOnce(state.KeyTooLate, message.TooLate(message.LateFreeze))
			late = append(late, step.PR)
		}
	}
	for _, n := range freezes {
		if pr := b.Pull(n); pr != nil && len(late) > 0 && !slices.Contains(late, n) {
			pr.CommentOnce(fmt.Sprintf("%s-%d", state.KeyTooLate, late[0]), message.FreezeTooLate(late))
		}
	}
}

func isStopped(b *state.Branch, pr *state.Pull, now time.Time) bool {
	_, unoverridden := pr.LastWritten[state.TopicUnoverride]
	if unoverridden && slices.ContainsFunc(pr.Blockers, func(b queue.Blocker) bool { return state.SourceOf(b).Checks }) {
		return true
	}
	return pr.Base != b.Branch || pr.HasLabel(queue.LabelHold) || slices.ContainsFunc(pr.Labels, b.Rules.Labels.Blocks) ||
		slices.ContainsFunc(b.Conditions(now).Required(), func(label string) bool { return !pr.HasLabel(label) }) ||
		slices.ContainsFunc(pr.Blockers, func(blocker queue.Blocker) bool {
			return blocker.Kind == queue.BlockedUnreviewed || blocker.Kind == queue.BlockedUnrequested || blocker.Kind == queue.BlockedChangesRequested
		})
}
