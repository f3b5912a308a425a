package config

import (
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// key is a setting that a rules file or an override may hold.
type key struct {
	path string
	read func(value) (apply func(*Rules))
}

// keys are all the settings. Tests hold the JSON Schema and the manual to them.
var keys = []key{
	single("admission.by", oneOf(ByLabels, ByReviews), func(r *Rules) *Approver { return &r.Admission.By }),
	single("admission.reviews", between(0, maxReviews), func(r *Rules) *int { return &r.Admission.Reviews }),
	list("admission.labels", readExactLabels, func(r *Rules) *[]string { return &r.Admission.Labels }),
	{"admission.keep_approval", keepApproval},
	{"admission.automatic", automatic},
	list("labels.required", readRequiredLabels, func(r *Rules) *[]string { return &r.Labels.Required }),
	list("labels.blocking", readNames, func(r *Rules) *[]string { return &r.Labels.Blocking }),
	list("labels.sticky", readStickyLabels, func(r *Rules) *[]string { return &r.Labels.Sticky }),
	single("owners.enabled", readBoolean, func(r *Rules) *bool { return &r.Owners.Enabled }),
	single("owners.need_write", readBoolean, func(r *Rules) *bool { return &r.Owners.NeedWrite }),
	single("allow_self_approval", readBoolean, func(r *Rules) *bool { return &r.AllowSelfApproval }),
	list("checks.queue", readQueueChecks, func(r *Rules) *[]string { return &r.Checks.Queue }),
	list("checks.pull_request", readChecks, func(r *Rules) *[]string { return &r.Checks.PullRequest }),
	single("checks.timeout", readDuration, func(r *Rules) *time.Duration { return &r.Checks.Timeout }),
	single("checks.start_timeout", readDuration, func(r *Rules) *time.Duration { return &r.Checks.StartTimeout }),
	single("checks.reuse", readBoolean, func(r *Rules) *bool { return &r.Checks.Reuse }),
	single("checks.reuse_for", readDuration, func(r *Rules) *time.Duration { return &r.Checks.ReuseFor }),
	{"checks.inputs", checkInputs},
	list("checks.inert", readPaths, func(r *Rules) *[]string { return &r.Checks.Inert }),
	single("slots", between(1, 100), func(r *Rules) *int { return &r.Slots }),
	single("max_batch", between(1, 1000), func(r *Rules) *int { return &r.MaxBatch }),
	single("merge.method", oneOf(MethodMerge, MethodSquash, MethodRebase), func(r *Rules) *Method { return &r.Merge.Method }),
	single("merge.landing", oneOf(LandingAuto, LandingFastForward, LandingAPI), func(r *Rules) *Landing { return &r.Merge.Landing }),
	single("merge.cherry_pick_url", readLink, func(r *Rules) *string { return &r.Merge.CherryPickURL }),
	single("merge.delete_branch", readBoolean, func(r *Rules) *bool { return &r.Merge.DeleteBranch }),
	single("merge.message.subject", readSubject, func(r *Rules) *string { return &r.Merge.Message.Subject }),
	{"merge.message.body", messageBody},
	single("milestone.required", readBoolean, func(r *Rules) *bool { return &r.Milestone.Required }),
	list("milestone.titles", readNames, func(r *Rules) *[]string { return &r.Milestone.Titles }),
	list("commands.disabled", readCommands, func(r *Rules) *[]string { return &r.Commands.Disabled }),
	list("commands.bots", readBots, func(r *Rules) *[]string { return &r.Commands.Bots }),
	single("commands.review_is_lgtm", readBoolean, func(r *Rules) *bool { return &r.Commands.ReviewIsLGTM }),
	list("freeze.windows", readWindows, func(r *Rules) *[]Window { return &r.Freeze.Windows }),
	list("freeze.blocker_labels", readNames, func(r *Rules) *[]string { return &r.Freeze.BlockerLabels }),
	single("cherry_picks.require_approval", readBoolean, func(r *Rules) *bool { return &r.CherryPicks.RequireApproval }),
	single("release_notes", readBoolean, func(r *Rules) *bool { return &r.ReleaseNotes }),
	single("notify.webhook", readWebhookName, func(r *Rules) *string { return &r.Notify.Webhook }),
	single("notify.ejections", readBoolean, func(r *Rules) *bool { return &r.Notify.Ejections }),
	{"publish", publish},
}

func single[T any](path string, read func(value) T, field func(*Rules) *T) key {
	return key{path, func(v value) func(*Rules) {
		parsed := read(v)
		return func(r *Rules) { *field(r) = parsed }
	}}
}

func list[T any](path string, read func(value) []T, field func(*Rules) *[]T) key {
	return key{path, func(v value) func(*Rules) {
		parsed := read(v)
		return func(r *Rules) { *field(r) = slices.Clone(parsed) }
	}}
}

// keysIn lists the keys directly inside a section, such as "checks.", or "" for the top level.
func keysIn(section string) []string {
	var names []string
	for _, k := range keys {
		if rest, ok := strings.CutPrefix(k.path, section); ok {
			name, _, _ := strings.Cut(rest, ".")
			names = append(names, name)
		}
	}
	return slices.Compact(names)
}

// placesOf lists the full paths of the keys that a misplaced name may have meant.
func placesOf(name string) []string {
	var exact, near []string
	for _, k := range keys {
		leaf := k.path[strings.LastIndex(k.path, ".")+1:]
		if leaf == name {
			exact = append(exact, k.path)
		} else if yamlfile.Nearest(name, []string{leaf, k.path}) != "" {
			near = append(near, k.path)
		}
	}
	if exact != nil {
		return exact
	}
	return near
}
