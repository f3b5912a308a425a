package app

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/doctor"
	"github.com/submit-queue/submit-queue/internal/sandbox"
)

const organizationRules = ".github/submit-queue-org.yaml"

// create adds a repository to acme, with one file.
func (n *newcomer) create(name, path, content string) {
	n.t.Helper()
	n.must(n.Do("admin", "POST", "/orgs/acme/repos", map[string]any{"name": name}, nil))
	_, err := n.Commit("acme/"+name, sandbox.Change{Files: map[string]string{path: content}})
	n.must(err)
}

func (n *newcomer) requireOnMain(repo string, checks ...string) {
	n.t.Helper()
	n.must(n.Do("admin", "PUT", "/repos/"+repo+"/branches/main/protection", map[string]any{
		"required_status_checks": map[string]any{"strict": false, "contexts": checks},
		"enforce_admins":         false, "required_pull_request_reviews": nil, "restrictions": nil,
	}, nil))
}

func TestCheckConfigOfAnOrganization(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir(".github", 0o755); err != nil {
		t.Fatal(err)
	}
	const rules = "repositories: [api]\nslots: 7\nlabels: {blocking: wait}\noverrides:\n  - repositories: api\n    max_batch: 3\n"
	if err := os.WriteFile(organizationRules, []byte(rules), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, run := range []invocation{
		{args: "check-config", stdout: `with a rules file, and ["api"]`, stderr: organizationRules + " is valid"},
		{args: "check-config " + organizationRules, stdout: "slots: 7\nmax_batch: 40\n"},
		{args: "check-config --repo acme/api " + organizationRules, stdout: "max_batch: 3 # " + organizationRules + ":6\n"},
		{args: "check-config --repo web --org " + organizationRules, stdout: "web has no queue"},
		{args: "check-config - --repo api --org " + organizationRules, stdin: "\nslots: 2", stdout: "slots: 2 # standard input:2\n"},
		{args: "check-config - --org " + organizationRules, stdin: "labels: {required: wait}", code: exitFailed, stderr: "standard input is not valid:\n  together with"},
		{args: "check-config --org -", stdin: "publish: []", code: exitFailed, stderr: "line 1: publish is valid only"},
		{args: "check-config - --org -", code: exitUsage, stderr: "only one file"},
	} {
		run.check(t)
	}
}

func TestCheckConfigReadsARepositorysRulesFromGitHub(t *testing.T) {
	n := newPatient(t, "")
	const command = "check-config --repo acme/widgets"
	n.run(command, exitOK, "no acme/.github that you can read", `queue: ["ci"] # acme/widgets/`+doctorRules+":1\n")
	n.create(".github", organizationRules, "checks: {queue: other}\nslots: 7\n")
	n.run(command, exitOK, `queue: ["ci"] # acme/widgets/`, "slots: 7 # acme/.github/"+organizationRules+":2\n", "max_batch: 40\n")
	n.push("main", doctorRules, strings.Repeat("#", 70_000))
	n.run(command, exitFailed, "64 KiB")
	n.run("check-config --repo acme/absent", exitFailed, "check the name")
	n.run("check-config --repo widgets", exitFailed, "OWNER/REPO")
}

func TestDoctorExaminesAnOrganization(t *testing.T) {
	n := newPatient(t, "")
	n.create(".github", organizationRules, "repositories: [web]\n")
	n.create("web", "README.md", "")
	n.create("legacy", "README.md", "")
	n.create("attic", "README.md", "")
	n.must(n.Do("admin", "PATCH", "/repos/acme/attic", map[string]any{"archived": true}, nil))
	head := n.push("topic", "a", "")
	n.admin("POST", "/pulls", map[string]any{"title": "Add a", "head": "topic", "base": "main"})
	n.admin("POST", "/statuses/"+head, map[string]any{"context": "tide", "state": "pending"})
	n.must(n.Drain(t.Context()))

	out := n.run("doctor --org acme", exitFailed, "Examined 5 of 5", "main of acme/.github is unprotected")
	for _, row := range []string{
		`\.github +not opted in`, `attic +archived`, `legacy +not opted in`, `web +not ready +FAIL: none is required`,
		`widgets +ready +warn: Tide may still merge into main: "tide" is on #1`,
	} {
		if !regexp.MustCompile("(?m)^" + row).MatchString(out) {
			t.Errorf("no row %s in:\n%s", row, out)
		}
	}
	n.run("doctor acme/legacy", exitFailed, "has not opted in")

	n.requireOnMain("acme/.github", "ci")
	n.requireOnMain("acme/web", "ci", "tide")
	n.run("doctor --org acme", exitFailed, `main requires "tide", which only Tide reports`)
	n.requireOnMain("acme/web", "ci")
	n.run("doctor --org ACME", exitOK)
	if slices.ContainsFunc(n.Calls(), func(c sandbox.Call) bool { return c.App && (c.Write() || c.Git) }) {
		t.Error("it wrote to GitHub")
	}

	n.run("doctor --org nobody", exitFailed, "not installed on nobody")
	n.run("doctor --org acme --build", exitUsage, "one repository")
	n.run("doctor --json acme/web", exitUsage, "--org")
}

func TestDoctorFindsAnOrganizationsRulesInTheWrongFolder(t *testing.T) {
	n := newPatient(t, "")
	n.run("doctor --org acme", exitOK, "reaches no acme/.github", "keeps its last rules")
	n.create(".github", "submit-queue-org.yaml", "slots: 1\n")
	n.requireOnMain("acme/.github", "ci")
	for _, command := range []string{"doctor --org acme", "doctor acme/widgets"} {
		n.run(command, exitFailed, "at the root of acme/.github is not read", "Move it to "+organizationRules)
	}
}

func TestDoctorLeavesTheServerAQuarterOfTheAllowance(t *testing.T) {
	n := newPatient(t, "")
	for i := range 12 {
		n.create(fmt.Sprint("r", i), doctorRules, "checks: {queue: ci}")
	}
	n.must(n.Drain(t.Context()))
	const allowance = 120
	n.SetRateLimit(allowance, time.Hour, http.StatusForbidden)

	var out strings.Builder
	code := Run(t.Context(), []string{"doctor", "--org", "acme", "--json"}, nil, &out, io.Discard)
	var found doctor.Organization
	n.must(json.Unmarshal([]byte(out.String()), &found))
	states := map[doctor.State]int{}
	for _, r := range found.Repositories {
		states[r.State]++
	}
	if code != exitFailed || states[doctor.Ready] == 0 || states[doctor.NotExamined] == 0 || states[doctor.Ready]+states[doctor.NotExamined] != 13 {
		t.Errorf("exit %d with %v", code, states)
	}
	if slices.ContainsFunc(n.Calls(), func(c sandbox.Call) bool { return c.Status == http.StatusForbidden }) {
		t.Error("it ran into the limit")
	}
}
