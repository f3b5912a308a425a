package app

import (
	"os"
	"os/exec"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestInitDraftsRulesInAPublicClone(t *testing.T) {
	n := newNewcomer(t, sandbox.Options{})
	report := func(sha string, checks ...string) {
		for _, check := range checks {
			n.admin("POST", "/statuses/"+sha, map[string]any{"context": check, "state": "success"})
		}
	}
	report(n.push("main", "docs/README", "hello"), "unit tests", "deploy")
	report(n.push("fix", "fix", "done"), "unit tests", "cla")
	n.admin("POST", "/pulls", map[string]any{"title": "Fix", "head": "fix", "base": "main"})

	n.run("init", exitFailed, "no git remote here", "OWNER/REPO")
	n.must(exec.Command("git", "clone", "--quiet", n.URL()+"/acme/widgets.git", ".").Run())
	t.Chdir("docs")
	n.run("init", exitOK, "Wrote ../.github/submit-queue.yaml", `["unit tests"]`, "submit-queue/**", "by hand")
	t.Chdir("..")
	n.run("check-config", exitOK, `queue: ["unit tests"]`)
	n.run("init --output=-", exitOK, `#   - "cla"`, `#   - "deploy"`)

	n.must(os.Rename(".github/submit-queue.yaml", ".github/submit-queue.yml"))
	n.run("init", exitFailed, "submit-queue.yml exists", "--force")
	n.run("init --force", exitOK, "Wrote .github/submit-queue.yml")
}

func TestInitReadsAPrivateRepositoryWithATokenOrTheApp(t *testing.T) {
	n := newNewcomer(t, sandbox.Options{})
	n.push("main", "README", "hello")
	n.admin("PATCH", "", map[string]any{"private": true, "allow_merge_commit": false})
	n.admin("PUT", "/branches/main/protection", map[string]any{
		"required_status_checks": map[string]any{"strict": false, "contexts": []string{"ci"}},
		"enforce_admins":         false, "required_pull_request_reviews": nil, "restrictions": nil,
	})
	const command = "init acme/widgets --output=-"
	n.run(command, exitFailed, "GH_TOKEN")
	t.Setenv("GITHUB_TOKEN", "writer") // who may not read the protection itself
	n.run(command, exitOK, `#   - "ci"`, "method: squash")
	t.Setenv("GITHUB_TOKEN", "")
	n.useApp()
	n.run(command, exitOK, `#   - "ci"`, "method: squash")
}

func TestInitOnAnEmptyRepositorySaysWhatIsMissing(t *testing.T) {
	n := newNewcomer(t, sandbox.Options{})
	n.run("init acme/widgets", exitOK, "found no check")
	n.run("check-config", exitOK, "nothing merges")
}

func TestInitDoesNotGuessThatAnotherHostIsGitHub(t *testing.T) {
	n := newNewcomer(t, sandbox.Options{})
	n.run("init git@git.invalid:acme/widgets.git", exitFailed, "is on git.invalid", "--github-url")
	if calls := n.Calls(); len(calls) > 0 {
		t.Errorf("called %v", calls)
	}
}
