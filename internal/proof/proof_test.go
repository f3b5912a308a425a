package proof_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/proof"
	"github.com/submit-queue/submit-queue/queue"
)

const monorepo = `checks:
  queue: [api, web, lint]
  reuse: true
  inputs: {api: ["api/**", "lib/**"], Web: ["web/**", "lib/**", docs/site.md]}
  inert: ["docs/**"]
`

var (
	noon   = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	opened = noon.Add(-time.Hour)
	ran    = noon.Add(-time.Minute)
)

func scopeOf(t *testing.T, rules string, required ...queue.RequiredCheck) *proof.Scope {
	t.Helper()
	file, err := config.Parse([]byte(rules))
	if err != nil {
		t.Fatal(err)
	}
	return proof.ScopeOf(queue.Gate{Now: noon, Rules: file.For("main"), Protection: queue.Protection{Checks: required}})
}

func check(name string, state queue.CheckState) queue.Check {
	c := queue.Check{Name: name, State: state, Event: "pull_request", Created: ran, Started: ran, Updated: ran}
	if state == queue.CheckSkipped {
		c.Suite = queue.CheckSucceeded
	}
	return c
}

// freshHead has changed api/ on the tip, and its own run has passed api on the fingerprint "new".
func freshHead(scope *proof.Scope) proof.Evidence {
	record := &queue.Record{
		PullRequest: queue.PullRequest{Number: 7, Head: "head", Author: "ann", CreatedAt: opened, UpdatedAt: opened},
		Change:      queue.Change{Files: []string{"api/a.go"}},
		Checks:      []queue.Check{check("api", queue.CheckSucceeded), check("lint", queue.CheckSucceeded)},
	}
	run := proof.OwnRun{Head: "head", Tip: "tip", Scope: scope.Key, Logged: opened, Fingerprints: []proof.Fingerprint{"new", "old", "new"}}
	return proof.Evidence{Scope: scope, Tip: "tip", Book: &proof.Book{}, Heads: []proof.Head{{Record: record, Run: run}}}
}

func TestWhatEachCheckReads(t *testing.T) {
	scope := scopeOf(t, monorepo)
	for file, want := range map[string]string{
		"api/a.go": "api lint", "web/a/b.ts": "web lint", "lib/a": "api web lint", "docs/a.md": "", "docs/site.md": "web",
		"Makefile": "api web lint", ".github/workflows/ci.yml": "api web lint", "apiary": "api web lint",
	} {
		if got := strings.Join(scope.Touched([]string{file}), " "); got != want {
			t.Errorf("%s is read by %q, want %q", file, got, want)
		}
	}
	if got := scopeOf(t, "checks: {queue: ci, inert: '**'}").Touched([]string{".github/x"}); len(got) != 1 {
		t.Errorf(".github is read by %q", got)
	}
	if scopeOf(t, "checks: {queue: ci}") != nil {
		t.Error("rules without the keys have a scope")
	}
}

func TestWhatProvesNothing(t *testing.T) {
	earlier := proof.Result{Check: "api", Fingerprint: "new", At: ran, Candidate: 3}
	failure := proof.Result{Check: "api", Fingerprint: "new", At: ran, Failed: true}
	type setting struct {
		e    *proof.Evidence
		head *proof.Head
		api  *queue.Check
	}
	onCandidate := func(s setting, r proof.Result) { s.e.Heads = nil; s.e.Book.Note(r) }
	for name, test := range map[string]struct {
		rules  string
		but    func(setting)
		proves bool
	}{
		"its own run":          {but: func(setting) {}, proves: true},
		"its own push":         {but: func(s setting) { s.api.Event, s.api.Created = "push", opened.Add(-time.Hour) }, proves: true},
		"another CI":           {but: func(s setting) { s.api.Event = "" }, proves: true},
		"an earlier candidate": {but: func(s setting) { onCandidate(s, earlier) }, proves: true},
		"after a failure":      {but: func(s setting) { f := failure; f.At = opened; s.e.Book.Note(f) }, proves: true},
		"after a retarget":     {but: func(s setting) { s.head.Run.Retargeted = opened }, proves: true},
		"another CI, pushed after a retarget": {proves: true, but: func(s setting) {
			s.api.Event, s.head.Run.Retargeted = "", opened
			s.head.Sightings = queue.Sightings{{Head: "head", At: ran, Pushed: true}}
		}},

		"no reuse":              {rules: strings.Replace(monorepo, "true", "false", 1), but: func(s setting) { s.e.Book.Note(earlier) }},
		"a skip":                {but: func(s setting) { *s.api = check("api", queue.CheckSkipped) }},
		"a neutral end":         {but: func(s setting) { s.api.State = queue.CheckNeutral }},
		"a twin may come":       {but: func(s setting) { s.api.Suite = queue.CheckPending }},
		"it was not needed":     {but: func(s setting) { s.head.Change.Files = []string{"Makefile"} }},
		"it was told to skip":   {but: func(s setting) { s.head.HeadBranch = "x--skip-api--" }},
		"too old":               {rules: monorepo + "  reuse_for: 59s", but: func(s setting) { s.e.Book.Note(earlier) }},
		"a failure since":       {but: func(s setting) { s.e.Book.Note(failure) }},
		"a candidate's failure": {but: func(s setting) { onCandidate(s, earlier); s.e.Book.Note(failure); s.e.Book.Note(earlier) }},
		"a forgotten failure": {but: func(s setting) {
			s.e.Book.Note(failure)
			for i := range 256 {
				s.e.Book.Note(proof.Result{Check: "api", Fingerprint: proof.Fingerprint(fmt.Sprint(i)), At: noon})
			}
		}},
		"other content":             {but: func(s setting) { s.head.Run.Fingerprints[0] = "other" }},
		"another check":             {but: func(s setting) { r := earlier; r.Check = "web"; onCandidate(s, r) }},
		"not a check of heads":      {rules: monorepo + "  pull_request: [lint]", but: func(setting) {}},
		"the base touched it":       {but: func(s setting) { s.head.Run.Fingerprints[0] = "" }},
		"a tip not looked at":       {but: func(s setting) { s.e.Tip = "later" }},
		"a log not looked at":       {but: func(s setting) { s.head.UpdatedAt = noon }},
		"another base":              {but: func(s setting) { s.head.Base = "release" }},
		"another head":              {but: func(s setting) { s.head.Head = "pushed" }},
		"before a retarget":         {but: func(s setting) { s.head.Run.Retargeted, s.api.Started = ran, noon }},
		"another CI, retargeted":    {but: func(s setting) { s.api.Event, s.head.Run.Retargeted = "", opened }},
		"an earlier pull request":   {but: func(s setting) { s.api.Created = opened.Add(-time.Second) }},
		"pull_request_target":       {but: func(s setting) { s.api.Event = "pull_request_target" }},
		"a run that cannot be read": {but: func(s setting) { s.api.Event = "unknown" }},
		"a fork":                    {but: func(s setting) { s.head.Fork = true }},
		"Dependabot":                {but: func(s setting) { s.head.Author = "dependabot[bot]" }},
		"a run without secrets":     {but: func(s setting) { s.api.Unprivileged = true }},
	} {
		t.Run(name, func(t *testing.T) {
			if test.rules == "" {
				test.rules = monorepo
			}
			e := freshHead(scopeOf(t, test.rules))
			test.but(setting{&e, &e.Heads[0], &e.Heads[0].Checks[0]})
			if _, proves := e.Find("api", "new"); proves != test.proves {
				t.Errorf("proves: %v", proves)
			}
		})
	}
}

func standings(list *proof.Checklist) (all string) {
	for _, item := range list.Items {
		all += " " + string(item.Standing)
	}
	return strings.TrimSpace(all)
}

func TestACheckIsNeededUnlessEveryPossibleTipHasItsInputs(t *testing.T) {
	type prints = []proof.Fingerprint
	own, tip := prints{"new", "old", "newer"}, prints{"old", "old", "old"}
	for want, below := range map[string][]prints{
		"proved unneeded run":   {tip},
		"proved run run":        {tip, {"old", "undone", "old"}},
		"unneeded unneeded run": {{"new", "old", "old"}},
	} {
		if got := standings(freshHead(scopeOf(t, monorepo)).Checklist(own, below, nil)); got != want {
			t.Errorf("on %v: %s, want %s", below, got, want)
		}
	}
	if got := standings(freshHead(scopeOf(t, monorepo)).Checklist(own, nil, []string{"api", "web"})); got != "proved left_out run" {
		t.Errorf("with the tip in doubt: %s", got)
	}
}

func TestAChecklistIsWeighedAgain(t *testing.T) {
	for name, test := range map[string]struct {
		but     func(*proof.Evidence)
		inDoubt bool
		stands  bool
	}{
		"nothing has changed": {but: func(*proof.Evidence) {}, stands: true},
		"other slots":         {but: func(e *proof.Evidence) { e.Scope = scopeOf(t, monorepo+"slots: 9") }, stands: true},
		"a red tip":           {but: func(*proof.Evidence) {}, inDoubt: true},
		"a rerun":             {but: func(e *proof.Evidence) { e.Heads[0].Checks[0].State = queue.CheckPending }},
		"other inputs":        {but: func(e *proof.Evidence) { e.Scope = scopeOf(t, strings.Replace(monorepo, "lib", "pkg", 1)) }},
		"other inert files":   {but: func(e *proof.Evidence) { e.Scope = scopeOf(t, strings.Replace(monorepo, "docs/**", "x", 1)) }},
		"another check":       {but: func(e *proof.Evidence) { e.Scope = scopeOf(t, strings.Replace(monorepo, "lint", "lint, e2e", 1)) }},
		"a pinned App":        {but: func(e *proof.Evidence) { e.Scope = scopeOf(t, monorepo, queue.RequiredCheck{Name: "api", App: 5}) }},
		"the keys are gone":   {but: func(e *proof.Evidence) { e.Scope = nil }},
	} {
		e := freshHead(scopeOf(t, monorepo))
		list := e.Checklist([]proof.Fingerprint{"new", "old", "new"}, [][]proof.Fingerprint{{"old", "old", "old"}}, nil)
		test.but(&e)
		if _, stands := e.Renew(list, test.inDoubt); stands != test.stands || !list.Quiet() {
			t.Errorf("%s: stands: %v, checklist: %s", name, stands, standings(list))
		}
	}
}

func TestARunIsReadByItsChecklist(t *testing.T) {
	const (
		pass, fail, skip, wait = queue.CheckSucceeded, queue.CheckFailed, queue.CheckSkipped, queue.CheckPending
		run, proved, unneeded  = proof.Run, proof.Proved, proof.Unneeded
	)
	for name, test := range map[string]struct {
		api, web         proof.Standing
		required         bool // web, by the branch's protection
		apiSays, webSays queue.CheckState
		want             queue.CandidateState
		results          string
	}{
		"only the needed is awaited":       {run, unneeded, false, pass, wait, queue.CandidatePassed, "api passed"},
		"a needless success is no proof":   {run, unneeded, false, pass, pass, queue.CandidatePassed, "api passed"},
		"a failure undoes a proof":         {run, proved, false, pass, fail, queue.CandidatePassed, "api passed, web failed"},
		"a needed check may not be dodged": {run, run, false, pass, skip, queue.CandidateVoid, "api passed"},
		"the rest runs on after a failure": {run, run, false, fail, wait, queue.CandidateRunning, "api failed"},
		"and then it has failed":           {run, run, false, fail, pass, queue.CandidateFailed, "api failed, web passed"},
		"one is left out":                  {run, proof.LeftOut, false, pass, wait, queue.CandidatePartial, "api passed"},
		"GitHub wants a report":            {proved, unneeded, true, wait, wait, queue.CandidateRunning, ""},
		"a skip is a report":               {proved, unneeded, true, skip, skip, queue.CandidatePassed, ""},
		"a failed report":                  {run, unneeded, true, pass, fail, queue.CandidateFailed, "api passed, web failed"},
	} {
		t.Run(name, func(t *testing.T) {
			var required []queue.RequiredCheck
			if test.required {
				required = []queue.RequiredCheck{{Name: "web"}}
			}
			scope := scopeOf(t, monorepo, required...)
			list := scope.Everything([]proof.Fingerprint{"a", "b", "c"})
			list.Items[0].Standing, list.Items[1].Standing, list.Items[2].Standing = test.api, test.web, unneeded
			list.AwaitReports(required)

			reading := scope.Judge(list, queue.Run{
				Checks: []queue.Check{check("api", test.apiSays), check("web", test.webSays)}, HeadChecks: []queue.Check{check("web", pass)}, Started: ran,
			})

			var results []string
			for _, r := range reading.Results {
				results = append(results, r.Check+map[bool]string{true: " failed", false: " passed"}[r.Failed])
			}
			if got := strings.Join(results, ", "); reading.State != test.want || got != test.results {
				t.Errorf("%s with %q, want %s with %q", reading.State, got, test.want, test.results)
			}
		})
	}
}

func TestASkipThatWasAskedForIsNoFailureOfItsWorkflow(t *testing.T) {
	for _, required := range [][]queue.RequiredCheck{nil, {{Name: "api"}}} {
		scope := scopeOf(t, monorepo, required...)
		list := scope.Everything([]proof.Fingerprint{"a", "b", "c"})
		list.Items[0].Standing, list.Items[2].Standing = proof.Proved, proof.LeftOut
		list.AwaitReports(required)
		checks := []queue.Check{check("api", queue.CheckSkipped), check("web", queue.CheckFailed), check("lint", queue.CheckSkipped)}
		checks[0].Suite, checks[2].Suite = queue.CheckFailed, queue.CheckFailed

		r := scope.Judge(list, queue.Run{Checks: checks, Started: ran})

		if r.Failure.Name != "web" || len(r.Results) != 1 || len(r.Needs) != 2 || r.Misfired {
			t.Errorf("with %v required: %+v", required, r)
		}
	}
}

func TestARunThatSparingMayHaveSpoiltMisfires(t *testing.T) {
	const pass, fail, skip, neutral = queue.CheckSucceeded, queue.CheckFailed, queue.CheckSkipped, queue.CheckNeutral
	for name, test := range map[string]struct {
		lint     proof.Standing
		says     [3]queue.CheckState
		want     queue.CandidateState
		misfired bool
	}{
		"a job needs one that was told to skip": {proof.Unneeded, [...]queue.CheckState{pass, skip, skip}, queue.CandidateVoid, true},
		"the only success was spared":           {proof.Proved, [...]queue.CheckState{neutral, neutral, skip}, queue.CandidateVoid, true},
		"a job fails when told to skip":         {proof.Proved, [...]queue.CheckState{pass, pass, fail}, queue.CandidatePassed, true},
		"the tip's own failure":                 {proof.Unneeded, [...]queue.CheckState{pass, pass, fail}, queue.CandidatePassed, false},
		"a skip of the workflow's own accord":   {proof.Run, [...]queue.CheckState{pass, skip, neutral}, queue.CandidatePassed, false},
		"a neutral end beside a success":        {proof.LeftOut, [...]queue.CheckState{pass, neutral, skip}, queue.CandidatePartial, false},
	} {
		scope := scopeOf(t, monorepo)
		list := scope.Everything([]proof.Fingerprint{"a", "b", "c"})
		list.Items[2].Standing = test.lint

		r := scope.Judge(list, queue.Run{Checks: []queue.Check{check("api", test.says[0]), check("web", test.says[1]), check("lint", test.says[2])}, Started: ran})

		awaited := r.State != queue.CandidateVoid && slices.ContainsFunc(r.Needs, func(n queue.Need) bool { return n.State == queue.NeedRunning })
		if r.State != test.want || r.Misfired != test.misfired || r.Fault != nil || awaited {
			t.Errorf("%s: %+v", name, r)
		}
	}
}

func TestABranchNamesOnlyWhatIsSafeToSkip(t *testing.T) {
	list := &proof.Checklist{Items: []proof.Item{
		{Check: "Test (Linux, 1.26)", Standing: proof.Proved}, {Check: "a/b", Standing: proof.Unneeded}, {Check: "a b", Standing: proof.Run},
		{Check: "検査", Standing: proof.Unneeded}, {Check: "../web.lock", Standing: proof.LeftOut},
	}}
	for room, want := range map[int]string{200: "--skip-test-linux-1-26--skip-web-lock--", 20: "--skip-web-lock--", -1: ""} {
		if got := list.Skips(room); got != want {
			t.Errorf("in %d bytes: %q, want %q", room, got, want)
		}
	}
}
