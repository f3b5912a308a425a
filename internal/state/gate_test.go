package state_test

import (
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

var noon = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

// atGate is a queue with two approved pull requests, each in its own candidate, one on the other.
// A third has no part in them.
type atGate struct {
	*state.Branch
	ledger               *state.Ledger
	lower, upper, beside *state.Pull
	below, top           *state.Candidate
}

func newAtGate(t *testing.T, at queue.CandidateState) atGate {
	var g atGate
	g.lower, g.upper, g.beside = approvedPull(1, "one"), approvedPull(2, "two"), approvedPull(3, "three")
	g.below, g.top = candidateOf(1, g.lower, "tip", "below", at), candidateOf(2, g.upper, "below", "top", at)
	records := state.Records{
		Queues: []*state.Queue{{Branch: "main", Tip: "tip", ProtectionRead: true}}, Candidates: []*state.Candidate{g.below, g.top},
	}
	records.Repository.DefaultBranch = "main"
	records.Repository.Ledger.Rules = state.Rules{Commit: "tip", Valid: true, Text: []byte("checks: {queue: [ci]}")}
	repo, err := state.NewRepo(records)
	if err != nil {
		t.Fatal(err)
	}
	repo.Begin([]*state.Pull{g.lower, g.upper, g.beside}, noon)
	g.Branch, g.ledger = repo.Default(), repo.Ledger
	g.Known = true
	return g
}

func approvedPull(n queue.Number, head queue.SHA) *state.Pull {
	pr := &state.Pull{Queue: "main", Stage: state.StageTesting, Method: config.MethodMerge}
	pr.PullRequest = queue.PullRequest{Number: n, State: queue.PullOpen, Head: head, Base: "main", Labels: []string{"lgtm", "approved"}}
	pr.Change = queue.Change{Head: head, Tip: "tip", Commits: []queue.SHA{head}}
	pr.Checks = []queue.Check{{Name: "ci", State: queue.CheckSucceeded}}
	for _, label := range pr.Labels {
		pr.Approvals = append(pr.Approvals, queue.Approval{Label: label, Head: head, Base: "main", By: "ann", At: noon})
	}
	return pr
}

func candidateOf(id queue.CandidateID, pr *state.Pull, parent, commit queue.SHA, at queue.CandidateState) *state.Candidate {
	return &state.Candidate{
		Candidate: queue.Candidate{ID: id, Purpose: queue.PurposeBatch, State: at, Parent: parent, Commit: commit, Batch: []queue.Member{pr.Member()}},
		Steps:     []state.Step{{Member: pr.Member(), Method: config.MethodMerge, Before: parent, Commit: commit}},
		Queue:     "main", Confirmed: true,
	}
}

func TestTheGate(t *testing.T) {
	const (
		yes     state.Cause = ""
		unread              = state.CauseUnread
		changed             = state.CauseChanged
		blocked             = state.CauseBlocked
		frozen              = state.CauseFrozen
	)
	critical := func(pulls ...*state.Pull) {
		for _, pr := range pulls {
			pr.Labels, pr.CriticalBy = append(pr.Labels, "queue/critical-fix"), queue.RoleAdmin
		}
	}
	contain := func(g atGate) { // one that is not approved, and on which someone has said something
		g.upper.Change.Commits = append(g.upper.Change.Commits, g.beside.Head)
		g.beside.Approvals, g.beside.Unheard = nil, []state.Event{{}}
	}
	for name, test := range map[string]struct {
		but        func(atGate)
		push, land state.Cause
	}{
		"all is well": {func(atGate) {}, yes, yes},

		"a hold":               {func(g atGate) { g.upper.SetLabel(queue.LabelHold, true) }, blocked, blocked},
		"a hold below":         {func(g atGate) { g.lower.SetLabel(queue.LabelHold, true) }, blocked, blocked},
		"a hold beside":        {func(g atGate) { g.beside.SetLabel(queue.LabelHold, true) }, yes, yes},
		"a withdrawn label":    {func(g atGate) { g.lower.SetLabel("lgtm", false) }, blocked, blocked},
		"labels with no one":   {func(g atGate) { g.lower.Approvals = nil }, blocked, blocked},
		"its own check is red": {func(g atGate) { g.lower.Checks[0].State = queue.CheckFailed }, blocked, blocked},
		"a push":               {func(g atGate) { g.lower.Head = "other" }, changed, changed},
		"a retarget":           {func(g atGate) { g.lower.Base = "release-1" }, changed, changed},
		"closed":               {func(g atGate) { g.lower.State = queue.PullClosed }, changed, changed},
		"another method":       {func(g atGate) { g.lower.SetLabel("queue/merge-method-squash", true) }, changed, changed},

		"a freeze":            {func(g atGate) { g.Freeze = &queue.Freeze{} }, frozen, frozen},
		"a freeze that ended": {func(g atGate) { g.Freeze = &queue.Freeze{Until: noon} }, yes, yes},
		"a merge blocker": {func(g atGate) {
			g.ledger.MergeBlockers = []state.MergeBlocker{{Title: "On fire", Label: "merge-blocker"}}
		}, frozen, frozen},
		"another branch's blocker": {func(g atGate) {
			g.ledger.MergeBlockers = []state.MergeBlocker{{Title: "branch:release-1", Label: "merge-blocker"}}
		}, yes, yes},
		"critical fixes in a freeze":     {func(g atGate) { g.Freeze = &queue.Freeze{}; critical(g.lower, g.upper) }, yes, yes},
		"a critical fix on a frozen one": {func(g atGate) { g.Freeze = &queue.Freeze{}; critical(g.upper) }, frozen, frozen},

		"news of a member":         {func(g atGate) { g.lower.Stale.Pull = true }, unread, unread},
		"a diff on an earlier tip": {func(g atGate) { g.lower.Change.Tip = "earlier" }, unread, unread},
		"an unheard comment":       {func(g atGate) { g.lower.Unheard = []state.Event{{}} }, unread, unread},
		"news of another":          {func(g atGate) { g.beside.Stale.Pull, g.beside.Unheard = true, []state.Event{{}} }, yes, yes},
		"news of one inside":       {contain, unread, unread},
		"which is set aside":       {func(g atGate) { contain(g); g.beside.Unreadable = true }, yes, yes},
		"an unheard freeze":        {func(g atGate) { g.beside.Unheard = []state.Event{{MayFreeze: true}} }, unread, unread},
		"news of a blocker":        {func(g atGate) { g.ledger.Stale.NewBlocker = true }, unread, unread},
		"OWNERS cannot be read":    {func(g atGate) { g.Known = false }, unread, unread},
		"stale blockers":           {func(g atGate) { g.ledger.Stale.MergeBlockers = true }, yes, unread},
		"stale protection":         {func(g atGate) { g.Stale.Protection = true }, yes, unread},
		"a stale tip":              {func(g atGate) { g.Stale.Tip = true }, yes, unread},
		"stale organization":       {func(g atGate) { g.ledger.Stale.Organization = true }, yes, unread},
		"stale rules":              {func(g atGate) { g.ledger.Rules.Commit = "earlier" }, yes, unread},
		"news of the run":          {func(g atGate) { g.top.Stale = true }, yes, unread},
		"nothing was read again":   {func(g atGate) { g.top.Confirmed = false }, yes, state.CauseUnconfirmed},
		"the branch has moved":     {func(g atGate) { g.Moved("later") }, unread, state.CauseUntested},
		"an interrupted landing":   {func(g atGate) { g.Untested = "tip" }, yes, state.CauseUntested},
		"a red run":                {func(g atGate) { g.top.State = queue.CandidateFailed }, state.CauseEnded, state.CauseUntested},
		"dropped by the planner":   {func(g atGate) { g.top.Dropped = true }, state.CauseEnded, state.CauseUntested},
		"a try that nobody wants":  {func(g atGate) { g.top.Purpose = queue.PurposeTry }, changed, state.CauseUntested},
	} {
		t.Run(name, func(t *testing.T) {
			running, passed := newAtGate(t, queue.CandidateRunning), newAtGate(t, queue.CandidatePassed)
			test.but(running)
			test.but(passed)
			wantCause(t, "MayPush", state.MayPush(running.Branch, running.top, noon), test.push)
			wantCause(t, "MayLand", state.MayLand(passed.Branch, passed.top, noon), test.land)
		})
	}
}

func TestInMidLandingTheGateAnswersForTheRest(t *testing.T) {
	g := newAtGate(t, queue.CandidatePassed)
	g.top.Landing = &state.Landing{Way: config.LandingAPI, From: "tip", Merged: []queue.SHA{"merged"}}
	g.lower.State = queue.PullMerged
	wantCause(t, "MayLand", state.MayLand(g.Branch, g.top, noon), "")

	g.upper.SetLabel(queue.LabelHold, true)

	if r := state.MayLand(g.Branch, g.top, noon); r == nil || r.PR != 2 || r.Blocker.Kind != queue.BlockedHold || !r.Final() {
		t.Errorf("the refusal is %+v", r)
	}
}

func TestATryNeedsNoApprovalAndNeverLands(t *testing.T) {
	g := newAtGate(t, queue.CandidateRunning)
	g.below.Purpose, g.lower.Approvals, g.lower.Try = queue.PurposeTry, nil, &state.Try{Head: g.lower.Head}
	wantCause(t, "MayPush", state.MayPush(g.Branch, g.below, noon), "")

	g.below.State = queue.CandidatePassed

	wantCause(t, "MayLand", state.MayLand(g.Branch, g.below, noon), state.CauseUntested)
}

func wantCause(t *testing.T, gate string, got *state.Refusal, want state.Cause) {
	t.Helper()
	if got == nil && want != "" || got != nil && got.Cause != want {
		t.Errorf("%s gave %+v, want %q", gate, got, want)
	}
}
