package message

import (
	"fmt"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/stall"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Health is a queue's state in one word.
type Health string

// The states of a queue. Where several hold, the later one is given.
const (
	HealthIdle     Health = "idle"
	HealthMoving   Health = "moving"
	HealthDelayed  Health = "delayed" // by an overdue run, an untested tip or GitHub's rate limits
	HealthPaused   Health = "paused"  // by a dry run
	HealthStalled  Health = "stalled"
	HealthBlocked  Health = "blocked" // by a fault of the set-up
	HealthFrozen   Health = "frozen"
	HealthBroken   Health = "broken"
	HealthTroubled Health = "troubled" // GitHub or git is out of reach
)

// The kinds of reason that callers look for. A blocker's reason has the blocker's kind.
const (
	KindFrozen       = "frozen"
	KindBroken       = "broken"
	KindTrouble      = "trouble"
	kindOverdue      = "overdue"
	kindInvalidRules = "invalid_rules"
)

// Scene is all that the account of a queue rests on.
type Scene struct {
	Ledger state.Ledger
	Queue  *state.Queue
	Rules  config.Rules
	// Candidates may include those of the repository's other queues.
	Candidates []*state.Candidate
	// Ready counts the pull requests that have no blocker.
	Ready int
	Now   time.Time

	DryRun bool
	// Insider says that the reader may see errors, which can name the server's hosts and paths.
	Insider bool
}

// Health gives the queue's state. Each but idle and moving has its cause among the [Scene.Banners].
func (s Scene) Health() Health {
	switch q, wait := s.Queue, s.Ledger.Wait; {
	case s.Ledger.Trouble != nil:
		return HealthTroubled
	case q.Broken != nil:
		return HealthBroken
	case q.Frozen != nil:
		return HealthFrozen
	case q.Blocked(s.Ledger):
		return HealthBlocked
	case s.stallBanners() != nil:
		return HealthStalled
	case s.Ready == 0:
		return HealthIdle
	case s.DryRun:
		return HealthPaused
	case s.overdueBanners() != nil, q.Untested != "", wait != nil && wait.Worth >= state.WorthCandidate:
		return HealthDelayed
	default:
		return HealthMoving
	}
}

// Banners tells all that delays the queue.
func (s Scene) Banners() []Reason {
	return append([]Reason{}, slices.Concat(
		s.repositoryBanners(s.Ledger.Trouble), s.stallBanners(), s.obstacleBanners(), s.overdueBanners(),
		queueNotes(s.Queue, s.Rules), rulesNotes(s.Ledger), organizationNotes(s.Ledger.Inherited),
	)...)
}

// BannersFor tells what bears on a pull request and changes too often to be part of its [Status].
func (s Scene) BannersFor(p *state.Pull) []Reason {
	trouble := s.Ledger.Trouble
	if p.Trouble != nil {
		trouble = p.Trouble
	}
	banners := s.repositoryBanners(trouble)
	if p.Ready() {
		banners = slices.Concat(banners, s.stallBanners(), s.overdueBanners())
	}
	return append([]Reason{}, banners...)
}

// ServerBanners tells what affects the whole server, whatever the repository.
func ServerBanners(dryRun bool) []Reason {
	if !dryRun {
		return []Reason{}
	}
	return []Reason{because("this server is a dry run", "It shows what would be queued and why. It writes nothing to GitHub, tests nothing and merges nothing.",
		canEndDryRun).of("dry_run", "")}
}

func (s Scene) repositoryBanners(t *state.Trouble) []Reason {
	banners := ServerBanners(s.DryRun)
	if t != nil {
		text := "Calls to GitHub or git have been failing since " + Clock(t.Since) + ", so this may be out of date. The queue keeps trying."
		if s.Insider {
			text += " The last failure: " + Code(t.Cause) + "."
		}
		banners = append(banners, because("GitHub or git is out of reach", text).of(KindTrouble, ""))
	}
	if w := s.Ledger.Wait; w != nil {
		banners = append(banners, because("GitHub's rate limit is running low", waiting[w.Worth]+" The next try is at "+Clock(w.Until)+".").of("rate_limit", ""))
	}
	return banners
}

// waiting says what waits for GitHub's rate limits, by the greatest worth among it.
var waiting = map[state.Worth]string{
	state.WorthIdle:      "The checks of unapproved pull requests wait, and may be out of date. Commands, runs and landings go on.",
	state.WorthAnswer:    "Replies, labels and checks wait, and may be out of date. Stops, runs and landings go on.",
	state.WorthCandidate: "New runs wait, as do replies, labels and checks. Stops and landings go on.",
	state.WorthLanding:   "It is used up, so even landings may have to wait. Stops are stored, and are obeyed before anything lands.",
}

func (s Scene) stallBanners() []Reason {
	w := stall.Of(s.Queue, s.Candidates, s.Rules)
	if !w.Stalled(s.Now) {
		return nil
	}
	remedy := can(PartyOperator, ActionSettings, "look in its log, which may say why")
	if s.DryRun {
		remedy = canEndDryRun
	}
	return []Reason{because("the queue has stalled", "Pull requests are ready, but "+w.Lack()+" since "+Clock(w.Since)+".", remedy).of("stalled", "")}
}

func (s Scene) obstacleBanners() (banners []Reason) {
	for _, o := range s.Queue.Obstacles {
		pr := new(state.Pull)
		if o.Suspended {
			pr.Fault = &o.Blocker
		}
		r := Case{Rules: s.Rules, Protection: s.Queue.Protection, Pull: pr}.Explain(o.Blocker)
		r.Text = cannotMerge(o.PRs) + ". " + r.Text
		banners = append(banners, r)
	}
	return banners
}

func cannotMerge(prs []queue.Number) string {
	return numbers(prs) + agree(len(prs), " is", " are") + " approved, but cannot merge"
}

// ApprovedNotReady goes beside a queue's state, so that idle or moving is not taken to mean that all is well.
func ApprovedNotReady(count int) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("%d approved but not ready", count)
}

// overdueBanners tells of the oldest run that is overdue.
func (s Scene) overdueBanners() []Reason {
	pace := s.Queue.Pace()
	for _, c := range s.Candidates {
		if c.Queue == s.Queue.Branch && c.Purpose != queue.PurposeTry && pace.Overdue(c, s.Now) {
			return []Reason{overdueRun("a run is overdue", c.AsOverdue(), Length(s.Now.Sub(c.Started))+", where "+usually(pace), s.Rules)}
		}
	}
	return nil
}

func overdueRun(brief string, run state.OverdueRun, howLong string, rules config.Rules) Reason {
	cause := fmt.Sprintf("Candidate %d has run for %s. Unless it ends, it times out at %s.", run.Candidate, howLong, Clock(run.Started.Add(rules.Checks.Timeout)))
	return because(brief, cause).of(kindOverdue, run.URL)
}

// queueNotes tells what delays a whole queue, and lasts long enough to be written to its pull requests.
func queueNotes(q *state.Queue, rules config.Rules) (notes []Reason) {
	if q.Frozen != nil {
		notes = append(notes, frozen(q.Branch, q.Frozen, rules))
	}
	if b := q.Broken; b != nil {
		fails := " fails"
		if b.Failure.State == queue.CheckPending {
			fails = " times out"
		}
		notes = append(notes, because("the branch is broken",
			Code(string(q.Branch))+" is broken, or CI is down: "+Code(b.Failure.Name)+fails+" on the bare branch. Nobody is ejected, and the branch is probed again.",
			can(PartyWriter, ActionPush, "queue a pull request that repairs it, which can land")).of(KindBroken, b.Failure.URL))
	}
	if q.Untested != "" {
		notes = append(notes, because("the branch is being tested",
			"A landing stopped halfway and left the branch at "+Code(q.Untested.Short())+", which is being tested before anything else lands.").of("unverified", ""))
	}
	return notes
}

func frozen(branch queue.Branch, f *queue.Freeze, rules config.Rules) Reason {
	text := Code(string(branch)) + " is frozen"
	var remedies []Remedy
	switch {
	case f.Source == queue.FreezeIssue:
		text += " while the merge blocker " + f.Issue.String() + " is open, filed"
		remedies = append(remedies, can(PartyWriter, ActionClose, "close that issue"))
	case f.Source == queue.FreezeWindow:
		text += " by a freeze window of the rules"
	case switchedOn(rules, "/freeze"):
		remedies = append(remedies, canComment(PartyMaintainer, "/unfreeze", ""))
	case f.Until.IsZero():
		remedies = append(remedies, can(PartyAdmin, ActionRules, "take `freeze` out of `commands.disabled`, and then comment `/unfreeze`"))
	}
	text += ByAndWhy([]queue.Login{f.By}, f.Reason) + "."
	if !f.Until.IsZero() {
		text += " The freeze ends at " + Clock(f.Until) + "."
	}
	mark := "`/priority critical`"
	if !switchedOn(rules, "/priority") {
		mark = Code(queue.LabelCritical)
	}
	text += " Pull requests keep their place, and only those that a maintainer or admin marks with " + mark + " land."
	return because("the branch is frozen", text, remedies...).of(KindFrozen, "")
}

// rulesNotes tells of a rules file that is invalid.
func rulesNotes(ledger state.Ledger) []Reason {
	if ledger.Rules.Error == "" {
		return nil
	}
	text, mend := RulesFile+" on the default branch is invalid", can(PartyAdmin, ActionRules, "mend it and merge that by hand, and until then nothing can merge")
	switch {
	case !ledger.Rules.Valid:
	case len(ledger.Rules.Text) == 0: // no check may be named yet, and then the queue cannot land the repair
		text, mend = text+", so it is ignored", can(PartyAdmin, ActionRules, "mend it, and merge that by hand")
	default:
		text, mend = text+", so the last good rules hold", can(PartyWriter, ActionRules, "mend it in a pull request")
	}
	return []Reason{because("the rules file is invalid", text+": "+Code(ledger.Rules.Error)+".", mend).of(kindInvalidRules, "")}
}

// NoQueue tells of a branch that the rules give no queue.
func NoQueue(branch queue.Branch) Reason {
	return because("no queue", "The branch "+Code(string(branch))+" has no queue. Check its name.",
		can(PartyAdmin, ActionRules, "add it to `branches` in "+RulesFile)).of(string(queue.FaultNoQueue), "")
}

// UnknownBranch tells of a branch that would have a queue, but has not been seen.
func UnknownBranch(branch queue.Branch) Reason {
	return because("the branch is unknown",
		"The queue has no record of "+Code(string(branch))+". Check its name. A new branch is known from its first pull request on.").of("unknown_branch", "")
}
