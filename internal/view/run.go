package view

import (
	"cmp"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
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
	// Usual is how long a green run is expected to take. It is set while the run goes on.
	Usual Seconds `json:"usual_seconds,omitempty"`
	// Guess says that Usual is not measured, and Overdue that the run has gone on for much longer.
	Guess   bool `json:"usual_is_guess,omitempty"`
	Overdue bool `json:"overdue,omitempty"`
	// Standing says in a phrase where it stands.
	Standing string `json:"standing"`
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
	// TimedOut says that it failed its run by not ending.
	TimedOut bool `json:"timed_out,omitempty"`
}

// Result is its state in words.
func (c Check) Result() string {
	if c.TimedOut {
		return "timed out"
	}
	return string(c.State)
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

// checksOfRun shows no check of a run that has ended as still pending.
func checksOfRun(c *state.Candidate) []Check {
	all := checksOf(c.Checks)
	for i, check := range all {
		switch {
		case c.State == queue.CandidateRunning || check.State != queue.CheckPending:
		case c.State == queue.CandidateFailed && check.Name == c.Failure.Name:
			all[i].State, all[i].TimedOut = queue.CheckFailed, true
		default:
			all[i].State = queue.CheckCancelled
		}
	}
	return all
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
		Checks: checksOfRun(c), Started: c.Started.UTC(), Elapsed: SecondsOf(cmp.Or(c.CITime(), c.Ended.Sub(c.Started))), Flaked: c.Flaked,
	}
	if c.State == queue.CandidateRunning {
		pace := l.record.Pace()
		run.Elapsed, run.Usual = SecondsOf(l.scene.Now.Sub(c.Started)), SecondsOf(pace.Usual)
		run.Guess, run.Overdue = pace.Guess, pace.Overdue(c, l.scene.Now)
	}
	run.Standing = l.scene.RunStanding(c, time.Duration(run.Elapsed)*time.Second)
	for _, m := range c.Batch {
		member := Member{Number: m.PR}
		if p := l.pulls[m.PR]; p != nil {
			member.Title = p.Title
		}
		run.Batch = append(run.Batch, member)
	}
	if c.Fault != nil {
		run.Fault = new(message.Case{Rules: l.scene.Rules, Pull: new(state.Pull), Try: c.Purpose == queue.PurposeTry}.Explain(*c.Fault))
	}
	return run
}

// Outcome is the run's state in one word, which chooses its icon.
func (r Run) Outcome() string {
	switch {
	case r.Overdue:
		return "overdue"
	case r.Flaked:
		return "flaked"
	case r.State == queue.CandidateVoid && r.Fault == nil:
		return "cancelled"
	default:
		return string(r.State)
	}
}
