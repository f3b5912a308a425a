package message

import (
	"fmt"
	"slices"
	"strings"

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

func (c Case) admissionLack(b queue.Blocker) Reason {
	switch b.Kind {
	case queue.BlockedUnreviewed:
		return unreviewed(b)
	case queue.BlockedUnowned:
		return because("needs an owner's review", "No approver named in OWNERS has approved "+Codes(b.Names)+" in a review."+unreadableOwners(b), c.askOwners(b, canReview)...)
	case queue.BlockedUnrequested:
		return because("needs a request for the queue", "Nobody is asking for the queue."+requestLapses[b.Lapse], c.request(b))
	case queue.BlockedNotAutomatic:
		return because("it is not automatic", "`admission.automatic` lists its author but does not hold, because "+notAutomatic(b)+".")
	default:
		return Reason{}
	}
}

func unreviewed(b queue.Blocker) Reason {
	brief, cause := "needs a review", "It needs an approving review."
	if b.Count > 1 {
		brief, cause = fmt.Sprintf("needs %d reviews", b.Count), fmt.Sprintf("It needs %d more approving reviews.", b.Count)
	}
	if b.Lapse == "" && len(b.People) > 0 {
		cause += " Nothing shows that " + Codes(b.People) + " approved this head and base: they can approve again."
	}
	return because(brief, cause+lapses[b.Lapse], canReview)
}

// request names every way of asking that the rules leave open. The remedy's action is the first.
func (c Case) request(b queue.Blocker) Remedy {
	var ways []string
	r := Remedy{Who: PartyWriter, Action: ActionEdit}
	if n := len(b.Names); n > 0 {
		ways, r.Action, r.Labels = append(ways, "add "+agree(n, "the label ", "one of the labels ")+Codes(b.Names)), ActionLabel, b.Names[:1]
	}
	if switchedOn(c.Rules, "/queue") {
		ways, r.Action, r.Labels, r.Command = slices.Insert(ways, 0, "comment `/queue`"), ActionComment, nil, "/queue"
	}
	if b.Detail != "" {
		ways = append(ways, "enable auto-merge")
	}
	if len(ways) == 0 {
		return can(PartyAdmin, ActionRules, "list a label in `admission.labels`, or take `queue` out of `commands.disabled`: the rules leave no way to ask")
	}
	r.Text = partyWords[r.Who] + ", who may be its author, can " + strings.Join(ways, ", or ") + "."
	return r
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
