package workflow

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const candidate = "submit-queue/main/1"

// applied gives a file as it is after git has applied its diff.
func applied(t *testing.T, source string) string {
	t.Helper()
	diff, err := Parse("my ci.yml", []byte(source)).Diff(candidate)
	if err != nil || diff == "" {
		t.Fatalf("%q: got %q, %v", source, diff, err)
	}
	git := exec.CommandContext(t.Context(), "git", "apply")
	git.Dir, git.Stdin, git.Env = t.TempDir(), strings.NewReader(diff), []string{"GIT_CONFIG_NOSYSTEM=1"}
	file := filepath.Join(git.Dir, "my ci.yml")
	if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s\n%s", err, out, diff)
	}
	after, _ := os.ReadFile(file)
	return string(after)
}

func TestGitAppliesTheChangeToATrigger(t *testing.T) {
	const push = "  push:\n    branches: [\"submit-queue/**\"]\n"
	for before, after := range map[string]string{
		"on: pull_request\n\n# the work\njobs: {}\n":                  "on:\n  pull_request:\n" + push + "\n# the work\njobs: {}\n",
		"on:\n- pull_request\n- merge_group\njobs: {}\n":              "on:\n  pull_request:\n  merge_group:\n" + push + "jobs: {}\n",
		"'on':\n  pull_request: # all\n    types: [opened]":           "'on':\n  pull_request: # all\n    types: [opened]\n" + push,
		"on:\n  push:\n    branches: [ main ] # [a]\n":                "on:\n  push:\n    branches: [ main, \"submit-queue/**\" ] # [a]\n",
		"on:\n  push:\n    branches: main\n":                          "on:\n  push:\n    branches: [main, \"submit-queue/**\"]\n",
		"on:\n  push:\n    branches: [\n      main,\n    ]\n":         "on:\n  push:\n    branches: [main, \"submit-queue/**\"]\n",
		"on:\n  push:\n    tags: [v*]\n":                              "on:\n  push:\n    tags: [v*]\n    branches: [\"submit-queue/**\"]\n",
		"on:\n  push:\n    paths:\n      - a\n  pull_request:\n":      "on:\n  push:\n  pull_request:\n",
		"on: {push: {branches: [main]}}\n":                            "on:\n  push:\n    branches: [main, \"submit-queue/**\"]\n",
		"\ufeffon:\r\n  push:\r\n    branches:\r\n    - main\r\n":     "\ufeffon:\r\n  push:\r\n    branches:\r\n    - main\r\n    - \"submit-queue/**\"\r\n",
		"on:\n  pull_request: &p\n    branches: [main]\n  push: *p\n": "on:\n  pull_request: &p\n    branches: [main]\n  push:\n    branches: [main, \"submit-queue/**\"]\n",
		"on:\n push:\n  branches:\n   - a # b\n  paths-ignore: [c]\n": "on:\n push:\n  branches:\n   - a # b\n   - \"submit-queue/**\"\n",
	} {
		if got := applied(t, before); got != after {
			t.Errorf("%q\n got %q\nwant %q", before, got, after)
		}
	}
}

func TestSomeTriggersAreLeftAlone(t *testing.T) {
	for source, want := range map[string]error{
		"on: [push, pull_request]":                                  nil,
		"on:\n  push:\n    branches-ignore: ['*/**']\n":             ErrByHand,
		"on:\n  push: &p\n    branches: [main]\n  pull_request: *p": ErrByHand,
		"{on: pull_request}":                                        ErrByHand,
	} {
		if diff, err := Parse("ci.yml", []byte(source)).Diff(candidate); diff != "" || !errors.Is(err, want) {
			t.Errorf("%q: got %q, %v", source, diff, err)
		}
	}
}

func FuzzDiff(f *testing.F) {
	f.Add("on:\n  push:\n    branches:\n    - main # x\n    paths: [a,\n      b]\r  pull_request: &a {}\njobs: *a")
	f.Add("on: [a")
	f.Fuzz(func(t *testing.T, source string) {
		if diff, err := Parse("ci.yml", []byte(source)).Diff(candidate); err != nil && diff != "" {
			t.Errorf("got both %q and %v", diff, err)
		}
	})
}
