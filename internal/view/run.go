package view

import (
	"context"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// Run is a candidate and the CI run that tests it.
type Run struct {
	ID      queue.CandidateID    `json:"id"`
	Purpose queue.Purpose        `json:"purpose"`
	State   queue.CandidateState `json:"state"`
	// Parent is the candidate in flight that it is stacked on. With none it stands on the branch.
	Parent queue.CandidateID `json:"parent,omitempty"`
	// Outdated says that the branch has moved from under it, so that its result is only evidence.
	Outdated bool      `json:"outdated,omitempty"`
	Commit   queue.SHA `json:"commit"`
	// Batch holds its own pull requests, and PRs all that it tests, its ancestors' included.
	Batch   []Member       `json:"batch"`
	PRs     []queue.Number `json:"pulls"`
	Checks  []Check        `json:"checks"`
	Started time.Time      `json:"started_at"`
	Elapsed Seconds        `json:"elapsed_seconds"`
	// Usual is how long a green run has lately taken. It is set while the run goes on, if known.
	Usual Seconds `json:"usual_seconds,omitempty"`
	// Flaked says that it failed through nobody's fault, and Fault why it was void.
	Flaked bool            `json:"flaked,omitempty"`
	Fault  *message.Reason `json:"fault,omitempty"`
}

// Member is a pull request in a batch. Only one that is in flight is sure to have its title.
type Member struct {
	Number queue.Number `json:"number"`
	Title  string       `json:"title,omitempty"`
}

// Check is a required check of a run.
type Check struct {
	Name  string           `json:"name"`
	State queue.CheckState `json:"state"`
	URL   string           `json:"url,omitempty"`
}

func checkOf(c queue.Check) Check {
	return Check{Name: c.Name, State: c.State, URL: message.WebURL(c.URL)}
}

func checksOf(checks []queue.Check) []Check {
	all := make([]Check, len(checks))
	for i, c := range checks {
		all[i] = checkOf(c)
	}
	return all
}

func (s *Source) usualRun(ctx context.Context, branch queue.Branch) (Seconds, error) {
	const sample = 50
	runs, err := s.reader.Store.Latest(ctx, s.series(branch, state.MomentRun, time.Time{}), sample)
	var green []store.Span
	for _, m := range runs {
		if m.Subject == string(queue.CandidatePassed) || m.Subject == string(queue.CandidatePartial) {
			green = append(green, store.Span{Duration: m.Duration})
		}
	}
	median, _ := percentiles(green)
	return median, err
}

// runs describes the candidates in flight.
func (l *lineup) runs() []Run {
	runs := []Run{}
	inFlight := map[queue.SHA]Run{}
	for _, c := range l.state.Candidates {
		if c.Queue != l.record.Branch || c.Dropped || c.State == queue.CandidateLanded {
			continue
		}
		run := l.run(c)
		parent, stacked := inFlight[c.Parent]
		run.Parent = parent.ID
		run.Outdated = parent.Outdated || !stacked && c.Purpose == queue.PurposeBatch && c.Parent != l.snapshot.Tip
		inFlight[c.Commit] = run
		runs = append(runs, run)
	}
	return runs
}

func (l *lineup) run(c *state.Candidate) Run {
	run := Run{
		ID: c.ID, Purpose: c.Purpose, State: c.State, Commit: c.Commit, Batch: []Member{}, PRs: append([]queue.Number{}, c.PRs...),
		Checks: checksOf(c.Checks), Started: c.Started.UTC(), Elapsed: SecondsOf(c.Ended.Sub(c.Started)), Flaked: c.Flaked,
	}
	if c.State == queue.CandidateRunning {
		run.Elapsed, run.Usual = SecondsOf(l.snapshot.Now.Sub(c.Started)), l.usualRun
	}
	for _, m := range c.Batch {
		member := Member{Number: m.PR}
		if p := l.pulls[m.PR]; p != nil {
			member.Title = p.Title
		}
		run.Batch = append(run.Batch, member)
	}
	if c.Fault != nil {
		run.Fault = new(message.Explain(*c.Fault))
	}
	return run
}

// Outcome is the run's state in a word for people.
func (r Run) Outcome() string {
	switch {
	case r.Flaked:
		return "flaked"
	case r.State == queue.CandidateVoid && r.Fault == nil:
		return "cancelled"
	default:
		return string(r.State)
	}
}
