package message

import (
	"fmt"

	"github.com/submit-queue/submit-queue/queue"
)

// ReadmittedComment withdraws a head's ejection, and gives the red probe that is the reason.
// Blocked says that something else keeps the head out.
func ReadmittedComment(head queue.SHA, blocked bool, probe queue.Evidence) string {
	next := "It has its old place in the queue, and there is nothing for you to do."
	if blocked {
		next = "Something else still keeps it out of the queue: `/status` says what."
	}
	return fmt.Sprintf("The ejection of %s is withdrawn. %s did not pass on the bare branch either (%s), so those runs prove nothing against it. %s",
		head, checkLink(probe.Failure), probe.Commit, next)
}
