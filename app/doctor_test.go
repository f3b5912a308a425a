package app

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

const (
	doctorRules    = ".github/submit-queue.yaml"
	doctorWorkflow = ".github/workflows/ci.yml"
)

// newPatient is a newcomer who has done everything right.
func newPatient(t *testing.T, ci string) *newcomer {
	t.Helper()
	n := newNewcomer(t, sandbox.Options{CI: ci})
	n.useApp()
	n.answerDeliveries(http.StatusAccepted)
	n.push("main", doctorRules, "checks: {queue: ci}")
	n.push("main", doctorWorkflow, "on:\n  pull_request:\n  push: {branches: [main, 'submit-queue/**']}\njobs: {ci: {}}")
	n.must(n.Drain(t.Context()))
	return n
}

func (n *newcomer) answerDeliveries(status int) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
	n.t.Cleanup(server.Close)
	n.SetWebhook(server.URL + "/webhook")
}

func (n *newcomer) addRuleset(include string, rules ...map[string]any) {
	n.t.Helper()
	n.addRulesetWith([]map[string]any{}, include, rules...)
}

func (n *newcomer) addRulesetWith(bypass []map[string]any, include string, rules ...map[string]any) {
	n.t.Helper()
	n.admin("POST", "/rulesets", map[string]any{
		"name": "guard", "enforcement": "active", "rules": rules, "bypass_actors": bypass,
		"conditions": map[string]any{"ref_name": map[string]any{"include": []string{include}, "exclude": []string{}}},
	})
}

func TestDoctorPassesAHealthyRepositoryAndWritesNothing(t *testing.T) {
	n := newPatient(t, "")
	n.run("doctor acme/widgets", exitOK, "acme/widgets is ready", "by fast-forward", "a candidate triggers "+doctorWorkflow)
	if slices.ContainsFunc(n.Calls(), func(c sandbox.Call) bool { return c.Write() || c.Git }) {
		t.Error("it wrote to GitHub")
	}
}

func TestDoctorNamesTheFix(t *testing.T) {
	without := func(permission string) sandbox.Permissions {
		permissions := sandbox.DefaultPermissions()
		delete(permissions, permission)
		return permissions
	}
	for name, tc := range map[string]struct {
		harm func(*newcomer)
		code int
		says []string
	}{
		"a wrong id":    {func(n *newcomer) { n.t.Setenv("SUBMIT_QUEUE_APP_ID", "1") }, exitFailed, []string{"FAIL  credentials", "SUBMIT_QUEUE_APP_ID"}},
		"no secret":     {func(n *newcomer) { n.t.Setenv("SUBMIT_QUEUE_WEBHOOK_SECRET", "") }, exitFailed, []string{"FAIL  webhook", "will not start"}},
		"an old tunnel": {func(n *newcomer) { n.t.Setenv("SUBMIT_QUEUE_PUBLIC_URL", "https://new.invalid/") }, exitOK, []string{"warn  webhook", "https://new.invalid/webhook"}},
		"a wrong secret": {
			func(n *newcomer) { n.answerDeliveries(http.StatusUnauthorized); n.push("main", "a", "") },
			exitFailed, []string{"FAIL  deliveries", "equal SUBMIT_QUEUE_WEBHOOK_SECRET"},
		},
		"missing events": {func(n *newcomer) { n.SetEvents("pull_request", "pull_request_review") }, exitFailed, []string{"lost without issue_comment", "warn  events"}},
		"not installed":  {func(n *newcomer) { n.Uninstall("acme") }, exitFailed, []string{"not installed", "/installations/new"}},
		"suspended":      {func(n *newcomer) { n.Suspend("acme") }, exitFailed, []string{"Unsuspend"}},
		"no contents":    {func(n *newcomer) { n.SetPermissions(without("contents")) }, exitFailed, []string{"needs contents: write", "Add it under"}},
		"not yet accepted": {
			func(n *newcomer) {
				n.SetPermissions(without("workflows"))
				n.RequestPermissions(sandbox.DefaultPermissions())
			},
			exitOK, []string{"change a workflow cannot merge", "Accept the App's new permissions"},
		},
		"no run on pull requests": {
			func(n *newcomer) {
				n.push("main", doctorWorkflow, "on: {push: {branches: ['submit-queue/**']}}\njobs: {ci: {}}")
			},
			exitOK, []string{"a pull request does not trigger", "checks.pull_request"},
		},
		"a job for GitHub's own queue": {
			func(n *newcomer) {
				n.push("main", doctorWorkflow, "on: [push, pull_request]\njobs: {ci: {if: \"github.event_name == 'merge_group'\"}}")
			},
			exitFailed, []string{`"ci" is skipped on every candidate`, "github.event_name == 'merge_group'"},
		},
		"a job that waits for all checks": {
			func(n *newcomer) {
				n.push("main", doctorWorkflow, "on: [push, pull_request]\njobs: {ci: {steps: [{uses: upsidr/merge-gatekeeper@v1}]}}")
			},
			exitOK, []string{"waits for all other checks", `Add "Submit Queue"`},
		},
		"code owners alone, with a bypass": {
			func(n *newcomer) {
				bypass := []map[string]any{{"actor_id": n.AppID(), "actor_type": "Integration", "bypass_mode": "always"}}
				n.addRulesetWith(bypass, "~DEFAULT_BRANCH", map[string]any{"type": "pull_request", "parameters": map[string]any{
					"required_approving_review_count": 0, "require_code_owner_review": true, "require_last_push_approval": false,
					"dismiss_stale_reviews_on_push": false, "required_review_thread_resolution": false,
				}})
			},
			exitOK, []string{"warn  branch", "at least one approving review"},
		},
		"broken rules":     {func(n *newcomer) { n.push("main", doctorRules, "\nslot: 2") }, exitFailed, []string{"line 2", "slots", "check-config"}},
		"no checks":        {func(n *newcomer) { n.push("main", doctorRules, "") }, exitFailed, []string{"nothing will merge", "submit-queue init"}},
		"no queue":         {func(n *newcomer) { n.push("main", doctorRules, "branches: next") }, exitFailed, []string{"main has no queue"}},
		"other CI":         {func(n *newcomer) { n.push("main", doctorRules, "checks: {queue: jenkins}") }, exitOK, []string{"warn  workflows", "--build"}},
		"no trigger":       {func(n *newcomer) { n.push("main", doctorWorkflow, "on: pull_request\njobs: {ci: {}}") }, exitFailed, []string{"does not trigger", "on.push.branches"}},
		"a path filter":    {func(n *newcomer) { n.push("main", doctorWorkflow, "on: {push: {paths: [a]}}\njobs: {ci: {}}") }, exitOK, []string{"filters by path"}},
		"a clashing name":  {func(n *newcomer) { n.push("submit-queue", "a", "") }, exitFailed, []string{"cannot keep the branch submit-queue beside"}},
		"squash only":      {func(n *newcomer) { n.admin("PATCH", "", map[string]any{"allow_merge_commit": false}) }, exitFailed, []string{"merge.method"}},
		"no new branches":  {func(n *newcomer) { n.addRuleset("~ALL", map[string]any{"type": "creation"}) }, exitFailed, []string{"FAIL  candidates", `"guard"`, "bypass list"}},
		"updates reserved": {func(n *newcomer) { n.addRuleset("~DEFAULT_BRANCH", map[string]any{"type": "update"}) }, exitFailed, []string{"cannot move main", "bypass list"}},
		"signatures":       {func(n *newcomer) { n.addRuleset("~DEFAULT_BRANCH", map[string]any{"type": "required_signatures"}) }, exitOK, []string{"through the merge API"}},
	} {
		t.Run(name, func(t *testing.T) {
			n := newPatient(t, "")
			tc.harm(n)
			n.must(n.Drain(t.Context()))
			n.run("doctor acme/widgets", tc.code, tc.says...)
		})
	}
}

func TestDoctorBuildsARealCandidate(t *testing.T) {
	for name, tc := range map[string]struct {
		ci   string
		code int
		says string
	}{
		"green":  {"test -f " + doctorRules, exitOK, "the candidate passed"},
		"red":    {"false", exitFailed, `"ci" failed on a commit that changes nothing`},
		"silent": {"", exitFailed, `["ci"] never started`},
	} {
		t.Run(name, func(t *testing.T) {
			n := newPatient(t, tc.ci)
			tip := n.push("main", doctorRules, "checks: {queue: ci, start_timeout: 1s}")
			n.run("doctor --build acme/widgets", tc.code, "to submit-queue/doctor/", tc.says)
			if main, _ := n.Lookup("acme/widgets", "main"); main.SHA != tip || len(n.Branches("acme/widgets")) != 1 {
				t.Errorf("left main at %s and the branches %v", main.SHA, n.Branches("acme/widgets"))
			}
		})
	}
}

func TestAnInterruptedDoctorCleansUp(t *testing.T) {
	n := newPatient(t, "")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	runs := make(chan *sandbox.Run, 1)
	n.Intercept(func(c sandbox.Call) sandbox.Fault {
		if strings.HasSuffix(c.Path, "/statuses") {
			runs <- n.StartRun("acme/widgets", n.Branches("acme/widgets")[1], "ci")
			interrupt()
		}
		return sandbox.Fault{}
	})
	if code := Run(ctx, []string{"doctor", "--build", "acme/widgets"}, nil, io.Discard, io.Discard); code != exitFailed || len(runs) == 0 {
		t.Fatalf("exited with %d", code)
	}
	if run := <-runs; !run.Cancelled() || len(n.Branches("acme/widgets")) != 1 {
		t.Errorf("cancelled: %t; branches: %v", run.Cancelled(), n.Branches("acme/widgets"))
	}
}
