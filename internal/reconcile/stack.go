package reconcile

import (
	"context"
	"slices"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func (p *pass) serves(name queue.Branch) bool {
	return name != "" && p.rules.Serves(string(name), string(p.state.Repository.DefaultBranch))
}

// route gives each live pull request its queue. One that is stacked on another's branch takes
// that one's queue, so its rules and OWNERS never come from a pull request.
func (p *pass) route() {
	parents := map[queue.Branch]*state.Pull{}
	for _, pr := range p.state.Pulls {
		// One that was merged by hand counts until conclude has retargeted what stood on it.
		pending := pr.Live() || pr.State == queue.PullMerged && pr.Stage != state.StageMerged
		if pending && !pr.Fork && parents[pr.HeadBranch] == nil && (pr.LongLived == nil || !*pr.LongLived) {
			parents[pr.HeadBranch] = pr
		}
	}
	served := map[queue.Branch]bool{}
	serves := func(name queue.Branch) bool {
		if _, asked := served[name]; !asked {
			served[name] = p.serves(name)
		}
		return served[name]
	}
	for _, pr := range p.state.Pulls {
		if !pr.Live() || pr.Stack.Retarget != "" && !serves(pr.Base) {
			continue
		}
		// With "delete head branches" on, GitHub retargets as soon as we merge the parent, which may
		// be before the rest of its batch has landed.
		if parent := p.pulls[pr.Parent]; parent != nil && parent.State == queue.PullMerged && pr.Base == parent.Base && p.isLanding(parent) {
			follow(pr, parent)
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
			pr.Queue = p.queue(bottom.Base).Branch
			if bottom != pr {
				pr.Parent = parents[pr.Base].Number
			}
		}
		if pr.Queue != was {
			pr.Stale.Change, pr.Stale.Checks, pr.Stale.Reviews = true, true, true
		}
	}
}

// readParents finds out which of the branches that others are based on are there to stay, and
// reports whether any is.
func (p *pass) readParents(ctx context.Context) (found bool) {
	for _, pr := range p.state.Pulls {
		if parent := p.pulls[pr.Parent]; pr.Live() && parent != nil && parent.LongLived == nil {
			longLived, err := p.repo.LongLived(ctx, parent.HeadBranch)
			if !p.note(err) {
				break
			}
			parent.LongLived, found = &longLived, found || longLived
		}
	}
	return found
}

// noteRange remembers which commits a stacked pull request showed when it was approved: its
// parent may later drop a commit that nobody has then reviewed as part of either.
func (p *pass) noteRange(ctx context.Context, pr *pull) error {
	bound := pr.Approvals.Without(func(a queue.Approval) bool { return !a.Binds(pr.PullRequest) })
	parent := p.pulls[pr.Parent]
	if len(bound) == 0 {
		pr.Stack.Head, pr.Stack.Range = "", nil
	}
	if len(bound) == 0 || parent == nil || pr.Stack.Head == pr.Head {
		return nil
	}
	if err := p.readActivity(ctx, parent); err != nil {
		return err
	}
	commits, err := p.mirror.Range(ctx, parent.Head, pr.Head)
	if err != nil {
		return err
	}
	pr.Stack.Head, pr.Stack.Range = pr.Head, nil
	rewritten := slices.ContainsFunc(parent.activity, func(a queue.Activity) bool {
		return a.Kind == queue.ActivityForcePushed && slices.ContainsFunc(bound, func(b queue.Approval) bool { return !a.At.Before(b.At) })
	})
	if !rewritten {
		for _, c := range commits {
			pr.Stack.Range = append(pr.Stack.Range, c.SHA)
		}
	}
	return nil
}

// restack retargets the approved pull requests that stood on one that has merged, and the others
// too if its branch is to be deleted, which would close them.
func (p *pass) restack(parent *pull) {
	for _, child := range p.allPulls() {
		if !child.Live() || child.Parent != parent.Number || child.NativeStack || parent.LongLived == nil ||
			len(child.Approvals) == 0 && !p.rulesOf(parent).Merge.DeleteBranch {
			continue
		}
		follow(child.Pull, parent)
		child.Outbox = append(child.Outbox, state.Write{Kind: state.WriteRetarget, Text: string(parent.Base)})
	}
}

// follow notes that a stacked pull request is moving to the base of its parent, which has merged.
func follow(child *state.Pull, parent *pull) {
	child.Stack.Base, child.Stack.Retarget, child.Stack.Landed = parent.HeadBranch, parent.Base, nil
	if parent.Change.Head == parent.Head {
		child.Stack.Landed = parent.Change.Commits
	}
}

// carryApprovals moves approvals to the base that we retargeted to, if the pull request brings no
// commit there that was not approved. Those left behind lapse like any others.
func (p *pass) carryApprovals(pr *pull) {
	stack := pr.Stack
	if stack.Retarget != pr.Base {
		return
	}
	pr.Stack = state.Stack{}
	if stack.Head != pr.Head || pr.Change.Head != pr.Head || !queue.Carries(pr.Change.Commits, stack.Range, stack.Landed) {
		return
	}
	pr.Approvals = slices.Clone(pr.Approvals)
	for i, a := range pr.Approvals {
		if a.Base == stack.Base {
			pr.Approvals[i].Base = pr.Base
		}
	}
}
