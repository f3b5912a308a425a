package importer

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/wildcard"
	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// draft is the rules so far.
type draft struct {
	root      *value
	source    Source
	top       settings
	overrides []override
	// branches have a queue. Nil leaves that to the default.
	branches []string
	losses   []Loss
	notes    []string
}

func newDraft(tree *yamlfile.Node, src Source) *draft {
	d := &draft{source: src, top: settings{}}
	d.root = newValue(tree, "", 1, &d.losses)
	return d
}

type override struct {
	branch string // or a pattern
	settings
}

// settings are keys of the rules, by their dotted paths.
type settings map[string]setting

type setting struct {
	yaml string // on one line
	from *value
}

// ruleKey is a key that an import may set.
type ruleKey struct {
	path     string
	standard string // the default, which is not printed
	gate     bool   // whether it decides what may merge
}

var defaults = config.File{}.For("")

// ruleKeys are in the order of printing.
var ruleKeys = []ruleKey{
	{"branches", "", true},
	{"admission.by", string(defaults.Admission.By), true},
	{"admission.reviews", strconv.Itoa(defaults.Admission.Reviews), true},
	{"admission.labels", "[]", true},
	{"admission.keep_approval", "", true},
	{"admission.automatic", "[]", false},
	{"labels.required", list(defaults.Labels.Required), true},
	{"labels.blocking", list(defaults.Labels.Blocking), true},
	{"labels.sticky", "[]", false},
	{"owners.enabled", "true", false},
	{"owners.need_write", "true", false},
	{"checks.queue", "", true},
	{"checks.pull_request", "", true},
	{"checks.timeout", duration(defaults.Checks.Timeout), false},
	{"slots", strconv.Itoa(defaults.Slots), false},
	{"max_batch", strconv.Itoa(defaults.MaxBatch), false},
	{"merge.method", string(defaults.Merge.Method), false},
	{"merge.delete_branch", "false", false},
	{"merge.message.subject", "", false},
	{"merge.message.body", "", false},
	{"milestone.required", "false", true},
	{"milestone.titles", "[]", true},
	{"commands.disabled", "[]", true},
	{"freeze.blocker_labels", list(defaults.Freeze.BlockerLabels), true},
}

// maxOverrides keeps the rules short enough to read.
const maxOverrides = 100

var errTooManyBranches = fmt.Errorf("the file names more than %d branches; remove those that are closed", maxOverrides)

// set gives a key a value in YAML, unless that is "". From is the place to blame for it.
func (s settings) set(key, yaml string, from *value) {
	if yaml != "" {
		s[key] = setting{yaml, from}
	}
}

func (s settings) setNumber(key string, from *value) {
	if n, ok := from.number(); ok {
		s.set(key, strconv.Itoa(n), from)
	}
}

func (s settings) setFlag(key string, from *value) {
	if from.flag(false) {
		s.set(key, "true", from)
	}
}

func (s settings) setTimeout(from *value, unit time.Duration) {
	if n, ok := from.number(); ok {
		s.set("checks.timeout", duration(time.Duration(n)*unit), from)
	}
}

// setMethod reads a merge method, by any queue's name for it.
func (s settings) setMethod(from *value) {
	method := from.choice("merge", "squash", "rebase", "fast-forward", "ff-only", "rebase_fast_forward")
	if strings.ContainsAny(method, "-_") {
		from.drop("the nearest method is rebase, which gives commits new ids")
		method = "rebase"
	}
	s.set("merge.method", method, from)
}

// on returns the settings of a branch or a pattern.
func (d *draft) on(branch string) settings {
	i := slices.IndexFunc(d.overrides, func(o override) bool { return o.branch == branch })
	if i < 0 {
		i = len(d.overrides)
		d.overrides = append(d.overrides, override{branch, settings{}})
	}
	return d.overrides[i].settings
}

func (d *draft) note(text string) {
	if !slices.Contains(d.notes, text) {
		d.notes = append(d.notes, text)
	}
}

// finish prints the rules.
func (d *draft) finish() (string, error) {
	top, overrides, err := d.settle()
	if err != nil {
		return "", err
	}
	rules := top.print("")
	if overrides != nil {
		rules += "overrides:\n" + printOverrides(overrides, "")
	}
	if _, err := config.Parse([]byte(rules)); err != nil {
		return "", fmt.Errorf("the rules that it gives would not be valid: %w", err)
	}
	return rules, nil
}

// settle gives the rules without what they would refuse and what goes without saying, and adds the last notes.
func (d *draft) settle() (settings, []branchOverride, error) {
	if len(d.overrides) > maxOverrides {
		return nil, nil, errTooManyBranches
	}
	top := d.accepted(settings{}, d.top)
	for _, key := range ruleKeys {
		if top[key.path].yaml == key.standard {
			delete(top, key.path)
		}
	}
	if d.branches == nil {
		d.note("The default branch, release-* and release/* get a queue. To choose others, list them in branches.")
	}
	if top["checks.queue"].yaml == "" {
		d.note("No check is named, so the branch's required checks test a candidate. With none, nothing merges.")
	}
	if top["max_batch"].yaml == "" {
		d.note("Pull requests are tested in batches, where only the last commit is known to pass. max_batch sets their size.")
	}
	return top, d.branchOverrides(top), nil
}

// accepted returns the settings that are valid on top of others, and reports the rest.
func (d *draft) accepted(beneath, wanted settings) settings {
	// Some keys are valid only together, such as a label that the top level blocks and an override does not.
	whole := maps.Clone(beneath)
	maps.Copy(whole, wanted)
	if _, err := config.Parse([]byte(whole.print(""))); err == nil {
		return maps.Clone(wanted)
	}
	all, kept := maps.Clone(beneath), settings{}
	for _, key := range ruleKeys {
		s, ok := wanted[key.path]
		if !ok {
			continue
		}
		trial := maps.Clone(all)
		trial[key.path] = s
		if _, err := config.Parse([]byte(trial.print(""))); err != nil {
			d.losses = append(d.losses, cmp.Or(s.from, d.root).loss("the rules refuse it: "+firstOf(err), key.gate))
			continue
		}
		all, kept[key.path] = trial, s
	}
	return kept
}

var firstProblem = regexp.MustCompile(`^(?:line \d+: )?(.*)`)

// firstOf gives the first problem of rules that the user has not seen, and so without its line.
func firstOf(err error) string { return firstProblem.FindStringSubmatch(err.Error())[1] }

// branchOverride is an override whose keys have been printed.
type branchOverride struct {
	branches []string
	body     string
}

// branchOverrides puts patterns before names, since the later override wins.
func (d *draft) branchOverrides(top settings) (all []branchOverride) {
	var patterns, names []override
	for _, o := range d.overrides {
		switch {
		case wildcard.In(o.branch):
			patterns = append(patterns, o)
		case d.branches == nil || matches(d.branches, o.branch):
			names = append(names, o)
		}
	}
	for _, o := range append(patterns, names...) {
		kept := d.accepted(top, o.settings)
		// To repeat the top level is needless, unless an earlier override may have changed the key.
		for _, key := range ruleKeys {
			changed := slices.ContainsFunc(patterns, func(p override) bool {
				return wildcard.Overlap(p.branch, o.branch) && p.settings[key.path].yaml != kept[key.path].yaml
			})
			if !changed && kept[key.path].yaml == cmp.Or(top[key.path].yaml, key.standard) {
				delete(kept, key.path)
			}
		}
		if body, last := kept.print("    "), len(all)-1; last >= 0 && body == all[last].body {
			all[last].branches = append(all[last].branches, o.branch)
		} else if body != "" {
			all = append(all, branchOverride{[]string{o.branch}, body})
		}
	}
	return all
}

// printOverrides limits each to a list of repositories, unless that is "".
func printOverrides(overrides []branchOverride, repositories string) string {
	if repositories != "" {
		repositories = "repositories: " + repositories + "\n    "
	}
	var out strings.Builder
	for _, o := range overrides {
		fmt.Fprintf(&out, "  - %sbranches: %s\n%s", repositories, list(o.branches), o.body)
	}
	return out.String()
}

func (s settings) print(indent string) string {
	var out strings.Builder
	open := map[string]bool{}
	for _, key := range ruleKeys {
		value, ok := s[key.path]
		if !ok {
			continue
		}
		names := strings.Split(key.path, ".")
		last := len(names) - 1
		for depth, name := range names[:last] {
			if section := strings.Join(names[:depth+1], "."); !open[section] {
				open[section] = true
				fmt.Fprintf(&out, "%s%*s%s:\n", indent, 2*depth, "", name)
			}
		}
		fmt.Fprintf(&out, "%s%*s%s: %s\n", indent, 2*last, "", names[last], value.yaml)
	}
	return out.String()
}

var (
	plainText   = regexp.MustCompile(`^[A-Za-z][\w./-]*( [\w./-]+)*$`)
	specialWord = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off)$`)
)

// quote writes text as YAML, whose escapes include all of Go's.
func quote(text string) string {
	if plainText.MatchString(text) && !specialWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// list writes names as YAML, each once.
func list(names []string) string {
	var quoted []string
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] {
			seen[name] = true
			quoted = append(quoted, quote(name))
		}
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// duration writes 1h30m rather than 1h30m0s.
func duration(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
