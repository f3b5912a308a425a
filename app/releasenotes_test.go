package app

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/queue"
)

func TestReleaseNotesFromAClone(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	git := func(args ...string) {
		t.Helper()
		args = append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)
		if out, err := exec.Command("git", args...).CombinedOutput(); err != nil {
			t.Fatalf("git %v: %v\n%s", args, err, out)
		}
	}
	land := func(n queue.Number, method config.Method, note string) {
		pr := queue.PullRequest{Number: n, HeadOwner: "ann", HeadBranch: "topic", Title: "A change", Body: "```release-note\n" + note + "\n```"}
		git("-C", "clone", "commit", "--allow-empty", "-m", queue.Message{PR: pr, Method: method}.String())
	}
	git("init", "-b", "main", "clone")
	land(1, config.MethodMerge, "Already released.")
	git("-C", "clone", "tag", "v1")
	land(2, config.MethodMerge, "Accepts <gzip>.")
	land(3, config.MethodSquash, "NONE")
	land(4, config.MethodSquash, "Action required: migrate.")
	git("-C", "clone", "switch", "-c", "release", "v1")
	git("-C", "clone", "merge", "--no-ff", "-m", "Merge main", "main")
	git("clone", "--no-local", "--depth=2", "clone", "shallow")

	const notes = "## Action required\n\n- Action required: migrate. (#4)\n\n## Changes\n\n- Accepts <gzip>. (#2)\n"
	for _, args := range []string{"release-notes -C clone v1..main", "release-notes -C clone v1..release"} {
		if got := (invocation{args: args, stderr: ": 3. With a release note: 2."}).check(t); got != notes {
			t.Errorf("%s printed:\n%s", args, got)
		}
	}
	var entries []releasenotes.Entry
	printed := invocation{args: "release-notes -C clone --json v1.."}.check(t)
	if err := json.Unmarshal([]byte(printed), &entries); err != nil || len(entries) != 2 || !entries[0].ActionRequired || len(entries[1].Commit) != 40 {
		t.Errorf("%v in:\n%s", err, printed)
	}
	for _, run := range []invocation{
		{args: "release-notes -C clone main..main", stdout: "No release notes."},
		{args: "release-notes -C clone --json main..main", stdout: "[]"},
		{args: "release-notes -C shallow HEAD~..HEAD", stderr: "This clone is shallow"},
		{args: "release-notes -C clone v1", code: exitUsage, stderr: "write FROM..TO"},
		{args: "release-notes -C clone v0..main", code: exitFailed, stderr: "git fetch --tags"},
		{args: "release-notes -C absent v1..main", code: exitFailed, stderr: "-C must name a clone"},
		{args: "release-notes -C clone -- --output=a..b", code: exitFailed, stderr: "--output=a..b"},
	} {
		run.check(t)
	}
}

func TestReleaseNotesFromGitHub(t *testing.T) {
	n := newNewcomer(t, sandbox.Options{})
	n.push("main", "README", "hello")
	for i, note := range []string{"Accepts gzip.", "NONE", "Edited since.", "", "NONE"} {
		branch := fmt.Sprint("topic-", i)
		n.push(branch, branch, "done")
		n.admin("POST", "/pulls", map[string]any{"title": "Fix", "head": branch, "base": "main", "body": "```release-note\r\n" + note + "\r\n```"})
	}
	n.must(exec.Command("git", "clone", "--quiet", n.URL()+"/acme/widgets.git", "clone").Run())
	for _, message := range []string{
		"Mention an issue (#99)", "Fix (#1)\n\n* a commit", "Merge pull request #2 from ann/topic\n\nFix", "Fix (#3)\n\n```release-note\nAs merged.\n```",
	} {
		n.must(exec.Command("git", "-C", "clone", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", message).Run())
	}
	n.run("release-notes -C clone HEAD~4..HEAD", exitOK, "With a release note: 1.", "release-note block: 3. --github")
	n.run("release-notes -C clone HEAD~4..HEAD acme/widgets", exitUsage, "only with --github")
	n.run("release-notes -C clone --github HEAD~4..HEAD", exitFailed, "GH_TOKEN")

	t.Setenv("GITHUB_TOKEN", "writer")
	const notes = "- Accepts gzip. (#1)\n- As merged. (#3)\n"
	before := len(n.Calls())
	if out := n.run("release-notes -C clone --github HEAD~3..HEAD", exitOK, notes); strings.Contains(out, "--github") {
		t.Errorf("it advises the flag that was given:\n%s", out)
	}
	if calls := n.Calls()[before:]; len(calls) > 2 {
		t.Errorf("want one call for the repository and one for its pull requests, not %v", calls)
	}
	n.run("release-notes -C clone --github HEAD~4..HEAD acme/widgets", exitOK, notes, "no pull request of acme/widgets: 1.")

	// A cherry-pick with no note takes its original's, unless it says that it needs none.
	for _, message := range []string{"Fix (#1) (#5)", "Automated cherry pick of #3: Fix\n#2: Fix (#4)\n\n* a commit"} {
		n.must(exec.Command("git", "-C", "clone", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", message).Run())
	}
	n.run("release-notes -C clone --github HEAD~2..HEAD", exitOK, "- Edited since. (#4)\n", "With a release note: 1.")
	n.run("release-notes -C clone --github HEAD~5..HEAD", exitOK, notes, "With a release note: 2.")
}
