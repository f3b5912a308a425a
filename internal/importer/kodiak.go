package importer

import "regexp"

// wipTitle matches expressions that find only titles which the queue keeps out too.
var wipTitle = regexp.MustCompile(`^\^WIP(:|\\b)(\.\*)?$`)

func readKodiak(root *value, d *draft) error {
	if root.has("package", "project", "tool", "dependencies") {
		return errWrongKind
	}
	root.skipKeys("version", "app_id")
	root.get("update").drop(whyUpdate)
	root.get("approve").drop("the queue gives no reviews; admission.automatic can ask a bot for fewer")

	merge := root.get("merge")
	labels, from := []string{"automerge"}, root
	if label := merge.get("automerge_label"); label != nil {
		labels, from = label.texts(), label
	}
	d.byReviews(d.top, 0, labels, from)
	if required := merge.get("require_automerge_label"); !required.flag(true) {
		d.losses = append(d.losses, required.loss(whyUnasked, false))
	}
	merge.get("automerge_dependencies").drop("admission.automatic can list these bots, but cannot tell a major update from a minor one")

	// Kodiak heeds the old names beside the new.
	var blocking []string
	for _, v := range []*value{merge.get("blocking_labels"), merge.get("blacklist_labels"), root.get("disable_bot_label")} {
		if blocking = append(blocking, v.texts()...); v != nil {
			d.top.block(blocking, v)
		}
	}
	for _, title := range []*value{merge.get("blocking_title_regex"), merge.get("blacklist_title_regex")} {
		if !wipTitle.MatchString(title.text()) {
			title.lose("only WIP at the start of a title keeps a pull request out; have a required check test the title")
		}
	}
	merge.get("block_on_reviews_requested").lose(whyNoGate)
	merge.get("block_on_neutral_required_check_runs").lose("a neutral check passes, as it does for GitHub")
	merge.get("do_not_merge").lose("Kodiak merged nothing, and the queue will")

	d.top.setMethod(merge.get("method"))
	d.top.setFlag("merge.delete_branch", merge.get("delete_branch_on_merge"))
	readKodiakMessage(merge.get("message"), d.top)
	merge.dropKeys(whyPriority, "priority_merge_label", "prioritize_ready_to_merge")
	merge.dropKeys(whyUpdate, "update_branch_immediately")
	merge.dropKeys(whyNoKey, "dont_wait_on_status_checks")
	merge.skipKeys("notify_on_conflict", "optimistic_updates", "show_missing_automerge_label_message")
	return nil
}

func readKodiakMessage(message *value, s settings) {
	subject := numberedTitle
	if !message.get("include_pr_number").flag(true) {
		subject = "{title}"
	}
	if title := message.get("title"); title.choice("github_default", "pull_request_title") == "pull_request_title" {
		s.set("merge.message.subject", quote(subject), title)
	}
	body := message.get("body")
	switch coauthors := message.get("include_coauthors").flag(false); body.choice("github_default", "pull_request_body", "empty") {
	case "pull_request_body":
		s.set("merge.message.body", quote(describedBody), body)
	case "empty":
		s.set("merge.message.body", `""`, body)
		if coauthors {
			s.set("merge.message.body", quote("{trailers}"), body)
		}
	}
	message.get("strip_html_comments").skip() // the queue always does
	if kind := message.get("body_type"); kind.text() != "markdown" {
		kind.drop(whyTemplate)
	}
	message.dropKeys(whyTemplate, "cut_body_before", "cut_body_after", "cut_body_and_text", "include_pull_request_author", "include_pull_request_url")
}
