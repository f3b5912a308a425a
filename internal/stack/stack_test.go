package stack_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/stack"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

var noon = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

// stackOf gives routed pull requests, each on the one before and with one commit of its own.
func stackOf(t *testing.T, rules string, heads ...queue.SHA) (*state.Repo, []*state.Pull) {
	t.Helper()
	var records state.Records
	records.Repository.DefaultBranch = "main"
	records.Repository.Ledger.Rules = state.Rules{Valid: true, Text: []byte(rules)}
	repo, err := state.NewRepo(records)
	if err != nil {
		t.Fatal(err)
	}
	var pulls []*state.Pull
	base := queue.Branch("main")
	for i, head := range heads {
		pr := &state.Pull{LongLived: new(false)}
		pr.PullRequest = queue.PullRequest{Number: queue.Number(i + 1), State: queue.PullOpen, Head: head, HeadBranch: queue.Branch(head), Base: base}
		pr.Change = queue.Change{Head: head, Commits: heads[:i+1]}
		pulls, base = append(pulls, pr), pr.HeadBranch
	}
	repo.Begin(pulls, noon)
	stack.Route(repo)
	return repo, pulls
}

func approve(pr *state.Pull) {
	pr.Approvals = queue.Approvals{{Label: queue.LabelLGTM, Head: pr.Head, Base: pr.Base, By: "ann", At: noon}}
}

func land(repo *state.Repo, pr *state.Pull, method config.Method) {
	pr.Receipt, pr.Stage = &state.Receipt{Method: method, After: "landed-" + pr.Head}, state.StageMerged
	stack.Restack(repo, pr)
	stack.Route(repo)
}

func wantRoutes(t *testing.T, pulls []*state.Pull, want ...string) {
	t.Helper()
	var got []string
	for _, pr := range pulls {
		got = append(got, fmt.Sprintf("%s on %d", pr.Queue, int(pr.Parent)))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the routes are %q, want %q", got, want)
	}
}

func TestAStackKeepsItsQueueWhileItsBottomIsReplaced(t *testing.T) {
	repo, pulls := stackOf(t, "", "a", "b", "c", "d")
	wantRoutes(t, pulls, "main on 0", "main on 1", "main on 2", "main on 3")
	approve(pulls[3])

	land(repo, pulls[0], config.MethodMerge)
	wantRoutes(t, pulls[1:], "main on 1", "main on 2", "main on 3")

	pulls[1].Base = "main"
	stack.Route(repo)
	wantRoutes(t, pulls[1:], "main on 0", "main on 2", "main on 3")
}

func TestBranchesBasedOnEachOtherHaveNoQueue(t *testing.T) {
	repo, pulls := stackOf(t, "", "a", "b")
	pulls[0].Base = "b"

	stack.Route(repo)

	wantRoutes(t, pulls, " on 0", " on 0")
}

func TestWhichChildrenAreRetargeted(t *testing.T) {
	for name, test := range map[string]struct {
		rules    string
		approved []int
		want     bool
	}{
		"an unapproved one":            {"", nil, false},
		"an approved one":              {"", []int{1}, true},
		"one below an approved one":    {"", []int{2}, true},
		"one whose base is to be gone": {"merge: {delete_branch: true}", nil, true},
	} {
		repo, pulls := stackOf(t, test.rules, "a", "b", "c")
		for _, i := range test.approved {
			approve(pulls[i])
		}
		land(repo, pulls[0], config.MethodMerge)
		if got := len(pulls[1].Outbox) > 0; got != test.want || len(pulls[2].Outbox) > 0 {
			t.Errorf("%s is owed %v, and the one above it %v", name, pulls[1].Outbox, pulls[2].Outbox)
		}
	}
}

func TestAChildThatGitHubMovesWaitsForNewsOfItsParent(t *testing.T) {
	repo, pulls := stackOf(t, "", "a", "b")
	parent, child := pulls[0], pulls[1]
	approve(child)
	stack.NoteRange(child, []queue.SHA{"b"}, nil)
	child.Base = "main"

	if doubted := stack.DoubtParents(repo); !slices.Equal(doubted, pulls[:1]) {
		t.Fatalf("%v are doubted", doubted)
	}
	if stack.Route(repo); child.Parent != 1 || !child.Stale.Pull {
		t.Fatalf("with its parent unread it is %+v", child)
	}

	parent.State, parent.Stale.Pull = queue.PullMerged, false
	stack.Route(repo)
	if stack.CarryApprovals(child); !child.Approvals[0].Binds(child.PullRequest) {
		t.Errorf("its approval is %+v", child.Approvals[0])
	}
}

func TestWhichApprovalsFollowAParent(t *testing.T) {
	forcePush := func(at time.Time) []queue.Activity {
		return []queue.Activity{{Kind: queue.ActivityForcePushed, At: at}}
	}
	for name, test := range map[string]struct {
		log    []queue.Activity
		brings []queue.SHA
		want   bool
	}{
		"its own commit":                   {nil, []queue.SHA{"b"}, true},
		"and its squashed parent's":        {nil, []queue.SHA{"a", "b"}, true},
		"and one that its parent dropped":  {nil, []queue.SHA{"dropped", "b"}, false},
		"a force-push before the approval": {forcePush(noon.Add(-time.Second)), []queue.SHA{"b"}, true},
		"a force-push in its second":       {forcePush(noon), []queue.SHA{"b"}, false},
	} {
		repo, pulls := stackOf(t, "", "a", "b")
		child := pulls[1]
		if approve(child); !stack.NeedsRange(child) {
			t.Fatal("no range is needed")
		}
		stack.NoteRange(child, []queue.SHA{"b"}, test.log)
		land(repo, pulls[0], config.MethodSquash)
		child.Base, child.Change.Commits = "main", test.brings

		stack.CarryApprovals(child)

		if got := child.Approvals[0].Binds(child.PullRequest); got != test.want {
			t.Errorf("%s: the approval follows: %v", name, got)
		}
	}
}

func TestOnlyASquashOrARebaseLeavesCopies(t *testing.T) {
	copied := []state.Copy{{PR: 1, Commits: []queue.SHA{"a"}, As: "landed-a"}}
	for method, want := range map[config.Method][]state.Copy{config.MethodMerge: nil, config.MethodSquash: copied, config.MethodRebase: copied} {
		repo, pulls := stackOf(t, "merge: {delete_branch: true}", "a", "b", "c")
		pulls[1].Change = queue.Change{} // it has yet to be inspected

		land(repo, pulls[0], method)
		stack.Restack(repo, pulls[0])

		if !reflect.DeepEqual(pulls[1].Copies, want) || !reflect.DeepEqual(pulls[2].Copies, want) {
			t.Errorf("%s leaves %v and %v", method, pulls[1].Copies, pulls[2].Copies)
		}
	}
}

func TestACandidateHasCopiesOfWhatLandedAndOfWhatIsAhead(t *testing.T) {
	_, pulls := stackOf(t, "", "a", "b", "c")
	pr, ahead := pulls[2], pulls[1:2]
	pr.Parent, pr.Copies = 0, []state.Copy{{PR: 1, Commits: []queue.SHA{"a", "later"}}}

	for method, want := range map[config.Method][]queue.SHA{config.MethodMerge: {"a"}, config.MethodSquash: {"a", "b"}} {
		ahead[0].Method = method
		if got := stack.Copied(pr, ahead); !slices.Equal(got, want) {
			t.Errorf("behind a %s it holds copies of %v", method, got)
		}
	}
}
