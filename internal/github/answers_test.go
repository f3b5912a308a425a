package github

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

func TestFailedDeliveries(t *testing.T) {
	s := newStub(t)
	attempt := func(minute int, guid string, status int) string {
		return fmt.Sprintf(`{"id":%d,"guid":%q,"status_code":%d,"delivered_at":"2026-01-01T00:%02[1]d:00Z"}`, minute, guid, status)
	}
	pages := map[string][]string{
		"":     {attempt(9, "mended", 202), attempt(8, "twice", 502), attempt(7, "unanswered", 0)},
		"v1_6": {attempt(6, "mended", 500), attempt(5, "twice", 502), attempt(1, "old", 500)},
	}
	s.handle("GET /app/hook/deliveries", func(w http.ResponseWriter, r *http.Request) {
		answer(200, "["+strings.Join(pages[r.FormValue("cursor")], ",")+"]", "Link", "<"+s.url+`/?cursor=v1_6>; rel="next"`)(w, r)
	})
	since := time.Date(2026, 1, 1, 0, 5, 0, 500, time.UTC)
	failed, cut, err := s.app.FailedDeliveries(t.Context(), since)
	ok(t, err)
	equal(t, cut, time.Time{})
	equal(t, convert(failed, func(d Delivery) DeliveryID { return d.ID }), []DeliveryID{"twice", "unanswered"})

	s.handle("POST /app/hook/deliveries/5/attempts", answer(202, "{}"))
	ok(t, s.app.Redeliver(t.Context(), failed[0]))

	pages["v1_6"] = []string{attempt(6, "endless", 500)}
	_, cut, err = s.app.FailedDeliveries(t.Context(), since)
	ok(t, err)
	equal(t, cut, time.Date(2026, 1, 1, 0, 6, 0, 0, time.UTC))
}

func TestAPullRequestFromADeletedFork(t *testing.T) {
	s := newStub(t)
	s.get("/pulls/1", `{"number":1,"state":"open","body":null,"user":null,"milestone":null,"merged_at":null,"merge_commit_sha":"test-merge",
		"stack":{"number":3},"head":{"label":"gone:fix","ref":"fix","user":null,"repo":null},"base":{"ref":"main","repo":{"id":1}}}`)
	equal(t, must(s.repo.Pull(t.Context(), 1)), queue.PullRequest{
		Number: 1, State: queue.PullOpen, HeadOwner: "gone", HeadBranch: "fix", Base: "main", Fork: true, NativeStack: true,
	})
}

func TestCommitsThatGitHubDoesNotShowAreNotVerified(t *testing.T) {
	s := newStub(t)
	s.get("/pulls/1/commits", "["+strings.Repeat(`{"sha":"a","commit":{"verification":{"verified":true}}},`, 249)+`{"sha":"b"}]`)
	s.get("/pulls/1", `{"head":{"sha":"head"}}`)
	equal(t, must(s.repo.UnsignedCommits(t.Context(), 1)), []queue.SHA{"b", "head"})
}

func TestACustomRoleCountsAsTheOneItExtends(t *testing.T) {
	s := newStub(t)
	s.get("/collaborators/ann/permission", `{"permission":"write","role_name":"release-manager"}`)
	equal(t, must(s.repo.Role(t.Context(), "ann")), queue.RoleWrite)
}

func TestConversationsAreCountedAcrossPages(t *testing.T) {
	s := newStub(t)
	s.handle("POST /api/graphql", func(w http.ResponseWriter, r *http.Request) {
		first := strings.Contains(string(must(io.ReadAll(r.Body))), `"after":null`)
		fmt.Fprintf(w, `{"data":{"repository":{"pullRequest":{"reviewDecision":"REVIEW_REQUIRED","reviewThreads":{
			"nodes":[{"isResolved":true},{"isResolved":false}],"pageInfo":{"hasNextPage":%t,"endCursor":"x"}}}}}}`, first)
	})
	equal(t, must(s.repo.ReviewGate(t.Context(), 1)), ReviewGate{Decision: queue.DecisionWanting, Unresolved: 2})
}

func TestTeamsAreAskedOnlyWithinTheOrganization(t *testing.T) {
	s := newStub(t)
	s.handle("DELETE "+widgets+"/pulls/1/requested_reviewers", answer(200, "{}"))
	ok(t, s.repo.UnrequestReview(t.Context(), 1, "Acme/core"))
	equal(t, class(s.repo.RequestReview(t.Context(), 1, "ann", "other/core")), "refused")
	equal(t, s.takeCalls(), []string{"DELETE " + widgets + `/pulls/1/requested_reviewers {"reviewers":[],"team_reviewers":["core"]}`})
}

func TestARepositoryThatTookTheNameGivesNoAccess(t *testing.T) {
	s := newStub(t)
	s.get("", `{"id":2,"permissions":{"admin":true}}`)
	equal(t, must(s.app.User("token").Role(t.Context(), s.repo.Repository())), queue.RoleNone)
}

func TestTheManifestCodeStaysOutOfErrors(t *testing.T) {
	s := newStub(t)
	s.handle("POST /app-manifests/s3cret/conversions", answer(502, ""))
	if _, err := must(NewRegistrar(s.url)).Complete(t.Context(), "s3cret"); err == nil || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v", err)
	}
}

func FuzzParseBudget(f *testing.F) {
	f.Add("5000", "4999", "1800000000", "Fri, 15 Jan 2027 08:00:00 GMT")
	f.Add("", "-1", "9223372036854775807", "")
	f.Fuzz(func(t *testing.T, limit, remaining, reset, date string) {
		header, now := http.Header{"Date": {date}}, time.Unix(1_800_000_000, 0)
		header.Set("X-RateLimit-Limit", limit)
		header.Set("X-RateLimit-Remaining", remaining)
		header.Set("X-RateLimit-Reset", reset)
		if b := parseBudget(header, now); b != (Budget{}) && !b.Reset.After(now) {
			t.Errorf("the budget is refilled at %s, which has passed", b.Reset)
		}
	})
}
