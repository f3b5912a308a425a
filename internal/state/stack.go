package state

import (
	"slices"

	"github.com/submit-queue/submit-queue/queue"
)

// Route gives each live pull request its queue. One that is stacked on another's branch takes that
// one's queue, so its rules and OWNERS never come from a pull request.
func (r *Repo) Route() {
	parents := map[queue.Branch]*Pull{}
	for _, pr := range r.Pulls {
		// One that was merged by hand counts until what stood on it has been retargeted.
		pending := pr.Live() || pr.State == queue.PullMerged && pr.Stage != StageMerged
		if pending && !pr.Fork && parents[pr.HeadBranch] == nil && (pr.LongLived == nil || !*pr.LongLived) {
			parents[pr.HeadBranch] = pr
		}
	}
	served := map[queue.Branch]bool{}
	serves := func(name queue.Branch) bool {
		if _, asked := served[name]; !asked {
			served[name] = r.Serves(name)
		}
		return served[name]
	}
	for _, pr := range r.Pulls {
		if !pr.Live() || pr.Stack.Retarget != "" && !serves(pr.Base) {
			continue
		}
		// With "delete head branches" on, GitHub retargets as soon as we merge the parent, which may
		// be before the rest of its batch has landed.
		if parent := r.Pull(pr.Parent); parent != nil && parent.State == queue.PullMerged && pr.Base == parent.Base && r.IsLanding(parent) {
			pr.follow(parent)
		}
		was := pr.Queue
		pr.Queue, pr.Parent = "", 0
		bottom := pr
		for range len(parents) { // bounded, since branches may be based on each other
			if serves(bottom.Base) || parents[bottom.Base] == nil {
				break
			}
			bottom = parents[bottom.Base]
		}
		if serves(bottom.Base) {
			pr.Queue = r.Open(bottom.Base).Branch
			if bottom != pr {
				pr.Parent = parents[pr.Base].Number
			}
		}
		if pr.Queue != was {
			pr.Stale.Change, pr.Stale.Checks, pr.Stale.Reviews = true, true, true
		}
	}
}

// Restack retargets the approved pull requests that stood on one that has merged, and the others too
// if its branch is to be deleted, which would close them.
func (r *Repo) Restack(parent *Pull) {
	for _, child := range r.Pulls {
		if !child.Live() || child.Parent != parent.Number || child.NativeStack || parent.LongLived == nil ||
			len(child.Approvals) == 0 && !r.RulesOf(parent).Merge.DeleteBranch {
			continue
		}
		child.follow(parent)
		child.Owe(Write{Kind: WriteRetarget, Text: string(parent.Base)})
	}
}

// Restack is [Repo.Restack], for a pull request that has landed on the branch.
func (b *Branch) Restack(parent *Pull) { b.repo.Restack(parent) }

// follow notes that a stacked pull request is moving to the base of its parent, which has merged.
func (p *Pull) follow(parent *Pull) {
	p.Stack.Base, p.Stack.Retarget, p.Stack.Landed = parent.HeadBranch, parent.Base, nil
	if parent.Change.Head == parent.Head {
		p.Stack.Landed = parent.Change.Commits
	}
}

// CarryApprovals moves approvals to the base that we retargeted to, if the pull request brings no
// commit there that was not approved. Those left behind lapse like any others.
func (p *Pull) CarryApprovals() {
	stack := p.Stack
	if stack.Retarget != p.Base {
		return
	}
	p.Stack = Stack{}
	if stack.Head != p.Head || p.Change.Head != p.Head || !queue.Carries(p.Change.Commits, stack.Range, stack.Landed) {
		return
	}
	p.Approvals = slices.Clone(p.Approvals)
	for i, a := range p.Approvals {
		if a.Base == stack.Base {
			p.Approvals[i].Base = p.Base
		}
	}
}
