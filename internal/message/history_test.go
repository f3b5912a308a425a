package message

import (
	"testing"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func TestHistoryCallsOnlyALabelALabel(t *testing.T) {
	for subject, want := range map[string]string{
		"lgtm":                  "`ann` gave `lgtm` to `0123456`.",
		queue.ApprovalByReview:  "`ann` approved `0123456` in a review.",
		queue.ApprovalByRequest: "`ann` asked to queue `0123456`, which needs no review.",
	} {
		if got := Moment(state.Moment{Kind: state.MomentApproved, Actor: "ann", Subject: subject, Commit: "0123456789"}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
