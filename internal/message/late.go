package message

import (
	"fmt"

	"github.com/submit-queue/submit-queue/queue"
)

const undoIt = "Someone with write access can comment `/revert`, which opens a pull request that undoes it."

// RefusedTooLate answers a command that would have stopped a pull request.
const RefusedTooLate = "came too late: this pull request has merged, and is no longer open. " + undoIt

// The stops that a landing can overtake, other than commands and labels.
const (
	LateFreeze     = "The freeze"
	LateRetarget   = "The change of base"
	LateReview     = "The request for changes"
	LateDismissal  = "The dismissal of a review"
	LateWithdrawal = "The withdrawal of the request"
	LateStop       = "The last hold or withdrawal"
)

// LateLabel names the putting on or taking off of a label, as a stop.
func LateLabel(label string, on bool) string {
	if on {
		return "The label " + Code(label)
	}
	return "Taking off " + Code(label)
}

// TooLate says on a pull request that it landed in spite of a stop.
func TooLate(stop string) string {
	return stop + " came too late: this pull request's landing had already begun, and it has merged. " + undoIt
}

// FreezeTooLate names what landed between the writing of a freeze and its taking effect.
func FreezeTooLate(landed []queue.Number) string {
	return fmt.Sprintf("The freeze came too late for %s, whose landing had already begun. Someone with write access can comment `/revert` there to undo it.", numbers(landed))
}

// StrayedComment says that GitHub merged a pull request into another base than the one that it was tested on.
func StrayedComment(tested, base queue.Branch, commit queue.SHA) string {
	return fmt.Sprintf("**This pull request was merged into %s, where it was neither approved nor tested**, as %s. "+
		"The change of base came too late: the queue had already asked GitHub to merge it into %s, and the merge API cannot pin a base. %s",
		Code(string(base)), commit, Code(string(tested)), undoIt)
}

// FrozeEach says that a freeze took effect on every base that its pull request may have had.
func FrozeEach(branches []queue.Branch) string {
	return "The base of this pull request changed at about that time, so " + Codes(branches) + " are frozen. " +
		"To lift one, a maintainer or admin can say `/unfreeze` on a pull request for that branch, or use the dashboard."
}
