package sandbox_test

import (
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestPullRequestFromOpeningToLanding(t *testing.T) {
	w := newWorld(t)
	w.do("writer", "POST ~/issues", obj{"title": "It leaks", "labels": []string{"bug"}})
	pr, _ := w.open("topic")
	w.refused("writer", "POST ~/pulls", obj{"title": "Again", "head": "topic", "base": "main"}, 422, "already exists")
	w.want(w.do(w.bot, "GET "+pr), "mergeable", "null", "mergeable_state", "unknown")
	w.want(w.do(w.bot, "GET "+pr), "mergeable", "true", "mergeable_state", "clean")

	w.do("writer", "PATCH "+pr, obj{"title": "Stop the leak", "body": "Fixes #1"})
	w.refused("outsider", "POST ~/issues/2/labels", []string{"lgtm"}, 403, "")
	w.do("reviewer", "POST ~/issues/2/labels", obj{"labels": []string{"lgtm", "do-not-merge/hold"}})
	w.want(w.do(w.bot, "DELETE ~/issues/2/labels/do-not-merge%2Fhold"), "*.name", "lgtm")
	w.refused(w.bot, "DELETE ~/issues/2/labels/absent", nil, 404, "Label does not exist")
	w.refused("writer", "POST "+pr+"/reviews", obj{"event": "APPROVE"}, 422, "your own")
	w.do("reviewer", "POST "+pr+"/reviews", obj{"event": "APPROVE"})
	w.do("outsider", "POST ~/issues/2/comments", obj{"body": "Thanks"})

	before := w.do(w.bot, "GET "+pr).at("updated_at")
	w.Advance(time.Minute)
	head := w.change(sandbox.Change{Author: "writer", Branch: "topic", Parent: "main", Remove: []string{"README.md"}, Files: map[string]string{"docs/README.md": "widgets\n"}})
	if after := w.do(w.bot, "GET "+pr).at("updated_at"); after <= before {
		t.Errorf("a push left updated_at at %s", after)
	}
	w.want(w.do(w.bot, "GET "+pr+"/files"), "*.status", "renamed", "0.previous_filename", "README.md")
	w.want(w.do(w.bot, "GET "+pr+"/commits"), "*.sha", head)
	w.want(w.do(w.bot, "GET ~/issues/2/timeline"), "*.event", "renamed labeled labeled unlabeled reviewed commented committed head_ref_force_pushed")

	landed := w.change(sandbox.Change{Merge: "topic"})
	w.want(w.do(w.bot, "GET "+pr), "merged", "true", "merge_commit_sha", landed, "merged_by.login", "admin")
	w.want(w.do(w.bot, "GET ~/commits/"+landed+"/pulls"), "*.number", "2")
	w.want(w.do(w.bot, "GET ~/issues/2/events"), "*.event", "renamed labeled labeled unlabeled head_ref_force_pushed merged closed")
	w.want(w.events("pull_request"), "*.action", "opened edited labeled labeled unlabeled synchronize closed")
	w.want(w.events("pull_request_review"), "0.review.state", "approved")
	w.want(w.events("issues"), "*.action", "opened labeled closed")
}

func TestConflictAndRetargeting(t *testing.T) {
	w := newWorld(t)
	pr, _ := w.open("topic")
	w.commit("release", "other", "1")
	w.commit("main", "topic", "something else\n")
	w.do(w.bot, "GET "+pr)
	w.want(w.do(w.bot, "GET "+pr), "mergeable", "false", "mergeable_state", "dirty")
	w.refused(w.bot, "PUT "+pr+"/merge", nil, 405, "not mergeable")

	w.do("writer", "PATCH "+pr, obj{"base": "release"})
	w.want(w.events("pull_request"), "1.changes.base.ref.from", "main")
	w.want(w.do(w.bot, "GET ~/pulls?base=release&head=acme:topic"), "*.number", "1")
	w.do("writer", "PATCH "+pr, obj{"state": "closed"})
	head := w.commit("topic", "more", "1")
	w.want(w.do("writer", "PATCH "+pr, obj{"state": "open"}), "head.sha", head)
	w.do(w.bot, "DELETE ~/git/refs/heads/release")
	w.want(w.do(w.bot, "GET "+pr), "state", "closed", "merged", "false")
	w.want(w.do(w.bot, "GET ~/issues/1/events"), "*.event", "base_ref_changed closed reopened base_ref_deleted closed")
}

func TestPullRequestFromAFork(t *testing.T) {
	w := newWorld(t)
	w.want(w.do("outsider", "POST ~/forks"), "full_name", "outsider/widgets")
	push := func() string {
		sha, err := w.Commit("outsider/widgets", sandbox.Change{Author: "outsider", Branch: "main"})
		if err != nil {
			t.Fatal(err)
		}
		return sha
	}
	push()
	w.do("outsider", "POST ~/pulls", obj{"title": "From afar", "head": "outsider:main", "base": "main"})
	head := push()
	w.want(w.do(w.bot, "GET ~/pulls/1"), "head.sha", head, "head.repo.fork", "true", "author_association", "NONE")
	c := w.clone(w.bot)
	c.git("fetch", "-q", "origin", "refs/pull/1/head")
	w.equal("refs/pull/1/head", c.git("rev-parse", "FETCH_HEAD"), head)
	w.want(w.do(w.bot, "POST ~/check-runs", obj{"name": "x", "head_sha": head}), "pull_requests.#", "0")
}

func TestQuirksOfPullRequests(t *testing.T) {
	w := newWorld(t)
	w.commit("release", "r", "1")
	w.SetQuirks(sandbox.Quirks{StalePullRefs: true, LaggingHeads: true, MergeOnlyOnDefaultBranch: true})
	pr, old := w.open("topic")
	head := w.commit("topic", "more", "1")
	w.equal("the missing ref", w.tip("refs/pull/1/head").SHA, "")
	w.want(w.do(w.bot, "GET "+pr), "head.sha", old)
	w.refused(w.bot, "PUT "+pr+"/merge", nil, 409, "Head branch is out of date")
	w.do("writer", "PATCH "+pr, obj{"base": "release"})
	w.change(sandbox.Change{Branch: "release", Merge: "topic"})
	w.want(w.do(w.bot, "GET "+pr), "state", "open")

	w.SetQuirks(sandbox.Quirks{NeverNoticeMerges: true})
	w.equal("the ref that caught up", w.tip("refs/pull/1/head").SHA, head)
	pr, _ = w.open("unnoticed")
	w.change(sandbox.Change{Merge: "unnoticed"})
	w.want(w.do(w.bot, "GET "+pr), "state", "open")
}

func TestMergeMethods(t *testing.T) {
	w := newWorld(t)
	merged, head := w.open("merged")
	squashed, _ := w.open("squashed")
	rebased, _ := w.open("rebased")
	w.commit("rebased", "README.md", "widgets\n"+strings.Repeat("more\n", 5))

	w.refused(w.bot, "PUT "+merged+"/merge", obj{"sha": w.tip("main").SHA}, 409, "Head branch was modified")
	w.refused(w.bot, "PUT "+merged+"/merge", obj{"merge_method": "octopus"}, 422, "merge_method")
	w.do(w.bot, "PUT "+merged+"/merge", obj{"sha": head})
	w.equal("message", w.tip("main").Message, "Merge pull request #1 from acme/merged\n\nChange merged")
	w.equal("second parent", w.tip("main").Parents[1], head)
	w.do(w.bot, "GET "+merged+"/merge")
	w.refused(w.bot, "PUT "+merged+"/merge", nil, 405, "not mergeable")

	w.do(w.bot, "PUT "+squashed+"/merge", obj{"merge_method": "squash", "commit_title": "Title", "commit_message": "Body"})
	squash := w.tip("main")
	w.equal("squash", []any{squash.Message, len(squash.Parents), squash.Verified, squash.Author}, []any{"Title\n\nBody", 1, true, "writer <writer@users.noreply.github.com>"})

	w.commit("main", "README.md", "# Title\nwidgets\n") // the same file, so git must merge it
	w.do(w.bot, "PUT "+rebased+"/merge", obj{"merge_method": "rebase"})
	w.equal("README", w.Files(widgets, "main")["README.md"], "# Title\nwidgets\n"+strings.Repeat("more\n", 5))
	w.equal("first rebased commit", w.tip(w.tip("main").Parents[0]).Message, "Add rebased")
	w.want(w.do(w.bot, "GET ~/pulls?state=closed"), "*.number", "3 2 1")
}

func TestMergeFollowsTheRepository(t *testing.T) {
	w := newWorld(t)
	w.do("admin", "PATCH ~", obj{"allow_squash_merge": false, "delete_branch_on_merge": true})
	parent, _ := w.open("parent")
	w.change(sandbox.Change{Branch: "child", Parent: "parent", Files: map[string]string{"child": "1"}})
	w.do("writer", "POST ~/pulls", obj{"title": "Child", "head": "child", "base": "parent", "draft": true})
	w.refused(w.bot, "PUT "+parent+"/merge", obj{"merge_method": "squash"}, 405, "Squash merges are not allowed")
	w.do(w.bot, "PUT "+parent+"/merge")
	w.equal("branches", w.Branches(widgets), []string{"child", "main"})
	child := w.do(w.bot, "GET ~/pulls/2")
	w.want(child, "state", "open", "base.ref", "main")

	w.refused(w.bot, "PUT ~/pulls/2/merge", nil, 405, "still a draft")
	for _, mutation := range []string{"markPullRequestReadyForReview", "convertPullRequestToDraft"} {
		reply := w.graphQL("writer", `mutation($id: ID!) { m: `+mutation+`(input: {pullRequestId: $id}) { pullRequest { isDraft } } }`, obj{"id": child.at("node_id")})
		w.equal(mutation, reply.at("data.m.pullRequest.isDraft"), mutation == "convertPullRequestToDraft")
	}
	w.Stack(widgets, 2)
	w.want(w.do(w.bot, "GET ~/pulls/2"), "stack.position", "1")
	w.refused(w.bot, "PUT ~/pulls/2/merge", nil, 403, "Merging stacked PRs")
}

func TestConversation(t *testing.T) {
	w := newWorld(t)
	pr, _ := w.open("topic")
	comment := "~/issues/comments/" + w.do("reviewer", "POST ~/issues/1/comments", obj{"body": "/lgtm"}).at("id")
	w.refused("reviewer", "POST ~/issues/1/comments", obj{"body": strings.Repeat("x", 65537)}, 422, "too long")
	w.refused("outsider", "PATCH "+comment, obj{"body": "mine"}, 403, "")
	w.do("writer", "PATCH "+comment, obj{"body": "edited by another"})
	w.do(w.bot, "POST "+comment+"/reactions", obj{"content": "+1"})
	w.do(w.bot, "POST "+comment+"/reactions", obj{"content": "+1"})
	w.want(w.do(w.bot, "GET "+comment+"/reactions"), "*.user.type", "Bot")
	w.want(w.do(w.bot, "GET ~/issues/comments"), "*.user.login", "reviewer", "0.reactions.+1", "1")
	w.do("reviewer", "DELETE "+comment)
	w.want(w.do(w.bot, "GET ~/issues/1/comments"), "#", "0")
	w.want(w.events("issue_comment"), "*.action", "created edited deleted", "1.sender.login", "writer")

	w.want(w.do(w.bot, "POST ~/issues/1/assignees", obj{"assignees": []string{"reviewer", "outsider"}}), "assignees.*.login", "reviewer")
	w.refused(w.bot, "POST "+pr+"/requested_reviewers", obj{"reviewers": []string{"outsider"}}, 422, "collaborators")
	w.do(w.bot, "POST "+pr+"/requested_reviewers", obj{"reviewers": []string{"reviewer", "admin"}})
	w.do(w.bot, "DELETE "+pr+"/requested_reviewers", obj{"reviewers": []string{"admin"}})
	w.want(w.do(w.bot, "GET "+pr+"/requested_reviewers"), "users.*.login", "reviewer")
	w.do("admin", "POST ~/milestones", obj{"title": "v1"})
	w.want(w.do("admin", "PATCH ~/issues/1", obj{"milestone": 1}), "milestone.title", "v1")
	w.want(w.do("admin", "PATCH ~/issues/1", obj{"milestone": nil, "assignees": []string{}}), "milestone", "null", "assignee", "null")
	w.want(w.do(w.bot, "GET ~/issues/1/timeline"), "#", "8")

	w.do(w.bot, "POST ~/labels", obj{"name": "blocker", "color": "ff0000"})
	w.refused(w.bot, "POST ~/labels", obj{"name": "Blocker"}, 422, "already_exists")
	w.do("admin", "POST ~/issues", obj{"title": "Outage", "labels": []string{"blocker"}})
	w.want(w.do(w.bot, "GET ~/issues?labels=blocker"), "*.title", "Outage")
	w.do("admin", "PATCH ~/labels/blocker", obj{"new_name": "merge-blocker"})
	w.want(w.do(w.bot, "GET ~/labels"), "*.name", "merge-blocker")
	w.do("admin", "DELETE ~/labels/merge-blocker")
	w.want(w.do(w.bot, "GET ~/issues"), "*.number", "2 1", "0.labels.#", "0")
}
