package github

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/queue"
)

func TestFilesAndRoles(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	const branch = "release/#1+"
	long := strings.Repeat("é", 100)
	tip := w.commit(sandbox.Change{Branch: branch, Files: map[string]string{"a b/c#.txt": long, "a b/deep/d": ""}})
	equal(t, must(w.repo.Tip(ctx, branch)), tip)
	equal(t, string(must(w.repo.File(ctx, "a b/c#.txt", branch, 200))), long)
	for path, want := range map[string]string{"a b/c#.txt": "too large", "a b": "not found", "absent": "not found", "a b/deep/d": "ok"} {
		_, err := w.repo.File(ctx, path, branch, 199)
		equal(t, class(err), want)
	}
	equal(t, must(w.repo.Files(ctx, "a b", branch)), []string{"a b/c#.txt"})
	equal(t, must(w.repo.Files(ctx, "README", branch)), nil)

	w.AddUser("keeper", sandbox.RoleMaintain)
	w.AddUser("sorter", sandbox.RoleTriage)
	for login, want := range map[queue.Login]queue.Role{
		"admin": queue.RoleAdmin, "keeper": queue.RoleMaintain, "writer": queue.RoleWrite,
		"sorter": queue.RoleTriage, "outsider": queue.RoleRead, "nobody": queue.RoleNone,
	} {
		equal(t, must(w.repo.Role(ctx, login)), want)
	}
}

func TestAPullRequestsHistory(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.commit(sandbox.Change{Branch: "next"})
	head := w.commit(sandbox.Change{Branch: "pick/1", Files: map[string]string{"a": "1"}})
	pull := must(w.repo.OpenPull(ctx, "pick/1", "main", "Title", "Body"))
	equal(t, pull, queue.PullRequest{
		Number: 1, State: queue.PullOpen, Title: "Title", Body: "Body", URL: w.repo.URL() + "/pull/1", Author: queue.Login(w.BotLogin()),
		Head: head, HeadBranch: "pick/1", HeadOwner: "acme", Base: "main", CreatedAt: pull.CreatedAt, UpdatedAt: pull.UpdatedAt,
	})

	w.as("reviewer", "POST", "/issues/1/labels", object{"labels": []string{"lgtm"}})
	w.as("reviewer", "POST", "/pulls/1/reviews", object{"event": "APPROVE"})
	w.as("writer", "POST", "/pulls/1/reviews", object{"body": "still a draft"})
	w.commit(sandbox.Change{Author: "writer", Branch: "pick/1", Parent: "main", Files: map[string]string{"a": "2"}, Signed: true})
	unsigned := w.commit(sandbox.Change{Author: "writer", Branch: "pick/1"})
	ok(t, w.repo.RemoveLabel(ctx, 1, "lgtm"))
	ok(t, w.repo.Retarget(ctx, 1, "next"))

	equal(t, convert(must(w.repo.Activity(ctx, 1)), func(a queue.Activity) string { return fmt.Sprint(a.Kind, " ", a.By, " ", a.Label) }), []string{
		"labeled reviewer lgtm", "force_pushed writer ", "unlabeled " + w.BotLogin() + " lgtm", "retargeted " + w.BotLogin() + " ",
	})
	reviews := must(w.repo.Reviews(ctx, 1))
	equal(t, reviews, []queue.Review{{By: "reviewer", State: queue.ReviewApproved, Head: head, At: reviews[0].At}})
	equal(t, must(w.repo.UnsignedCommits(ctx, 1)), []queue.SHA{unsigned})

	ok(t, w.repo.Close(ctx, 1))
	equal(t, len(must(w.repo.OpenPulls(ctx))), 0)
	equal(t, must(w.repo.PullsFrom(ctx, "pick/1"))[0].State, queue.PullClosed)
}

func TestConversation(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.open("a")
	for range 2 {
		ok(t, w.repo.CreateLabel(ctx, Label{Name: "do-not-merge/hold", Color: "#e11d21"}))
		ok(t, w.repo.AddLabels(ctx, 1, "do-not-merge/hold", "merge-blocker"))
		ok(t, w.repo.ReactToPull(ctx, 1))
	}
	for range 2 {
		ok(t, w.repo.RemoveLabel(ctx, 1, "do-not-merge/hold"))
	}
	equal(t, must(w.repo.Pull(ctx, 1)).Labels, []string{"merge-blocker"})
	equal(t, slices.Contains(must(w.repo.Labels(ctx)), "do-not-merge/hold"), true)

	w.as("admin", "POST", "/issues", object{"title": "Outage", "labels": []string{"merge-blocker"}})
	equal(t, convert(must(w.repo.OpenIssues(ctx, "merge-blocker")), func(i Issue) string { return i.Title + " by " + string(i.Author) }), []string{"Outage by admin"})

	w.as("reviewer", "POST", "/issues/1/comments", object{"body": "/lgtm"})
	id := must(w.repo.Comment(ctx, 1, strings.Repeat("long ", 20_000)))
	ok(t, w.repo.EditComment(ctx, id, "short"))
	comments := must(w.repo.Comments(ctx, 1))
	equal(t, convert(comments, func(c Comment) string { return fmt.Sprint(c.Body, " ", c.Ours) }), []string{"/lgtm false", "short true"})
	ok(t, w.repo.React(ctx, comments[0].ID))

	equal(t, must(w.repo.Assign(ctx, 1, "Reviewer", "outsider")), []queue.Login{"outsider"})
	ok(t, w.repo.Unassign(ctx, 1, "reviewer"))
	ok(t, w.repo.RequestReview(ctx, 1, "reviewer"))
	ok(t, w.repo.UnrequestReview(ctx, 1, "reviewer"))
	equal(t, class(w.repo.RequestReview(ctx, 1, "outsider")), "refused")
}

func TestOurCheckAndOthers(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	own := func() OwnCheck {
		check, found, err := w.repo.OwnCheck(ctx, w.tip)
		ok(t, err)
		equal(t, found, check.ID != 0)
		return check
	}
	equal(t, own(), OwnCheck{})
	first := must(w.repo.CreateCheck(ctx, w.tip, CheckReport{State: queue.CheckPending, Title: "Queued", Summary: strings.Repeat("😀", 70_000)}))
	ok(t, w.repo.UpdateCheck(ctx, first, CheckReport{State: queue.CheckSucceeded, Title: "Landing", Summary: "Now"}))
	equal(t, own(), OwnCheck{ID: first, Completed: true})
	second := must(w.repo.CreateCheck(ctx, w.tip, CheckReport{State: queue.CheckPending, Title: "Refused", Summary: "Again"}))
	equal(t, own(), OwnCheck{ID: second})

	w.as("writer", "POST", "/statuses/"+string(w.tip), object{"context": "jenkins", "state": "success"})
	run := w.StartRun(repoName, "main", "test", "verdict")
	states := func() []string {
		return convert(must(w.repo.Checks(ctx, w.tip)), func(c queue.Check) string { return string(c.State) + "/" + string(c.Suite) })
	}
	run.Set("test", sandbox.Failure)
	run.Set("verdict", sandbox.Skipped)
	equal(t, states(), []string{"success/", "failure/", "skipped/failure"})
	equal(t, convert(must(w.repo.Checks(ctx, w.tip)), func(c queue.Check) int64 { return int64(c.App) }), []int64{0, sandbox.ActionsAppID, sandbox.ActionsAppID})

	equal(t, must(w.repo.RerunFailed(ctx, w.tip)), 1)
	equal(t, states()[1], "pending/pending")
	ok(t, w.repo.CancelRuns(ctx, "main", w.tip))
	equal(t, states()[1], "cancelled/")
}

func TestMergingUnderProtection(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.as("admin", "PATCH", "", object{"allow_rebase_merge": false})
	w.as("admin", "PUT", "/branches/main/protection", object{
		"required_status_checks":        object{"strict": true, "contexts": []string{"ci"}},
		"required_pull_request_reviews": object{"required_approving_review_count": 1},
		"enforce_admins":                true, "restrictions": nil,
	})
	w.as("admin", "POST", "/rulesets", object{
		"name": "linear", "enforcement": "active", "rules": []object{{"type": "required_linear_history"}},
		"conditions": object{"ref_name": object{"include": []string{"~DEFAULT_BRANCH"}, "exclude": []string{}}},
	})
	equal(t, must(w.repo.Protection(ctx, "main")), queue.Protection{
		Checks: []queue.RequiredCheck{{Name: "ci"}}, UpToDate: true, PullRequest: true, Reviews: 1,
		LinearHistory: true, Forbidden: []config.Method{config.MethodRebase},
	})

	a, b := w.open("a"), w.open("b")
	merge := func(n queue.Number, head queue.SHA, method config.Method) string {
		_, err := w.repo.Merge(ctx, n, MergeRequest{Head: head, Method: method})
		return class(err)
	}
	for _, pull := range []queue.PullRequest{a, b} {
		w.as("writer", "POST", "/statuses/"+string(pull.Head), object{"context": "ci", "state": "success"})
	}
	equal(t, must(w.repo.ReviewGate(ctx, 1)).Decision, queue.DecisionWanting)
	equal(t, merge(1, a.Head, config.MethodSquash), "refused pull")
	w.as("reviewer", "POST", "/pulls/1/reviews", object{"event": "APPROVE"})
	w.as("reviewer", "POST", "/pulls/2/reviews", object{"event": "APPROVE"})
	equal(t, must(w.repo.ReviewGate(ctx, 1)).Decision, queue.DecisionApproved)
	equal(t, merge(1, b.Head, config.MethodSquash), "head moved")
	equal(t, merge(1, a.Head, config.MethodRebase), "refused setup")
	equal(t, merge(1, a.Head, config.MethodMerge), "refused setup")

	stop := w.Intercept(func(c sandbox.Call) sandbox.Fault { return sandbox.Fault{Disconnect: c.Write(), AfterWork: true} })
	merged := must(w.repo.Merge(ctx, 1, MergeRequest{Head: a.Head, Method: config.MethodSquash, Title: "Add a (#1)", Message: "Why."}))
	stop()
	tip, _ := w.Lookup(repoName, "main")
	equal(t, []string{tip.SHA, strings.TrimSpace(tip.Message)}, []string{string(merged), "Add a (#1)\n\nWhy."})
	equal(t, merge(2, b.Head, config.MethodSquash), "refused setup") // it is now behind

	permissions := sandbox.DefaultPermissions()
	delete(permissions, "administration")
	w.SetPermissions(permissions)
	equal(t, len(must(w.repo.Protection(ctx, "main")).Unknown), 1)
}

func TestAStatusNamesTheAppThatReportedIt(t *testing.T) {
	w := newWorld(t)
	id, token := w.AddApp("scanner")
	w.as(token, "POST", "/statuses/"+string(w.tip), object{"context": "scan", "state": "success"})
	equal(t, must(w.repo.Checks(t.Context(), w.tip))[0].App, queue.AppID(id))
}
