package landing

import (
	"cmp"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/stack"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Finish cleans up after a pull request that has landed or is closed, or whose base has no queue.
func Finish(repo *state.Repo, pr *state.Pull, facts *state.Facts, fx *state.Effects) {
	if pr.State == "" || repo.IsLanding(pr) {
		return
	}
	fx.TellPicksOfOutcome(pr)
	switch {
	case pr.Stale.Pull:
	case pr.Live() && pr.Queue == "":
		pr.Approvals, pr.Try, pr.Doubted = nil, nil, time.Time{}
		noQueue := queue.Blocker{Kind: queue.FaultNoQueue}
		if repo.OptedIn() {
			noQueue.Names = []string{string(cmp.Or(pr.Bottom, pr.Base))}
		}
		pr.Block([]queue.Blocker{noQueue}, fx)
	case pr.Live():
	case pr.Receipt != nil && pr.State == queue.PullOpen:
		closeUnmarked(pr, facts, fx)
	case pr.Receipt != nil:
		deleteBranch(repo, pr) // only now, or it would show as closed instead of merged
	case pr.State == queue.PullMerged && pr.MergedBy.Is(facts.Bot): // its receipt is lost, as after a restore
		Recall(repo, pr, state.Landed{After: pr.MergeCommit}, "", fx.Now)
	case pr.State == queue.PullMerged && pr.Stage != state.StageMerged:
		pr.Leave(string(pr.State), fx)
		pr.Stage, pr.Blockers = state.StageMerged, nil
		stack.Restack(repo, pr)
	case pr.State == queue.PullClosed:
		pr.Leave(string(pr.State), fx)
		pr.Stage, pr.Blockers, pr.Try = state.StageClosed, nil, nil
	}
}

// closeUnmarked closes a pull request that has landed and that GitHub has not marked as merged.
func closeUnmarked(pr *state.Pull, facts *state.Facts, fx *state.Effects) {
	r := pr.Receipt
	unmarkable := r.Way == config.LandingFastForward && r.Method != config.MethodMerge
	due := r.At
	if !unmarkable {
		due = due.Add(facts.GitHubGrace)
	}
	switch {
	case r.Closed || !fx.Due(due):
	case facts.Read[pr.Number].Before(due): // it may have been marked, or have new commits
		fx.Reread.Pulls = append(fx.Reread.Pulls, pr.Number)
	default:
		r.Closed = true
		if !unmarkable {
			pr.Comment("unmarked-"+string(r.After), message.UnmarkedComment(r))
		}
		pr.Owe(state.Write{Kind: state.WriteClose})
	}
}

// deleteBranch deletes a landed pull request's branch if the rules say so. That would close every
// pull request that is based on the branch or made from it, so those keep it.
func deleteBranch(repo *state.Repo, pr *state.Pull) {
	if !awaitsDeletion(repo, pr) {
		return
	}
	users := slices.DeleteFunc(slices.Clone(repo.Pulls), func(other *state.Pull) bool {
		return !other.Live() || other.Base != pr.HeadBranch && (other.Fork || other.HeadBranch != pr.HeadBranch)
	})
	if len(users) == 0 {
		pr.Owe(state.Write{Kind: state.WriteDeleteBranch})
	}
	pr.Receipt.Tidied = !slices.ContainsFunc(users, func(other *state.Pull) bool { return other.Stack.Retarget != "" })
}

func awaitsDeletion(repo *state.Repo, pr *state.Pull) bool {
	return pr.Receipt != nil && !pr.Receipt.Tidied && repo.RulesOf(pr).Merge.DeleteBranch && !pr.Fork && !repo.Serves(pr.HeadBranch)
}

// Settle marks a closed pull request that needs nothing more, so that later passes do not load it.
// Its check must be up to date.
func Settle(repo *state.Repo, pr *state.Pull) {
	finished := pr.State != queue.PullOpen && (pr.Stage == state.StageMerged || pr.Stage == state.StageClosed)
	if finished && !repo.IsLanding(pr) && !awaitsDeletion(repo, pr) && !pr.Stale.Pull && len(pr.Outbox)+len(pr.Unheard) == 0 {
		pr.Settled, pr.Stale, pr.Checks, pr.Change = true, state.PullStale{}, nil, queue.Change{}
	}
}
