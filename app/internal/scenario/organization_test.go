package scenario

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/sandbox"
)

const (
	dotGitHub = "acme/.github"
	orgPath   = ".github/submit-queue-org.yaml"
)

// create makes a repository with a first commit, and returns the world as seen from it.
func (w *world) create(repo string, private bool, first files) *world {
	w.t.Helper()
	w.ok(w.gh.Do("admin", "POST", "/orgs/acme/repos", map[string]any{"name": strings.TrimPrefix(repo, "acme/"), "private": private}, nil))
	w.in(repo).commit("main", first)
	return w.in(repo)
}

// withoutRules leaves acme/widgets with no rules file of its own.
func withoutRules() option { return func(w *world) { delete(w.first, rulesPath) } }

// withOrganization gives acme a public .github with these rules, and acme/widgets none of its own.
func withOrganization(rules string) option {
	return func(w *world) {
		withoutRules()(w)
		w.create(dotGitHub, false, files{orgPath: rules})
	}
}

func withOptIn() option { return withSettings(func(s *config.Server) { s.OptIn = new(true) }) }

func (w *world) setOrganization(rules string) {
	w.t.Helper()
	w.in(dotGitHub).commit("main", files{orgPath: rules})
}

// wantLeftAlone holds the server to have written nothing in the repository, and never to have fetched it.
func (w *world) wantLeftAlone() {
	w.t.Helper()
	w.quiet()
	for _, c := range w.gh.Calls() {
		if c.App && (c.Write() || c.Git) && (strings.Contains(c.Path, w.repo+"/") || strings.Contains(c.Path, w.repo+".git")) {
			w.t.Errorf("%s is not left alone: %s %s", w.repo, c.Method, c.Path)
		}
	}
	w.visitor("admin").want(http.StatusNotFound, "GET /repos/"+w.repo, "")
}

func TestTheOrganizationsRulesLieBeneathARepositorys(t *testing.T) {
	w := newWorld(t, withOrganization(basicRules+"labels: {required: ship-it}\noverrides: [{repositories: doc*, labels: {required: proofread}}]"))
	docs := w.create("acme/docs", false, files{"README.md": "docs"})
	plain, overridden := w.open("a"), docs.open("a")
	plain.wantCheck("`ship-it`")
	overridden.wantCheck("`proofread`")
	w.visitor("").shows(widgetsAPI+"/help", "from the organization")

	w.setOrganization(basicRules + "labels: {required: ready}")
	plain.wantCheck("`ready`")
	docs.commit("main", files{rulesPath: "labels: {required: mine}"})
	overridden.wantCheck("`mine`")

	plain.label("reviewer", "ready")
	overridden.label("reviewer", "mine")
	w.wantMerged(plain, overridden)
}

func TestAPullRequestCannotBreakTheOrganizationsRules(t *testing.T) {
	w := newWorld(t, withOrganization(basicRules+"labels: {blocking: wait}\n"))
	home := w.in(dotGitHub)
	typo := home.propose(draft{files: files{orgPath: basicRules + "slotz: 2\n"}})
	contradiction := w.propose(draft{files: files{rulesPath: "labels: {required: wait}\n"}})
	fine := home.propose(draft{files: files{"profile/README.md": "We make widgets.\n"}})
	w.approve(typo, contradiction, fine)

	typo.wantCheck(orgPath, "line 2", "slots")
	contradiction.wantCheck("together with the organization's rules", "wait")
	w.wantMerged(fine)
	w.wantOpen(typo, contradiction)

	w.setOrganization(basicRules)
	w.wantMerged(contradiction)
}

func TestTheOrganizationsLastGoodRulesHold(t *testing.T) {
	w := newWorld(t, withOrganization(basicRules+"labels: {required: ship-it}"))
	w.setOrganization("checks: [\n")
	w.quiet()
	w.restart()

	late := w.create("acme/late", false, files{"README.md": "late"}).open("a")
	late.wantCheck("`ship-it`")
	w.quiet()
	w.visitor("").shows(widgetsPage, "last good rules hold", "not valid YAML")

	w.gh.SelectRepositories("acme", widgets)
	w.quiet()
	w.visitor("").shows(widgetsPage, "no longer reaches")
	p := w.open("a")
	p.label("reviewer", "ship-it")
	w.wantMerged(p)
}

func TestAnOrganizationsRulesThatWereNeverGoodMergeNothing(t *testing.T) {
	w := newWorld(t, withOrganization("labels: {requierd: [security]}"), withRules(""))
	p := w.open("a")
	w.approve(p)
	p.wantCheck("no valid version", "submit-queue-org.yaml", "required")
	w.wantOpen(p)

	_, err := w.gh.Commit(dotGitHub, sandbox.Change{Remove: []string{orgPath}})
	w.ok(err)
	w.wantMerged(p)
}

func TestALandingReadsTheOrganizationsRulesAgain(t *testing.T) {
	w := newWorld(t, withOrganization(basicRules), withFaults())
	w.ci.pause()
	p := w.open("a")
	w.approve(p)
	w.ci.await(1)
	w.quiet()

	mend := w.gh.Tamper(dropping("push"))
	w.setOrganization(basicRules + "labels: {required: [lgtm, approved, security]}")
	w.quiet()
	mend()
	reach := w.gh.Intercept(func(c sandbox.Call) (fault sandbox.Fault) {
		if c.App && strings.Contains(c.Path, dotGitHub) {
			fault.Status = http.StatusForbidden
		}
		return fault
	})
	w.ci.resume()
	w.until("the landing has failed to read them", func() bool { return strings.Contains(w.log.String(), "cannot read the organization's rules") })
	if p.read().Merged {
		t.Fatal("it merged while the rules could not be read")
	}

	reach()
	p.wantCheck("`security`")
	w.wantOpen(p)
	p.label("reviewer", "security")
	w.wantMerged(p)
}

func TestACheckThatTheOrganizationAddsCostsAGreenCandidateItsLanding(t *testing.T) {
	w := newWorld(t, withOrganization("checks: {queue: [ci], pull_request: []}"))
	w.ci.pause()
	p := w.open("a")
	w.approve(p)
	first := w.ci.await(1)
	w.quiet()

	defer w.gh.Tamper(dropping("push"))()
	w.setOrganization("checks: {queue: [ci, audit], pull_request: []}")
	w.ci.finish(first, verdicts{"ci": "success"})
	w.wantOpen(p)

	w.ci.finish(w.ci.await(2), verdicts{"ci": "success", "audit": "success"})
	w.wantMerged(p)
}

func TestAPrivateOrganizationFileLeaksNothing(t *testing.T) {
	w := newWorld(t, withoutRules())
	const rules = basicRules + `# secret remark
commands: {bots: [secret-bot]}
freeze: {windows: [{from: 2000-01-01, to: 2999-01-01, reason: secret launch}]}
overrides: [{repositories: [secret-project], slots: 1}]
`
	w.create(dotGitHub, true, files{orgPath: rules})
	w.quiet()
	w.setOrganization(rules + "secret_typo: 1\n")
	p := w.open("a")
	w.approve(p)
	p.wantCheck("frozen")
	p.say("writer", "/status\n/help")
	p.wantComment("frozen")
	w.quiet()

	public := w.visitor("")
	public.shows(widgetsPage, "submit-queue-org.yaml", "is invalid")
	shown := append(p.comments(), p.check().Output.Summary, public.shows("/"), public.shows(widgetsPage+"/help", "are private"))
	for _, path := range []string{"/queue", "/help", "/history", fmt.Sprint("/pulls/", p.number)} {
		shown = append(shown, public.shows(widgetsAPI+path), public.shows(widgetsPage+strings.TrimSuffix(path, "/queue")))
	}
	for _, text := range shown {
		if i := strings.Index(text, "secret"); i >= 0 {
			t.Errorf("the public sees %q", text[max(0, i-80):min(len(text), i+80)])
		}
	}
	w.visitor("admin").shows("/repos/"+dotGitHub, "secret_typo")
	w.visitor("admin").shows("/repos/"+dotGitHub+"/help", "secret launch")
}

func TestAChangeOfTheOrganizationsRulesCostsIdleRepositoriesNoCall(t *testing.T) {
	w := newWorld(t, withOrganization(basicRules), unstarted())
	w.openBeforeWeCame(2)
	w.start()

	calls := w.callsDuring(func() { w.setOrganization(basicRules + "slots: 7") })

	w.visitor("").shows(widgetsAPI+"/help", "slots: 7")
	w.wantAtMost(0, "the idle repository", only(calls, func(c sandbox.Call) bool { return strings.Contains(c.Path, widgets) }))
}

func TestARepositoryIsLeftAloneUntilItOptsIn(t *testing.T) {
	w := newWorld(t, withOptIn(), withoutRules())
	p, asked := w.open("a"), w.open("b")
	w.later() // so that its check shows which head the labels are for
	w.approve(p)
	asked.say("reviewer", "/queue")
	w.commit("main", files{".github/CODEOWNERS": "* @reviewer\n"})
	w.wantLeftAlone()
	if mirrors, _ := os.ReadDir(filepath.Join(w.settings.DataDir, "mirrors")); len(mirrors) > 0 {
		t.Errorf("there are mirrors: %v", mirrors)
	}
	w.restart()
	w.wantLeftAlone()

	w.later()
	w.commit("main", files{rulesPath: basicRules})
	w.wantMerged(p)
	w.wantOpen(asked)
	asked.wantLabels()
	w.visitor("").shows("/", widgets)
}

func TestARepositoryThatOptsOutIsToldOnceAndCanComeBack(t *testing.T) {
	w := newWorld(t, withOrganization("repositories: [widgets]\n"+basicRules))
	w.ci.pause()
	p, asked := w.open("a"), w.open("b")
	w.later()
	w.approve(p)
	w.ci.await(1)

	w.setOrganization("repositories: ['*', '!widgets']\n" + basicRules)
	p.wantCheck("no longer has a queue")
	w.wantNoCandidateBranches()
	w.ci.resume()
	w.wantOpen(p)
	w.visitor("admin").want(http.StatusNotFound, "GET "+widgetsPage, "")
	w.wantAtMost(0, "what people do there", w.callsDuring(func() { asked.say("reviewer", "/queue") }))

	w.later()
	w.setOrganization(basicRules)
	w.wantMerged(p)
	asked.wantCheck("needs")
	w.wantOpen(asked)
}

func TestSwitchingOptInOnKeepsTheRepositoriesThatHaveAFile(t *testing.T) {
	w := newWorld(t, withOnlyRules(""))
	bare := w.create("acme/bare", false, files{"README.md": "bare"})
	kept, dropped := w.open("a"), bare.open("a")
	dropped.wantCheck("Not queued")
	w.quiet()

	w.settings.OptIn = new(true)
	w.restart()

	dropped.wantCheck("no longer has a queue")
	w.quiet()
	if overview := w.visitor("").shows("/", widgets); strings.Contains(overview, bare.repo) {
		t.Errorf("%s is still on the dashboard", bare.repo)
	}
	if slices.ContainsFunc(w.ourChecks(kept.head), func(run checkRun) bool { return strings.Contains(run.Output.Title, "no queue") }) {
		t.Error("an empty rules file did not count")
	}
}
