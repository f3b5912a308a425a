package state

import (
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/queue"
)

// EarlierHead is a head that an owner approved, and that a push has since replaced.
type EarlierHead struct {
	Head queue.SHA `json:"head"`
	// Files are those that it changed on Queue. There are none if git no longer has the head.
	Queue queue.Branch `json:"queue"`
	Files []string     `json:"files,omitempty"`
}

// ApprovedEarlier gives the earlier heads that approvals still stand on: those that EarlierHeads
// describes, and those that it must describe before Cover can count their approvals.
func (p *Pull) ApprovedEarlier() (known []EarlierHead, unknown []queue.SHA) {
	var heads []queue.SHA
	for _, a := range p.ownerApprovals() {
		if a.Head != p.Head && !slices.Contains(heads, a.Head) {
			heads = append(heads, a.Head)
		}
	}
	for _, head := range heads {
		if earlier, ok := p.earlierHead(head); ok {
			known = append(known, earlier)
		} else {
			unknown = append(unknown, head)
		}
	}
	return known, unknown
}

// Cover works out which changed files still lack an owner's approval. It gives nil for a branch
// without OWNERS files.
func (p *Pull) Cover(tree *owners.Tree) *queue.Coverage {
	if tree.Empty() {
		return nil
	}
	var author queue.Login
	if !p.NoImplicit && p.AuthorRole >= queue.RoleWrite {
		author = p.Author
	}
	files := p.Change.Files
	if len(files) == 0 {
		files = []string{"OWNERS"} // an empty change is for the root's owners to approve
	}
	var approvers []owners.Approver
	for _, a := range p.ownerApprovals() {
		approver := owners.Approver{Login: a.By, Earlier: a.Head != p.Head}
		if earlier, ok := p.earlierHead(a.Head); ok {
			// The rules can do away with owners' approval, so an edit of them is one of who owns what.
			approver.Saw = slices.DeleteFunc(slices.Clone(earlier.Files), func(f string) bool { return slices.Contains(config.RulesPaths, f) })
		}
		approvers = append(approvers, approver)
	}
	c := tree.Cover(files, approvers, author)
	return &queue.Coverage{Uncovered: c.Uncovered, Suggested: c.Suggested, Problems: c.Problems}
}

// ownerApprovals leaves out those given for another base, where the change was a different one.
// Where reviews admit, an owner's review stands for their /approve, and only for its own head.
func (p *Pull) ownerApprovals() queue.Approvals {
	return p.Approvals.Without(func(a queue.Approval) bool {
		if a.Backs(queue.ApprovalByReview) {
			return !a.Binds(p.PullRequest)
		}
		return !a.Backs(queue.LabelApproved) || a.Base != p.Base
	})
}

func (p *Pull) earlierHead(head queue.SHA) (EarlierHead, bool) {
	i := slices.IndexFunc(p.EarlierHeads, func(e EarlierHead) bool { return e.Head == head && e.Queue == p.Queue })
	if i < 0 {
		return EarlierHead{}, false
	}
	return p.EarlierHeads[i], true
}
