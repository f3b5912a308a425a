package scenario

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

const tideConfig = `tide:
  queries:
    - orgs: [acme]
      excludedRepos: [acme/api]
      labels: [lgtm, approved]
      missingLabels: [do-not-merge/hold]
    - repos: [acme/api]
      labels: [lgtm, approved, "cla: yes"]
      missingLabels: [needs-kind]
  merge_method:
    acme/docs: squash
  context_options:
    required-contexts: [ci]
`

// underTide gives a repository the protection that Tide has, and an approver without write access.
func (w *world) underTide() {
	w.commit("main", files{"OWNERS": "approvers: [reader]\n"})
	w.protect(`"required_status_checks": {"strict": false, "contexts": ["ci", "tide"]}`)
}

// mergeAsTide takes a pull request through the old queue.
func (w *world) mergeAsTide(file string) {
	p := w.open(file)
	p.say("reader", "/approve")
	w.approve(p)
	p.status("tide", "success")
	w.wantOpen(p)
	p.mergeByHand("merge")
}

func TestAnOrganizationMovesOverFromTideOneRepositoryAtATime(t *testing.T) {
	w := newWorld(struct{ testing.TB }{t}, withOptIn(), withoutRules()) // not in parallel, since it sets variables
	w.gh.AddUser("reader", sandbox.RoleRead)
	home := w.create(dotGitHub, false, files{"README.md": "acme\n"})
	home.protect(`"required_pull_request_reviews": {"required_approving_review_count": 1}`)
	api, docs := w.create("acme/api", false, files{"README.md": "api\n"}), w.create("acme/docs", false, files{"README.md": "docs\n"})
	repositories := []*world{w, api, docs}
	for _, repo := range repositories {
		repo.underTide()
	}
	w.quiet()
	r := newReader(t, home, "moving.md")
	t.Setenv("SUBMIT_QUEUE_OPT_IN", "true")
	w.ok(os.WriteFile("../config.yaml", []byte(tideConfig), 0o600))

	// Import, and merge the file with nobody listed.
	r.typeNext()
	imported, err := os.ReadFile(orgPath)
	w.ok(err)
	listing := func(names ...string) string {
		return strings.Replace(string(imported), `repositories: ["*"]`, "repositories: ["+strings.Join(names, ", ")+"]", 1)
	}
	w.ok(os.WriteFile(orgPath, []byte(listing()), 0o600))
	r.typeNext()
	w.setOrganization(listing())

	var moved []string
	doctor := r.blocks
	for i, repo := range repositories {
		for _, waiting := range repositories[i:] {
			waiting.mergeAsTide(fmt.Sprint("by-tide-", i))
			waiting.wantLeftAlone()
		}

		repo.commit("main", files{".github/workflows/ci.yml": "on:\n  pull_request:\n  push: {branches: [main, 'submit-queue/**']}\njobs: {ci: {}}\n"})
		repo.protect(`"required_status_checks": {"strict": false, "contexts": ["ci"]}`)
		moved = append(moved, strings.TrimPrefix(repo.repo, "acme/"))
		w.setOrganization(listing(moved...))
		w.quiet()
		r.blocks = doctor
		table := r.typeNext()
		for j, other := range repositories {
			row := strings.TrimPrefix(other.repo, "acme/") + map[bool]string{true: " +ready", false: " +not opted in"}[j <= i]
			if !regexp.MustCompile("(?m)^" + row).MatchString(table) {
				t.Fatalf("no row %q in:\n%s", row, table)
			}
		}

		p := repo.open("by-the-queue")
		w.later()
		p.say("reviewer", "/lgtm")
		p.say("reader", "/approve")
		if repo == api {
			p.wantLabels("approved", "lgtm")
			p.wantCheck("`cla: yes`")
			p.label("admin", "cla: yes")
		}
		p.wantComment("Automatic merge from submit-queue")
		if tip, _ := w.gh.Lookup(repo.repo, "main"); (len(tip.Parents) == 1) != (repo == docs) {
			t.Errorf("only acme/docs squashes, and the tip of %s has %d parents", repo.repo, len(tip.Parents))
		}
	}
	if len(r.blocks) > 0 {
		t.Errorf("%d blocks of the guide are left", len(r.blocks))
	}
}
