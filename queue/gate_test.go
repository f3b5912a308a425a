package queue

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/config"
)

// readyRecord lacks nothing under the default rules with the check ci.
func readyRecord(n Number) *Record {
	head := SHA(fmt.Sprint("head", int(n)))
	r := &Record{
		PullRequest: PullRequest{
			Number: n, State: PullOpen, Author: "author", Head: head, Base: "main", Labels: []string{"LGTM", "approved"},
			URL: fmt.Sprint("https://github.example/o/r/pull/", int(n)),
		},
		Change: Change{Head: head, Commits: []SHA{head}},
		Checks: []Check{reported("ci", CheckSucceeded)},
	}
	for _, label := range []string{LabelLGTM, LabelApproved} {
		r.Approvals = append(r.Approvals, Approval{Label: label, Head: head, Base: "main", By: "reviewer", At: second(0)})
	}
	return r
}

func blockerKinds(g Gate, records ...*Record) map[Number][]BlockerKind {
	open := map[Number]*Record{}
	for _, r := range records {
		open[r.Number] = r
	}
	kinds := map[Number][]BlockerKind{}
	for n, v := range g.Assess(records, open) {
		for _, b := range v.Blockers {
			kinds[n] = append(kinds[n], b.Kind)
		}
	}
	return kinds
}

func TestWhatAPullRequestLacks(t *testing.T) {
	review := func(by Login, state ReviewState, head SHA) Review { return Review{By: by, State: state, Head: head} }
	for name, c := range map[string]struct {
		rules      string
		protection Protection
		change     func(*Record)
		want       []BlockerKind
	}{
		"nothing":                {change: func(*Record) {}},
		"everything at once":     {change: func(r *Record) { r.Draft, r.Labels, r.Checks = true, []string{"do-not-merge/x"}, nil }, want: []BlockerKind{BlockedDraft, BlockedMissingLabel, BlockedLabel, BlockedCheckPending}},
		"a WIP title":            {change: func(r *Record) { r.Title = "[wip] x" }, want: []BlockerKind{BlockedWIP}},
		"a title about wiping":   {change: func(r *Record) { r.Title = "Wipe the cache" }},
		"labels with no record":  {change: func(r *Record) { r.Approvals = nil }, want: []BlockerKind{BlockedUnverified}},
		"approved for elsewhere": {change: func(r *Record) { r.Base = "release-1" }, want: []BlockerKind{BlockedUnverified}},
		"only its author":        {change: func(r *Record) { r.Author = "Reviewer" }, want: []BlockerKind{BlockedSelfApproval}},
		"a solo maintainer":      {rules: "allow_self_approval: true", change: func(r *Record) { r.Author = "reviewer" }},
		"a hold, though no rule": {rules: "labels: {blocking: []}", change: func(r *Record) { r.Labels = append(r.Labels, LabelHold) }, want: []BlockerKind{BlockedHold}},
		"owners, but implicit only": {rules: "labels: {required: approved}", want: []BlockerKind{BlockedUnverified},
			change: func(r *Record) { r.Coverage, r.Approvals = &Coverage{}, nil }},
		"a milestone": {rules: "milestone: {required: true}", change: func(*Record) {}, want: []BlockerKind{BlockedMilestone}},
		"an overdue check": {change: func(r *Record) {
			r.Checks = []Check{{Name: "ci", State: CheckPending, Started: second(-7200)}}
			r.Approvals[0].At, r.Approvals[1].At = second(-7200), second(-7200)
		}, want: []BlockerKind{BlockedCheckOverdue}},
		"two methods":      {change: func(r *Record) { r.Labels = append(r.Labels, "tide/merge-method-squash", "queue/merge-method-rebase") }, want: []BlockerKind{BlockedMethods}},
		"a branch's check": {protection: Protection{Checks: []RequiredCheck{{Name: "cla"}}}, change: func(*Record) {}, want: []BlockerKind{BlockedCheckPending}},
		"a comment keeps a verdict": {protection: Protection{Reviews: 1},
			change: func(r *Record) {
				r.Reviews = []Review{review("a", ReviewApproved, "old"), review("a", ReviewCommented, "old")}
			}},
		"a stale review": {protection: Protection{Reviews: 1, FreshReviews: true}, want: []BlockerKind{BlockedReviews},
			change: func(r *Record) { r.Reviews = []Review{review("a", ReviewApproved, "old")} }},
		"an objection": {protection: Protection{Reviews: 1}, want: []BlockerKind{BlockedChangesRequested},
			change: func(r *Record) {
				r.Reviews = []Review{review("a", ReviewApproved, r.Head), review("b", ReviewChangesRequested, "old")}
			}},
		"code owners unknown":        {protection: Protection{CodeOwners: true, BypassReviews: true}, change: func(*Record) {}, want: []BlockerKind{FaultUnknownRule}},
		"code owners left to GitHub": {protection: Protection{PullRequest: true, CodeOwners: true}, change: func(*Record) {}},
		"an App's approval":          {protection: Protection{Reviews: 1}, change: func(r *Record) { r.Vetting.Decision = DecisionApproved }},
		"a check that never started": {change: func(r *Record) { r.Checks = nil; r.Approvals[0].At, r.Approvals[1].At = second(-300), second(-300) }, want: []BlockerKind{FaultHeadNotStarted}},
		"linear history":             {protection: Protection{LinearHistory: true}, change: func(*Record) {}, want: []BlockerKind{FaultMethod}},
	} {
		g := gateOf(t, "checks: {queue: ci}\n"+c.rules)
		g.Protection = c.protection
		r := readyRecord(1)
		c.change(r)
		if got := blockerKinds(g, r)[1]; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestTheWayToLand(t *testing.T) {
	const push, api = config.LandingFastForward, config.LandingAPI
	for _, c := range []struct {
		merge      string
		protection Protection
		want       config.Landing
		fault      BlockerKind
	}{
		{"", Protection{UpToDate: true}, push, ""},
		{"", Protection{PullRequest: true}, api, ""},
		{"", Protection{PullRequest: true, BypassPullRequest: true}, push, ""},
		{"", Protection{Signatures: true}, api, ""},
		{"method: squash", Protection{}, api, ""},
		{"method: squash", Protection{UpToDate: true}, api, FaultUpToDate},
		{"method: squash", Protection{UpToDate: true, BypassUpToDate: true}, api, ""},
		{"method: rebase", Protection{Signatures: true}, api, FaultSignatures},
		{"landing: fast-forward", Protection{PullRequest: true}, push, FaultBypass},
		{"landing: fast-forward", Protection{Signatures: true}, push, FaultSignatures},
	} {
		g := gateOf(t, "merge: {"+c.merge+"}")
		g.Protection = c.protection
		way, blocker := g.way(&Record{Change: Change{Behind: true}}, g.Rules.Merge.Method)
		var fault BlockerKind
		if blocker != nil {
			fault = blocker.Kind
		}
		if way != c.want || fault != c.fault {
			t.Errorf("%q under %+v: got %s %q, want %s %q", c.merge, c.protection, way, fault, c.want, c.fault)
		}
	}
}

func TestWaitingForAnotherPullRequest(t *testing.T) {
	g := gateOf(t, "checks: {queue: ci}")
	for name, c := range map[string]struct {
		change func(a, b *Record)
		want   []BlockerKind // of b
	}{
		"contains a queued head": {func(a, b *Record) { b.Change.Commits = []SHA{a.Head, b.Head} }, []BlockerKind{BlockedContains}},
		"contains an idle head":  {func(a, b *Record) { a.Labels, b.Change.Commits = nil, []SHA{a.Head, b.Head} }, nil},
		"contains a held head":   {func(a, b *Record) { a.Labels, b.Change.Commits = []string{LabelHold}, []SHA{a.Head, b.Head} }, []BlockerKind{BlockedContains}},
		"contains an outsider's hold": {func(a, b *Record) {
			a.Labels, a.Hold, b.Change.Commits = []string{LabelHold}, &Hold{By: "author"}, []SHA{a.Head, b.Head}
		}, nil},
		"its rival is queued": {func(a, b *Record) { b.Rivals = []Member{a.Member()} }, []BlockerKind{BlockedRival}},
		"its rival has left":  {func(a, b *Record) { a.Draft, b.Rivals = true, []Member{a.Member()} }, nil},
		"a dependency merged": {func(_, b *Record) { b.Body, b.Dependencies = "Depends-On: #9", map[Number]PullState{9: PullMerged} }, nil},
		"a dependency closed": {func(_, b *Record) { b.Body, b.Dependencies = "Depends-On: #9", map[Number]PullState{9: PullClosed} }, []BlockerKind{BlockedDeadDependency}},
		"a cycle through a stack": {func(a, b *Record) {
			a.Parent, b.Body, b.Dependencies = 2, "Depends-On: #1", map[Number]PullState{1: PullOpen}
		}, []BlockerKind{BlockedCycle}},
	} {
		a, b := readyRecord(1), readyRecord(2)
		c.change(a, b)
		if got := blockerKinds(g, a, b)[2]; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestReadingDependencies(t *testing.T) {
	r := readyRecord(1)
	r.Body = "depends-on: #2, #3 and #2.\r\n- Depends-On: https://github.example/o/r/pull/4\r\nDepends-On: other/repo#5\n" +
		"<!--\nDepends-On: #6\n-->\n```\nDepends-On: #7\n```\nIt says Depends-On: #8\nDepends-On: O/r#9 (needs 2 reviews)"
	numbers, foreign := r.DependsOn()
	if !slices.Equal(numbers, []Number{2, 3, 4, 9}) || !slices.Equal(foreign, []string{"other/repo#5"}) {
		t.Errorf("got %v and %v", numbers, foreign)
	}
}

func FuzzBlocksBranch(f *testing.F) {
	f.Add(`Tests are red on branch:"release-1.2", and Branch:main.`)
	f.Fuzz(func(t *testing.T, title string) {
		if !BlocksBranch(title+" branch:main", "main") {
			t.Error("a title that names the branch does not freeze it")
		}
		if !strings.Contains(title, ":") && !BlocksBranch(title, "main") {
			t.Error("a title that names no branch does not freeze them all")
		}
	})
}

func FuzzDependsOn(f *testing.F) {
	f.Add("Depends-On: #1, x/y#2")
	f.Fuzz(func(t *testing.T, body string) {
		numbers, _ := PullRequest{Body: body}.DependsOn()
		if len(numbers) > maxDependencies || slices.ContainsFunc(numbers, func(n Number) bool { return n <= 0 }) {
			t.Errorf("got %v", numbers)
		}
	})
}

func TestWhichBranchesAMergeBlockerFreezes(t *testing.T) {
	for title, want := range map[string]bool{
		"CI is down": true, "branch:main is red": true, "Red (branch:release-1, branch:main).": true, "branch:release-1 is red": false,
	} {
		if got := BlocksBranch(title, "main"); got != want {
			t.Errorf("%q: got %v", title, got)
		}
	}
}
