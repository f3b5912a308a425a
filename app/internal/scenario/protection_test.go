package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// protect gives main classic protection. The settings are JSON members.
func (w *world) protect(settings string) {
	w.t.Helper()
	body := map[string]any{"required_status_checks": nil, "enforce_admins": false, "required_pull_request_reviews": nil, "restrictions": nil}
	w.ok(json.Unmarshal([]byte("{"+settings+"}"), &body))
	w.api("admin", "PUT", "/branches/main/protection", body, nil)
}

// ruleset adds a ruleset for some branches, which the App may bypass in the given mode, or not at all.
func (w *world) ruleset(branches, bypass, rules string) (id int64) {
	w.t.Helper()
	actors := ""
	if bypass != "" {
		actors = fmt.Sprintf(`{"actor_id": %d, "actor_type": "Integration", "bypass_mode": %q}`, w.gh.AppID(), bypass)
	}
	var created struct{ ID int64 }
	w.api("admin", "POST", "/rulesets", json.RawMessage(fmt.Sprintf(`{
		"name": "rules-%d", "target": "branch", "enforcement": "active", "bypass_actors": [%s],
		"conditions": {"ref_name": {"include": ["refs/heads/%s"], "exclude": []}}, "rules": [%s]}`, topics.Add(1), actors, branches, rules)), &created)
	return created.ID
}

func pullRequestRule(reviews int, codeOwners, conversations bool) string {
	return fmt.Sprintf(`{"type": "pull_request", "parameters": {"required_approving_review_count": %d, "require_code_owner_review": %t,
		"required_review_thread_resolution": %t, "dismiss_stale_reviews_on_push": false, "require_last_push_approval": false}}`, reviews, codeOwners, conversations)
}

func TestTheBranchsChecksAndReviewsAreHonoured(t *testing.T) {
	w := newWorld(t, withOnlyRules(""))
	w.protect(`"required_status_checks": {"strict": false, "contexts": ["ci", "Submit Queue"]}, "required_pull_request_reviews": {"required_approving_review_count": 1}`)
	p := w.open("a")
	p.review("outsider", "APPROVE", "")
	w.approve(p)
	p.wantCheck("1 more approving review")

	p.review("admin", "REQUEST_CHANGES", "No")
	p.review("reviewer", "APPROVE", "")
	p.wantCheck("`admin` requested changes")
	w.ci.wantNeverRan("a")

	p.review("admin", "APPROVE", "")
	w.wantMerged(p)
	p.wantComment("through the merge API")
	w.wantTree("main", w.ci.await(1).sha)
}

func TestOurRequiredCheckSucceedsOnlyForALandingThatGoesThrough(t *testing.T) {
	w := newWorld(t, withOnlyRules(""))
	w.protect(`"required_status_checks": {"strict": true, "contexts": ["ci", "Submit Queue"]}`)
	w.ci.pause()
	p := w.open("a")
	w.approve(p)
	outrun := w.ci.await(1)
	if run := p.wantCheck("by fast-forward"); run.Status == "completed" {
		t.Errorf("a queued pull request has %+v", run)
	}
	w.failOnce(posts("/check-runs"), sandbox.Fault{Then: func() { w.commit("main", files{"hotfix": "1"}) }})

	w.ci.resume()

	w.wantMerged(p)
	w.quiet()
	if runs := w.ourChecks(outrun.sha); len(runs) == 0 || runs[len(runs)-1].Conclusion == "success" {
		t.Errorf("the candidate that did not land has %+v", runs)
	}
}

func TestABypassIsNoWayAroundTheRules(t *testing.T) {
	w := newWorld(t, withFiles(files{"CODEOWNERS": "/api/ @admin\n"}))
	scanner, token := w.gh.AddApp("scanner")
	p := w.propose(draft{files: files{"api/x": "1"}})
	w.ruleset("main", "always", pullRequestRule(1, true, true)+fmt.Sprintf(`, {"type": "required_status_checks", "parameters":
		{"strict_required_status_checks_policy": false, "required_status_checks": [{"context": "scan", "integration_id": %d}]}}`, scanner))
	p.status("scan", "success")
	p.review("reviewer", "APPROVE", "")
	w.api("reviewer", "POST", p.pull("/comments"), map[string]any{"body": "Why?", "path": "api/x", "line": 1, "commit_id": p.head}, nil)
	w.approve(p)

	p.wantCheck("waiting for `scan`", "code owners", "conversations")
	w.ci.wantNeverRan("api/x")

	w.api(token, "POST", "/check-runs", map[string]string{"name": "scan", "head_sha": p.head, "conclusion": "success"}, nil)
	p.review("admin", "APPROVE", "")
	w.resolveThreads(p)
	w.wantMerged(p)
	p.wantComment("by fast-forward")
}

func (w *world) resolveThreads(p *pr) {
	w.t.Helper()
	var found struct {
		Data struct {
			Repository struct {
				PullRequest struct {
					ReviewThreads struct{ Nodes []struct{ ID string } }
				}
			}
		}
	}
	w.graphQL(`query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) {
		pullRequest(number: $number) { reviewThreads(first: 10) { nodes { id } } } } }`, map[string]any{"owner": "acme", "name": "widgets", "number": p.number}, &found)
	for _, thread := range found.Data.Repository.PullRequest.ReviewThreads.Nodes {
		w.graphQL(`mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }`, map[string]any{"id": thread.ID}, &struct{}{})
	}
}

func (w *world) graphQL(query string, variables map[string]any, out any) {
	w.t.Helper()
	body, err := json.Marshal(map[string]any{"query": query, "variables": variables})
	w.ok(err)
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodPost, w.gh.URL()+"/api/graphql", bytes.NewReader(body))
	w.ok(err)
	request.Header.Set("Authorization", "token admin")
	resp, err := http.DefaultClient.Do(request)
	w.ok(err)
	defer resp.Body.Close()
	w.ok(json.NewDecoder(resp.Body).Decode(out))
}

func TestRulesThatStopTheQueueSayWhyAndEjectNobody(t *testing.T) {
	w := newWorld(t)
	p := w.propose(draft{files: files{"a": "1"}, untested: true})
	w.approve(p)
	previous := int64(0)
	for _, c := range []struct{ branches, bypass, rule, want string }{
		{"main", "always", `{"type": "required_deployments", "parameters": {"required_deployment_environments": ["staging"]}}`, "cannot evaluate"},
		{"main", "always", `{"type": "required_linear_history"}`, "do not allow the method `merge`"},
		{"main", "always", `{"type": "required_signatures"}`, "no verified signature"},
		{"main", "", `{"type": "update"}`, "keeps the App from moving the branch"},
		{"submit-queue/**/*", "", `{"type": "creation"}`, "GitHub refused the App"},
	} {
		id := w.ruleset(c.branches, c.bypass, c.rule)
		if w.quiet(); previous != 0 {
			w.api("admin", "DELETE", "/rulesets/"+itoa(previous), nil, nil)
		}
		previous = id
		p.status("ci", "success")
		p.wantCheck("Not queued", c.want)
	}
	p.wantComments(0)

	w.api("admin", "DELETE", "/rulesets/"+itoa(previous), nil, nil)
	w.wantMerged(p)
}

func TestSignedCommitsLandThroughTheAPI(t *testing.T) {
	w := newWorld(t)
	w.ruleset("main", "always", `{"type": "required_signatures"}`)
	p := w.open("a")
	p.commit(sandbox.Change{Parent: "main", Files: files{"a": "1"}, Signed: true})
	p.status("ci", "success")
	w.approve(p)

	w.wantMerged(p)

	if tip, _ := w.gh.Lookup(widgets, "main"); !tip.Verified {
		t.Error("the merge is not signed")
	}
}

func TestUpToDateWithNoWayToLandIsASetUpFault(t *testing.T) {
	w := newWorld(t, withRules("merge: {method: squash}"))
	w.protect(`"required_status_checks": {"strict": true, "contexts": ["ci"]}`)
	first, second := w.open("a"), w.open("b")

	w.approve(first, second)

	w.wantMerged(first)
	second.wantCheck("Set-up fault", "up to date")
	second.wantComments(0)
}

func TestWithoutTheWorkflowsPermissionOnlyThatPullRequestIsSuspended(t *testing.T) {
	w := newWorld(t, withRules("slots: 1"))
	permissions := sandbox.DefaultPermissions()
	delete(permissions, "workflows")
	w.gh.SetPermissions(permissions)
	editor := w.propose(draft{files: files{".github/workflows/ci.yml": "on: push\n"}, author: "outsider", fork: true})
	good := w.open("a")

	w.batchOf(editor, good)
	w.ci.resume()

	w.wantMerged(good)
	editor.wantCheck("lacks the `workflows` write permission")
	editor.wantComments(0)
}

func TestAnAppsObjectionCountsAndALaggingCheckDoesNotEndFastForwards(t *testing.T) {
	w := newWorld(t, withOnlyRules(""))
	_, guard := w.gh.AddApp("guard")
	w.protect(`"required_status_checks": {"strict": true, "contexts": ["ci", "Submit Queue"]}`)
	w.ruleset("main", "always", pullRequestRule(1, false, false))
	w.ci.pause()
	p := w.open("a")
	p.review("reviewer", "APPROVE", "")
	p.review(guard, "REQUEST_CHANGES", "No")
	w.approve(p)
	p.wantCheck("GitHub says that its reviews do not yet satisfy")

	p.review(guard, "APPROVE", "")
	w.ci.await(1)
	w.quiet()
	w.failOnce(posts("/check-runs"), sandbox.Fault{Status: http.StatusCreated}) // taken, to no effect
	w.ci.resume()

	p.wantComment("by fast-forward")
}
