package reconcile

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// maxRounds bounds the decisions of one pass, so that deliveries and writes get their turn.
const maxRounds = 50

// advance carries out the planner's decisions for one queue until it has no more.
func (p *pass) advance(ctx context.Context, q *branch) error {
	p.freeze(q)
	if q.Tip == "" && !q.Stale.Tip { // the branch is gone
		for c := range p.candidatesOf(q) {
			p.drop(q, c)
		}
		q.Broken = nil
	}
	if !q.known || p.Settings.DryRun {
		p.assess(q)
		return p.sweep(ctx)
	}
	if c := p.candidate(func(c *state.Candidate) bool { return c.Queue == q.Branch && c.Landing != nil }); c != nil {
		if !p.due(c.Retry.At) {
			return nil
		}
		if err := p.resumeLanding(ctx, q, c); err != nil {
			return fmt.Errorf("resume the landing on %s: %w", q.Branch, err)
		}
	}
	p.readRuns(ctx, q)

	var confirmed queue.CandidateID
	for range maxRounds {
		p.assess(q)
		if !q.known {
			return nil
		}
		p.voidRemethoded(q)
		d := queue.Plan(p.state.Snapshot(q.Queue, q.rules, time.Now()))
		if p.outdated(q, d) {
			return nil // the failed read or the doubt behind that brings another pass
		}
		if err := p.takeNote(ctx, q, d); err != nil {
			return err
		}
		var err error
		switch {
		case d.Land != 0 && !p.due(p.candidate(withID(d.Land)).Retry.At):
			return nil
		case d.Land != 0 && d.Land != confirmed:
			// The planner decides again once everything that the landing rests on has been read afresh.
			var ok bool
			if ok, err = p.confirm(ctx, q, p.candidate(withID(d.Land))); !ok {
				return err
			}
			confirmed = d.Land
		case d.Land != 0:
			confirmed = 0
			err = p.land(ctx, q, p.candidate(withID(d.Land)))
		default:
			confirmed = 0
			var pushed bool
			if pushed, err = p.act(ctx, q, d); err == nil && !d.Acts() && !pushed {
				p.wakeAt(d.Wake)
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("advance %s: %w", q.Branch, err)
		}
	}
	p.wakeAt(time.Now().Add(100 * time.Millisecond))
	return nil
}

// outdated reports whether a decision would send to CI a pull request of which there is news that
// has not been taken in: it may be that its approval has been withdrawn.
func (p *pass) outdated(q *branch, d queue.Decision) bool {
	var members []queue.Member
	for _, start := range d.Start {
		members = append(members, start.Batch...)
		members = append(members, p.unlanded(q, p.candidate(withID(start.Parent)))...)
	}
	return slices.ContainsFunc(p.holders(members), func(pr *pull) bool {
		return pr.Stale.Pull || len(pr.unheard) > 0
	})
}

// takeNote stores what a decision has found out.
func (p *pass) takeNote(ctx context.Context, q *branch, d queue.Decision) error {
	for _, flake := range d.Flakes {
		c := p.candidate(withID(flake.Candidate))
		if c == nil {
			var err error
			if c, err = p.lease.MarkFlaked(ctx, flake.Candidate); err != nil {
				return err
			}
		}
		m := state.Moment{Kind: state.MomentFlake, Queue: q.Branch, Subject: flake.Failure.Name, Candidate: flake.Candidate}
		if c != nil {
			c.Flaked, m.Duration = true, c.Ended.Sub(c.Started)
		}
		p.remember(m)
	}
	q.Memory = d.Memory
	if d.Land != 0 {
		return nil
	}
	switch b := d.Broken; {
	case b != nil && q.Broken == nil:
		p.remember(state.Moment{Kind: state.MomentBroken, Queue: q.Branch, Subject: b.Failure.Name, Candidate: b.Candidate, Commit: b.Commit})
		q.Broken = b
	case b == nil && q.Broken != nil:
		p.remember(state.Moment{Kind: state.MomentRepaired, Queue: q.Branch})
		q.Broken = nil
	case b != nil && b.Failure.Name != q.Broken.Failure.Name:
		q.Broken = b // otherwise the first red probe stands, or each would be a write to every pull request
	}
	for pr := range p.pullsOf(q) {
		pr.AwaitsProbe = slices.Contains(d.AwaitProbe, pr.Number)
	}
	return nil
}

// act carries out a decision, and reports whether there was anything to push.
// Runs are cancelled before new ones start, so that CI never has more than the slots.
func (p *pass) act(ctx context.Context, q *branch, d queue.Decision) (pushed bool, err error) {
	for _, ejection := range d.Eject {
		if pr := p.holder(ejection.Member); pr != nil {
			p.eject(pr, ejection.Blocker(), &ejection)
		}
	}
	for _, entry := range d.Readmit {
		p.withdrawEjection(q, entry, *d.Broken)
	}
	for _, id := range d.Drop {
		p.drop(q, p.candidate(withID(id)))
	}
	for _, start := range d.Start {
		built, err := p.start(ctx, q, start)
		if err != nil {
			return false, err
		}
		if !built {
			break
		}
	}
	p.note(p.sweep(ctx))
	return p.push(ctx, q)
}

func (p *pass) eject(pr *pull, verdict queue.Blocker, evidence *queue.Ejection) {
	pr.Ejected, pr.Ejection = &verdict, evidence
	m := state.Moment{Kind: state.MomentEjected, Subject: string(verdict.Kind), Commit: pr.Head, Duration: pr.waited()}
	key := fmt.Sprint("ejected-", pr.Since.UnixMicro())
	var runs []queue.Evidence
	if evidence != nil && len(verdict.Names) > 0 {
		runs, m.Subject = evidence.Runs, verdict.Names[0]
		key += fmt.Sprint("-", runs[0].Candidate) // a readmitted head keeps its Since, and may be ejected again
	}
	p.rememberPull(pr, m)
	comment(pr, key, message.EjectedComment(pr.Head, verdict, runs))
}

// withdrawEjection readmits a head whose failures a red probe has explained.
func (p *pass) withdrawEjection(q *branch, entry queue.Entry, probe queue.Evidence) {
	pr := p.pulls[entry.PR]
	if pr == nil {
		return
	}
	if outcome := pr.Readmit(q.Branch, entry); outcome != state.ReadmissionMoot {
		p.rememberPull(pr, state.Moment{Kind: state.MomentReadmitted, Subject: probe.Failure.Name, Candidate: probe.Candidate, Commit: pr.Head})
		comment(pr, fmt.Sprint("readmitted-", probe.Commit), message.ReadmittedComment(pr.Head, outcome, probe))
	}
}
