// Package candidate decides what becomes of candidates, from the planner's word to the end of their
// runs, and what that means for their pull requests. It is pure.
package candidate

import (
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Plan asks the planner about an assessed queue, and applies all of its decision that concerns only
// the records. Starting and landing are left to the caller, and so are the flakes.
func Plan(b *state.Branch, fx *state.Effects) queue.Decision {
	voidIfMethodChanged(b, fx)
	d := queue.Plan(b.Snapshot(fx.Now))
	b.Memory = d.Memory
	if d.Land != 0 {
		d.Flakes = slices.Concat(d.Flakes, vindicate(b, b.Candidate(d.Land)))
		return d
	}
	noteBroken(b, d.Broken, fx)
	for pr := range b.Pulls() {
		pr.AwaitsProbe = slices.Contains(d.AwaitProbe, pr.Number)
	}
	for _, ejection := range d.Eject {
		if pr := b.Member(ejection.Member); pr != nil {
			Eject(b, pr, ejection.Blocker(), &ejection, fx)
		}
	}
	for _, entry := range d.Readmit {
		Readmit(b, entry, *d.Broken, fx)
	}
	for _, id := range d.Drop {
		Drop(b, b.Candidate(id), fx)
	}
	if !d.Acts() {
		fx.WakeAt(d.Wake)
	}
	return d
}

// voidIfMethodChanged voids the candidates that were built with a method that is no longer the one
// asked for, and all that stand on them. The planner knows nothing of methods.
func voidIfMethodChanged(b *state.Branch, fx *state.Effects) {
	for c := range b.Candidates() {
		if c.Purpose == queue.PurposeBatch && c.Alive() && slices.ContainsFunc(b.Chain(c).Steps(), func(step state.Step) bool {
			pr := b.Member(step.Member)
			return pr != nil && pr.Method != step.Method
		}) {
			End(b, c, queue.CandidateVoid, fx)
		}
	}
}

// vindicate returns the failed runs that had ejected the very heads which a candidate now lands.
// The planner forgets a failure once it has blamed someone for it.
func vindicate(b *state.Branch, top *state.Candidate) (flakes []queue.Evidence) {
	for _, step := range b.Chain(top).Steps() {
		if pr := b.Member(step.Member); pr != nil && pr.Overruled != nil {
			if pr.Overruled.Member == step.Member {
				flakes = append(flakes, pr.Overruled.Runs...)
			}
			pr.Overruled = nil
		}
	}
	return flakes
}

func noteBroken(b *state.Branch, probe *queue.Evidence, fx *state.Effects) {
	switch {
	case probe != nil && b.Broken == nil:
		fx.Record(state.Moment{Kind: state.MomentBroken, Queue: b.Branch, Subject: probe.Failure.Name, Candidate: probe.Candidate, Commit: probe.Commit})
	case probe == nil && b.Broken != nil:
		fx.Record(state.Moment{Kind: state.MomentRepaired, Queue: b.Branch})
	case probe != nil && probe.Failure.Name == b.Broken.Failure.Name:
		return // the first red probe stands, or each would be a write to every pull request
	}
	b.Broken = probe
}

// Flaked records that a failed run was nobody's fault. C is nil if its record has been pruned.
func Flaked(b *state.Branch, flake queue.Evidence, c *state.Candidate, fx *state.Effects) {
	m := state.Moment{Kind: state.MomentFlake, Queue: b.Branch, Subject: flake.Failure.Name, Candidate: flake.Candidate}
	if c != nil {
		c.Flaked, m.Duration = true, c.CITime()
	}
	fx.Record(m)
}

// Eject takes a head out of the queue and tells its author why. Evidence is nil unless runs convict it.
func Eject(b *state.Branch, pr *state.Pull, verdict queue.Blocker, evidence *queue.Ejection, fx *state.Effects) {
	pr.Ejected, pr.Ejection = &verdict, evidence
	m := state.Moment{Kind: state.MomentEjected, Subject: string(verdict.Kind), Commit: pr.Head, Duration: pr.Waited(fx.Now)}
	key := fmt.Sprint("ejected-", pr.Since.UnixMicro())
	if evidence != nil && len(verdict.Names) > 0 {
		m.Subject = verdict.Names[0]
		key += fmt.Sprint("-", evidence.Runs[0].Candidate) // a readmitted head keeps its Since, and may be ejected again
	}
	if pr.TimedOut() {
		m.Subject = state.SubjectTimedOut
	}
	fx.RecordOf(pr, m)
	pr.Comment(key, message.CaseOf(b, pr).EjectedComment())
}

// Readmit withdraws the ejection of a head whose failures a red probe has explained. It lifts nothing
// else, so a hold or a withdrawn approval still keeps the head out.
func Readmit(b *state.Branch, entry queue.Entry, probe queue.Evidence, fx *state.Effects) {
	pr := b.Member(entry.Member)
	if pr == nil || pr.Queue != b.Branch || pr.Ejected == nil || pr.Ejected.Kind != queue.EjectedFailed {
		return
	}
	pr.Ejected, pr.Ejection = nil, nil
	blocked := slices.ContainsFunc(pr.Blockers, func(b queue.Blocker) bool { return b.Kind != queue.EjectedFailed && !b.KeepsPlace() })
	if !blocked {
		pr.Since = entry.Since
	}
	fx.RecordOf(pr, state.Moment{Kind: state.MomentReadmitted, Subject: probe.Failure.Name, Candidate: probe.Candidate, Commit: pr.Head})
	pr.Comment(fmt.Sprint("readmitted-", probe.Commit), message.ReadmittedComment(pr.Head, blocked, probe))
}
