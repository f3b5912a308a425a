package importer

import (
	"slices"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

func readBulldozer(root *value, d *draft) error {
	if root.has("remote") {
		return yamlfile.Problem{Line: root.get("remote").line, Message: "this file only points to another; import that one"}
	}
	root.get("version").skip()
	root.get("update").drop(whyUpdate)
	merge := root.get("merge")

	// Any one signal of a trigger suffices, so to leave one out is stricter.
	trigger := merge.get("trigger", "whitelist")
	labels := trigger.get("labels")
	if labels == nil {
		d.byReviews(d.top, 0, nil, root)
	} else {
		d.byReviews(d.top, 0, labels.texts(), labels)
	}
	readBulldozerBranches(trigger, d)
	trigger.get("auto_merge").skip()
	trigger.dropKeys("/queue, a label or the auto-merge button asks for the queue", "comments", "comment_substrings", "pr_body_substrings")
	if trigger.empty() {
		d.note("Bulldozer merged every pull request that was ready. Here " + whyUnasked + ".")
	}

	ignore := merge.get("ignore", "blacklist")
	d.top.block(ignore.get("labels").texts(), ignore.get("labels"))
	for _, key := range []string{"comments", "comment_substrings", "pr_body_substrings", "auto_merge"} {
		ignore.get(key).lose("only a label or /hold keeps a pull request out")
	}
	for _, key := range []string{"branches", "branch_patterns"} {
		ignore.get(key).lose("the rules leave out a branch only by listing all the others in branches")
	}

	if statuses := merge.get("required_statuses"); len(statuses.texts()) > 0 {
		d.top.set("checks.queue", list(statuses.texts()), statuses)
	}
	merge.get("allow_merge_with_no_checks").drop("with no check, nothing merges")
	d.top.setFlag("merge.delete_branch", merge.get("delete_after_merge"))
	d.top.setMethod(merge.get("method"))
	methods := merge.get("branch_method").entries()
	if len(methods) > maxOverrides {
		return errTooManyBranches
	}
	for _, method := range methods {
		d.on(method.key).setMethod(method)
	}
	merge.get("merge_method").drop("a label such as queue/merge-method-squash chooses one pull request's method")
	readBulldozerSquash(merge.get("options").get("squash"), d.top)
	return nil
}

// readBulldozerBranches gives only the trigger's branches a queue, unless another signal merged into any.
func readBulldozerBranches(trigger *value, d *draft) {
	names, expressions := trigger.get("branches"), trigger.get("branch_patterns")
	anywhere := slices.ContainsFunc(trigger.entries(), func(signal *value) bool {
		return signal != names && signal != expressions && !signal.empty()
	})
	if !anywhere {
		branches := names.texts()
		for _, expression := range expressions.items() {
			patterns := wildcards("^"+expression.text()+"$", "**")
			if patterns == nil {
				expression.lose("no pattern for branches matches just what this does; list them in branches")
			}
			branches = append(branches, patterns...)
		}
		if branches != nil {
			d.serve(branches, trigger)
		}
	}
	trigger.dropKeys(whyUnasked, "branches", "branch_patterns")
}

func readBulldozerSquash(squash *value, s settings) {
	if s["merge.method"].yaml != "squash" {
		squash.drop("merge.message would shape merge commits too; set it in an override")
		return
	}
	if title := squash.get("title"); title.choice("pull_request_title", "github_default_title", "first_commit_title") == "first_commit_title" {
		title.drop(whyTemplate)
	}
	switch body := squash.get("body"); body.choice("pull_request_body", "summarize_commits", "empty_body") {
	case "pull_request_body":
		s.set("merge.message.body", quote(describedBody), body)
	case "summarize_commits":
		body.drop(whyTemplate)
	default:
		s.set("merge.message.body", `""`, body)
	}
	squash.get("message_delimiter").drop(whyTemplate)
}
