package message

import (
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Why a landing through the merge API stopped halfway.
const (
	StoppedMoved   = "someone else moved the branch"
	StoppedTree    = "GitHub's merge gave another tree than the tested one"
	StoppedChanged = "a pull request in it no longer qualified"
	StoppedFaults  = "GitHub kept failing"
)

// StoppedRefused is the cause when GitHub refused a merge.
func StoppedRefused(n queue.Number, message string) string {
	return "GitHub refused to merge " + n.String() + " (" + Code(message) + ")"
}

// StoppedStrayed is the cause when GitHub merged a pull request into another base.
func StoppedStrayed(n queue.Number, base queue.Branch) string {
	return "GitHub merged " + n.String() + " into " + Code(string(base)) + ", its new base, untested"
}

// StoppedAtGate is the cause when the gate refused the rest of a landing.
func StoppedAtGate(r *state.Refusal) string {
	switch r.Cause {
	case state.CauseFrozen:
		return "the branch was frozen"
	case state.CauseBlocked:
		return r.PR.String() + " no longer qualified (" + Brief(r.Blocker) + ")"
	case state.CauseChanged:
		return r.PR.String() + " no longer qualified (it was closed, or has another head, base or method)"
	default:
		return "its run no longer stood as passed"
	}
}
