package message

import (
	"fmt"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Length gives a duration in at most two units, such as "45 s", "12 min" or "3 h 5 min".
func Length(d time.Duration) string {
	seconds := max(d, 0).Round(time.Second) / time.Second
	minutes := (seconds + 30) / 60
	switch hours := minutes / 60; {
	case seconds < 100:
		return fmt.Sprintf("%d s", seconds)
	case hours == 0:
		return fmt.Sprintf("%d min", minutes)
	case hours >= 48:
		return fmt.Sprintf("%d days", (hours+12)/24)
	case hours >= 10 || minutes%60 == 0:
		return fmt.Sprintf("%d h", (minutes+30)/60)
	default:
		return fmt.Sprintf("%d h %d min", hours, minutes%60)
	}
}

// Outlook says when a pull request in the queue should merge.
type Outlook struct {
	// Estimate is zero while it waits for something other than runs.
	Estimate time.Time `json:"estimated_merge_at,omitzero"`
	// Guess says that Estimate rests on no measured run, or that a run ahead of it is overdue.
	Guess bool `json:"estimate_is_guess,omitempty"`
	// Overdue says that every run which could land it is.
	Overdue bool `json:"overdue,omitempty"`
	// Due says all that in a few words.
	Due string `json:"due,omitempty"`
}

// Outlooks gives the outlook of each entry of the queue, which the snapshot must be of.
func (s Scene) Outlooks(snapshot queue.Snapshot) map[queue.Number]Outlook {
	pace := s.Queue.Pace()
	snapshot.RunLength = pace.Usual
	estimates, guess := queue.Estimate(snapshot), pace.Guess || s.overdueBanners() != nil
	overdue := s.Queue.OverdueRuns(s.Candidates, s.Now)
	halted := s.DryRun || s.Ledger.Trouble != nil && s.Ledger.Trouble.Lasting || s.stallBanners() != nil
	outlooks := make(map[queue.Number]Outlook, len(snapshot.Entries))
	for _, e := range snapshot.Entries {
		at, estimated := estimates[e.PR]
		switch blocked := slices.ContainsFunc(s.Queue.Obstacles, func(o state.Obstacle) bool { return slices.Contains(o.PRs, e.PR) }); {
		case !estimated || halted || blocked:
			outlooks[e.PR] = Outlook{Due: "paused"}
		case overdue[e.PR] != nil:
			outlooks[e.PR] = Outlook{Estimate: at.Round(time.Second), Guess: true, Overdue: true, Due: "overdue"}
		default:
			outlooks[e.PR] = Outlook{Estimate: at.Round(time.Second), Guess: guess, Due: due(at.Sub(s.Now), guess)}
		}
	}
	return outlooks
}

// BehindRivals is the outlook of a pull request that waits in line for those that it conflicts with.
func BehindRivals(p *state.Pull) Outlook {
	return Outlook{Due: "waits for " + numbers(p.Blockers[0].PRs)}
}

func due(left time.Duration, guess bool) string {
	text := "in about " + Length(left)
	if left < 5*time.Second {
		text = "any moment"
	}
	if guess {
		text += " (a guess)"
	}
	return text
}

func usually(pace state.Pace) string {
	if pace.Guess {
		return Length(pace.Usual) + " was the guess"
	}
	return Length(pace.Usual) + " is usual"
}

func runOutcome(c *state.Candidate) string {
	switch {
	case c.Flaked:
		return "flaked"
	case c.State == queue.CandidateFailed:
		return Failed(c.Failure)
	case c.State == queue.CandidateVoid && c.Fault == nil:
		return "cancelled"
	default:
		return string(c.State)
	}
}

// RunStanding says where a run stands that has lasted so long.
func (s Scene) RunStanding(c *state.Candidate, elapsed time.Duration) string {
	switch pace := s.Queue.Pace(); {
	case c.State != queue.CandidateRunning:
		return runOutcome(c) + " after " + Length(elapsed)
	case !c.Pushed:
		return "waiting to be pushed"
	case pace.Overdue(c, s.Now):
		return "overdue: running for " + Length(elapsed) + ", where " + usually(pace)
	case pace.Guess:
		return "running for " + Length(elapsed) + " of about " + Length(pace.Usual) + " (a guess)"
	default:
		return "running for " + Length(elapsed) + ", where " + usually(pace)
	}
}
