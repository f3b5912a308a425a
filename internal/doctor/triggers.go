package doctor

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

const triggerFix = `Add "submit-queue/**" to on.push.branches in that file.`

func (e *exam) checkWorkflows(ctx context.Context) error {
	checks := e.queueChecks()
	if len(checks) == 0 {
		return nil
	}
	workflows, err := e.readWorkflows(ctx)
	if err != nil {
		return err
	}
	var used, elsewhere []string
	for _, check := range checks {
		sources := slices.DeleteFunc(slices.Clone(workflows), func(w workflow) bool { return !w.reports(check) })
		i := slices.IndexFunc(sources, func(w workflow) bool { return w.runsOn(e.candidate()) })
		switch {
		case len(sources) == 0:
			elsewhere = append(elsewhere, check)
		case i < 0:
			e.add(Fail, triggerFix, "%q comes from %s, which a push to %s does not trigger", check, sources[0].path, e.candidate())
		case e.awaitedOnPulls(check) && !slices.ContainsFunc(sources, workflow.runsOnPulls):
			e.add(Warn, `Add "pull_request" under "on" in that file, or list the checks that do run there under checks.pull_request.`,
				"%q must pass on a pull request before it is queued, but a pull request does not trigger %s", check, sources[i].path)
		case !slices.Contains(used, sources[i].path):
			used = append(used, sources[i].path)
			e.checkPitfalls(sources[i])
		}
	}
	if elsewhere != nil && !e.Build {
		e.add(Warn, "Make sure that its CI builds pushes to submit-queue/**, and prove it with --build.", "no Actions job is named like %q", elsewhere)
	}
	if used != nil {
		e.pass("a candidate triggers %s", strings.Join(used, ", "))
	}
	return nil
}

// awaitedOnPulls reports whether the rules want one of the queue's checks on each head too.
func (e *exam) awaitedOnPulls(check string) bool {
	named := e.gate.Rules.Checks.PullRequest
	return named == nil || slices.ContainsFunc(named, func(name string) bool { return strings.EqualFold(name, check) })
}

func (e *exam) checkPitfalls(w workflow) {
	if w.filtersPaths() {
		e.add(Warn, "Remove the path filter from on.push.", "%s filters by path, so its checks never start on some candidates", w.path)
	}
	if w.sharesGroup() {
		e.add(Warn, "Add ${{ github.ref }} to its concurrency group.", "%s puts all candidates in one concurrency group, so they cancel each other", w.path)
	}
}

// readWorkflows reads those of the examined branch, which its candidates inherit.
func (e *exam) readWorkflows(ctx context.Context) ([]workflow, error) {
	files, err := e.repo.Files(ctx, ".github/workflows", string(e.tip))
	if err != nil {
		return nil, err
	}
	var workflows []workflow
	for _, file := range files {
		if ext := path.Ext(file); ext != ".yml" && ext != ".yaml" {
			continue
		}
		content, err := e.repo.File(ctx, file, string(e.tip), maxWorkflowSize)
		if err != nil && !errors.Is(err, github.ErrTooLarge) {
			return nil, err
		}
		root, problems := yamlfile.Parse(content, maxWorkflowSize)
		if len(problems) > 0 {
			err = problems[0]
		}
		if err != nil {
			e.add(Warn, "If it reports a required check, prove with --build that it runs.", "could not read %s: %v", file, err)
			continue
		}
		workflows = append(workflows, workflow{path: file, root: root})
	}
	return workflows, nil
}
