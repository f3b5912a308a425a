package stack

import (
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// noteCopies tells the pull requests that share commits with one that has merged. GitHub does not say
// how a person merged it: after a merge commit those commits leave their changes, and the note is idle.
func noteCopies(repo *state.Repo, merged *state.Pull) {
	as, commits := merged.MergeCommit, merged.Change.Commits
	if r := merged.Receipt; r != nil {
		if r.Method == config.MethodMerge {
			return
		}
		as = r.After
	}
	if parent := repo.Pull(merged.Parent); parent != nil { // it went into that one's branch, which has its own
		commits = slices.DeleteFunc(slices.Clone(commits), func(c queue.SHA) bool { return slices.Contains(parent.Change.Commits, c) })
	}
	for _, pr := range repo.Pulls {
		b := repo.QueueOf(pr)
		noted := slices.ContainsFunc(pr.Copies, func(c state.Copy) bool { return c.PR == merged.Number })
		if b == nil || pr.Queue != merged.Queue || noted || as == "" {
			continue
		}
		shared := commits // a child's head may not have been inspected yet
		if pr.Parent != merged.Number {
			shared = common(commits, pr.Change.Commits)
		}
		if len(shared) > 0 {
			pr.Copies = append(pr.Copies, state.Copy{PR: merged.Number, Commits: shared, As: as})
			pr.Stale.Change = true
			b.Stale.Tip = b.Stale.Tip || b.Tip != as // on an earlier tip the copies would be missed
		}
	}
}

// CopiedIn gives those of a pull request's commits that have landed as copies, and the pull requests
// that they landed with. While it is stacked there are none, since they may be on its parent's branch.
func CopiedIn(pr *state.Pull, commits []queue.SHA) (copied []queue.SHA, with []queue.Number) {
	if pr.Parent != 0 {
		return nil, nil
	}
	for _, c := range pr.Copies {
		if shared := common(c.Commits, commits); len(shared) > 0 {
			copied, with = append(copied, shared...), append(with, c.PR)
		}
	}
	return copied, with
}

// Copied gives those of a pull request's commits that a candidate holds as copies when it comes to
// add it, after the pull requests ahead.
func Copied(pr *state.Pull, ahead []*state.Pull) []queue.SHA {
	copied, _ := CopiedIn(pr, pr.Change.Commits)
	for _, other := range ahead {
		if other.Method != config.MethodMerge {
			copied = append(copied, common(other.Change.Commits, pr.Change.Commits)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(copied)))
}

func common(commits, others []queue.SHA) []queue.SHA {
	return slices.DeleteFunc(slices.Clone(commits), func(c queue.SHA) bool { return !slices.Contains(others, c) })
}
