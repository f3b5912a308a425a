package github

import (
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

func TestMergeRefusals(t *testing.T) {
	for _, tc := range []struct {
		status                   int
		message, mergeable, want string
	}{
		{405, "Base branch was modified. Review and try the merge again.", "true", "transient"},
		{405, "Merge already in progress", "true", "transient"},
		{409, "Head branch is out of date. Review and try the merge again.", "true", "transient"},
		{502, "", "true", "transient"},
		{405, "Pull Request is not mergeable", "null", "transient"},
		{405, "Pull Request is not mergeable", "false", "refused pull"},
		{405, "Pull Request is not mergeable", "true", "refused pull"},
		{405, "Required status check \"Submit Queue\" is in progress.", "true", "transient"},
		{405, "2 of 2 required status checks are queued.", "true", "transient"},
		{405, "Required status check \"ci\" is failing.", "true", "refused pull"},
		{405, "2 of 3 required status checks have not succeeded: 2 expected.", "true", "refused setup"},
		{405, "Missing successful active staging deployment.", "true", "refused setup"},
		{405, "The selected merge method (squash) is not allowed.", "true", "refused setup"},
		{409, "Head branch was modified. Review and try the merge again.", "true", "head moved"},
		{405, "At least 1 approving review is required by reviewers with write access.", "true", "refused pull"},
		{403, "Merging stacked PRs via this endpoint is not supported.", "true", "refused pull"},
		{403, "refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml` without `workflows` permission", "true", "refused pull"},
		{422, "Validation Failed", "true", "refused pull"},
		{405, "Repository rule violations found\n\nRequired status check \"ci\" is expected.", "true", "refused setup"},
		{405, "Squash merges are not allowed on this repository.", "true", "refused setup"},
		{405, "This branch must not contain merge commits.", "true", "refused setup"},
		{405, "Changes must be made through the merge queue", "true", "refused setup"},
		{403, "Resource not accessible by integration", "true", "refused setup"},
		{405, "Head branch is not up to date with the base branch", "true", "refused behind"},
	} {
		t.Run(tc.message, func(t *testing.T) {
			s := newStub(t)
			s.handle("PUT "+widgets+"/pulls/1/merge", answer(tc.status, message(tc.message)))
			s.get("/pulls/1", `{"state":"open","merge_commit_sha":"test-merge","head":{"sha":"abc"},"mergeable":`+tc.mergeable+`}`)
			_, err := s.repo.Merge(t.Context(), 1, MergeRequest{Head: "abc", Failures: mergeableDoubts})
			equal(t, class(err), tc.want)
		})
	}
}

func TestAMergeWhoseAnswerWasLostSucceeds(t *testing.T) {
	s := newStub(t)
	s.handle("PUT "+widgets+"/pulls/1/merge", answer(502, ""))
	s.get("/pulls/1", `{"state":"closed","merged_at":"2026-01-01T00:00:00Z","merge_commit_sha":"def","head":{"sha":"abc"}}`)
	equal(t, must(s.repo.Merge(t.Context(), 1, MergeRequest{Head: "abc", Method: config.MethodSquash})), queue.SHA("def"))
	equal(t, s.takeCalls()[0], "PUT "+widgets+`/pulls/1/merge {"sha":"abc","merge_method":"squash","commit_message":""}`)

	_, err := s.repo.Merge(t.Context(), 1, MergeRequest{Head: "another"})
	equal(t, class(err), "transient")
}

func TestNotMergeableIsDoubtedAtFirst(t *testing.T) {
	for pull, want := range map[string]string{
		`"state":"open","mergeable":false`:  "transient",
		`"state":"open","mergeable":true`:   "transient",
		`"state":"closed","mergeable":null`: "refused pull",
	} {
		s := newStub(t)
		s.handle("PUT "+widgets+"/pulls/1/merge", answer(405, message("Pull Request is not mergeable")))
		s.get("/pulls/1", `{"head":{"sha":"abc"},`+pull+`}`)
		_, err := s.repo.Merge(t.Context(), 1, MergeRequest{Head: "abc"})
		equal(t, class(err), want)
		equal(t, s.takeCalls(), []string{"PUT " + widgets + `/pulls/1/merge {"sha":"abc","commit_message":""}`, "GET " + widgets + "/pulls/1"})
	}
}

func TestAMergeWithoutAHeadIsNotSent(t *testing.T) {
	if _, err := newStub(t).repo.Merge(t.Context(), 1, MergeRequest{}); err == nil {
		t.Error("no error")
	}
}
