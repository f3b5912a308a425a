package workflow

import (
	"testing"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

func parse(t *testing.T, source string) Workflow {
	t.Helper()
	root, problems := yamlfile.Parse([]byte(source), maxSize)
	if problems != nil {
		t.Fatal(problems)
	}
	return Workflow{root: root}
}

func TestWhichWorkflowsRunOnACandidate(t *testing.T) {
	for source, want := range map[string]bool{
		``:                              false,
		`on: push`:                      true,
		`"on": [pull_request, push]`:    true,
		`on: pull_request`:              false,
		`on: {merge_group: null}`:       false,
		"on:\n  push:\n  pull_request:": true,
		`on: {push: {tags: [v*]}}`:      false,
		`on: {push: {paths: [src/**]}}`: true,

		`on: {push: {branches: [main]}}`:                                  false,
		`on: {push: {branches: "submit-queue/**", tags: [v1]}}`:           true,
		`on: {push: {branches: ["submit-queue/*"]}}`:                      false,
		`on: {push: {branches: ["*"]}}`:                                   false,
		`on: {push: {branches: ["**"]}}`:                                  true,
		`on: {push: {branches: ["submit-queue/*/[0-9]+"]}}`:               true,
		`on: {push: {branches: ["submit-queues?/**/main/*"]}}`:            true,
		`on: {push: {branches: ["submit.queue/**", "+["]}}`:               false,
		`on: {push: {branches: ["**", "!submit-*/**"]}}`:                  false,
		`on: {push: {branches: ["!submit-*/**", "submit-queue/main/*"]}}`: true,
		`on: {push: {branches-ignore: ["dependabot/**"]}}`:                true,
		`on: {push: {branches-ignore: ["submit-queue/**"]}}`:              false,
	} {
		if got := parse(t, source).RunsOn("submit-queue/main/1"); got != want {
			t.Errorf("%s: got %t", source, got)
		}
	}
}

func TestWhichChecksAWorkflowReports(t *testing.T) {
	w := parse(t, `
jobs:
  test: {}
  build: {strategy: {matrix: {os: [a]}}}
  lint:
    name: Vet (strict)
  e2e:
    name: e2e on ${{ matrix.os }}
  anything:
    name: ${{ matrix.title }}
`)
	for check, want := range map[string]bool{
		"TEST": true, "test (1.26, linux)": true, "test / unit": true, "Vet (strict)": true, "e2e on macos": true,
		"build (*)": true, "e2e*": true, "test (*)": false, "tests": false, "lint": false, "ci/jenkins": false,
	} {
		if got := w.Reports(check); got != want {
			t.Errorf("%s: got %t", check, got)
		}
	}
}

func TestWhichConcurrencyGroupsCandidatesShare(t *testing.T) {
	for source, want := range map[string]bool{
		`on: push`:        false,
		`concurrency: ci`: true,
		`concurrency: {group: "ci-${{ github.head_ref }}"}`:               true,
		`concurrency: {group: "ci-${{ github.head_ref || github.ref }}"}`: false,
	} {
		if got := parse(t, source).SharesGroup(); got != want {
			t.Errorf("%s: got %t", source, got)
		}
	}
}

func FuzzWorkflow(f *testing.F) {
	f.Add("on: {push: {branches: ['**', '![a-z]+\\*']}}\nconcurrency: x\njobs: {a: {name: '${{ b }} c'}}")
	f.Fuzz(func(t *testing.T, source string) {
		root, _ := yamlfile.Parse([]byte(source), maxSize)
		w := Workflow{root: root}
		if (w.RunsOn("submit-queue/main/1") || w.Reports("ci") || w.SharesGroup()) && root.Kind != yamlfile.Map {
			t.Error("found a setting in something that is not a workflow")
		}
	})
}

func TestWhichConditionsNoPushMeets(t *testing.T) {
	for condition, want := range map[string]bool{
		"github.event_name == 'merge_group'":                                true,
		"${{ always() && github.event_name != 'push' }}":                    true,
		"github.event_name == 'push'":                                       false,
		"github.event_name != 'pull_request'":                               false,
		"github.event_name == 'merge_group' || github.event_name == 'push'": false,
		"${{ !(github.event_name == 'pull_request') }}":                     false,
		"needs.changes.outputs.api":                                         false,
	} {
		if got := parse(t, "jobs:\n  ci:\n    if: "+condition).Jobs()[0].NeverRunsOnPush(); got != want {
			t.Errorf("%s: got %t", condition, got)
		}
	}
}

func TestWhichJobsWaitForOurCheck(t *testing.T) {
	for step, want := range map[string]bool{
		"uses: upsidr/merge-gatekeeper@v1":                                    true,
		"uses: upsidr/merge-gatekeeper@v1, with: {ignored: 'a,Submit Queue'}": false,
		"uses: lewagon/wait-on-check-action@v1, with: {check-name: test}":     false,
		"uses: actions/checkout@v4":                                           false,
	} {
		if got := parse(t, "jobs: {ci: {steps: [{"+step+"}]}}").Jobs()[0].WaitsFor("Submit Queue"); got != want {
			t.Errorf("%s: got %t", step, got)
		}
	}
}
