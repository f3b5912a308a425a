package github

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/submit-queue/submit-queue/queue"
)

// attempt is a check run by App 9. A higher id began and ended a minute later.
func attempt(id, suite int, name, conclusion string) string {
	status := "completed"
	if conclusion == "" {
		status = "in_progress"
	}
	return fmt.Sprintf(`{"id":%d,"name":%q,"status":%q,"conclusion":%q,"app":{"id":9},"check_suite":{"id":%d},
		"started_at":"2026-01-01T00:%02[1]d:00Z","completed_at":"2026-01-01T00:%02[1]d:30Z"}`, id, name, status, conclusion, suite)
}

func (s *stub) runs(runs ...string) {
	s.get("/commits/abc/check-runs", `{"check_runs":[`+strings.Join(runs, ",")+`]}`)
}

func TestCheckRuns(t *testing.T) {
	for name, tc := range map[string]struct {
		runs  []string
		suite string // the status and conclusion of suite 1, where it should be read
		want  []string
	}{
		"the latest attempt counts": {
			runs: []string{attempt(2, 1, "ci", "success"), attempt(1, 1, "ci", "failure")},
			want: []string{"ci success"},
		},
		"a newer suite hides no failure": {
			runs: []string{attempt(1, 1, "ci", "timed_out"), attempt(2, 2, "ci", "success")}, suite: "completed failure",
			want: []string{"ci failure", "ci success"},
		},
		"a failure counts while its neighbours run": {
			runs: []string{attempt(1, 1, "a", "failure"), attempt(2, 1, "b", "")},
			want: []string{"a failure", "b pending"},
		},
		"a cancelled suite gives way to its successor": {
			runs:  []string{attempt(1, 1, "a", "cancelled"), attempt(2, 1, "b", "skipped"), attempt(3, 2, "a", "success"), attempt(4, 2, "b", "neutral")},
			suite: "completed cancelled", want: []string{"a success", "b neutral"},
		},
		"the newest run stays though cancelled": {
			runs: []string{attempt(1, 2, "ci", "success"), attempt(2, 1, "ci", "startup_failure")}, suite: "completed startup_failure",
			want: []string{"ci cancelled", "ci success"},
		},
		"a rerun that has not begun is pending": {
			runs: []string{attempt(1, 1, "a", "failure"), attempt(2, 1, "b", "success"), attempt(3, 1, "c", "skipped")}, suite: "queued ",
			want: []string{"a pending", "b success", "c skipped pending"},
		},
		"skipped between two jobs": {
			runs: []string{attempt(1, 1, "ci", "skipped")}, suite: "in_progress ", want: []string{"ci skipped pending"},
		},
		"skipped after a failure": {
			runs: []string{attempt(1, 1, "a", "failure"), attempt(2, 1, "b", "skipped")}, suite: "completed failure",
			want: []string{"a failure", "b skipped failure"},
		},
		"skipped in a green suite": {
			runs: []string{attempt(1, 1, "ci", "skipped")}, suite: "completed success", want: []string{"ci skipped success"},
		},
		"only our own check is left out": {
			runs: []string{attempt(1, 1, queue.CheckName, "success"), strings.Replace(attempt(2, 2, queue.CheckName, ""), `"id":9`, `"id":42`, 1)},
			want: []string{"Submit Queue success"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStub(t)
			s.get("/commits/abc/statuses", "[]")
			s.runs(tc.runs...)
			if status, conclusion, read := strings.Cut(tc.suite, " "); read {
				s.get("/commits/abc/check-suites", fmt.Sprintf(`{"check_suites":[{"id":1,"status":%q,"conclusion":%q}]}`, status, conclusion))
			}
			equal(t, convert(must(s.repo.Checks(t.Context(), "abc")), func(c queue.Check) string {
				return strings.TrimSpace(fmt.Sprint(c.Name, " ", c.State, " ", c.Suite))
			}), tc.want)
		})
	}
}

func TestChecksSayWhenAndWho(t *testing.T) {
	s := newStub(t)
	s.runs(attempt(5, 1, "build", "success"), attempt(1, 1, "build", "failure"))
	s.get("/commits/abc/statuses", `[
		{"context":"CI","state":"error","target_url":"https://ci.example/2","created_at":"2026-01-01T00:09:00Z","creator":{"login":"open[bot]","type":"Bot"}},
		{"context":"ci","state":"pending","created_at":"2026-01-01T00:02:00Z","creator":null},
		{"context":"lint","state":"success","creator":{"login":"hidden[bot]","type":"Bot","avatar_url":"https://avatars.example/in/77?v=4"}},
		{"context":"manual","state":"pending","creator":{"login":"writer","type":"User","avatar_url":"https://avatars.example/in/77?v=4"}}]`)
	s.handle("GET /apps/open", answer(200, `{"id":66}`))
	s.handle("GET /apps/hidden", answer(404, message("Not Found")))
	at := func(minute, second int) time.Time { return time.Date(2026, 1, 1, 0, minute, second, 0, time.UTC) }
	for _, calls := range []int{4, 2} { // the Apps are looked up once
		equal(t, must(s.repo.Checks(t.Context(), "abc")), []queue.Check{
			{Name: "CI", State: queue.CheckFailed, URL: "https://ci.example/2", App: 66, Started: at(2, 0), Updated: at(9, 0)},
			{Name: "build", State: queue.CheckSucceeded, App: 9, Started: at(1, 0), Updated: at(5, 30)},
			{Name: "lint", State: queue.CheckSucceeded, App: 77},
			{Name: "manual", State: queue.CheckPending},
		})
		equal(t, len(s.takeCalls()), calls)
	}
}

func TestOnlyTheLatestFailedRunOfEachWorkflowIsRerun(t *testing.T) {
	s := newStub(t)
	s.get("/actions/runs", `{"workflow_runs":[
		{"id":1,"workflow_id":1,"status":"completed","conclusion":"failure"},
		{"id":2,"workflow_id":1,"status":"completed","conclusion":"success"},
		{"id":3,"workflow_id":2,"status":"completed","conclusion":"failure"},
		{"id":4,"workflow_id":3,"status":"completed","conclusion":"action_required"},
		{"id":5,"workflow_id":4,"status":"queued","head_branch":"topic"},
		{"id":6,"workflow_id":5,"status":"in_progress","head_branch":"topic"},
		{"id":7,"workflow_id":5,"status":"in_progress","head_branch":"main"}]}`)
	s.handle("POST "+widgets+"/actions/runs/3/rerun-failed-jobs", answer(201, "{}"))
	equal(t, must(s.repo.RerunFailed(t.Context(), "abc")), 1)

	s.takeCalls()
	s.handle("POST "+widgets+"/actions/runs/5/cancel", answer(409, message("Cannot cancel a workflow run that is completed.")))
	s.handle("POST "+widgets+"/actions/runs/6/cancel", answer(202, "{}"))
	ok(t, s.repo.CancelRuns(t.Context(), "topic", "abc"))
	equal(t, len(s.takeCalls()), 3)

	ok(t, s.repo.CancelRuns(t.Context(), "topic", ""))
	equal(t, s.takeCalls(), nil)
}

func TestClipCutsBetweenCharacters(t *testing.T) {
	equal(t, clip("short", 5), "short")
	for limit := 3; limit < 16; limit++ {
		if got := clip("é😀é😀é😀", limit); len(got) > limit || !utf8.ValidString(got) || !strings.HasSuffix(got, "…") {
			t.Errorf("limit %d: %q", limit, got)
		}
	}
}
