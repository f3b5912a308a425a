package message

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

var pastLapses = map[queue.Lapse]string{
	queue.LapsePushed:     "A push ended its approval.",
	queue.LapseRetargeted: "A new base ended its approval.",
	queue.LapseRewound:    "A force-push of the branch made its diff grow, and ended its approval.",
	queue.LapseDoubt:      "Its approval came off, since nothing showed which head it was for.",
	queue.LapseSelf:       "Its author's own approval came off.",
	queue.LapseAccess:     "An approval by someone without write access came off.",
	queue.LapseDequeued:   "It was dequeued.",
}

// withoutRuns are the ejections whose moment names their kind, and not a check.
var withoutRuns = []queue.BlockerKind{
	queue.EjectedRefused, queue.EjectedMethod, queue.EjectedRebase, queue.EjectedCrissCross, queue.EjectedRenames, queue.BlockedContained,
}

// ejectedFor words an ejection's subject. Quote makes a check's name safe in the reader's markup.
func ejectedFor(subject string, quote func(string) string) string {
	switch kind := queue.BlockerKind(subject); {
	case subject == state.SubjectTimedOut:
		return "a check timed out"
	case slices.Contains(withoutRuns, kind):
		return Brief(queue.Blocker{Kind: kind})
	default:
		return quote(subject) + " failed"
	}
}

// departures word the causes that are no blocker, and the blockers whose brief needs particulars, which
// history does not keep.
var departures = map[string]string{
	"changed":                           "it got a new head or base", // as earlier versions stored both
	string(queue.LapsePushed):           "it got a new head",
	string(queue.LapseRetargeted):       "it got a new base",
	string(queue.PullClosed):            "it was closed",
	string(queue.PullMerged):            "it was merged by hand",
	string(queue.BlockedMissingLabel):   "it is no longer approved",
	string(queue.BlockedUnverified):     "it is no longer approved",
	string(queue.BlockedHold):           "it was put on hold",
	string(queue.BlockedLabel):          "it got a blocking label",
	string(queue.BlockedConflict):       "it conflicts with the branch",
	string(queue.BlockedCheckPending):   "one of its own checks is running again",
	string(queue.BlockedCheckOverdue):   "one of its own checks is overdue",
	string(queue.BlockedCheckFailed):    "one of its own checks failed",
	string(queue.BlockedParent):         "it waits for another pull request",
	string(queue.BlockedDependency):     "it waits for another pull request",
	string(queue.BlockedDeadDependency): "a dependency cannot merge",
	string(queue.FaultNoQueue):          "its base has no queue",
	string(queue.FaultHeadNotStarted):   "one of its own checks never started",
	string(queue.FaultMethod):           "its merge method is not allowed",
}

// Departure says why a pull request left the queue, given the subject of that moment.
func Departure(subject string) string {
	return cmp.Or(departures[subject], Brief(queue.Blocker{Kind: queue.BlockerKind(subject)}))
}

func approval(m state.Moment) string {
	who, head := Code(string(m.Actor)), Code(m.Commit.Short())
	switch m.Subject {
	case queue.ApprovalByReview:
		return who + " approved " + head + " in a review."
	case queue.ApprovalByRequest:
		return who + " asked to queue " + head + ", which needs no review."
	default:
		return who + " gave " + Code(m.Subject) + " to " + head + "."
	}
}

// Moment words one line of history.
func Moment(m state.Moment) string {
	took, subject, actor := Length(m.Duration), Code(m.Subject), []queue.Login{m.Actor}
	switch m.Kind {
	case state.MomentApproved:
		return approval(m)
	case state.MomentLapsed:
		return cmp.Or(pastLapses[queue.Lapse(m.Subject)], "An approval was withdrawn.")
	case state.MomentCommand:
		return fmt.Sprintf("%s asked for %s.", Codes(actor), subject)
	case state.MomentOverridden:
		return fmt.Sprintf("%s overrode %s on %s.", Codes(actor), subject, Code(m.Commit.Short()))
	case state.MomentQueued:
		return "Joined the queue."
	case state.MomentLeft:
		return "Left the queue: " + Departure(m.Subject) + "."
	case state.MomentEjected:
		return fmt.Sprintf("Ejected after %s: %s.", took, ejectedFor(m.Subject, Code))
	case state.MomentReadmitted:
		return "Its ejection was withdrawn: " + subject + " failed on the bare branch too."
	case state.MomentMerged:
		return fmt.Sprintf("Merged as %s after %s in the queue.", Code(m.Commit.Short()), took)
	case state.MomentRun:
		return fmt.Sprintf("Candidate %d ended as %s after %s.", m.Candidate, m.Subject, took)
	case state.MomentSaved:
		if m.Subject == "" {
			return fmt.Sprintf("Candidate %d landed with no run.", m.Candidate)
		}
		return fmt.Sprintf("Candidate %d landed without running %s.", m.Candidate, subject)
	case state.MomentFlake:
		return fmt.Sprintf("%s flaked on candidate %d, which cost %s of CI.", subject, m.Candidate, took)
	case state.MomentFrozen, state.MomentUnfrozen, state.MomentFreezeReplaced:
		return freezeMoment(m)
	case state.MomentDequeued:
		return "Taken out of the queue" + ByAndWhy(actor, "") + "."
	case state.MomentRetried:
		return "Given another try" + ByAndWhy(actor, "") + "."
	case state.MomentBroken:
		return "The branch broke: " + subject + " fails on it with no pull request."
	case state.MomentRepaired:
		return "The branch is green again."
	case state.MomentInterrupted:
		return "A landing stopped halfway: " + m.Subject + "."
	default:
		return Code(string(m.Kind)) + " " + subject
	}
}
