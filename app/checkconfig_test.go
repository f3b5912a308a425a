package app

import (
	"os"
	"strings"
	"testing"
)

// invocation is one run of the command line and what it should give.
type invocation struct {
	args, stdin    string
	code           int
	stdout, stderr string // parts of them
}

func (want invocation) check(t *testing.T) (stdout string) {
	t.Helper()
	var out, errs strings.Builder
	code := Run(t.Context(), strings.Fields(want.args), strings.NewReader(want.stdin), &out, &errs)
	if code != want.code || !strings.Contains(out.String(), want.stdout) || !strings.Contains(errs.String(), want.stderr) {
		t.Errorf("exit %d\nstdout: %s\nstderr: %s\nwant %+v", code, &out, &errs, want)
	}
	return out.String()
}

func TestCheckConfig(t *testing.T) {
	t.Chdir(t.TempDir())
	invocation{args: "check-config", code: exitFailed, stderr: "there is no .github/submit-queue.yaml here"}.check(t)

	if err := os.Mkdir(".github", 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(".github/submit-queue.yml", []byte("slots: 7\noverrides: {branches: release-*, slots: 1}"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, run := range []invocation{
		{args: "check-config", stdout: "slots: 7\n", stderr: ".github/submit-queue.yml is valid"},
		{args: "check-config", stdout: "---\n# Rules of \"release-*\"\n"},
		{args: "check-config --branch release-2", stdout: "slots: 1\n"},
		{args: "check-config -", stdout: "With none, nothing merges"},
		{args: "check-config -", stdin: "slot: 1\nmax_batch: 0", code: exitFailed, stderr: "did you mean \"slots\"?\n  line 2: max_batch"},
		{args: "check-config -", stdin: strings.Repeat("#", 1<<20), code: exitFailed, stderr: "64 KiB"},
		{args: "check-config absent.yaml", code: exitFailed, stderr: "absent.yaml: no such file"},
	} {
		run.check(t)
	}
}
