package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/view"
)

const (
	reuseRules = "checks: {queue: [ci], reuse: true}\n"
	monoRules  = "checks:\n  queue: [api, web]\n  inputs: {api: api/**, web: web/**}\n  inert: docs/**\n"
)

// monorepo plays a CI that asks what it can skip, and whose checks api and web fail on a bad file in their folders.
type monorepo struct {
	*world
	// passed holds the contents of each folder on which its check has done its work.
	passed map[string]bool
}

func newMonorepo(t *testing.T, rules string) *monorepo {
	m := &monorepo{world: newWorld(t, withOnlyRules(rules), withFiles(files{"api/a": "0", "web/a": "0"})), passed: map[string]bool{}}
	for _, check := range []string{"api", "web"} {
		m.test(check, m.gh.Files(widgets, "main"))
	}
	m.ci.decide(func(c *candidate) verdicts {
		v := verdicts{}
		for _, check := range []string{"api", "web"} {
			if v[check] = "success"; !strings.Contains(c.branch, "--skip-"+check+"--") {
				v[check] = m.test(check, c.files)
			}
		}
		return v
	})
	m.ci.covered = func(sha string) bool {
		tree := m.gh.Files(widgets, sha)
		return m.passed[folder("api", tree)] && m.passed[folder("web", tree)]
	}
	return m
}

func folder(name string, tree files) string {
	tree = maps.Clone(tree)
	maps.DeleteFunc(tree, func(path, _ string) bool { return !strings.HasPrefix(path, name+"/") })
	return fmt.Sprint(tree)
}

// test is called under the CI's lock.
func (m *monorepo) test(check string, tree files) (state string) {
	if tree[check+"/bad"] != "" {
		return "failure"
	}
	m.passed[folder(check, tree)] = true
	return "success"
}

// change opens a pull request whose own checks pass, and run as their path filters say.
func (m *monorepo) change(changed files) *pr {
	p := m.propose(draft{files: changed, untested: true})
	for path := range changed {
		if check, _, _ := strings.Cut(path, "/"); check != "docs" {
			m.ci.mu.Lock()
			m.test(check, m.gh.Files(widgets, p.head))
			m.ci.mu.Unlock()
			p.status(check, "success")
		}
	}
	return p
}

func (w *world) wantRuns(want ...string) {
	w.t.Helper()
	var got []string
	for _, c := range w.ci.candidates() {
		got = append(got, c.branch)
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("CI ran %q, want %q", got, want)
	}
}

// trustHeads tells the audit that a commit with the tree of one of these heads has been tested.
func (w *world) trustHeads(prs ...*pr) {
	w.ci.covered = func(sha string) bool {
		return slices.ContainsFunc(prs, func(p *pr) bool { return maps.Equal(w.gh.Files(w.repo, p.head), w.gh.Files(w.repo, sha)) })
	}
}

func TestAFreshPullRequestLandsWithNoRun(t *testing.T) {
	for name, story := range map[string]struct{ rules, protection, way string }{
		"merge":              {way: "fast-forward"},
		"squash":             {rules: "merge: {method: squash}", way: "api"},
		"rebase":             {rules: "merge: {method: rebase}", way: "api"},
		"a required check":   {protection: `["ci"]`, way: "api"},
		"our check required": {protection: `["Submit Queue"]`, way: "fast-forward"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, withOnlyRules(reuseRules+story.rules))
			if story.protection != "" {
				w.protect(`"required_status_checks": {"strict": false, "contexts": ` + story.protection + `}`)
			}
			fresh, behind := w.open("a"), w.open("b")
			w.trustHeads(fresh)

			w.approve(fresh)

			w.wantMerged(fresh)
			w.wantRuns()
			fresh.wantComment("Candidate that needed no run", "Not run: `ci` had passed on the same inputs, on "+fresh.head, "the head of "+fresh.String())
			receipt := decoded[view.Pull](w.visitor(""), "GET "+fresh.apiPath(), "").Receipt
			if len(receipt.Spared) != 1 || string(receipt.Spared[0].Commit) != fresh.head || string(receipt.Way) != story.way {
				t.Errorf("the receipt is %+v", receipt)
			}

			w.approve(behind)
			w.wantMerged(behind)
			w.wantRuns("submit-queue/main/2")
			w.visitor("").shows(widgetsAPI+"/insight", `"saved_runs":1`)
			w.wantNoCandidateBranches()
		})
	}
}

func TestSomeOwnRunsProveNothing(t *testing.T) {
	for name, open := range map[string]func(*world) *pr{
		"a fork's": func(w *world) *pr { return w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true}) },
		"from before a retarget": func(w *world) *pr {
			w.cut("elsewhere")
			p := w.propose(draft{files: files{"a": "1"}, base: "elsewhere"})
			w.later()
			p.edit("base", "main")
			w.later()
			return p
		},
		"of the base": func(w *world) *pr {
			p := w.propose(draft{files: files{"a": "1"}, untested: true})
			w.gh.StartWorkflow(widgets, p.head, sandbox.Trigger{Event: "pull_request_target"}, "ci").Set("ci", sandbox.Success)
			return p
		},
		"with a base that changed and changed back": func(w *world) *pr {
			p := w.open("a")
			w.commit("main", files{"README.md": "other\n"})
			w.commit("main", files{"README.md": "widgets\n"})
			return p
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, withOnlyRules(reuseRules))
			p := open(w)
			w.approve(p)
			w.wantMerged(p)
			w.wantRuns("submit-queue/main/1")
		})
	}
}

func TestATryAndAnActionsRunStandForARun(t *testing.T) {
	w := newWorld(t, withOnlyRules(reuseRules))
	own := w.propose(draft{files: files{"a": "1"}, untested: true})
	w.gh.StartWorkflow(widgets, own.head, onPull, "ci").Set("ci", sandbox.Success)
	w.approve(own)
	w.wantMerged(own)
	fork := w.propose(draft{files: files{"b": "1"}, author: "outsider", fork: true})
	w.trustHeads(own, fork)
	w.later()
	fork.say("reviewer", "/try")
	fork.wantComment("passed")
	w.restart()

	w.approve(fork)

	fork.wantComment("had passed on the same inputs", "candidate 2", "https://ci.example/")
	w.wantRuns("submit-queue/main/2")
}

func TestOnlyTheChecksThatReadAChangeRun(t *testing.T) {
	m := newMonorepo(t, monoRules)
	docs, api := m.change(files{"docs/a.md": "1"}), m.change(files{"api/a": "1"})

	m.approve(docs)
	docs.wantComment("Not run: `api` was not needed", "Not run: `web` was not needed")
	m.approve(api)
	api.wantComment("Checks: [`api`]", "Not run: `web` was not needed")

	m.wantRuns("submit-queue/main/2--skip-web--")
	m.visitor("").shows(fmt.Sprintf("/repos/%s/pulls/%d", widgets, api.number), "was not needed")
	m.visitor("").shows(fmt.Sprintf("/repos/%s/pulls/%d", widgets, docs.number), "Needed no run")
	m.wantNoCandidateBranches()
}

func TestRequiredChecksMustStillReportOnAFastForward(t *testing.T) {
	m := newMonorepo(t, monoRules)
	m.protect(`"required_status_checks": {"strict": false, "contexts": ["api", "web"]}`)
	docs := m.change(files{"docs/a.md": "1"})

	m.approve(docs)

	docs.wantComment("was not needed", "fast-forward")
	m.wantRuns("submit-queue/main/1--skip-api--skip-web--")
}

func TestAnOwnRunOutlivesChangesThatItsCheckDoesNotRead(t *testing.T) {
	m := newMonorepo(t, monoRules+"  reuse: true\n")
	api, web, moreAPI := m.change(files{"api/a": "1"}), m.change(files{"web/a": "1"}), m.change(files{"api/b": "1"})

	for _, p := range []*pr{api, web, moreAPI} {
		m.approve(p)
		m.wantMerged(p)
	}

	m.wantRuns("submit-queue/main/3--skip-web--")
}

func TestNeighboursLandOnTheChecksThatPassed(t *testing.T) {
	m := newMonorepo(t, monoRules+"  reuse: true\n  pull_request: []\n")
	bad, web, api := m.change(files{"api/bad": "1"}), m.change(files{"web/a": "1"}), m.change(files{"api/b": "1"})

	m.approve(bad, web, api)

	m.wantMerged(web, api)
	bad.wantComment("ejected", "`api`")
	m.wantNoCandidateBranches()
}

func TestJobsThatFailWhenToldToSkipDoNotUndoEachOtherForEver(t *testing.T) {
	m := newMonorepo(t, monoRules+"  reuse: true\n")
	m.ci.decide(func(c *candidate) verdicts {
		v := verdicts{}
		for _, check := range []string{"api", "web"} {
			if v[check] = "failure"; !strings.Contains(c.branch, "--skip-"+check+"--") {
				v[check] = m.test(check, c.files)
			}
		}
		return v
	})
	p := m.change(files{"api/a": "1", "web/a": "1"})
	m.commit("main", files{"web/b": "1"})

	m.approve(p)

	m.wantMerged(p)
	m.wantRuns("submit-queue/main/1--skip-api--", "submit-queue/main/2")
}

func TestWhatTheMergeAPIWouldRefuseIsBuiltAgainToBePushed(t *testing.T) {
	m := newMonorepo(t, monoRules+"max_batch: 1\n")
	m.protect(`"required_status_checks": {"strict": false, "contexts": ["api", "web"]}`)
	squashed, filtered := m.change(files{"api/a": "1", "web/a": "1"}), m.change(files{"api/b": "1"})
	squashed.label("reviewer", "queue/merge-method-squash")
	m.ci.pause()
	m.approve(squashed)
	first := m.ci.await(1)
	m.approve(filtered)
	m.ci.await(2)
	m.ci.mu.Lock()
	m.ci.report(first, m.ci.judge(first))
	m.ci.mu.Unlock()
	m.wantMerged(squashed)

	m.ci.resume()

	filtered.wantComment("Landed: ", "fast-forward")
}

func TestNewListsVoidWhatWasSkippedByTheOld(t *testing.T) {
	m := newMonorepo(t, monoRules)
	m.commit("release-1", files{"version": "1"})
	m.ci.pause()
	p := m.propose(draft{files: files{"api/a": "1"}, base: "release-1"})
	p.status("api", "success")
	p.status("web", "success")
	m.approve(p)
	m.ci.await(1)

	m.commit("main", files{rulesPath: strings.Replace(monoRules, "web: web/**", "web: [web/**, api/**]", 1)})
	m.quiet()
	m.ci.resume()

	m.wantMerged(p)
	m.wantRuns("submit-queue/release-1/1--skip-web--", "submit-queue/release-1/2")
}
