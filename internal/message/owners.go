package message

import "github.com/submit-queue/submit-queue/queue"

// Who else may use a command, where owners need no write access.
const (
	OrReviewers = ", or a reviewer or approver of a changed file in OWNERS"
	OrApprovers = ", or an approver of a changed file in OWNERS"
)

// Why an owner without write access has no right to a command.
const (
	DeniedNoOwner        = "you have no write access here, and are not both a collaborator or member and named in OWNERS for a changed file"
	DeniedOwnPullAsOwner = "this is your own pull request, and you have no write access here"
)

// ownerNeeds says what an owner must have for their approval to count.
func ownerNeeds(b queue.Blocker) string {
	if b.AnyOwner {
		return ", for which an owner must be a collaborator or a member of the organization."
	}
	return ", for which an owner needs write access."
}
