package sandbox_test

import (
	"fmt"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// guarded has main require the check ci and one review, and dismiss stale ones.
func guarded(t *testing.T) *world {
	w := newWorld(t)
	w.do("admin", "PUT ~/branches/main/protection", obj{
		"required_status_checks": obj{"strict": false, "contexts": []string{"ci"}}, "enforce_admins": false, "restrictions": nil,
		"required_pull_request_reviews": obj{"required_approving_review_count": 1, "dismiss_stale_reviews": true},
	})
	return w
}

func TestAutoMergeMergesOnceTheRulesAreMet(t *testing.T) {
	w := guarded(t)
	pr, head := w.open("topic")
	w.contains(fmt.Sprint(w.SetAutoMerge("writer", widgets, 1, "squash")), "not allowed for this repository")
	w.do("admin", "PATCH ~", obj{"allow_auto_merge": true})
	w.contains(fmt.Sprint(w.SetAutoMerge("outsider", widgets, 1, "squash")), "write access")
	w.contains(fmt.Sprint(w.SetAutoMerge("writer", widgets, 1, "")), "Can't disable")

	w.equal("pressing", w.SetAutoMerge("writer", widgets, 1, "merge"), nil)
	w.equal("switching off", w.SetAutoMerge(w.bot, widgets, 1, ""), nil)
	w.equal("pressing again", w.SetAutoMerge("writer", widgets, 1, "squash"), nil)
	w.do("reviewer", "POST "+pr+"/reviews", obj{"event": "APPROVE"})
	w.want(w.do(w.bot, "GET "+pr), "merged", "false", "auto_merge.enabled_by.login", "writer")
	w.do("admin", "POST ~/statuses/"+head, obj{"context": "ci", "state": "success"})

	w.want(w.do(w.bot, "GET "+pr), "merged", "true", "merged_by.login", "writer")
	w.want(w.do(w.bot, "GET ~/issues/1/events"), "*.event", "auto_merge_enabled auto_merge_disabled auto_squash_enabled merged closed")
	w.want(w.events("pull_request"), "*.action", "opened auto_merge_enabled auto_merge_disabled auto_merge_enabled closed")
}

func TestAutoMergeEndsWithAnOutsidersPush(t *testing.T) {
	w := guarded(t)
	w.do("admin", "PATCH ~", obj{"allow_auto_merge": true})
	w.do("outsider", "POST ~/forks", obj{})
	push := func(content string) {
		_, err := w.Commit("outsider/widgets", sandbox.Change{Author: "outsider", Branch: "topic", Files: map[string]string{"a": content}})
		w.equal("the push", err, nil)
	}
	push("1")
	w.do("outsider", "POST ~/pulls", obj{"title": "Add a", "head": "outsider:topic", "base": "main"})
	w.equal("pressing", w.SetAutoMerge("writer", widgets, 1, "merge"), nil)

	push("2")

	w.want(w.do(w.bot, "GET ~/pulls/1"), "auto_merge", "null")
}

func TestReviewsThroughUpdates(t *testing.T) {
	w := guarded(t)
	pr, reviewed := w.open("topic")
	w.do("reviewer", "POST "+pr+"/reviews", obj{"event": "APPROVE"})
	w.refused("writer", "PUT "+pr+"/update-branch", nil, 422, "no new commits")

	w.commit("main", "other", "1")
	w.equal("the rebase", w.RebaseBranch("writer", widgets, 1), nil)
	rebased := w.tip("topic").SHA
	w.want(w.do(w.bot, "GET "+pr+"/reviews"), "0.state", "APPROVED", "0.commit_id", rebased)

	w.commit("main", "other", "2")
	w.do("reviewer", "PUT "+pr+"/update-branch", obj{})
	w.want(w.do(w.bot, "GET "+pr+"/reviews"), "0.state", "APPROVED", "0.commit_id", rebased)

	w.commit("topic", "more", "1")
	w.want(w.do(w.bot, "GET "+pr+"/reviews"), "0.state", "DISMISSED")
	w.want(w.do(w.bot, "GET ~/activity?ref=topic"), "*.activity_type", "push push force_push branch_creation", "1.actor.login", "reviewer", "3.after", reviewed)
}
