package importer

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/wildcard"
	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// mergify gathers the ways to merge that a file of Mergify's has.
type mergify struct {
	*draft
	defaults *value
	queues   []*mergifyQueue
	ways     []way
	merges   bool // whether any rule does, even under conditions that contradict
	// labelActions are judged last, when it is known which labels matter.
	labelActions []*value
}

type mergifyQueue struct {
	name string
	ways []way
	fed  bool // by a rule's queue action
}

func readMergify(root *value, d *draft) error {
	m := mergify{draft: d, defaults: root.get("defaults")}
	root.get("shared").skip() // a home for anchors
	root.get("extends").lose(whyRemote)
	root.get("priority_rules").drop(whyPriority)
	root.dropKeys("checks.inputs says which files each check reads", "partition_rules", "scopes")
	root.get("merge_protections_settings").skipKeys("reporting_method", "post_comment")
	root.get("merge_protections_settings").dropKeys(whyUnasked, "auto_merge", "auto_merge_conditions")
	for _, command := range root.get("commands_restrictions").entries() {
		command.report("anyone with write access may use the queue's commands", command.key == "queue" || command.key == "requeue")
	}
	options := root.get("merge_queue")
	d.top.setNumber("slots", options.get("max_parallel_checks"))
	options.dropKeys(whyNoKey, "mode", "reset_on_external_merge", "skip_intermediate_results", "queued_label", "dequeued_label", "status_comments", "queue_controls_comment")

	for _, rule := range root.get("queue_rules").items() {
		m.readQueue(rule)
	}
	for _, rule := range root.get("pull_request_rules").items() {
		if m.readRule(rule); len(m.ways) > maxWays {
			return errTooManyWays
		}
	}
	for _, q := range m.queues {
		if !q.fed {
			m.ways = append(m.ways, q.ways...)
		}
	}
	if len(m.ways) > maxWays {
		return errTooManyWays
	}
	if m.ways == nil && !m.merges {
		d.note("No rule in this file merges, so the rules ask for one review.")
		m.ways = []way{{from: root, reviews: 1}}
	}
	protections := readProtections(root.get("merge_protections"))
	var protected []way
	for _, w := range m.ways {
		protected = append(protected, cross([]way{w}, protections)...)
	}
	for i, w := range protected {
		// Without checks of its own, a candidate needs those of a pull request.
		if len(w.queueChecks) == 0 {
			protected[i].queueChecks = w.ownChecks
		}
	}
	m.ways = protected
	m.judgeLabelActions()
	for _, action := range m.defaults.get("actions").entries() {
		if !slices.Contains([]string{"queue", "merge", "label", "review", "dismiss_reviews"}, action.key) {
			action.skip()
		}
	}
	d.note("A candidate is a push and not a draft pull request. Move checks that only a pull request can have from checks.queue to checks.pull_request.")
	return d.choose(m.ways, admitAsMergify)
}

// options are a rule's or an action's, with the file's defaults behind them.
type options struct{ own, defaults *value }

func (o options) get(names ...string) *value {
	own, standard := o.own.get(names...), o.defaults.get(names...)
	if own != nil {
		standard.skip()
	}
	return cmp.Or(own, standard)
}

func (m *mergify) action(v *value) options {
	v.mark(asked)
	return options{v, m.defaults.get("actions").get(v.key)}
}

func (m *mergify) readQueue(rule *value) {
	o := options{rule, m.defaults.get("queue_rule")}
	candidates := allOf(o.get("merge_conditions", "conditions"))
	for i, c := range candidates {
		candidates[i].ownChecks, candidates[i].queueChecks = nil, c.ownChecks
	}
	needs := gated(cross(allOf(o.get("queue_conditions", "routing_conditions")), candidates))
	w := readMerging(o)
	w.from, w.unasked = rule, o.get("autoqueue").flag(false)
	w.extra.setNumber("slots", o.get("speculative_checks"))
	w.extra.setNumber("max_batch", o.get("batch_size"))
	if timeout := o.get("checks_timeout"); timeout.text() != "auto" && timeout.text() != "" {
		if d, err := time.ParseDuration(durationWords.Replace(timeout.text())); err == nil {
			w.extra.set("checks.timeout", duration(d), timeout)
		} else {
			timeout.drop("write it in checks.timeout, as 45m or 1h30m")
		}
	}
	for _, key := range []string{"batch_max_wait_time", "batch_max_failure_resolution_attempts", "max_checks_retries", "disallow_checks_interruption_from_queues"} {
		o.get(key).drop("the planner decides that by itself")
	}
	for _, key := range []string{"allow_inplace_checks", "allow_checks_interruption", "allow_queue_branch_edit", "draft_bot_account",
		"queue_branch_prefix", "queue_branch_merge_method", "branch_protection_injection_mode"} {
		o.get(key).skip() // these concern Mergify's draft pull requests
	}
	m.queues = append(m.queues, &mergifyQueue{name: rule.get("name").text(), ways: cross([]way{w}, needs)})
	m.merges = true
}

var durationWords = strings.NewReplacer(" ", "", "hours", "h", "hour", "h", "minutes", "m", "minute", "m", "mins", "m", "min", "m", "seconds", "s", "sec", "s")

// gated marks labels as conditions that a command could not go around.
func gated(ways []way) []way {
	for _, w := range ways {
		for i := range w.labels {
			w.labels[i].gate = true
		}
	}
	return ways
}

// readMerging reads how to merge, which a queue, its action and the old merge action can all say.
func readMerging(o options) way {
	w := way{extra: settings{}}
	w.extra.setMethod(o.get("merge_method", "method"))
	if template := o.get("commit_message_template"); template.text() != "" {
		subject, body, _ := strings.Cut(strings.TrimSpace(template.text()), "\n")
		// Each part that can be carried over is.
		hasSubject, hasBody := w.extra.setTemplate("subject", subject, template), w.extra.setTemplate("body", body, template)
		if !hasSubject || !hasBody {
			w.losses = append(w.losses, template.loss(whyTemplate, false))
		}
	}
	format, old := o.get("commit_message_format"), o.get("commit_message")
	both := old.choice("default", "title+body") == "title+body"
	if title := format.get("title"); title.choice("inherit", "pr-title") == "pr-title" || both {
		w.extra.set("merge.message.subject", quote(numberedTitle), cmp.Or(title, old))
	}
	switch body := format.get("body"); {
	case body.choice("inherit", "pr-body", "empty") == "empty":
		w.extra.set("merge.message.body", `""`, body)
	case body.choice("pr-body") != "" || both:
		w.extra.set("merge.message.body", quote(describedBody), cmp.Or(body, old))
	}
	format.get("trailers").drop("write them in merge.message.body, with {approvers} and {trailers}")
	o.get("priority").drop(whyPriority)
	for _, key := range []string{"bot_account", "merge_bot_account"} {
		o.get(key).drop("the queue merges as its App")
	}
	// These keep a pull request up to date, which a candidate always is.
	for _, key := range []string{"strict", "strict_method", "update_method", "update_bot_account", "rebase_fallback", "autosquash", "require_branch_protection"} {
		o.get(key).skip()
	}
	return w
}

func (m *mergify) readRule(rule *value) {
	rule.skipKeys("name", "description")
	if !rule.get("disabled").empty() {
		rule.skip()
		return
	}
	rule.get("disabled").skip()
	conditions, actions := rule.get("conditions"), rule.get("actions")
	ways := cross([]way{{from: rule, unasked: true}}, allOf(conditions))
	m.merges = m.merges || actions.has("merge", "queue")
	for _, action := range actions.entries() {
		switch o := m.action(action); action.key {
		case "merge":
			m.ways = append(m.ways, cross(ways, []way{readMerging(o)})...)
		case "queue":
			m.feed(ways, o)
		case "delete_head_branch":
			if actions.has("merge", "queue") || len(conditions.items()) == 1 && conditions.items()[0].text() == "merged" {
				m.top.set("merge.delete_branch", "true", action)
				action.skip()
			} else {
				m.dropAction(action, "merge.delete_branch deletes every merged branch or none", false)
			}
		case "dismiss_reviews":
			// A push ends a review here too.
			m.top.set("admission.keep_approval", "false", action)
			if when := o.get("when"); when.text() != "synchronize" {
				when.lose("only a push ends a review")
			}
			action.skip()
			o.defaults.skip()
		case "label":
			m.labelActions = append(m.labelActions, action)
		case "review":
			m.dropAction(action, "the queue gives no reviews", strings.EqualFold(o.get("type").text(), "REQUEST_CHANGES"))
			o.defaults.skip()
		case "close", "edit", "post_check":
			m.dropAction(action, "the queue does not do this, and it may have kept pull requests out", true)
		case "backport", "copy":
			m.dropAction(action, "/cherry-pick BRANCH asks for one", false)
		case "update", "rebase", "squash":
			m.dropAction(action, whyUpdate, false)
		case "comment", "assign", "request_reviews", "github_actions":
			m.dropAction(action, "the queue only merges; Mergify or a workflow can go on doing this", false)
		default:
			m.dropAction(action, "import does not know this action", true)
		}
	}
}

// dropAction reports an action even if it has no options.
func (m *mergify) dropAction(action *value, why string, restricting bool) {
	action.skip()
	m.losses = append(m.losses, action.loss(why, restricting))
}

// feed adds a way through each queue that a rule's action may choose.
func (m *mergify) feed(ways []way, action options) {
	name, merging := action.get("name"), readMerging(action)
	found := false
	for _, q := range m.queues {
		if (name.text() == "" || name.text() == q.name) && len(m.ways) <= maxWays {
			q.fed, found = true, true
			m.ways = append(m.ways, cross(cross(ways, q.ways), []way{merging})...)
		}
	}
	if !found {
		if name.text() != "" && name.text() != "default" {
			merging = merging.and(gap(name, "this file has no such queue, so its conditions are unknown"))
		}
		m.ways = append(m.ways, cross(ways, []way{merging})...)
	}
}

// readProtections returns what every way needs.
func readProtections(protections *value) []way {
	if len(protections.items()) > maxConditions {
		return []way{gap(protections, "the list is too long")}
	}
	all := []way{{}}
	for _, protection := range protections.items() {
		protection.skipKeys("name", "description")
		when := protection.get("if")
		needs := gated(allOf(protection.get("success_conditions")))
		// What some branches need is asked of all, which is stricter and seldom by much.
		byBranch := !slices.ContainsFunc(when.items(), func(v *value) bool { return !v.is(yamlfile.Scalar) || comparison(v, false).only == nil })
		if !byBranch {
			needs = []way{gap(protection, "the rules cannot ask this of some pull requests only; have a required check test it")}
		}
		all = cross(all, needs)
	}
	return all
}

// judgeLabelActions tells those that kept pull requests out from those that only informed.
func (m *mergify) judgeLabelActions() {
	blocking := slices.Clone(defaults.Labels.Blocking)
	var needed []string
	for _, w := range m.ways {
		blocking = append(blocking, w.blocking...)
		for _, need := range w.labels {
			needed = append(needed, need.anyOf...)
		}
	}
	among := func(patterns, labels []string) bool {
		return slices.ContainsFunc(labels, func(label string) bool {
			return slices.ContainsFunc(patterns, func(pattern string) bool { return wildcard.Match(pattern, label) })
		})
	}
	for _, action := range m.labelActions {
		o := m.action(action)
		toggled := o.get("toggle").texts()
		added, removed := slices.Concat(toggled, o.get("add").texts()), slices.Concat(toggled, o.get("remove").texts())
		if among(blocking, added) || among(needed, removed) || o.get("remove_all").flag(false) && needed != nil {
			m.dropAction(action, "it kept pull requests out by their labels; Mergify or a workflow must go on doing this", true)
		} else {
			m.dropAction(action, "the queue only merges; Mergify or a workflow can go on doing this", false)
		}
		o.defaults.skip()
	}
}

func admitAsMergify(d *draft, s settings, w way, rivals []way) (carried []way) {
	var labels []string
	// Beside another rule, a label says which conditions hold, and so is more than a request.
	selects := slices.ContainsFunc(rivals, func(rival way) bool {
		return rival.authors == nil && !slices.EqualFunc(rival.labels, w.labels, func(a, b labelNeed) bool { return a.from == b.from })
	})
	for i, need := range w.labels {
		if i == 0 {
			labels = need.anyOf
		}
		if i > 0 && !slices.Equal(need.anyOf, labels) || need.gate || selects {
			need.from.lose("with reviews, a label can ask for the queue but cannot be required: /queue does without it")
		}
	}
	if w.unasked && labels == nil {
		d.note("Mergify merged every pull request that was ready. Here " + whyUnasked + ".")
	}
	d.byReviews(s, w.reviews, labels, w.from)
	var entries []string
	for _, rival := range rivals {
		if entry, ok := automaticEntry(rival, w); ok {
			entries, carried = append(entries, entry), append(carried, rival)
			if rival.reviews == 0 {
				d.note(`admission.automatic lets a bot's pull requests merge with no review. Read "Merging with no review" in SECURITY.md, and give it paths.`)
			}
		}
	}
	s.set("admission.automatic", "["+strings.Join(slices.Compact(entries), ", ")+"]", w.from)
	if _, ok := s["merge.method"]; !ok {
		s.set("merge.method", "merge", w.from)
	}
	return carried
}
