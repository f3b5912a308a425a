package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// conclude deals with a pull request that no queue will: it has landed, is closed, or its base has none.
func (p *pass) conclude(ctx context.Context, pr *pull) error {
	p.concludePicks(pr)
	switch {
	case pr.State == "" || pr.Stale.Pull || p.isLanding(pr):
	case pr.Live() && pr.Queue == "":
		pr.Approvals, pr.Try, pr.Doubted = nil, nil, time.Time{}
		p.block(pr, []queue.Blocker{{Kind: queue.FaultNoQueue, Names: []string{string(pr.Base)}}})
	case pr.Live():
	case pr.Receipt != nil:
		return p.concludeLanded(ctx, pr)
	case pr.State == queue.PullMerged && pr.MergedBy.Is(p.bot):
		pr.Recall(state.Landed{After: pr.MergeCommit}, "", time.Now())
		p.restack(pr)
	case pr.State == queue.PullMerged && pr.Stage != state.StageMerged:
		p.leave(pr, string(pr.State))
		pr.Stage, pr.Blockers = state.StageMerged, nil
		p.restack(pr)
	case pr.State == queue.PullClosed:
		p.leave(pr, string(pr.State))
		pr.Stage, pr.Blockers, pr.Try = state.StageClosed, nil, nil
	}
	return nil
}

func (p *pass) isLanding(pr *pull) bool {
	return p.candidate(func(c *state.Candidate) bool { return c.Landing != nil && slices.Contains(c.PRs, pr.Number) }) != nil
}

// concludeLanded closes a pull request that GitHub has not marked as merged, and then deletes its
// branch if the rules say so. In the other order it would show as closed instead of merged.
func (p *pass) concludeLanded(ctx context.Context, pr *pull) error {
	r := pr.Receipt
	if pr.State == queue.PullOpen && !r.Closed {
		unmarkable := r.Way == config.LandingFastForward && r.Method != config.MethodMerge
		if !unmarkable && !p.due(r.At.Add(p.githubGrace())) {
			return nil
		}
		pr.Stale.Pull = true
		if err := p.readPull(ctx, pr); err != nil {
			return err
		}
		if pr.Receipt == nil { // it has new commits
			p.wakeAt(time.Now())
			return nil
		}
		if r.Closed = pr.State == queue.PullOpen; r.Closed {
			if !unmarkable {
				comment(pr, "unmarked-"+string(r.After), message.UnmarkedComment(r))
			}
			pr.Outbox = append(pr.Outbox, state.Write{Kind: state.WriteClose})
		}
	}
	if pr.State != queue.PullOpen && p.awaitsDeletion(pr) {
		// Deleting a branch closes every pull request that is based on it or made from it.
		users := slices.DeleteFunc(slices.Clone(p.state.Pulls), func(other *state.Pull) bool {
			return !other.Live() || other.Base != pr.HeadBranch && (other.Fork || other.HeadBranch != pr.HeadBranch)
		})
		if len(users) == 0 {
			pr.Outbox = append(pr.Outbox, state.Write{Kind: state.WriteDeleteBranch})
		}
		r.Tidied = !slices.ContainsFunc(users, func(other *state.Pull) bool { return other.Stack.Retarget != "" })
	}
	return nil
}

func (p *pass) awaitsDeletion(pr *pull) bool {
	return pr.Receipt != nil && !pr.Receipt.Tidied && p.rulesOf(pr).Merge.DeleteBranch && !pr.Fork && !p.serves(pr.HeadBranch)
}

// settle marks a closed pull request that needs nothing more, so that later passes leave it alone.
func (p *pass) settle(pr *pull) {
	concluded := pr.State != queue.PullOpen && (pr.Stage == state.StageMerged || pr.Stage == state.StageClosed)
	if !concluded || p.awaitsDeletion(pr) || pr.Stale.Pull || len(pr.Outbox)+len(pr.unheard) > 0 {
		return
	}
	if _, owed := p.owedReport(pr); !owed {
		pr.Settled, pr.Stale, pr.Checks, pr.Change = true, state.PullStale{}, nil, queue.Change{}
	}
}
