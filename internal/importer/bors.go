package importer

import (
	"strings"
	"time"
)

// likePattern translates SQL's LIKE. Its _ for any one character stays as written, which is
// how people mean it, and matches less.
var likePattern = strings.NewReplacer(`\%`, "%", `\_`, "_", "%", "*")

func readBors(root *value, d *draft) error {
	for _, entry := range root.entries() {
		entry.key = strings.ReplaceAll(entry.key, "-", "_")
	}
	checks := func(v *value) (names []string) {
		for _, name := range v.texts() {
			names = append(names, likePattern.Replace(name))
		}
		return names
	}
	if status := root.get("status"); len(checks(status)) > 0 {
		d.top.set("checks.queue", list(checks(status)), status)
	}
	d.top.set("checks.pull_request", list(checks(root.get("pr_status"))), root.get("pr_status"))
	d.top.block(root.get("block_labels").texts(), root.get("block_labels"))
	d.top.set("checks.timeout", "1h", root)
	d.top.setTimeout(root.get("timeout_sec"), time.Second)
	d.top.setNumber("max_batch", root.get("max_batch_size"))
	d.top.setFlag("merge.delete_branch", root.get("delete_merged_branches"))
	if squash := root.get("use_squash_merge"); squash.flag(false) {
		d.top.set("merge.method", "squash", squash)
	}

	approvals, upToDate := root.get("required_approvals"), root.get("up_to_date_approvals")
	strict := upToDate.flag(false)
	if n, _ := approvals.number(); n > 0 {
		d.byReviews(d.top, n, nil, approvals)
		if strict {
			d.top.set("admission.keep_approval", "false", upToDate)
		}
	} else {
		d.note(`/queue takes the place of "bors r+". Authors can use it on their own pull requests only with allow_self_approval.`)
	}
	d.note("bors keeps its list of reviewers outside this file. Here everybody with write access is one.")
	d.note("CI need not run on the branches staging and trying any more.")

	root.get("use_codeowners").lose("require a review from code owners in the branch's protection")
	root.dropKeys(whyTemplate, "cut_body_after", "commit_title")
	root.get("committer").drop("the queue commits as its App")
	root.get("prerun_timeout_sec").drop("checks.timeout holds for a pull request's own checks too")
	root.get("update_base_for_deletes").skip() // the queue retargets a stack by itself
	return nil
}
