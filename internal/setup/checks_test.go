package setup

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/workflow"
	"github.com/submit-queue/submit-queue/queue"
)

func TestADraftNamesOnlyWhatCanRunOnACandidate(t *testing.T) {
	var workflows []workflow.Workflow
	for i, source := range []string{
		`on: pull_request
jobs:
  lint: {name: Lint}
  test: {strategy: {matrix: {go: [1, 2]}}}
  e2e: {uses: ./e2e.yml}
  comment: {if: "github.event_name == 'pull_request'"}
  any: {name: "${{ matrix.name }}"}
  nightly: {continue-on-error: true}`,
		"on:\n  pull_request: {paths: [docs/**]}\njobs: {docs: {}}",
		"on:\n  pull_request: {types: [opened, edited]}\njobs: {title: {}}",
		"on:\n  push: {branches: [main]}\njobs: {deploy: {}, Lint: {}}",
	} {
		workflows = append(workflows, workflow.Parse(fmt.Sprint(i), []byte(source)))
	}
	declared := []string{"Lint", "test (*)", "e2e / *", "docs"}
	requiring := func(names ...string) (p queue.Protection) {
		for _, name := range names {
			p.Checks = append(p.Checks, queue.RequiredCheck{Name: name})
		}
		return p
	}
	for name, c := range map[string]struct {
		survey         Survey
		queue, onPulls []string
		changed, note  string
	}{
		"nothing has run":      {queue: declared, onPulls: declared[:3], changed: "01", note: "name is computed"},
		"only a deployment":    {survey: Survey{OnBranch: passed("deploy")}, queue: declared, onPulls: declared[:3], changed: "01", note: "name is computed"},
		"a matrix":             {survey: Survey{OnPulls: [][]queue.Check{passed("test (1)", "test (2)", "title", "comment", "license/cla")}}, queue: []string{"test (*)"}, changed: "0"},
		"a leg comes and goes": {survey: Survey{OnPulls: [][]queue.Check{passed("test (1)", "test (2)"), passed("test (1)")}}, queue: []string{"test (1)"}, changed: "0"},
		"a path filter":        {survey: Survey{OnPulls: [][]queue.Check{passed("Lint", "docs")}}, queue: []string{"Lint", "docs"}, onPulls: []string{"Lint"}, changed: "01"},
		"required, all code":   {survey: Survey{Protection: requiring("test (1)", "jenkins")}, changed: "0", note: `named like ["jenkins"]`},
		"required, some not":   {survey: Survey{Protection: requiring("docs", "title", "DCO")}, queue: []string{"docs"}, changed: "1"},
		"required, but skips":  {survey: Survey{Protection: requiring("comment")}, changed: "0", note: `the "if" of "comment"`},
	} {
		c.survey.Branch, c.survey.Workflows = "main", workflows
		draft, err := c.survey.Draft()
		if err != nil {
			t.Fatal(err)
		}
		file, _ := config.Parse(draft.Text)
		checks, changed := file.For("main").Checks, ""
		for _, match := range regexp.MustCompile(`(?m)^\+\+\+ b/(.)`).FindAllStringSubmatch(draft.Diff, -1) {
			changed += match[1]
		}
		if !slices.Equal(checks.Queue, c.queue) || !slices.Equal(checks.PullRequest, c.onPulls) || changed != c.changed ||
			!strings.Contains(strings.Join(draft.Notes, "\n"), c.note) {
			t.Errorf("%s: got %q and %q, with the notes %q and the diff:\n%s", name, checks.Queue, checks.PullRequest, draft.Notes, draft.Diff)
		}
	}
}
