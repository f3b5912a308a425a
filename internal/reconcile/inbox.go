package reconcile

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// event is a stored delivery.
type event struct {
	github.Event
	// Excerpt says that the body has only some of a post's commands, and its delivery is still to come.
	Excerpt bool `json:"excerpt,omitempty"`

	stored   store.Event
	commands []command.Command
}

func (e event) word() state.Word { return state.Word{At: e.At, Comment: e.Comment, OnLine: e.OnLine} }

// readInbox turns each new event into stale flags, and hands those in which someone said
// something to their pull request.
func (p *pass) readInbox(ctx context.Context) error {
	events, err := p.lease.Events(ctx)
	if err != nil {
		return err
	}
	for _, stored := range events {
		if p.inboxed[stored.ID] {
			continue
		}
		p.inboxed[stored.ID] = true
		e := event{stored: stored}
		if err := json.Unmarshal(stored.Payload, &e); err != nil {
			p.log.Error("dropping an unreadable event", "delivery", stored.Delivery, "error", err)
			p.consume(e)
			continue
		}
		p.log.Debug("event", "delivery", stored.Delivery, "kind", e.Kind, "pr", int(e.PR))
		if e.PR != 0 && e.Kind != github.EventIssueChanged {
			err = p.takePullEvent(ctx, e)
		} else {
			err = p.takeRepositoryEvent(ctx, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) consume(e event) { p.unsaved.Consumed = append(p.unsaved.Consumed, e.stored.ID) }

func (p *pass) takeRepositoryEvent(ctx context.Context, e event) error {
	switch e.Kind {
	case github.EventChecked:
		p.takeCheck(e)
	case github.EventBranchPushed:
		if q := p.queues[e.Base]; q != nil && q.Tip != e.Head {
			q.Stale.Tip = true
		}
		if strings.HasPrefix(string(e.Base), state.CandidatePrefix) && e.Head != "" && p.candidate(withCommit(e.Head)) == nil {
			p.ledger.Stale.Branches = true
		}
	case github.EventIssueChanged:
		p.ledger.Stale.MergeBlockers = true
	case github.EventSettingsChanged:
		for _, q := range p.queues {
			q.Stale.Protection = true
			p.forgiveFaults(q)
		}
		if err := p.Store.Wake(ctx, store.LaneApp, 0); err != nil {
			return err
		}
	case github.EventCommented:
		p.obeyOnBranch(e)
	}
	p.consume(e)
	return nil
}

// takeCheck spends calls only on checks that can change a verdict: a big CI reports hundreds.
func (p *pass) takeCheck(e event) {
	if e.App == p.GitHub.ID() || strings.EqualFold(e.Check, queue.CheckName) {
		return
	}
	matters := func(name queue.Branch, known []queue.Check) bool {
		q := p.queues[name]
		if e.Check == "" { // a suite has finished, which is what a skipped check waits for
			return slices.ContainsFunc(known, func(c queue.Check) bool { return c.Suite != "" })
		}
		return q != nil && p.gate(q).Watches(e.Check)
	}
	if c := p.candidate(withCommit(e.Head)); c != nil && c.State == queue.CandidateRunning {
		c.Stirred = e.stored.Received
		c.Stale = c.Stale || matters(c.Queue, c.Checks)
	}
	for _, pr := range p.state.Pulls {
		if pr.Head == e.Head && pr.Live() && matters(pr.Queue, pr.Checks) {
			pr.Stale.Checks = true
		}
	}
}

func (p *pass) takePullEvent(ctx context.Context, e event) error {
	ours := e.Actor.Is(p.bot)
	if !ours {
		e.commands = command.Parse(e.Body)
		p.noteDelivered(e)
	}
	labelling := e.Kind == github.EventLabeled || e.Kind == github.EventUnlabeled
	if ours && labelling || e.Kind == github.EventCommented && len(e.commands) == 0 {
		p.consume(e)
		return nil
	}
	pr, err := p.pull(ctx, e.PR)
	if err != nil {
		return err
	}
	pr.Stale.Pull = true
	if e.Kind == github.EventReviewed || e.Kind == github.EventPullChanged {
		pr.Stale.Reviews = true
	}
	// A review names the commit that was reviewed, which may have ceased to be the head long before.
	if e.Head != "" && e.Kind != github.EventReviewed && e.Kind != github.EventPullChanged {
		pr.Sightings = pr.Sightings.With(queue.Sighting{
			Head: e.Head, Base: e.Base, At: e.At, Opened: e.Kind == github.EventOpened, Pushed: e.Kind == github.EventPushed,
		})
	}
	if e.Kind == github.EventPullChanged || ours && e.Kind != github.EventPushed {
		p.consume(e)
		return nil
	}
	pr.unheard = append(pr.unheard, e)
	slices.SortStableFunc(pr.unheard, func(a, b event) int { return a.word().Compare(b.word()) })
	return nil
}

// markForResync asks again about everything whose delivery may have been lost and that could be
// holding something up. Each of those reads is conditional.
func (p *pass) markForResync() {
	_, visited := p.visited.LoadOrStore(p.lease.Repo, true)
	p.ledger.Stale.Pulls, p.ledger.Stale.MergeBlockers = true, true
	p.ledger.Stale.Branches = p.ledger.Stale.Branches || !visited
	for _, q := range p.queues {
		q.Stale = state.QueueStale{Tip: true, Protection: true}
	}
	for _, c := range p.state.Candidates {
		c.Stale = c.State == queue.CandidateRunning
	}
	for _, pr := range p.state.Pulls {
		if len(pr.Approvals) == 0 && visited {
			continue
		}
		for _, b := range pr.Blockers {
			switch b.Kind {
			case queue.BlockedCheckPending, queue.BlockedCheckOverdue, queue.BlockedCheckFailed, queue.FaultHeadNotStarted:
				pr.Stale.Checks = true
			case queue.BlockedConversations, queue.BlockedCodeOwners, queue.BlockedLastPush, queue.BlockedDecision,
				queue.BlockedReviews, queue.BlockedChangesRequested:
				pr.Stale.Reviews = true
			case queue.BlockedDependency, queue.BlockedDeadDependency:
				pr.Stale.Dependencies = true
			}
		}
	}
}
