package approval

import (
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// OwnsHold reports whether nobody but this person has a hold on the pull request.
func OwnsHold(pr *state.Pull, login queue.Login) bool {
	return !pr.HasLabel(queue.LabelHold) || pr.Hold != nil && pr.Hold.By.Is(login)
}

// SupersedeHold notes that someone held or released a pull request, and reports whether that stands.
// An author without write access yields to what a writer wrote later, and never overrides a writer.
func SupersedeHold(pr *state.Pull, role queue.Role, w state.Timestamp) bool {
	if role >= queue.RoleWrite {
		return pr.Supersede(state.TopicHold, w)
	}
	return !w.Before(pr.LastWritten[state.TopicHold]) && pr.Supersede(state.TopicOwnHold, w)
}
