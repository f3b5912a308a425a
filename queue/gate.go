package queue

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/config"
)

// Gate holds the conditions on which pull requests join one branch's queue.
type Gate struct {
	Now           time.Time
	Rules         config.Rules
	Protection    Protection
	DefaultBranch bool
	Frozen        bool
	// NoRules says that the rules file is invalid and that no good version is known. Rules then
	// holds the defaults, which may be laxer than what was meant.
	NoRules bool
	// PushRefused says that GitHub has refused a fast-forward under this protection.
	PushRefused bool
}

// Verdict says whether a pull request is ready, and how it would land.
type Verdict struct {
	// Blockers is all that it lacks. With none, it is ready.
	Blockers []Blocker
	Method   config.Method
	Way      config.Landing
	// Deadline is when the verdict changes if nothing happens, or zero.
	Deadline time.Time
}

// Assess gives the verdict on each of a queue's open pull requests.
// Open holds those of the whole repository, which a cycle of dependencies may pass through.
func (g Gate) Assess(records []*Record, open map[Number]*Record) map[Number]Verdict {
	verdicts := make(map[Number]Verdict, len(records))
	for _, r := range records {
		v := g.verdict(r)
		v.Blockers = append(v.Blockers, dependencyBlockers(r, open)...)
		verdicts[r.Number] = v
	}
	g.interlock(records, verdicts)
	return verdicts
}

func (g Gate) verdict(r *Record) Verdict {
	var v Verdict
	var disagreeing []string
	var fault *Blocker
	v.Method, disagreeing = r.method(g.Rules.Merge.Method)
	v.Way, fault = g.way(r, v.Method)
	if disagreeing != nil {
		fault = &Blocker{Kind: BlockedMethods, Names: disagreeing}
	}
	for _, b := range []*Blocker{r.Ejected, r.Fault, fault} {
		if b != nil {
			v.Blockers = append(v.Blockers, *b)
		}
	}
	var checks []Blocker
	checks, v.Deadline = g.checkBlockers(r, v.Way)
	v.Blockers = slices.Concat(v.Blockers, g.stateBlockers(r), g.approvalBlockers(r), g.labelBlockers(r),
		changeBlockers(r), checks, g.protectionBlockers(r))
	return v
}

var wipTitle = regexp.MustCompile(`(?i)^\s*\W?WIP\b`)

func (g Gate) stateBlockers(r *Record) []Blocker {
	var all []Blocker
	if r.Draft {
		all = append(all, Blocker{Kind: BlockedDraft})
	}
	if wipTitle.MatchString(r.Title) {
		all = append(all, Blocker{Kind: BlockedWIP})
	}
	if !g.Rules.Milestone.Accepts(r.Milestone) {
		all = append(all, Blocker{Kind: BlockedMilestone, Names: g.Rules.Milestone.Titles})
	}
	return all
}

// Required lists the labels that need an approval behind them.
func (g Gate) Required() []string {
	labels := g.Rules.Labels
	if g.Rules.Admission.ByReviews() {
		labels.Required = []string{}
	}
	if g.Rules.CherryPicks.RequireApproval && !g.DefaultBranch && !labels.Requires(LabelCherryPickApproved) {
		return append(slices.Clip(labels.Required), LabelCherryPickApproved)
	}
	return labels.Required
}

// Requires reports whether the label is one of Required, in any letter case.
func (g Gate) Requires(label string) bool {
	return slices.ContainsFunc(g.Required(), func(l string) bool { return strings.EqualFold(l, label) })
}

// fromOwners reports whether the label is the approved that OWNERS files decide.
func (r *Record) fromOwners(label string) bool {
	return r.Coverage != nil && strings.EqualFold(label, LabelApproved)
}

// anyOwner reports whether owners may approve the pull request without write access.
func (g Gate) anyOwner(r *Record) bool { return r.Coverage != nil && !g.Rules.Owners.NeedWrite }

// Outlives reports whether approvals for the label survive a push or a new base. Only those under
// OWNERS and those of a sticky label do, and only while an lgtm must vouch for the new head.
func (g Gate) Outlives(r *Record, label string) bool {
	return r.fromOwners(label) && g.Requires(LabelLGTM) || g.Sticks(r, label)
}

// Sticks reports whether another bot keeps the label true, so that it is for no head in particular.
func (g Gate) Sticks(r *Record, label string) bool {
	return g.Rules.Labels.Sticks(label) && g.Requires(label) && g.Requires(LabelLGTM) && !r.fromOwners(label)
}

// Backed reports whether approvals stand behind the label.
func (g Gate) Backed(r *Record, label string) bool {
	bound := slices.ContainsFunc(r.Approvals.For(label), func(a Approval) bool { return a.Binds(r.PullRequest) })
	if r.fromOwners(label) {
		return len(r.Coverage.Uncovered) == 0 && (bound || g.Outlives(r, label))
	}
	return bound || g.Sticks(r, label) && len(r.Approvals.For(label)) > 0
}

func (g Gate) approvalBlockers(r *Record) []Blocker {
	var all []Blocker
	var missing, unbound []string
	for _, label := range g.Required() {
		switch {
		case r.fromOwners(label) && len(r.Coverage.Uncovered) > 0:
			all = append(all, r.Coverage.blocker(BlockedUncovered, g.anyOwner(r)))
		case !r.HasLabel(label):
			missing = append(missing, label)
		case !g.Backed(r, label):
			unbound = append(unbound, label)
		}
	}
	if missing != nil {
		ownersGive := !slices.ContainsFunc(missing, func(l string) bool { return !r.fromOwners(l) && !strings.EqualFold(l, LabelLGTM) })
		all = slices.Insert(all, 0, Blocker{Kind: BlockedMissingLabel, Names: missing, Lapse: r.Lapse, AnyOwner: ownersGive && g.anyOwner(r)})
	}
	if unbound != nil {
		all = append(all, Blocker{Kind: BlockedUnverified, Names: unbound, Lapse: r.Lapse})
	}
	if g.Rules.Admission.ByReviews() {
		return append(g.admissionBlockers(r), all...)
	}
	vouches := func(a Approval) bool {
		return a.Binds(r.PullRequest) && g.Requires(a.Label) && (g.Rules.AllowSelfApproval && !a.AsOwner || !a.By.Is(r.Author))
	}
	if all == nil && !slices.ContainsFunc(r.Approvals, vouches) {
		all = append(all, Blocker{Kind: BlockedSelfApproval})
	}
	return all
}

// blocking lists the labels that keep the pull request out, but for needs-rebase on a conflict,
// which has a blocker of its own. A hold stands until it is lifted, whatever becomes of its label.
func (g Gate) blocking(r *Record) []string {
	labels := slices.Clone(r.Labels)
	if r.Hold != nil && !r.HasLabel(LabelHold) {
		labels = append(labels, LabelHold)
	}
	return slices.DeleteFunc(labels, func(label string) bool {
		label = strings.ToLower(label)
		if label == LabelNeedsRebase && r.Change.Conflicted() {
			return true
		}
		return !g.Rules.Labels.Blocks(label) && label != LabelHold && (label != LabelNoteNeeded || !g.Rules.ReleaseNotes)
	})
}

func (g Gate) labelBlockers(r *Record) []Blocker {
	var all []Blocker
	var others []string
	for _, label := range g.blocking(r) {
		switch {
		case !strings.EqualFold(label, LabelHold):
			others = append(others, label)
		case r.Hold != nil:
			all = append(all, Blocker{Kind: BlockedHold, People: []Login{r.Hold.By}, Detail: r.Hold.Reason})
		default:
			all = append(all, Blocker{Kind: BlockedHold})
		}
	}
	if others != nil {
		all = append(all, Blocker{Kind: BlockedLabel, Names: others})
	}
	return all
}

func changeBlockers(r *Record) []Blocker {
	switch c := r.Change; {
	case c.Head != r.Head, r.Unreadable:
		return []Blocker{{Kind: BlockedUnread}}
	case c.Conflicted() && r.Parent != 0:
		return nil // it waits anyway, and the conflict may be its parent's, which no rebase of its own would end
	case c.Conflicted():
		return []Blocker{{Kind: BlockedConflict, Names: c.Conflicts, PRs: c.Repeats}}
	case len(c.Commits) == 0:
		return []Blocker{{Kind: BlockedContained}}
	case c.RulesError != "":
		return []Blocker{{Kind: BlockedRulesFile, Detail: c.RulesError}}
	case c.OwnersError != "":
		return []Blocker{{Kind: BlockedOwnersFile, Detail: c.OwnersError}}
	default:
		return nil
	}
}

func (g Gate) checkBlockers(r *Record, way config.Landing) (all []Blocker, deadline time.Time) {
	if g.NoRules {
		all = append(all, Blocker{Kind: FaultNoRules})
	} else if len(g.QueueChecks()) == 0 {
		all = append(all, Blocker{Kind: FaultNoChecks})
	}
	t := g.tally(g.headChecks(way == config.LandingAPI, r), r.Checks)
	checks, refused := g.excuse(r, way, t.results())
	if refused != nil {
		all = append(all, Blocker{Kind: BlockedOverride, Names: refused})
	}
	for _, c := range inState(checks, CheckFailed, CheckCancelled) {
		all = append(all, Blocker{Kind: BlockedCheckFailed, Names: []string{c.Name}, URL: c.URL})
	}
	pending := inState(checks, CheckPending)
	if len(pending) == 0 {
		return all, time.Time{}
	}
	kind := BlockedCheckPending
	// The wait matters only from the approval on.
	if since := r.Approvals.Latest(); !since.IsZero() {
		for _, a := range r.Approvals {
			since = later(since, a.Kept)
		}
		for _, c := range r.Checks {
			since = later(since, c.Updated)
		}
		late, wait := BlockedCheckOverdue, g.Rules.Checks.Timeout
		if len(inState(r.Checks, CheckPending)) == 0 && firstStarted(pending).IsZero() {
			late, wait = FaultHeadNotStarted, min(wait, g.Rules.Checks.StartTimeout)
		}
		if deadline = since.Add(wait); !g.Now.Before(deadline) {
			kind, deadline = late, time.Time{}
		}
	}
	return append(all, Blocker{Kind: kind, Names: names(pending)}), earlier(deadline, t.settles)
}
