package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

const maxPushRetries = 2

// A landing is a passed candidate on its way to the branch, with its ancestors.
type landing struct {
	q     *branch
	top   *state.Candidate
	chain []*state.Candidate
	steps []landingStep
}

type landingStep struct {
	state.Step
	of *state.Candidate
}

func (p *pass) landing(q *branch, c *state.Candidate) landing {
	l := landing{q: q, top: c, chain: p.chain(q, c)}
	for _, ancestor := range l.chain {
		for _, step := range ancestor.Steps {
			l.steps = append(l.steps, landingStep{step, ancestor})
		}
	}
	return l
}

// confirm reads again everything that a landing rests on: what people have said, the rules, the
// branch, each pull request and the run. It reports false if some of that is not to be had yet.
func (p *pass) confirm(ctx context.Context, q *branch, c *state.Candidate) (bool, error) {
	ctx = github.Urgent(ctx)
	if err := p.readInbox(ctx); err != nil {
		return false, err
	}
	if err := p.searchComments(ctx); err != nil {
		return false, err
	}
	clear(p.roles)
	p.ledger.Stale.MergeBlockers = true
	q.Stale = state.QueueStale{Tip: true, Protection: true}
	p.queue(p.state.Repository.DefaultBranch).Stale.Tip = true
	heads := p.unlanded(q, c)
	members := p.holders(heads)
	for _, pr := range members {
		pr.Stale.Pull, pr.Stale.Checks, pr.Stale.Reviews, pr.Stale.Roles, pr.Stale.Stops = true, true, true, true, true
	}
	failures := len(p.errs)
	p.note(p.readRules(ctx))
	// A comment on any pull request may be a /freeze.
	p.learn(ctx, slices.DeleteFunc(p.allPulls(), func(pr *pull) bool {
		speaks := slices.ContainsFunc(pr.unheard, func(e event) bool { return len(e.commands) > 0 })
		return !speaks && !slices.Contains(members, pr)
	}))
	if !p.current(q, p.holders(heads)) {
		if len(p.errs) == failures {
			p.wakeAt(time.Now().Add(time.Second))
		}
		return false, nil
	}
	checks, err := p.repo.Checks(ctx, c.Commit)
	if err != nil {
		return false, err
	}
	// Someone may have rerun a check, or the rules may now ask for another.
	if out := p.outcome(q, c, checks); out.State == queue.CandidatePassed {
		c.Checks = out.Checks
	} else {
		p.end(q, c, queue.CandidateVoid)
	}
	return true, nil
}

// current reports whether nothing is left to read or to hear about a queue and these pull requests.
func (p *pass) current(q *branch, pulls []*pull) bool {
	home := p.queue(p.state.Repository.DefaultBranch)
	return q.known && q.Stale == state.QueueStale{} && !home.Stale.Tip && p.ledger.Rules.Commit == home.Tip &&
		!p.ledger.Stale.MergeBlockers &&
		!slices.ContainsFunc(pulls, func(pr *pull) bool {
			return pr.Queue == q.Branch && !pr.Unreadable && (len(pr.unheard) > 0 || pr.Stale != state.PullStale{})
		})
}

// voidRemethoded voids the candidates that were built with a method that is no longer the one
// asked for, and all that stand on them. The planner knows nothing of methods.
func (p *pass) voidRemethoded(q *branch) {
	for c := range p.candidatesOf(q) {
		if c.Purpose == queue.PurposeBatch && hopeful(c) && slices.ContainsFunc(p.landing(q, c).steps, func(step landingStep) bool {
			pr := p.holder(step.Member)
			return pr != nil && pr.Method != step.Method
		}) {
			p.end(q, c, queue.CandidateVoid)
		}
	}
}

// qualifies reports whether these steps may land now. The planner has decided so already; this
// keeps the first promise from resting on it alone.
func (p *pass) qualifies(l landing, steps []landingStep) bool {
	return l.top.State == queue.CandidatePassed && l.top.Purpose == queue.PurposeBatch && l.q.Unverified == "" &&
		!slices.ContainsFunc(steps, func(step landingStep) bool {
			pr := p.holder(step.Member)
			return pr == nil || !pr.Ready() || pr.Base != l.q.Branch || pr.Method != step.Method ||
				l.q.Frozen != nil && pr.Priority(true) != queue.PriorityCritical
		})
}

// land moves the branch to a confirmed candidate, or voids the candidate. It finishes even if the
// server is asked to stop.
func (p *pass) land(ctx context.Context, q *branch, c *state.Candidate) error {
	l := p.landing(q, c)
	way := config.LandingFastForward
	// What stands on a commit that landed through the API does not descend from the branch.
	if l.steps[0].Before != q.Tip || slices.ContainsFunc(l.steps, func(s landingStep) bool {
		pr := p.pulls[s.PR]
		return pr != nil && pr.Way == config.LandingAPI
	}) {
		way = config.LandingAPI
	}
	possible := way == config.LandingFastForward ||
		q.rules.Merge.Landing != config.LandingFastForward && (len(l.steps) == 1 || !p.gate(q).OneAtATime(way))
	if !possible || l.chain[0].Parent != q.TestedTip() || !p.qualifies(l, l.steps) {
		p.end(q, c, queue.CandidateVoid)
		return nil
	}
	c.Landing = &state.Landing{Way: way, From: q.Tip}
	return p.finishLanding(ctx, l)
}

func (p *pass) finishLanding(ctx context.Context, l landing) error {
	detached, cancel := p.lease.Detach(ctx)
	defer cancel()
	detached = github.Urgent(detached)
	land := p.fastForward
	if l.top.Landing.Way == config.LandingAPI {
		land = p.mergeEach
	}
	if err := land(detached, l); err != nil {
		return err
	}
	if err := p.save(detached); err != nil {
		return err
	}
	p.afterLanding(ctx)
	return nil
}

// afterLanding catches up with the new tip: it may have new rules, conflicts and free dependents.
func (p *pass) afterLanding(ctx context.Context) {
	if p.note(p.readRules(ctx)) {
		p.learn(ctx, p.allPulls())
	}
}

func (p *pass) fastForward(ctx context.Context, l landing) error {
	q, c := l.q, l.top
	c.Vouched = c.Vouched || q.Protection.RequiresOurCheck()
	if err := p.commitTo(ctx); err != nil {
		return err
	}
	if c.Vouched {
		if _, err := p.repo.CreateCheck(ctx, c.Commit, checkReport(message.Vouch(c.Commit), "")); err != nil {
			return err
		}
	}
	if err := p.lease.Held(); err != nil {
		return err
	}
	err := p.mirror.Advance(ctx, q.Branch, c.Landing.From, c.Commit)
	refused, isRefused := errors.AsType[*git.RefusedError](err)
	_, lost := errors.AsType[*git.MissingError](err)
	switch {
	case err == nil:
		p.landed(l, c.Commit)
	case errors.Is(err, git.ErrMoved):
		_, err := p.recoverFastForward(ctx, l)
		return err
	case isRefused && c.Vouched && c.Retry.Count < maxPushRetries: // our check may not have taken effect yet
		c.Landing = nil
		p.retryLater(c, err)
	case isRefused && q.rules.Merge.Landing == config.LandingAuto:
		p.log.Warn("GitHub refused a fast-forward, so the queue lands through the merge API", "branch", q.Branch, "reason", refused.Reason)
		c.Landing, c.Retry, q.PushRefused = nil, state.LandingRetry{}, time.Now()
	case isRefused:
		p.abandon(l, l.steps, &queue.Blocker{Kind: queue.FaultRefused, Detail: refused.Reason})
	case lost, errors.Is(err, git.ErrNotFastForward):
		p.abandon(l, nil, nil)
	default:
		return fmt.Errorf("move %s to %s: %w", q.Branch, c.Commit, err)
	}
	return nil
}

// retryLater puts off a landing, for twice as long each time.
func (p *pass) retryLater(c *state.Candidate, cause error) {
	c.Retry = state.LandingRetry{Count: c.Retry.Count + 1, Cause: cause.Error(), At: time.Now().Add(time.Second << c.Retry.Count)}
	p.wakeAt(c.Retry.At)
}

// abandon voids a landing's candidate, and holds the heads of some steps for a set-up fault.
func (p *pass) abandon(l landing, steps []landingStep, fault *queue.Blocker) {
	l.top.Landing, l.top.Fault = nil, fault
	p.end(l.q, l.top, queue.CandidateVoid)
	for _, step := range steps {
		if pr := p.holder(step.Member); pr != nil {
			hold(pr, *fault)
		}
	}
}

// resumeLanding finds out how far a landing got whose outcome was never recorded.
func (p *pass) resumeLanding(ctx context.Context, q *branch, c *state.Candidate) error {
	l := p.landing(q, c)
	if c.Landing.Way == config.LandingAPI {
		return p.resumeMerges(ctx, l)
	}
	changed, err := p.recoverFastForward(ctx, l)
	if changed {
		p.afterLanding(ctx)
	}
	return err
}

// recoverFastForward asks git whether a push went through, and reports whether the tip has changed.
func (p *pass) recoverFastForward(ctx context.Context, l landing) (bool, error) {
	tip, err := p.mirror.Tip(ctx, l.q.Branch)
	if err != nil {
		return false, err
	}
	arrived, err := p.mirror.IsAncestor(ctx, l.top.Commit, tip)
	if _, lost := errors.AsType[*git.MissingError](err); err != nil && !lost {
		return false, err
	}
	changed := arrived || tip != l.q.Tip
	if arrived {
		p.landed(l, l.top.Commit)
	}
	l.top.Landing = nil
	p.moved(l.q, tip)
	return changed, nil
}

// landed records a landing that has left the branch at tip, with the tested tree.
func (p *pass) landed(l landing, tip queue.SHA) {
	p.receipts(l, "")
	for _, c := range l.chain {
		p.end(l.q, c, queue.CandidateLanded)
	}
	l.top.Landing = nil
	l.q.Tip, l.q.Twin = tip, state.Twin{}
	if tip != l.top.Commit {
		l.q.Twin = state.Twin{Landed: tip, Tested: l.top.Commit}
	}
	l.q.progressed()
}

// receipts records each pull request that a landing has merged. From here on it is never merged again.
func (p *pass) receipts(l landing, interrupted string) {
	progress := l.top.Landing
	before := progress.From
	for i, step := range l.steps {
		after := step.Commit
		if progress.Way == config.LandingAPI {
			if i == len(progress.Merged) {
				return
			}
			after = progress.Merged[i]
		}
		pr := p.pulls[step.PR]
		receipt := &state.Receipt{
			Head: step.Head, Approvals: pr.Approvals, Method: step.Method, Way: progress.Way, Before: before, After: after,
			Candidate: l.top.ID, Tested: l.top.Commit, Checks: l.top.Checks, Sentence: p.sentence(l.q, step.of, pr).Sentence(),
			Interrupted: interrupted, At: time.Now(),
		}
		before = after
		comment(pr, "merged-"+string(after), message.MergedComment(receipt))
		p.rememberPull(pr, state.Moment{
			Kind: state.MomentMerged, Subject: pr.Title, Candidate: l.top.ID, Commit: after, Duration: pr.waited(),
		})
		if pr.Head == step.Head || pr.State != queue.PullOpen { // otherwise it stays open with commits that came too late
			pr.Receipt, pr.Stage, pr.Blockers, pr.Try, pr.Since = receipt, state.StageMerged, nil, nil, time.Time{}
			p.restack(pr)
		}
	}
}
