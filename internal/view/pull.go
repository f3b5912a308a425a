package view

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/proof"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Pull is all that the queue knows about one pull request.
type Pull struct {
	Repository Repository `json:"repository"`
	Entry
	Now time.Time `json:"now"`
	// Branch is the one that it is headed for, and Depth the depth of that queue.
	Branch queue.Branch `json:"branch"`
	Depth  int          `json:"depth"`
	// Base differs from Branch while it is stacked on another pull request.
	Base queue.Branch `json:"base"`
	// Lead and Notes are those of its Status.
	Lead    string           `json:"lead"`
	Notes   []message.Reason `json:"notes"`
	Banners []message.Reason `json:"banners"`
	// Timeline and Runs have the newest first, and hold at most the last 200.
	Timeline []Event `json:"timeline"`
	Runs     []Run   `json:"runs"`
	// Evidence is set while failed runs keep it ejected.
	Evidence []Evidence `json:"evidence,omitempty"`
	// ClearedBy are the green runs, without it, of the others that those runs held.
	ClearedBy []Run    `json:"cleared_by,omitempty"`
	Receipt   *Receipt `json:"receipt,omitempty"`
}

// Evidence is a failed run that convicts a pull request.
type Evidence struct {
	Candidate queue.CandidateID `json:"candidate"`
	Commit    queue.SHA         `json:"commit"`
	// PRs are all that the run held. Suspects leaves out those that had landed when it failed,
	// or that change nothing which the check reads.
	PRs      []queue.Number `json:"pulls"`
	Suspects []queue.Number `json:"suspects"`
	// Check is still pending if it timed out.
	Check Check `json:"check"`
}

// Receipt says what was approved, what was tested and what landed.
type Receipt struct {
	Head      queue.SHA         `json:"head"`
	Approvals []Approval        `json:"approvals"`
	Overrides []Override        `json:"overrides,omitempty"`
	Candidate queue.CandidateID `json:"candidate"`
	Tested    queue.SHA         `json:"tested"`
	Checks    []Check           `json:"checks"`
	// Spared are the checks that did not run on Tested.
	Spared      []Spared       `json:"spared,omitempty"`
	Before      queue.SHA      `json:"before"`
	After       queue.SHA      `json:"after"`
	Method      config.Method  `json:"method"`
	Way         config.Landing `json:"landing"`
	Interrupted string         `json:"interrupted,omitempty"`
	At          time.Time      `json:"at"`
}

// NoRun reports whether every check was spared.
func (r Receipt) NoRun() bool { return len(r.Checks) == 0 && len(r.Spared) > 0 }

// Override is a check that an admin excused on the approved head.
type Override struct {
	Check string      `json:"check"`
	By    queue.Login `json:"by"`
}

// Spared is a check that a candidate landed without running.
type Spared struct {
	Name     string         `json:"name"`
	Standing proof.Standing `json:"standing"`
	// The rest name the run that proved it. Candidate is zero for a pull request's own.
	Commit    queue.SHA         `json:"commit,omitempty"`
	Candidate queue.CandidateID `json:"candidate,omitempty"`
	URL       string            `json:"url,omitempty"`
	// Why is the rest of a sentence that starts with its name.
	Why string `json:"why"`
}

// Approval is one person's label.
type Approval struct {
	Label string      `json:"label"`
	By    queue.Login `json:"by"`
}

const maxPast = 200

// Pull describes a pull request.
func (s *Source) Pull(ctx context.Context, p *state.Pull) (Pull, error) {
	branch := cmp.Or(p.Queue, p.Base)
	l, err := s.lineup(ctx, branch)
	if err != nil {
		return Pull{}, err
	}
	p = cmp.Or(l.pulls[p.Number], p) // the record that its place was worked out from
	moments, err := s.reader.Store.PullMoments(ctx, s.outline.Repository.ID, p.Number)
	if err != nil {
		return Pull{}, err
	}
	// The timeline has these as the commands that they were.
	moments = slices.DeleteFunc(moments, func(m state.Moment) bool { return m.Kind == state.MomentDequeued || m.Kind == state.MomentRetried })
	candidates, err := s.reader.Store.PullCandidates(ctx, s.outline.Repository.ID, p.Number)
	if err != nil {
		return Pull{}, err
	}
	status := l.status(p)
	pull := Pull{
		Repository: s.Repository(), Entry: l.entry(p), Now: s.now, Branch: branch, Base: p.Base, Depth: len(l.order),
		Lead: status.Lead, Notes: status.Notes, Banners: l.scene.BannersFor(p),
		Timeline: events(newestFirst(moments)), Runs: []Run{}, Receipt: receiptOf(p.Receipt),
	}
	pull.Notes = slices.DeleteFunc(pull.Notes, func(note message.Reason) bool { // a banner tells more of it
		return slices.ContainsFunc(pull.Banners, func(banner message.Reason) bool { return banner.Kind == note.Kind })
	})
	for _, c := range newestFirst(candidates) {
		pull.Runs = append(pull.Runs, l.run(c))
	}
	if p.Ejected != nil && p.Ejection != nil {
		pull.Evidence = evidenceOf(p.Ejection, candidates)
		pull.ClearedBy, err = s.clearances(ctx, l, p.Number, pull.Evidence)
	}
	return pull, err
}

func evidenceOf(ejection *queue.Ejection, candidates []*state.Candidate) (all []Evidence) {
	for _, run := range ejection.Runs {
		suspects := append([]queue.Number{}, run.PRs...)
		e := Evidence{Candidate: run.Candidate, Commit: run.Commit, PRs: suspects, Suspects: suspects, Check: checkOf(run.Failure)}
		e.Check.TimedOut = run.Failure.State == queue.CheckPending
		if i := slices.IndexFunc(candidates, func(c *state.Candidate) bool { return c.ID == run.Candidate }); i >= 0 {
			e.PRs = append([]queue.Number{}, candidates[i].PRs...)
		}
		all = append(all, e)
	}
	return all
}

// clearances finds, for each other pull request in the failed runs, its last green run without the culprit.
func (s *Source) clearances(ctx context.Context, l *lineup, culprit queue.Number, evidence []Evidence) (runs []Run, err error) {
	seen := []queue.Number{culprit}
	for _, e := range evidence {
		for _, n := range e.PRs {
			if slices.Contains(seen, n) {
				continue
			}
			seen = append(seen, n)
			candidates, err := s.reader.Store.PullCandidates(ctx, s.outline.Repository.ID, n)
			if err != nil {
				return nil, err
			}
			for _, c := range slices.Backward(candidates) {
				if c.Green() && !slices.Contains(c.PRs, culprit) {
					runs, seen = append(runs, l.run(c)), append(seen, c.PRs...)
					break
				}
			}
		}
	}
	return runs, nil
}

func newestFirst[T any](past []T) []T {
	slices.Reverse(past)
	return past[:min(len(past), maxPast)]
}

func receiptOf(r *state.Receipt) *Receipt {
	if r == nil || r.Recalled {
		return nil
	}
	receipt := &Receipt{
		Head: r.Head, Approvals: []Approval{}, Candidate: r.Candidate, Tested: r.Tested, Checks: checksOf(r.Checks),
		Before: r.Before, After: r.After, Method: r.Method, Way: r.Way, Interrupted: r.Interrupted, At: r.At.UTC(),
	}
	for _, a := range r.Approvals {
		receipt.Approvals = append(receipt.Approvals, Approval{Label: a.Label, By: a.By})
	}
	for _, o := range r.Overrides {
		receipt.Overrides = append(receipt.Overrides, Override{Check: o.Check, By: o.By})
	}
	for _, item := range r.Spared {
		by := item.Proof
		receipt.Spared = append(receipt.Spared, Spared{item.Check, item.Standing, by.Commit, by.Candidate, message.WebURL(by.URL), message.Spared(item)})
	}
	return receipt
}
