package workflow

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/wildcard"
	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// Job is one of a workflow's jobs.
type Job struct {
	// name has a * for each expression.
	name string
	node *yamlfile.Node
}

var expression = regexp.MustCompile(`\$\{\{.*?\}\}`)

// Jobs lists the jobs in the file's order.
func (w Workflow) Jobs() []Job {
	var all []Job
	if jobs := field(w.root, "jobs"); jobs != nil {
		for _, job := range jobs.Fields {
			name := cmp.Or(strings.TrimSpace(text(field(job.Value, "name"))), job.Key)
			all = append(all, Job{expression.ReplaceAllString(name, "*"), job.Value})
		}
	}
	return all
}

// Reports tells whether one of the jobs could report a check of this name or pattern.
func (w Workflow) Reports(check string) bool {
	return slices.ContainsFunc(w.Jobs(), func(j Job) bool { return j.Reports(check) })
}

// Nameless reports whether the job's name is all expression, and so could be anything.
func (j Job) Nameless() bool { return strings.Trim(j.name, "* ") == "" }

// Reports tells whether the job's name shows that it could report a check of this name or pattern.
func (j Job) Reports(check string) bool {
	if j.Nameless() {
		return false
	}
	if wildcard.In(check) {
		return wildcard.Overlap(j.Check(), check)
	}
	// A matrix adds its values in brackets, and a called workflow its own job after a slash.
	return slices.ContainsFunc([]string{"", " (*)", " / *", " (*) / *"}, func(added string) bool { return wildcard.Match(j.name+added, check) })
}

// Check gives the name of the job's check, or a pattern for its checks.
func (j Job) Check() string {
	name := j.name
	if field(j.node, "strategy", "matrix") != nil && !wildcard.In(name) {
		name += " (*)"
	}
	if field(j.node, "uses") != nil {
		name += " / *"
	}
	return name
}

var (
	always = regexp.MustCompile(`^(\$\{\{)?\s*(always\(\)|!\s*cancelled\(\))\s*(\}\})?$`)
	// notOnCandidates matches a condition that asks for one branch or a tag.
	notOnCandidates = regexp.MustCompile(`github\.ref(_name)?\s*==|(^|[^!])startsWith\(github\.ref\b`)
)

// Optional reports whether the job may be skipped or may fail, with nothing wrong, or deploys.
func (j Job) Optional() bool {
	condition, lenient := j.Condition(), text(field(j.node, "continue-on-error"))
	return condition != "" && !always.MatchString(condition) || lenient != "" && lenient != "false" || field(j.node, "environment") != nil
}

// SkipsCandidates reports whether the job's condition plainly rules a candidate out.
func (j Job) SkipsCandidates() bool {
	return j.NeverRunsOnPush() || notOnCandidates.MatchString(j.Condition()) && !strings.Contains(j.Condition(), "||")
}

// Condition gives the job's "if", or "" if it has none.
func (j Job) Condition() string { return strings.TrimSpace(text(field(j.node, "if"))) }

var eventTest = regexp.MustCompile(`github\.event_name\s*([=!])=\s*'(\w+)'`)

// NeverRunsOnPush reports whether the job's condition is sure to be false for every push.
func (j Job) NeverRunsOnPush() bool {
	condition := j.Condition()
	if strings.Contains(condition, "||") || strings.Contains(condition, "!(") {
		return false
	}
	return slices.ContainsFunc(eventTest.FindAllStringSubmatch(condition, -1), func(test []string) bool {
		return (test[1] == "=") != strings.EqualFold(test[2], "push")
	})
}

var waiters = regexp.MustCompile(`(?i)/(wait-on-check-action|merge-gatekeeper|wait-for-status-checks|wait-other-jobs|allcheckspassed)@`)

// WaitsFor reports whether the job waits for all of a commit's other checks, with no exception for this one.
func (j Job) WaitsFor(check string) bool {
	steps := field(j.node, "steps")
	return steps != nil && slices.ContainsFunc(steps.Items, func(step *yamlfile.Node) bool {
		with := cmp.Or(field(step, "with"), &yamlfile.Node{})
		return waiters.MatchString(text(field(step, "uses"))) && !slices.ContainsFunc(with.Fields, func(input yamlfile.Field) bool {
			narrows := slices.Contains([]string{"check-name", "check-regexp", "match_pattern", "wait-list", "checks_include"}, input.Key)
			return narrows || strings.Contains(text(input.Value), check)
		})
	})
}

// stepsMatch reports whether any step uses an action, or runs a command, that matches.
func (j Job) stepsMatch(pattern *regexp.Regexp) bool {
	steps := field(j.node, "steps")
	return steps != nil && slices.ContainsFunc(steps.Items, func(step *yamlfile.Node) bool {
		return pattern.MatchString(text(field(step, "uses"))) || pattern.MatchString(text(field(step, "run")))
	})
}

var (
	aboutPulls = regexp.MustCompile(`(?i)dependency-review-action|semantic-pull-request|actions/labeler|dependabot/fetch-metadata|required-labels`)
	merging    = regexp.MustCompile(`(?i)\bgh pr merge\b|^[\w-]+/[\w-]*auto-?merge[\w-]*@`)
)

// Merges reports whether the workflow merges pull requests, or switches their auto-merge on.
func (w Workflow) Merges() bool {
	return slices.ContainsFunc(w.Jobs(), func(j Job) bool { return j.stepsMatch(merging) })
}

// TestsCode reports whether the workflow runs for pull requests and looks at their code. One that
// looks at their titles, labels or the like would have nothing to look at on a candidate.
func (w Workflow) TestsCode() bool {
	if w.RunsOn(topic) {
		return true
	}
	if w.has("push") || w.has("merge_group") {
		return w.has("pull_request")
	}
	return w.has("pull_request") && !slices.Contains(texts(field(w.root, "on", "pull_request", "types")), "edited") &&
		!slices.ContainsFunc(w.Jobs(), func(j Job) bool { return j.stepsMatch(aboutPulls) })
}
