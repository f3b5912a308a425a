// Package landing decides each step of a landing and records its outcome, down to closing the pull
// requests and deleting their branches. It is pure.
package landing

import (
	"reflect"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/stack"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// maxMergeFaults is how often in a row a merge call may fail for no clear reason.
const maxMergeFaults = 8

// Landing is a passed candidate on its way to the branch, with its ancestors.
type Landing struct {
	Branch *state.Branch
	Top    *state.Candidate
}

// Begin gives the way in which the candidate lands, if the gate lets it. Otherwise it voids the
// candidate, or asks for what the gate lacks.
func (l Landing) Begin(fx *state.Effects) (way config.Landing, ok bool) {
	refusal := state.MayLand(l.Branch, l.Top, fx.Now)
	if refusal != nil && !refusal.Final() {
		l.await(refusal, fx)
		return "", false
	}
	if refusal == nil {
		l.Top.Checklist, _ = state.Prove(l.Branch, l.Top, fx.Now) // so that the receipts name what the gate went by
		l.Top.Overrides = nil
		for _, pr := range l.Branch.Members(l.Branch.Chain(l.Top).Members()) {
			l.Top.Overrides = append(l.Top.Overrides, pr.Overrides...)
		}
		way, ok = candidate.Way(l.Branch, l.Top, fx.Now)
	}
	if !ok {
		l.Abandon(nil, fx)
	}
	return way, ok
}

// Refused stops a landing through the API at a final refusal, and otherwise has it wait.
func (l Landing) Refused(refusal *state.Refusal, fx *state.Effects) {
	if refusal.Final() {
		l.Interrupt(l.Tip(), message.StoppedAtGate(refusal), fx)
	} else {
		l.await(refusal, fx)
	}
}

// await asks for the reading that may lift a refusal.
func (l Landing) await(refusal *state.Refusal, fx *state.Effects) {
	if refusal.Cause == state.CauseUnread {
		l.Branch.Repo().Ledger.AwaitNews(fx)
	} else {
		fx.Reread.Landing = l.Top.ID
	}
}

// Tip is where the branch stands if nobody else has moved it since the landing began.
func (l Landing) Tip() queue.SHA {
	if merged := l.Top.Landing.Merged; len(merged) > 0 {
		return merged[len(merged)-1]
	}
	return l.Top.Landing.From
}

// RetryLater puts the landing off, for twice as long each time.
func (l Landing) RetryLater(cause error, fx *state.Effects) {
	c := l.Top
	c.Retry = state.LandingRetry{Count: c.Retry.Count + 1, Cause: cause.Error(), At: fx.Now.Add(time.Second << c.Retry.Count)}
	c.Confirmed = false
	fx.WakeAt(c.Retry.At)
}

// Abandon voids the candidate. A fault is GitHub's refusal of its push.
func (l Landing) Abandon(fault *queue.Blocker, fx *state.Effects) {
	l.Top.Landing, l.Top.Fault = nil, fault
	candidate.End(l.Branch, l.Top, queue.CandidateVoid, fx)
	fx.Reread.News = true
	if fault != nil {
		candidate.Refused(l.Branch.Members(l.Branch.Chain(l.Top).Members()), *fault, fx)
	}
}

// FastForwarded records that the branch has been pushed to the candidate.
func (l Landing) FastForwarded(fx *state.Effects) {
	l.arrive(l.Branch.ToLand(l.Top), fx)
	l.Complete(l.Top.Commit, fx)
}

// Recovered ends a fast-forward whose outcome was in doubt, now that git has given the branch's tip
// and said whether the candidate is in its history.
func (l Landing) Recovered(tip queue.SHA, arrived bool, fx *state.Effects) {
	if arrived {
		l.FastForwarded(fx)
	}
	l.Top.Landing, l.Top.Confirmed, fx.Reread.News = nil, false, true
	l.Branch.Moved(tip)
}

// HasMerged reports whether a reading of the next pull request shows that its step has been taken.
func (l Landing) HasMerged(live queue.PullRequest) bool {
	step := l.Branch.ToLand(l.Top)[0]
	return live.State == queue.PullMerged && live.Head == step.Head && (live.Base == l.Branch.Branch || l.Top.Landing.Asked == step.PR)
}

// MayMerge reports whether the next pull request, which has just been read, may go to the merge API.
// Otherwise it stops the landing, or asks for what the gate lacks.
func (l Landing) MayMerge(live queue.PullRequest, fx *state.Effects) bool {
	c, pr := l.Top, l.Branch.Pull(l.Branch.ToLand(l.Top)[0].PR)
	switch refusal := state.MayLand(l.Branch, c, fx.Now); {
	case c.Retry.Count >= maxMergeFaults:
		l.Interrupt(l.Tip(), message.StoppedFaults, fx)
		pr.Suspend(queue.Blocker{Kind: queue.FaultRefused, Detail: c.Retry.Cause}, fx.Now)
	case refusal != nil:
		l.Refused(refusal, fx)
	case !matches(pr, live):
		fx.Reread.Pulls, fx.Reread.Landing = append(fx.Reread.Pulls, pr.Number), c.ID
	default:
		return true
	}
	return false
}

// matches reports whether a record agrees with what GitHub says now, in all that bears on a merge.
func matches(pr *state.Pull, live queue.PullRequest) bool {
	live = pr.Outbox.AppliedTo(live)
	for _, label := range live.Labels {
		if !pr.HasLabel(label) {
			return false
		}
	}
	sameLabels := len(live.Labels) == len(pr.Labels)
	live.Labels, live.CreatedAt, live.UpdatedAt = pr.Labels, pr.CreatedAt, pr.UpdatedAt
	return sameLabels && reflect.DeepEqual(live, pr.PullRequest)
}

// Merged records that the next step has merged as a commit with a tree. It completes the landing if
// that was the last, and reports false if the tree is not the tested one.
func (l Landing) Merged(commit, tree queue.SHA, fx *state.Effects) (asTested bool) {
	rest := l.Branch.ToLand(l.Top)
	l.arrive(rest[:1], fx)
	l.Top.Landing.Merged, l.Top.Retry = append(l.Top.Landing.Merged, commit), state.LandingRetry{}
	if tree == rest[0].Tree && len(rest) == 1 {
		l.Complete(commit, fx)
	}
	return tree == rest[0].Tree
}

// Interrupt stops a landing through the API that has left the branch at tip. If some of it has merged,
// that tree may never have been tested: those pull requests are told so, and the branch is tested next.
func (l Landing) Interrupt(tip queue.SHA, cause string, fx *state.Effects) {
	if len(l.Top.Landing.Merged) > 0 {
		l.receipts(cause, fx)
		fx.Record(state.Moment{Kind: state.MomentInterrupted, Queue: l.Branch.Branch, Subject: cause, Candidate: l.Top.ID, Commit: tip})
		l.Branch.Untested = tip
	}
	l.Abandon(nil, fx)
	l.Branch.Moved(tip)
}

// Strayed stops a landing whose next pull request GitHub has merged into another base, as commit. The
// merge API cannot pin the base, so a retarget in the last moment wins, and that must not go unseen.
func (l Landing) Strayed(tip queue.SHA, base queue.Branch, commit queue.SHA, fx *state.Effects) {
	pr := l.Branch.Pull(l.Branch.ToLand(l.Top)[0].PR)
	cause := message.StoppedStrayed(pr.Number, base)
	pr.Strayed = true
	pr.FirstHearing(state.KeyTooLate) // this comment says that too
	pr.CommentOnce(state.KeyStrayed, message.StrayedComment(l.Branch.Branch, base, commit))
	fx.Reread.Pulls = append(fx.Reread.Pulls, pr.Number)
	if len(l.Top.Landing.Merged) == 0 { // otherwise Interrupt records it
		fx.Record(state.Moment{Kind: state.MomentInterrupted, Queue: l.Branch.Branch, Subject: cause, Candidate: l.Top.ID, Commit: tip})
	}
	l.Interrupt(tip, cause, fx)
}

// Complete records a landing that has left the branch at tip, with the tested tree.
func (l Landing) Complete(tip queue.SHA, fx *state.Effects) {
	b := l.Branch
	l.receipts("", fx)
	candidate.Landed(b, l.Top, fx)
	for _, c := range b.Chain(l.Top) {
		candidate.End(b, c, queue.CandidateLanded, fx)
	}
	l.Top.Landing, b.Tip, b.Twin = nil, tip, state.Twin{}
	if tip != l.Top.Commit {
		b.Twin = state.Twin{Landed: tip, Tested: l.Top.Commit}
	}
	b.Progressed(fx.Now)
	fx.Reread.News = true // the new tip may change the rules, cause conflicts, or free what depended on it
}

// receipts records each pull request that the landing has merged. From here on it is never merged again.
func (l Landing) receipts(interrupted string, fx *state.Effects) {
	b, progress := l.Branch, l.Top.Landing
	before := progress.From
	for i, step := range b.Chain(l.Top).Steps() {
		after := step.Commit
		if progress.Way == config.LandingAPI {
			if i == len(progress.Merged) {
				return
			}
			after = progress.Merged[i]
		}
		pr := b.Pull(step.PR)
		overrides := slices.DeleteFunc(slices.Clone(l.Top.Overrides), func(o queue.Override) bool { return o.Head != step.Head })
		receipt := &state.Receipt{
			Head: step.Head, Approvals: pr.Approvals, Overrides: overrides, Method: step.Method, Way: progress.Way, Before: before, After: after,
			Candidate: l.Top.ID, Tested: l.Top.Commit, Checks: l.Top.Checks, Spared: l.Top.Checklist.Spared(),
			Sentence:    candidate.Message(b, l.Top, pr).Sentence(),
			Interrupted: interrupted, At: fx.Now,
		}
		before = after
		pr.Comment("merged-"+string(after), message.MergedComment(receipt))
		fx.RecordOf(pr, state.Moment{Kind: state.MomentMerged, Subject: pr.Title, Candidate: l.Top.ID, Commit: after, Duration: pr.Waited(fx.Now)})
		if pr.Head == step.Head || pr.State != queue.PullOpen { // otherwise it stays open with commits that came too late
			pr.Receipt, pr.Stage, pr.Blockers, pr.Try, pr.Since = receipt, state.StageMerged, nil, nil, time.Time{}
			stack.Restack(b.Repo(), pr)
		}
	}
}
