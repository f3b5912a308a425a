package app

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/queue"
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

func TestInitChoosesReviewsUnlessProwsLabelsAreInUse(t *testing.T) {
	n := newNewcomer(t, sandbox.Options{})
	n.push("main", ".github/renovate.json5", "{}")
	n.admin("PATCH", "", map[string]any{"merge_commit_title": "PR_TITLE", "merge_commit_message": "PR_BODY"})
	const command = "init acme/widgets --output=-"
	// The server has made its default labels, for want of a rules file.
	for _, label := range message.Labels(queue.Gate{Rules: config.File{}.For("main")}) {
		n.admin("POST", "/labels", map[string]any{"name": label.Name, "description": label.Description, "color": label.Color})
	}
	n.run(command, exitOK, "by: reviews", "reviews: 1", `authors: ["renovate[bot]"]`, `subject: "{title} (#{number})"`, `body: "{description}"`)

	n.push("fix", "fix", "done")
	n.admin("POST", "/pulls", map[string]any{"title": "Fix", "head": "fix", "base": "main"})
	n.admin("POST", "/issues/1/labels", map[string]any{"labels": []string{"lgtm"}})
	if draft := n.run(command, exitOK, "allow_self_approval"); strings.Contains(draft, "admission") || strings.Contains(draft, "message:") {
		t.Error(draft)
	}
	n.run(command+" --admission=reviews", exitOK, "by: reviews")
}
