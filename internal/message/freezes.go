package message

import (
	"cmp"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// freezeMoment tells history of the start or the end of a freeze.
func freezeMoment(m state.Moment) string {
	actor := []queue.Login{m.Actor}
	switch {
	case m.Kind != state.MomentFrozen && m.Actor != "":
		return "The freeze was ended" + ByAndWhy(actor, "") + "."
	case m.Kind != state.MomentFrozen:
		return cmp.Or(freezeEnds(m.PR)[state.FreezeEnd(m.Subject)], "The freeze ended.")
	case m.PR != 0:
		return "Frozen by the merge blocker " + m.PR.String() + ByAndWhy(nil, m.Subject) + "."
	case m.Actor == "":
		return "Frozen by a window in the rules" + ByAndWhy(nil, m.Subject) + "."
	default:
		return "Frozen" + ByAndWhy(actor, m.Subject) + "."
	}
}

func freezeEnds(issue queue.Number) map[state.FreezeEnd]string {
	return map[state.FreezeEnd]string{
		state.FreezeRanOut:       "The freeze ran out.",
		state.FreezeWindowClosed: "The freeze window closed.",
		state.FreezeRulesChanged: "The freeze ended, since the rules no longer have its window.",
		state.FreezeUnblocked:    "The freeze ended, since " + issue.String() + " was closed or no longer blocks this branch.",
		state.FreezeOutranked:    "The freeze gave way to another.",
	}
}
