package message

import (
	"fmt"

	"github.com/submit-queue/submit-queue/queue"
)

// What the commands do and answer where reviews admit.
const (
	EffectRequest  = "Asks for the queue, which the pull request joins once it has its reviews. The request survives a writer's push. " + effectAlone
	EffectWithdraw = "Withdraws every request for the queue, an automatic one too, until a person asks again."

	RefusedWithdrawn = "had no effect, because a person has withdrawn this pull request. Only a person can ask for the queue again."
	RefusedByReviews = "had no effect, because reviews approve here. Submit a review on GitHub; `/queue` asks for the queue, and `/dequeue` withdraws that."
)

// RequestRefused says why a label that asks for the queue came off again or, with no label, auto-merge.
func RequestRefused(label string) string {
	const why = ", since only someone with write access can ask for the queue."
	if label == "" {
		return "Auto-merge was switched off" + why
	}
	return "The label " + Code(label) + " was taken off" + why
}

func admissionLack(b queue.Blocker) (brief, text string) {
	switch b.Kind {
	case queue.BlockedUnreviewed:
		return unreviewed(b)
	case queue.BlockedUnowned:
		text = "No approver named in OWNERS has approved " + Codes(b.Names) + " in a review."
		if len(b.People) > 0 {
			text += " Ask " + Codes(b.People) + ownerNeeds(b)
		}
		return "needs an owner's review", text + unreadableOwners(b)
	case queue.BlockedUnrequested:
		return "needs a request for the queue", unrequested(b)
	case queue.BlockedNotAutomatic:
		return "it is not automatic", "`admission.automatic` lists its author but does not hold, because " + notAutomatic(b) + "."
	default:
		return "", ""
	}
}

func unreviewed(b queue.Blocker) (brief, text string) {
	brief, text = "needs a review", "It needs an approving review from someone with write access other than its author."
	if b.Count > 1 {
		brief = fmt.Sprintf("needs %d reviews", b.Count)
		text = fmt.Sprintf("It needs %d more approving reviews from people with write access other than its author.", b.Count)
	}
	if b.Lapse == "" && len(b.People) > 0 {
		return brief, text + " Nothing shows that " + Codes(b.People) + " approved this head and base: they can approve again."
	}
	return brief, text + lapse(b.Lapse)
}

func unrequested(b queue.Blocker) string {
	text := "Someone with write access, who may be its author, must ask for the queue: comment `/queue`"
	if n := len(b.Names); n > 0 {
		text += ", or add " + agree(n, "the label ", "one of the labels ") + Codes(b.Names)
	}
	if b.Detail != "" {
		text += ", or enable auto-merge"
	}
	return text + "." + requestLapses[b.Lapse]
}

var requestLapses = map[queue.Lapse]string{
	queue.LapseDequeued:   " The earlier request was withdrawn.",
	queue.LapsePushed:     " The earlier request ended with a push that is not known to be a writer's.",
	queue.LapseRetargeted: " A new base ended the earlier request.",
	queue.LapseRewound:    " The earlier request ended when the branch lost commits, which it would now bring back.",
	queue.LapseAccess:     " The earlier request was by someone who has lost that access.",
	queue.LapseDoubt:      " Nothing shows which head the earlier request was for.",
	queue.LapseBot:        " A bot's request counts only if `commands.bots` in " + RulesFile + " lists it, and never after a withdrawal.",
}

func notAutomatic(b queue.Blocker) string {
	switch {
	case len(b.People) > 0:
		return Codes(b.People) + " pushed to its branch or changed its base"
	case len(b.Names) > 0:
		return "it changes " + Codes(b.Names) + ", which `paths` does not list"
	default:
		return "it is from a fork, or GitHub's record of who pushed to its branch has a gap"
	}
}
