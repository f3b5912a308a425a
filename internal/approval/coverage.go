package approval

import (
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// EarlierHeads gives the earlier heads that approvals still stand on: those whose files the record
// lists, and those whose files it must list before [Coverage] can count their approvals.
func EarlierHeads(pr *state.Pull) (known []state.EarlierHead, unknown []queue.SHA) {
	var heads []queue.SHA
	for _, a := range ownerApprovals(pr) {
		if a.Head != pr.Head && !slices.Contains(heads, a.Head) {
			heads = append(heads, a.Head)
		}
	}
	for _, head := range heads {
		if earlier, ok := earlierHead(pr, head); ok {
			known = append(known, earlier)
		} else {
			unknown = append(unknown, head)
		}
	}
	return known, unknown
}

// Coverage works out which changed files still lack an owner's approval. It gives nil for a branch
// without OWNERS files.
func Coverage(pr *state.Pull, tree *owners.Tree) *queue.Coverage {
	if tree.Empty() {
		return nil
	}
	var author queue.Login
	if !pr.NoImplicit && (pr.AuthorRole >= queue.RoleWrite || pr.AuthorInsider != nil && *pr.AuthorInsider) {
		author = pr.Author
	}
	var approvers []owners.Approver
	for _, a := range ownerApprovals(pr) {
		approver := owners.Approver{Login: a.By, OwnOnly: a.AsOwner, Earlier: a.Head != pr.Head}
		if earlier, ok := earlierHead(pr, a.Head); ok {
			// The rules can do away with owners' approval, so an edit of them is one of who owns what.
			approver.Saw = slices.DeleteFunc(slices.Clone(earlier.Files), func(f string) bool {
				return slices.Contains(config.RulesPaths, f) || slices.Contains(config.OrganizationPaths, f)
			})
		}
		approvers = append(approvers, approver)
	}
	unable := pr.Vetted.Unable
	if author == "" && !pr.NoImplicit {
		unable = append(slices.Clip(unable), pr.Author)
	}
	c := tree.Cover(filesToApprove(pr), approvers, author, unable...)
	return &queue.Coverage{Uncovered: c.Uncovered, Suggested: c.Suggested, Problems: c.Problems}
}

// VetSuggested finds out whether the suggested owners may approve, and has others suggested in place of
// those who may not. Each costs a call, so it waits until the head is followed. It may return a [state.Need].
func (p Pull) VetSuggested(facts *state.Facts) error {
	const mostUnable = 10
	unknown := func(l queue.Login) bool {
		return !slices.Contains(p.Vetted.Able, l) && !slices.Contains(p.Vetted.Unable, l)
	}
	for p.Followed() && p.Coverage != nil && len(p.Vetted.Unable) < mostUnable {
		i := slices.IndexFunc(p.Coverage.Suggested, unknown)
		if i < 0 {
			break
		}
		login := p.Coverage.Suggested[i]
		role, err := facts.Role(p.Conditions.Rules, login)
		standing := owners.StandingApprover
		if err == nil && role < queue.RoleWrite {
			standing, err = p.Standing(login, facts)
		}
		switch {
		case err != nil:
			return err
		case standing == owners.StandingApprover:
			p.Vetted.Able = append(p.Vetted.Able, login)
		default:
			p.Vetted.Unable = append(p.Vetted.Unable, login)
			p.Cover()
		}
	}
	return nil
}

func filesToApprove(pr *state.Pull) []string {
	if len(pr.Change.Files) == 0 {
		return []string{"OWNERS"} // an empty change is for the root's owners to approve
	}
	return pr.Change.Files
}

// ownerApprovals leaves out those given for another base, where the change was a different one.
// Where reviews admit, an owner's review stands for their /approve, and only for its own head.
func ownerApprovals(pr *state.Pull) queue.Approvals {
	return pr.Approvals.Without(func(a queue.Approval) bool {
		if a.Backs(queue.ApprovalByReview) {
			return !a.Binds(pr.PullRequest)
		}
		return !a.Backs(queue.LabelApproved) || a.Base != pr.Base
	})
}

func earlierHead(pr *state.Pull, head queue.SHA) (state.EarlierHead, bool) {
	i := slices.IndexFunc(pr.EarlierHeads, func(e state.EarlierHead) bool { return e.Head == head && e.Queue == pr.Queue })
	if i < 0 {
		return state.EarlierHead{}, false
	}
	return pr.EarlierHeads[i], true
}
