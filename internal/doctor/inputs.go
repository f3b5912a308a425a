package doctor

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/inputs"
	"github.com/submit-queue/submit-queue/internal/wildcard"
	"github.com/submit-queue/submit-queue/internal/workflow"
)

// checkInputs holds checks.inputs and checks.inert against the branch's files and the workflows' filters.
// It needs a clone, which is too dear for every repository of an organization.
func (e ciExam) checkInputs(ctx context.Context) error {
	rules := e.gate.Rules.Checks
	lists := inputs.Of(rules)
	if !lists.Any() || e.mirror == nil {
		return nil
	}
	files, err := e.mirror.Paths(ctx, e.tip)
	if err != nil {
		return err
	}
	for _, check := range slices.Sorted(maps.Keys(rules.Inputs)) {
		named := func(name string) bool { return strings.EqualFold(name, check) }
		if !slices.ContainsFunc(slices.Concat(e.queueChecks(), rules.PullRequest), named) {
			e.add(Warn, "Spell it as checks.queue does.", "checks.inputs has %q, which is not a required check", check)
		}
		e.checkMatches("checks.inputs."+check, rules.Inputs[check], files)
	}
	e.checkMatches("checks.inert", rules.Inert, files)

	files = slices.DeleteFunc(files, func(file string) bool { return strings.HasPrefix(file, ".github/") })
	for _, check := range e.queueChecks() {
		for _, w := range e.workflows {
			if w.Reports(check) && w.FiltersPulls() {
				e.compareFilter(lists, check, w, files)
			}
		}
	}
	if len(rules.Inputs) > 0 {
		unclaimed := where(files, lists.Shared)
		e.add(OK, "", "%d of %d files (%d%%) are in no list, so a change to one runs every check%s",
			len(unclaimed), len(files), 100*len(unclaimed)/max(1, len(files)), suchAs(unclaimed))
	} else {
		e.pass("%d of %d files are inert", len(files)-len(where(files, lists.Shared)), len(files))
	}
	return nil
}

func (e ciExam) checkMatches(key string, patterns, files []string) {
	for _, pattern := range patterns {
		if !slices.ContainsFunc(files, wildcard.Compile([]string{pattern}).Match) {
			e.add(Warn, "Correct it or remove it. A folder's files are folder/**.", "%q in %s matches no file", pattern, key)
		}
	}
}

// compareFilter finds the files on which a check's list and its workflow's path filter disagree.
func (e ciExam) compareFilter(lists inputs.Lists, check string, w workflow.Workflow, files []string) {
	triggers := w.PullFilter()
	if unread := where(files, func(file string) bool { return triggers(file) && !lists.Reads(check, file) }); len(unread) > 0 {
		e.add(Warn, "If the check reads them, add them to its checks.inputs: until then a change to them lands without it.",
			"%s runs for %d files that the rules say %q does not read%s", w.Path, len(unread), check, suchAs(unread))
	}
	silent := where(files, func(file string) bool { return !triggers(file) && lists.Lists(check, file) })
	if len(silent) > 0 && e.awaitedOnPulls(check) {
		e.add(Warn, "Make on.pull_request.paths in that file agree with checks.inputs and checks.inert.",
			"%s does not run for %d files for which a pull request waits for %q%s", w.Path, len(silent), check, suchAs(silent))
	}
}

func where(files []string, holds func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !holds(file) })
}

func suchAs(files []string) string {
	if len(files) == 0 {
		return ""
	}
	return ", such as " + strings.Join(files[:min(len(files), 3)], ", ")
}
