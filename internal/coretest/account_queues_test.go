package coretest

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// This file has the situations that are no pull request's doing.

func misconfigured() []situation {
	const fault, blocked = "Not queued: set-up fault", message.HealthBlocked
	protected := func(p queue.Protection) func(*story) pr { return under(p, queue.Vetting{}) }
	mend := deeds{message.ActionSettings: unprotect, message.ActionRules: setRules(plainRules), message.ActionPush: rebase}
	elsewhere := func(w *story) pr {
		w.github.commit("next", files{"b": "b"})
		return w.propose(draft{files: files{"a": "a"}, base: "next"}).admit()
	}
	firstRulesInvalid := func(w *story) pr {
		p := admitted(w)
		setRules("")(p)
		w.quiet()
		setRules("slots: many")(p)
		return p
	}
	serveNext := setRules(plainRules + "branches: [main, next]")
	return []situation{
		{
			kind: "no_queue", reach: elsewhere, title: fault + ": no queue on next",
			deeds: deeds{message.ActionRules: serveNext, message.ActionEdit: func(p pr) { p.retarget("main") }},
		},
		{
			kind: "no_queue", name: "under a stack", title: fault + ": no queue on next",
			reach: func(w *story) pr {
				parent := elsewhere(w)
				w.github.branches[parent.HeadBranch] = w.github.commits[parent.Head]
				return w.propose(draft{files: files{"c": "c"}, base: parent.HeadBranch}).admit()
			},
			deeds: deeds{
				message.ActionRules: func(p pr) { serveNext(p); pr{p.gh.pull(1), p.w}.admit() },
				message.ActionEdit:  func(p pr) { p.retarget("main") },
			},
		},
		{kind: "no_rules", rules: "slots: many", reach: admitted, title: fault, health: blocked, deeds: mend},
		{kind: "invalid_rules", name: "with nothing approved", rules: "slots: many", reach: opened, title: "Not queued", health: blocked, deeds: mend},
		{kind: "invalid_rules", name: "after good ones", reach: then(admitted, setRules("slots: many")), title: "Queued", health: message.HealthMoving, deeds: mend},
		{kind: "invalid_rules", name: "as the first", rules: "checks: {}", reach: firstRulesInvalid, title: fault, health: blocked, says: "by hand", never: "last good", deeds: mend},
		{
			kind: "no_checks", rules: "checks: {timeout: 1h}", reach: admitted, title: fault, health: blocked,
			deeds: deeds{
				message.ActionRules:    setRules(plainRules),
				message.ActionSettings: func(p pr) { p.w.protect(queue.Protection{Checks: []queue.RequiredCheck{{Name: "ci"}}}) },
			},
		},
		{kind: "unknown_rule", reach: protected(queue.Protection{Unknown: []string{"code scanning"}}), title: fault, health: blocked, deeds: mend},
		{kind: "barred", reach: protected(queue.Protection{Locked: true}), title: fault, health: blocked, deeds: mend},
		{kind: "needs_bypass", rules: "merge: {landing: fast-forward}", reach: protected(queue.Protection{PullRequest: true}), title: fault, health: blocked, deeds: mend},
		{kind: "cannot_sign", rules: "merge: {method: rebase}", reach: protected(queue.Protection{Signatures: true}), title: fault, health: blocked, deeds: mend},
		{
			kind: "up_to_date", rules: "merge: {method: squash}", title: fault, health: blocked, deeds: mend,
			reach: then(protected(queue.Protection{UpToDate: true}), func(p pr) { p.gh.commit("main", files{"b": "b"}) }),
		},
		{
			kind: "method_forbidden", reach: protected(queue.Protection{LinearHistory: true}), title: fault, health: blocked,
			deeds: deeds{message.ActionRules: setRules(plainRules + "merge: {method: squash}"), message.ActionEdit: labelled("writer", "queue/merge-method-squash")},
		},
		{
			kind: "native_stack", reach: then(admitted, edited(func(p pr) { p.NativeStack = true })), title: fault, health: blocked,
			deeds: deeds{message.ActionEdit: edited(func(p pr) { p.NativeStack = false })},
		},
	}
}

func voided() []situation {
	const fault, blocked = "Not queued: set-up fault", message.HealthBlocked
	// whileCI has CI treat every run so for a time.
	whileCI := func(lasts time.Duration, take func(*story, *run)) func(*story) pr {
		return func(w *story) pr {
			healthy := w.ci.take
			w.ci.take = func(r *run) { take(w, r) }
			p := admitted(w)
			w.wait(lasts)
			w.ci.take = healthy
			return p
		}
	}
	ending := func(result queue.CheckState) func(*story, *run) {
		return func(w *story, r *run) { w.ci.finish(r, result) }
	}
	silent := func(*story, *run) {}
	refused := func(kind queue.BlockerKind) func(*story) pr {
		return func(w *story) pr { w.github.pushRefusal = &queue.Blocker{Kind: kind}; return admitted(w) }
	}
	mend := deeds{
		message.ActionRules: setRules("checks: {queue: [ci], start_timeout: 1h}"),
		message.ActionSettings: func(p pr) {
			p.gh.pushRefusal = nil
			p.w.resumeCI()
			if strings.Contains(p.w.server.status(p.Number).Markdown(), "within an hour.") {
				p.w.wait(time.Hour)
			}
		},
	}
	return []situation{
		{kind: "check_not_started", reach: whileCI(20*time.Minute, silent), title: fault, health: blocked, deeds: mend},
		{kind: "check_not_started", name: "once", reach: whileCI(7*time.Minute, silent), title: "Queued: set-up fault", health: blocked, never: "/retry", deeds: mend},
		{kind: "check_cancelled", reach: whileCI(time.Minute, ending(queue.CheckCancelled)), title: fault, health: blocked, deeds: mend},
		{kind: "check_skipped", reach: whileCI(time.Minute, ending(queue.CheckNeutral)), title: fault, health: blocked, deeds: mend},
		{
			kind: "run_unfinished", title: fault, health: blocked, deeds: mend,
			reach: whileCI(6*time.Hour+10*time.Minute, func(w *story, r *run) {
				w.ci.report(r.sha, "ci", queue.CheckSucceeded)
				w.ci.checks[r.sha][0].Suite = queue.CheckPending
			}),
		},
		{kind: "workflows_permission", reach: refused(queue.FaultWorkflows), title: fault, health: blocked, deeds: mend},
		{kind: "branch_refused", reach: refused(queue.FaultRefused), title: fault, health: blocked, deeds: mend},
	}
}

func delayed() []situation {
	const frozen = "Queued: the branch is frozen"
	stop := func(p pr) { p.w.server.running = false }
	restart := func(p pr) { p.w.server.start() }
	inDryRun := func(w *story) pr { w.server.dryRun = true; return admitted(w) }
	endDryRun := deeds{message.ActionSettings: func(p pr) { p.w.server.dryRun = false }}
	return []situation{
		{kind: "frozen", reach: then(admitted, func(p pr) { p.say("admin", "/freeze the release") }), title: frozen, health: message.HealthFrozen},
		{
			kind: "frozen", name: "by an issue", reach: then(admitted, func(p pr) { p.gh.block("Down", "merge-blocker") }), title: frozen, health: message.HealthFrozen,
			deeds: deeds{message.ActionClose: func(p pr) { p.gh.unblock() }},
		},
		{
			kind: "frozen", name: "but not for a critical fix", title: "Queued: being tested", health: message.HealthFrozen,
			reach: then(admitted, func(p pr) { p.label("admin", queue.LabelCritical); p.say("admin", "/freeze the release") }),
		},
		{
			kind: "broken", title: "Queued: the branch is broken", health: message.HealthBroken,
			reach: then(admitted, func(p pr) { p.gh.commit("main", files{"bad": "x"}); p.w.resumeCI(); p.w.wait(time.Second); stop(p) }),
			deeds: deeds{message.ActionPush: func(p pr) {
				p.w.pauseCI()
				restart(p)
				p.w.propose(draft{files: files{"bad": ""}}).admit()
				p.w.resumeCI()
			}},
		},
		{
			kind: "overdue", reach: then(admitted, func(p pr) { p.w.startRuns(); p.w.wait(time.Hour) }),
			title: "Queued: its run is overdue", health: message.HealthDelayed, says: "Unless it ends, it times out at", passes: finishRuns,
		},
		{
			kind: "awaits_probe", title: "Queued: waiting for a run of the bare branch", health: message.HealthMoving,
			passes: func(p pr) { finishRuns(p); p.wantCheck("Ejected"); pushAFix(p) },
			reach: then(admitted, func(p pr) {
				for i := 0; i < len(p.w.ci.runs); i++ { // each failure starts another run
					if r := p.w.ci.runs[i]; r.files.has("a") {
						p.w.ci.finish(r, queue.CheckFailed)
						p.w.quiet()
					}
				}
			}),
		},
		{
			kind: "unverified", title: "Queued: the branch is being tested", health: message.HealthDelayed, passes: finishRuns,
			reach: func(w *story) pr {
				p := admitted(w)
				w.server.queue("main").Untested = w.github.branches["main"].sha
				w.resync()
				return p
			},
		},
		{
			kind: "rate_limit", title: "Queued", health: message.HealthDelayed,
			reach:  then(admitted, func(p pr) { p.w.server.stored.Ledger.Wait = &state.Wait{Worth: state.WorthCandidate} }),
			passes: func(p pr) { p.w.server.repo.Ledger.NoteWait(new(state.Effects)) },
		},
		{
			kind: "stalled", reach: then(admitted, func(p pr) { stop(p); p.w.wait(3 * time.Hour) }), title: "Queued", health: message.HealthStalled,
			deeds: deeds{message.ActionSettings: func(p pr) { p.w.resumeCI(); restart(p) }},
		},
		{
			kind: "stalled", name: "by a dry run", reach: then(inDryRun, func(p pr) { p.w.wait(time.Hour) }),
			title: "Queued\n", health: message.HealthStalled, says: "SUBMIT_QUEUE_DRY_RUN", deeds: endDryRun,
		},
		{kind: "dry_run", reach: inDryRun, title: "Queued\n", health: message.HealthPaused, deeds: endDryRun},
		{
			kind: "trouble", title: "Queued: calls to GitHub are failing", health: message.HealthTroubled,
			reach: then(admitted, func(p pr) {
				p.gh.weather = func(write bool) error { _ = p.w.fair(write); return errUnavailable }
				p.w.server.resync = true
				p.w.wait(3 * time.Minute)
				stop(p)
			}),
			passes: func(p pr) { p.gh.weather = p.w.fair; restart(p) },
		},
	}
}

// startRuns has CI report that it has begun on each candidate.
func (w *story) startRuns() {
	w.quiet()
	for _, r := range w.ci.runs {
		if r.result == "" {
			w.ci.report(r.sha, "ci", queue.CheckPending)
		}
	}
}

func (p pr) wantDue(want string, guess bool) {
	p.w.t.Helper()
	p.w.quiet()
	if got := p.w.scene().Outlooks(p.w.snapshot())[p.Number]; got.Due != want || got.Guess != guess || got.Estimate.IsZero() != (want == "paused") {
		p.w.t.Errorf("the outlook of %s is %+v, want %q", p, got, want)
	}
}

func (w *story) wantRun(want string) {
	w.t.Helper()
	scene := w.scene()
	c := scene.Candidates[len(scene.Candidates)-1]
	if got := scene.RunStanding(c, scene.Now.Sub(c.Started)); got != want {
		w.t.Errorf("the last run is %q, want %q", got, want)
	}
}

func TestAnEstimateSaysWhatItRestsOn(t *testing.T) {
	w := newStory(t, withRules("slots: 1"))
	w.pauseCI()
	unmeasured := w.open("a").admit()
	unmeasured.wantDue("in about 30 min (a guess)", true)
	unmeasured.setState("writer", queue.PullClosed)

	first := w.propose(draft{files: files{"b": "b"}, untested: true})
	first.status("ci", queue.CheckPending)
	w.wait(8 * time.Minute)
	passHead(first)
	first.admit()
	w.startRuns()
	w.wait(2 * time.Minute)
	first.wantDue("in about 6 min (a guess)", true)
	w.wantRun("running for 2 min of about 8 min (a guess)")

	w.wait(8 * time.Minute)
	w.resumeCI()
	w.wantMerged(first)
	w.pauseCI()
	hung := w.open("c").admit()
	w.startRuns()
	w.wait(4 * time.Minute)
	hung.wantDue("in about 6 min", false)
	w.wantRun("running for 4 min, where 10 min is usual")
	hung.wantCheck("Queued: being tested")

	w.wait(16 * time.Minute)
	hung.wantCheck("Queued: its run is overdue", "much longer than expected", "(https://ci.example/")
	hung.wantDue("overdue", true)
	w.wantRun("overdue: running for 20 min, where 10 min is usual")
	if banner := w.scene().Banners()[0].Text; !strings.Contains(banner, "has run for 20 min, where 10 min is usual") {
		t.Errorf("the banner says %q", banner)
	}
	w.open("d").admit().wantDue("in about 11 min (a guess)", true)

	w.server.dryRun = true
	hung.wantDue("paused", false)
}

func TestAPullRequestIsOverdueOnlyWhileNoRunOfItIsOnTime(t *testing.T) {
	w := newStory(t)
	w.pauseCI()
	hung := w.open("a").admit()
	w.startRuns()
	w.wait(time.Hour)
	hung.wantCheck("Queued: its run is overdue")

	w.open("b").admit().wantCheck("Queued: being tested")

	hung.wantCheck("Queued: being tested")
}

func TestOnlyAPullRequestInARunIsSaidToBeTested(t *testing.T) {
	w := newStory(t, withRules("slots: 1"))
	w.pauseCI()
	overtaken := w.open("a").admit()
	overtaken.wantCheck("Queued: being tested")
	fix := w.open("b")
	fix.label("admin", queue.LabelCritical)
	fix.admit().wantCheck("Queued: being tested")
	overtaken.wantCheck("Queued: waiting for another run")
}

func TestACheckThatIsAwaitedLinksToItsLog(t *testing.T) {
	w := newStory(t)
	p := w.propose(draft{files: files{"a": "a"}, untested: true})
	p.status("ci", queue.CheckPending)
	p.admit().wantCheck("waiting for `ci`", "(https://ci.example/"+string(p.Head)+")")
}

// garbled matches a stored code in place of words, and a gap where a name should be.
var garbled = regexp.MustCompile(`_|changed\.|  | \.| ,`)

func TestHistorySaysInWordsWhyAPullRequestLeft(t *testing.T) {
	for _, s := range append(situations(), situation{kind: "missing_label", reach: then(admitted, func(p pr) {
		p.gh.commit("release-1", files{"b": "b"})
		p.retarget("release-1")
	})}) {
		p, _ := s.enter(t, "")
		for _, m := range p.w.server.moments {
			if text := message.Moment(m); (m.Kind == state.MomentLeft || m.Kind == state.MomentEjected) &&
				garbled.MatchString(text) {
				t.Errorf("%s %s: %s", s.kind, s.name, text)
			}
		}
	}
}
