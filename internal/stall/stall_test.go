package stall

import (
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func TestHowLongAQueueMayGoWithoutProgress(t *testing.T) {
	const never = 0
	since := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	run := func(branch queue.Branch, outcome queue.CandidateState, pushed bool) []*state.Candidate {
		return []*state.Candidate{{Queue: branch, Pushed: pushed, Candidate: queue.Candidate{State: outcome}}}
	}
	for name, c := range map[string]struct {
		queue          state.Queue
		candidates     []*state.Candidate
		timeout, limit time.Duration
	}{
		"with no run":               {state.Queue{Progress: since}, nil, time.Hour, 10 * time.Minute},
		"with a run":                {state.Queue{Progress: since}, run("main", queue.CandidateRunning, true), time.Hour, 70 * time.Minute},
		"with a short timeout":      {state.Queue{Progress: since}, run("main", queue.CandidateRunning, true), time.Minute, 2 * time.Minute},
		"with another branch's run": {state.Queue{Progress: since}, run("next", queue.CandidateRunning, true), time.Hour, 10 * time.Minute},
		"unable to push":            {state.Queue{Progress: since}, run("main", queue.CandidateRunning, false), time.Hour, 10 * time.Minute},
		"unable to land":            {state.Queue{Progress: since}, run("main", queue.CandidatePassed, true), time.Hour, 10 * time.Minute},
		"empty":                     {state.Queue{}, nil, time.Hour, never},
		"frozen":                    {state.Queue{Progress: since, Frozen: &queue.Freeze{}}, nil, time.Hour, never},
		"broken":                    {state.Queue{Progress: since, Broken: &queue.Evidence{}}, nil, time.Hour, never},
	} {
		c.queue.Branch = "main"
		w := Of(&c.queue, c.candidates, config.Rules{Checks: config.Checks{Timeout: c.timeout}})
		if w.Stalled(since.Add(c.limit-time.Second)) || w.Stalled(since.Add(c.limit)) != (c.limit != never) || c.limit == never && w.Stalled(since.AddDate(1, 0, 0)) {
			t.Errorf("%s: stalls at %s, want after %s", name, w.Deadline, c.limit)
		}
	}
}
