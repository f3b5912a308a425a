package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// prowSections configure the other parts of Prow.
var prowSections = []string{
	"branch-protection", "config_version_sha", "deck", "decorate_all_jobs", "default_job_timeout", "disabled_clusters",
	"gangway", "gerrit", "github", "github_reporter", "horologium", "in_repo_config", "jenkins_operators", "log_level",
	"managed_webhooks", "moonraker", "owners_dir_blacklist", "owners_dir_denylist", "periodics", "plank", "pod_namespace",
	"postsubmits", "presets", "presubmits", "prowjob_default_entries", "prowjob_namespace", "pubsub_subscriptions",
	"pubsub_triggers", "push_gateway", "scheduler", "sinker", "slack_reporter", "slack_reporter_configs", "status_error_link",
}

// tideRepo is the one repository to import, of the many that Tide's file serves.
type tideRepo struct{ org, name, full string }

func readTide(root *value, d *draft) error {
	root.skipKeys(prowSections...)
	tide := root.get("tide")
	org, name, _ := strings.Cut(d.source.Repo, "/")
	repo := tideRepo{org, name, d.source.Repo}

	var ways []way
	queries := tide.get("queries").items()
	for _, query := range queries {
		if repo.in(query) {
			ways = append(ways, readTideQuery(query))
		} else {
			query.skip()
		}
	}
	if ways == nil {
		return repo.notServed(queries)
	}
	if err := d.choose(ways, admitAsTide); err != nil {
		return err
	}
	if err := repo.readContexts(tide, d); err != nil {
		return err
	}
	if err := repo.readMethods(tide.get("merge_method"), d); err != nil {
		return err
	}
	limit := pick(tide.get("batch_size_limit"), repo.full, repo.org, "*")
	if n, _ := limit.number(); n != 0 { // 0 is no limit, and -1 no batches
		d.top.set("max_batch", strconv.Itoa(max(n, 1)), limit)
	}
	template := pick(tide.get("merge_commit_template"), repo.full, repo.org)
	for key, part := range map[string]string{"title": "subject", "body": "body"} {
		if v := template.get(key); v.text() != "" && !d.top.setTemplate(part, v.text(), v) {
			v.drop(whyTemplate)
		}
	}
	if label := tide.get("blocker_label"); label.text() != "" {
		d.top.set("freeze.blocker_labels", list(slices.Concat(defaults.Freeze.BlockerLabels, label.texts())), label)
	}
	for _, method := range []string{"merge", "squash", "rebase"} {
		if label := tide.get(method + "_label"); label.text() != "tide/merge-method-"+method {
			label.drop("the label for that is queue/merge-method-" + method)
		}
	}
	tide.get("priority").drop(whyPriority)
	tide.skipKeys("sync_period", "status_update_period", "target_url", "target_urls", "pr_status_base_url", "pr_status_base_urls",
		"max_goroutines", "display_all_tide_queries_in_status", "prioritize_existing_batches", "gerrit")
	d.note("Prow runs presubmit jobs on pull requests only. To test a candidate, a job must run on those pushes, as a postsubmit does, and report under the same name.")
	replacePlugins(tide, d)
	return nil
}

// prowCommands are those of ours that Prow's plugins answer, and /queue, which would go past them.
var prowCommands = []string{
	"lgtm", "approve", "queue", "hold", "retest", "assign", "cc", "milestone", "override", "cherry-pick", "release-note-none", "help",
}

const noteBots = "Labels count only from people with write access, and from bots that commands.bots lists. List Prow's App there, or give its robot user write access."

// replacePlugins does the work of the plugins that approve, or leaves it to them.
func replacePlugins(from *value, d *draft) {
	if d.source.KeepPlugins {
		d.top.set("owners.enabled", "false", from)
		d.top.set("commands.disabled", list(prowCommands), from)
		d.note(noteBots)
		return
	}
	d.top.set("owners.need_write", "false", from)
	d.note("The queue answers /lgtm, /approve and /hold, and people in OWNERS approve without write access. Switch those plugins off, or import with --keep-plugins.")
}

// in reports whether a query covers the repository.
func (r tideRepo) in(query *value) bool {
	lists := func(key, name string) bool {
		return slices.ContainsFunc(query.get(key).texts(), func(listed string) bool { return strings.EqualFold(listed, name) })
	}
	byOrg, excluded, byName := lists("orgs", r.org), lists("excludedRepos", r.full), lists("repos", r.full)
	return byName || byOrg && !excluded
}

// notServed says which repositories there are to choose from.
func (r tideRepo) notServed(queries []*value) error {
	found := map[string]bool{}
	for _, query := range queries {
		for _, org := range query.get("orgs").texts() {
			found[org+"/*"] = true
		}
		for _, repo := range query.get("repos").texts() {
			found[repo] = true
		}
	}
	if len(found) == 0 {
		return errNoQueries
	}
	var names strings.Builder
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if !plainKey.MatchString(name) {
			name = strconv.Quote(name)
		}
		names.WriteString("\n  " + name)
	}
	return fmt.Errorf("no query of Tide's covers %s; choose one of these with --repo OWNER/REPO:%s", r.full, &names)
}

// pick returns the value under the first of the names that a map has, in any letter case.
// The other entries are other repositories', or yield to it.
func pick(v *value, names ...string) *value {
	var picked *value
	for _, name := range names {
		for _, entry := range v.entries() {
			if picked == nil && strings.EqualFold(entry.key, name) {
				picked = entry
			}
		}
	}
	for _, entry := range v.entries() {
		if entry != picked {
			entry.skip()
		}
	}
	picked.mark(asked)
	return picked
}

func readTideQuery(query *value) way {
	w := way{
		from: query, only: query.get("includedBranches").texts(), except: query.get("excludedBranches").texts(),
		authors: query.get("author").texts(), blocking: query.get("missingLabels").texts(), extra: settings{},
		reviews: count(query.get("reviewApprovedRequired").flag(false)),
	}
	for _, label := range query.get("labels").items() {
		if label.text() != "" {
			w.labels = append(w.labels, labelNeed{anyOf: strings.Split(label.text(), ","), from: label})
		}
	}
	// An override must be able to undo the top level's milestone.
	w.extra.set("milestone.required", "false", query)
	w.extra.set("milestone.titles", "[]", query)
	if milestone := query.get("milestone"); milestone.text() != "" {
		w.extra.set("milestone.required", "true", milestone)
		w.extra.set("milestone.titles", list(milestone.texts()), milestone)
	}
	return w
}

func admitAsTide(d *draft, s settings, w way, _ []way) []way {
	if len(w.labels) == 0 {
		d.byReviews(s, w.reviews, nil, w.from)
		d.note("Tide merged every pull request that was ready. Here " + whyUnasked + ".")
		return nil
	}
	var required []string
	for _, need := range w.labels {
		required = append(required, need.anyOf[0])
		if len(need.anyOf) > 1 {
			need.from.drop("labels.required cannot offer a choice, so it asks for the first")
		}
	}
	s.set("admission.by", "labels", w.from)
	s.set("labels.required", list(required), w.from)
	s.set("labels.sticky", list(stickyLabels(required, d.source.KeepPlugins)), w.from)
	if !d.source.KeepPlugins && slices.ContainsFunc(required, func(label string) bool { return !slices.Contains(defaults.Labels.Required, label) }) {
		s.set("commands.disabled", "[queue]", w.from)
		d.note("/queue is switched off, since it would put on every required label, such as a CLA's.")
		d.note(noteBots)
	}
	if w.reviews > 0 {
		w.from.get("reviewApprovedRequired").lose("with labels, only the branch's protection can ask for a review too")
	}
	return nil
}

// stickyLabels gives the required labels that others keep true through a push, such as a CLA's. They
// can outlive one only where lgtm vouches for each head.
func stickyLabels(required []string, keepPlugins bool) []string {
	isLGTM := func(label string) bool { return strings.EqualFold(label, "lgtm") }
	if !slices.ContainsFunc(required, isLGTM) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(required), func(label string) bool {
		return isLGTM(label) || !keepPlugins && strings.EqualFold(label, "approved")
	})
}

// readContexts adds up the required checks of all repositories, the organization, the repository and each branch.
func (r tideRepo) readContexts(tide *value, d *draft) error {
	read := func(policy *value, inherited []string, s settings) []string {
		policy.skipKeys("optional-contexts", "from-branch-protection", "skip-unknown-contexts")
		policy.get("required-if-present-contexts").lose("a check is required always or never; have it report on every commit, and name it in checks.queue")
		own := policy.get("required-contexts")
		all := slices.Concat(inherited, own.texts())
		if len(all) > len(inherited) {
			s.set("checks.queue", list(all), own)
		}
		return all
	}
	global := tide.get("context_options")
	org := pick(global.get("orgs"), r.org)
	repo := pick(org.get("repos"), r.name)
	required := read(repo, read(org, read(global, nil, d.top), d.top), d.top)
	branches := repo.get("branches").entries()
	if len(branches) > maxOverrides {
		return errTooManyBranches
	}
	for _, branch := range branches {
		branch.mark(asked)
		read(branch, required, d.on(branch.key))
	}
	d.losses = append(d.losses, cmp.Or(global, tide).loss("Tide also waits for the required jobs in Prow's job files, "+
		"and unless skip-unknown-contexts is set for every other check that reports; name them in checks.queue", true))
	return nil
}

// readMethods goes from the least specific entry to the most.
func (r tideRepo) readMethods(methods *value, d *draft) error {
	byKey := map[string]*value{}
	var named []*value
	for _, entry := range methods.entries() {
		entry.skip()
		byKey[strings.ToLower(entry.key)] = entry
		if repo, _, ok := strings.Cut(entry.key, "@"); ok && strings.EqualFold(repo, r.full) {
			named = append(named, entry)
		}
	}
	org := byKey[strings.ToLower(r.org)]
	nested := pick(org, r.name, "*")
	if len(named)+len(nested.entries()) > maxOverrides {
		return errTooManyBranches
	}
	set := func(s settings, method *value) {
		if method.choice("merge", "squash", "rebase") == "" {
			method.drop("the methods are merge, squash and rebase")
		}
		s.set("merge.method", method.choice("merge", "squash", "rebase"), method)
	}
	for _, method := range []*value{org, nested} {
		if !method.is(yamlfile.Map) {
			set(d.top, method)
		}
	}
	set(d.top, byKey[strings.ToLower(r.full)])
	for _, method := range nested.entries() {
		patterns := wildcards(method.key, "**")
		if patterns == nil {
			method.drop("no pattern for branches matches just what this expression does; write an override")
		}
		for _, pattern := range patterns {
			set(d.on(pattern), method)
		}
	}
	for _, method := range named {
		_, branch, _ := strings.Cut(method.key, "@")
		set(d.on(branch), method)
	}
	return nil
}
