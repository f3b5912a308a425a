package coretest

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// A situation is one way in which a pull request can fail to merge, and what people are to be told of it.
type situation struct {
	// kind is that of the reason, among those of the pull request or of its queue.
	kind string
	name string
	// rules are added to those that name the check ci, unless they name checks themselves.
	rules string
	files files
	reach func(*story) pr

	// title starts the pull request's title, and health is its queue's state, if not idle.
	title  string
	health message.Health
	// says and never are parts of the reason's text.
	says, never string

	// deeds carry out the remedies whose action does not say all that there is to do.
	deeds deeds
	// passes is what ends a reason that has no remedy.
	passes func(pr)
}

func (s situation) wantedHealth() message.Health { return cmp.Or(s.health, message.HealthIdle) }

type deeds map[message.Action]func(pr)

// switchedOff are the commands that a remedy might name.
const switchedOff = "\ncommands: {disabled: [lgtm, approve, queue, hold, retry, retest, release-note-none, milestone, priority, status]}"

func TestEverySituationIsToldTrulyAndEachRemedyWorks(t *testing.T) {
	for _, s := range situations() {
		for commands, more := range map[string]string{"on": "", "off": switchedOff} {
			t.Run(strings.TrimSpace(s.kind+" "+s.name)+"/commands "+commands, func(t *testing.T) {
				p, reason := s.enter(t, more)
				s.wantTold(p, reason)
				if len(reason.Remedies) == 0 {
					if s.passes == nil {
						t.Fatalf("it has no remedy: %s", reason.Text)
					}
					s.passes(p)
					s.wantGone(p)
				}
				for _, remedy := range reason.Remedies {
					t.Run(string(remedy.Action), func(t *testing.T) {
						p, _ := s.enter(t, more)
						s.apply(p, remedy)
						s.wantGone(p)
					})
				}
			})
		}
	}
}

func TestTheSituationsLeaveOutNoBlockerAndNoState(t *testing.T) {
	for file, constant := range map[string]string{"../../queue/blocker.go": "BlockerKind", "../message/queue.go": "Health"} {
		found := regexp.MustCompile(constant+` += "(\w+)"`).FindAllStringSubmatch(string(must(os.ReadFile(file))), -1)
		if len(found) == 0 {
			t.Errorf("%s declares no %s", file, constant)
		}
		for _, match := range found {
			if !slices.ContainsFunc(situations(), func(s situation) bool { return s.kind == match[1] || string(s.wantedHealth()) == match[1] }) {
				t.Errorf("no situation has the %s %s", constant, match[1])
			}
		}
	}
}

func (s situation) enter(t *testing.T, moreRules string) (pr, message.Reason) {
	t.Helper()
	rules := withRules(s.rules + moreRules)
	if strings.Contains(s.rules, "checks:") {
		rules = files{config.RulesPaths[0]: s.rules + moreRules}
	}
	w := newStory(t, rules, s.files)
	w.pauseCI()
	p := s.reach(w)
	w.later()
	reason, found := p.reason(s.kind)
	if !found {
		t.Fatalf("it is not reached: %+v", w.server.status(p.Number))
	}
	return p, reason
}

var commandName = regexp.MustCompile("`/(?:un)?([a-z-]+)")

func (s situation) wantTold(p pr, reason message.Reason) {
	t, status, scene := p.w.t, p.w.server.status(p.Number), p.w.scene()
	if title := strings.ReplaceAll(status.Title, "`", "") + "\n"; !strings.HasPrefix(title, s.title) {
		t.Errorf("the title is %q, want %q", title, s.title)
	}
	if want := s.wantedHealth(); scene.Health() != want {
		t.Errorf("the queue is %s, want %s", scene.Health(), want)
	}
	// A pull request whose base has no queue is in no queue's account.
	allWell := scene.Health() == message.HealthIdle || scene.Health() == message.HealthMoving
	if allWell && strings.HasPrefix(reason.Brief, "set-up fault") && p.w.server.record(p.Number).Queue != "" {
		t.Errorf("the queue is %s in spite of: %s", scene.Health(), reason.Text)
	}
	if q := scene.Queue; q.ObstaclesSince.IsZero() != (len(q.Obstacles) == 0) {
		t.Errorf("the queue has had the obstacles %v since %v", q.Obstacles, q.ObstaclesSince)
	}
	if !allWell && len(scene.Banners()) == 0 {
		t.Errorf("the queue is %s, and no banner says why", scene.Health())
	}
	if !strings.Contains(reason.Text, s.says) || s.never != "" && strings.Contains(status.Markdown(), s.never) {
		t.Errorf("want %q and never %q in: %s", s.says, s.never, reason.Text)
	}
	for _, remedy := range reason.Remedies {
		if remedy.Who == "" || strings.HasPrefix(remedy.Text, " ") || !strings.Contains(reason.Text, remedy.Text) {
			t.Errorf("the text does not say who can apply %+v", remedy)
		}
	}
	for _, named := range commandName.FindAllStringSubmatch(reason.Text, -1) {
		if slices.Contains(scene.Rules.Commands.Disabled, named[1]) {
			t.Errorf("it names a command that is switched off: %s", reason.Text)
		}
	}
}

// apply has the remedy applied by whoever has the fewest rights among those that it names.
func (s situation) apply(p pr, r message.Remedy) {
	by := map[message.Party]queue.Login{
		message.PartyAnyone: "passer-by", message.PartyAuthor: p.Author, message.PartyAuthorOrWriter: p.Author,
		message.PartyWriter: "reviewer", message.PartyReviewer: "reviewer", message.PartyMaintainer: "admin", message.PartyAdmin: "admin",
	}[r.Who]
	if r.Who == message.PartyWriter && p.w.github.roles[p.Author] >= queue.RoleWrite {
		by = p.Author
	}
	people := r.People
	if len(people) == 0 {
		people = []queue.Login{by}
	}
	for _, by := range people {
		switch deed := s.deeds[r.Action]; {
		case deed != nil:
			deed(p)
		case r.Action == message.ActionComment:
			p.say(by, r.Command)
		case r.Action == message.ActionLabel, r.Action == message.ActionUnlabel:
			for _, label := range r.Labels {
				p.unlabel(by, label)
				p.w.later()
				p.setLabel(by, label, r.Action == message.ActionLabel)
			}
		case r.Action == message.ActionReview:
			p.approveBy(by)
		case r.Action == message.ActionClose:
			p.setState(by, queue.PullClosed)
		default:
			p.w.t.Fatalf("the situation does not say how to apply %+v", r)
		}
	}
	p.w.later()
	if r.Then != "" {
		p.say(p.Author, r.Then)
	} else if strings.HasSuffix(r.Text, "approve it afresh.") {
		p.unlabel("reviewer", "lgtm")
		p.admit()
	}
}

// wantGone holds the reason to have gone, and nothing but an approval to be needed from then on.
func (s situation) wantGone(p pr) {
	w := p.w
	w.resync()
	if reason, found := p.reason(s.kind); found && !strings.Contains(reason.Text, "is being tried again") {
		w.t.Fatalf("it is still told: %s", reason.Text)
	}
	if p.State == queue.PullClosed {
		return
	}
	w.resumeCI()
	if w.quiet(); p.State == queue.PullOpen {
		p.admit()
	}
	w.wantMerged(p)
}

// admit approves a pull request and asks for the queue, with no command.
func (p pr) admit() pr {
	p.w.later()
	if p.w.server.rules(p.Base).Admission.ByReviews() {
		p.approveBy("reviewer")
		p.label("reviewer", requestLabel)
	} else {
		p.w.approve(p)
	}
	p.w.later()
	return p
}

// reason finds a reason among all that the pull request's page and its queue's show.
func (p pr) reason(kind string) (message.Reason, bool) {
	status := p.w.server.status(p.Number)
	all := slices.Concat(status.Reasons, status.Notes, p.w.scene().Banners())
	if i := slices.IndexFunc(all, func(r message.Reason) bool { return r.Kind == kind }); i >= 0 {
		return all[i], true
	}
	return message.Reason{}, false
}

// scene gathers the account of main, as internal/view does.
func (w *story) scene() message.Scene {
	s, q := w.server, w.server.queue("main")
	return message.Scene{
		Ledger: s.stored.Ledger, Queue: q, Rules: s.rules("main"), Candidates: s.stored.Candidates,
		Ready: len(w.snapshot().Entries), Now: s.now(), DryRun: s.dryRun,
	}
}

func (w *story) snapshot() queue.Snapshot {
	s := w.server
	records := state.Records{Repository: state.Repository{Ledger: s.stored.Ledger}, Pulls: s.stored.Pulls, Candidates: s.stored.Candidates}
	return records.Snapshot(s.queue("main"), s.rules("main"), s.now())
}

// wait lets time pass, with the server at work.
func (w *story) wait(d time.Duration) {
	end := w.now.Add(d)
	for more := true; more && w.audit.broken == ""; {
		more = w.step(end)
	}
	w.advance(end.Sub(w.now))
}

// resync has the server find what no delivery tells of.
func (w *story) resync() {
	w.server.resync = true
	w.later()
}

func (w *story) protect(protection queue.Protection) {
	w.github.protection = protection
	w.resync()
}

// setRules edits the rules file by hand.
func (w *story) setRules(text string) {
	w.github.commit("main", files{config.RulesPaths[0]: text})
	w.later()
}

// stranger opens a pull request by someone who has no right but to what an author may do.
func (w *story) stranger(file string) pr {
	return w.propose(draft{files: files{file: file + "\n"}, author: "outsider", fork: true})
}
