package view

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func TestARunThatTimedOutShowsWhichCheckDid(t *testing.T) {
	hung := queue.Check{Name: "e2e", State: queue.CheckPending}
	c := &state.Candidate{
		Candidate: queue.Candidate{State: queue.CandidateFailed, Failure: hung},
		Checks:    []queue.Check{{Name: "unit", State: queue.CheckSucceeded}, hung, {Name: "deploy", State: queue.CheckPending}},
	}
	var got []string
	for _, check := range checksOfRun(c) {
		got = append(got, check.Result())
	}
	if diff := cmp.Diff([]string{"success", "timed out", "cancelled"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestEvidenceListsAllThatARunHeldBesideItsSuspects(t *testing.T) {
	// #1 had landed by the time that candidate 2 failed, and the record of candidate 3 has been pruned.
	failure, suspect := queue.Check{Name: "ci", State: queue.CheckFailed}, []queue.Number{2}
	ejection := &queue.Ejection{Runs: []queue.Evidence{{Candidate: 2, PRs: suspect, Failure: failure}, {Candidate: 3, PRs: suspect, Failure: failure}}}
	want := []Evidence{
		{Candidate: 2, PRs: []queue.Number{1, 2}, Suspects: suspect, Check: checkOf(failure)},
		{Candidate: 3, PRs: suspect, Suspects: suspect, Check: checkOf(failure)},
	}
	if diff := cmp.Diff(want, evidenceOf(ejection, []*state.Candidate{{Candidate: queue.Candidate{ID: 2}, PRs: []queue.Number{1, 2}}})); diff != "" {
		t.Error(diff)
	}
}
