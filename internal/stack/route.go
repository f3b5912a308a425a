// Package stack decides for pull requests that are based on another's branch: which queue they are
// headed for, when they move to their parent's base, and whether their approvals move with them.
// It is pure.
package stack

import (
	"slices"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Route gives each live pull request its queue. One that is stacked takes the queue of the bottom
// one, so its rules and OWNERS never come from a pull request.
func Route(repo *state.Repo) {
	r := router{repo: repo, parents: map[queue.Branch]*state.Pull{}, served: map[queue.Branch]bool{}}
	for _, pr := range repo.Pulls {
		// One that has just merged counts until what stood on it has been told to move.
		justMerged := pr.State == queue.PullMerged && pr.Stage != state.StageMerged
		if justMerged && !repo.IsLanding(pr) {
			noteCopies(repo, pr)
		}
		if (pr.Live() || justMerged) && !pr.Fork && r.parents[pr.HeadBranch] == nil && (pr.LongLived == nil || !*pr.LongLived) {
			r.parents[pr.HeadBranch] = pr
		}
	}
	for _, pr := range repo.Pulls {
		if pr.Live() && (!moving(pr) || r.serves(pr.Base)) {
			r.route(pr)
		}
	}
}

type router struct {
	repo *state.Repo
	// parents holds the pull request that each branch is the head of.
	parents map[queue.Branch]*state.Pull
	served  map[queue.Branch]bool
}

func (r router) route(pr *state.Pull) {
	// With "delete head branches" on, GitHub retargets as soon as the parent merges.
	switch parent := leftParent(r.repo, pr); {
	case parent == nil:
	case parent.State == queue.PullMerged:
		follow(pr, parent)
	case parent.Stale.Pull && parent.Failures < state.MaxReadFailures:
		pr.Stale.Pull = true // its approvals stand until it is known why it moved
		return
	}
	base := pr.Base
	for range len(r.parents) { // bounded, since branches may be based on each other
		if r.serves(base) || r.parents[base] == nil {
			break
		}
		base = nextBase(r.parents[base])
	}
	was := pr.Queue
	pr.Queue, pr.Parent, pr.Bottom = "", 0, ""
	if r.serves(base) {
		pr.Queue = r.repo.Open(base).Branch
		if base != pr.Base {
			pr.Parent = r.parents[pr.Base].Number
		}
	} else if base != pr.Base {
		pr.Bottom = base
	}
	if pr.Queue != was {
		pr.Change.Tip = "" // it was another branch's
		pr.Stale.Change, pr.Stale.Checks, pr.Stale.Reviews = true, true, true
	}
}

// serves remembers its answers, since matching a branch against the rules is slow.
func (r router) serves(name queue.Branch) bool {
	if _, asked := r.served[name]; !asked {
		r.served[name] = r.repo.Serves(name)
	}
	return r.served[name]
}

// DoubtParents marks as stale, and returns, the pull requests that look open although a child has
// moved to their base. GitHub moves it when they merge, and that news may come first. They are to be
// read before [Route].
func DoubtParents(repo *state.Repo) []*state.Pull {
	var doubted []*state.Pull
	for _, pr := range repo.Pulls {
		if parent := leftParent(repo, pr); parent != nil && parent.Live() && !slices.Contains(doubted, parent) {
			parent.Stale.Pull = true
			doubted = append(doubted, parent)
		}
	}
	return doubted
}

// leftParent gives the parent to whose base a pull request has moved without our asking, or nil.
func leftParent(repo *state.Repo, pr *state.Pull) *state.Pull {
	if parent := repo.Pull(pr.Parent); parent != nil && pr.Live() && pr.Base == parent.Base && pr.Stack.Retarget == "" {
		return parent
	}
	return nil
}

// Restack deals with all that stood on a pull request that has merged. A child is retargeted if it or
// anything above it has an approval, or if the branch under it is to be deleted, which would close it.
func Restack(repo *state.Repo, parent *state.Pull) {
	noteCopies(repo, parent)
	if parent.LongLived == nil {
		return
	}
	for _, child := range children(repo, parent) {
		if !child.NativeStack && (repo.RulesOf(parent).Merge.DeleteBranch || approvedFrom(repo, child)) {
			follow(child, parent)
			child.Owe(state.Write{Kind: state.WriteRetarget, Text: string(parent.Base)})
		}
	}
}

func children(repo *state.Repo, parent *state.Pull) []*state.Pull {
	return slices.DeleteFunc(slices.Clone(repo.Pulls), func(pr *state.Pull) bool { return !pr.Live() || pr.Parent != parent.Number })
}

// approvedFrom reports whether a pull request, or any above it, has an approval or a request.
func approvedFrom(repo *state.Repo, pr *state.Pull) bool {
	return len(pr.Approvals) > 0 || pr.Request != nil || slices.ContainsFunc(children(repo, pr), func(child *state.Pull) bool { return approvedFrom(repo, child) })
}

// follow notes that a pull request is moving to the base of its parent, which has merged.
func follow(pr, parent *state.Pull) {
	pr.Stack.Base, pr.Stack.Retarget, pr.Stack.Landed = parent.HeadBranch, parent.Base, nil
	if parent.Change.Head == parent.Head {
		pr.Stack.Landed = parent.Change.Commits
	}
}

// moving reports whether we have decided on a new base that GitHub does not show yet.
func moving(pr *state.Pull) bool { return pr.Stack.Retarget != "" && pr.Base == pr.Stack.Base }

// nextBase is a pull request's base once any move that we have decided on is made.
func nextBase(pr *state.Pull) queue.Branch {
	if moving(pr) {
		return pr.Stack.Retarget
	}
	return pr.Base
}
