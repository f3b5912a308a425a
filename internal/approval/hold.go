package approval

import (
	"cmp"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// OwnsHold reports whether nobody but this person has a hold on the pull request.
func OwnsHold(pr *state.Pull, login queue.Login) bool {
	if pr.Hold == nil {
		return !pr.HasLabel(queue.LabelHold)
	}
	return pr.Hold.By.Is(login)
}

// SetHold notes that someone held or released a pull request, and reports whether that stands.
// A writer overrides all that was written earlier. Others override only each other, and their hold
// is kept beside a writer's, whose release may have been written already and still be on its way.
func SetHold(pr *state.Pull, hold queue.Hold, on bool, written state.Timestamp) bool {
	writers, others := pr.Hold, pr.OthersHold
	if writers != nil && !writers.Writer {
		writers, others = nil, pr.Hold
	}
	var next *queue.Hold
	if on {
		next = &hold
	}
	switch {
	case hold.Writer && pr.Supersede(state.TopicHold, written):
		if writers = next; !written.Before(pr.LastWritten[state.TopicOwnHold]) {
			others = nil
		}
	case !hold.Writer && !written.Before(pr.LastWritten[state.TopicHold]) && pr.Supersede(state.TopicOwnHold, written):
		others = next
	default:
		return false
	}
	if pr.Hold, pr.OthersHold = cmp.Or(writers, others), nil; writers != nil {
		pr.OthersHold = others
	}
	return true
}
