package queue

import (
	"slices"
	"testing"
	"time"
)

func TestPatterns(t *testing.T) {
	job := func(name string, state, workflows CheckState) Check {
		return Check{Name: name, State: state, App: 15, Workflows: workflows, Started: second(0), Updated: second(0)}
	}
	skipped := func(name string, suite CheckState) Check {
		return Check{Name: name, State: CheckSkipped, Suite: suite, App: 15, Workflows: CheckSucceeded, Updated: second(0)}
	}
	status := func(name string, state CheckState, app AppID, at int) Check {
		return Check{Name: name, State: state, App: app, Started: second(at), Updated: second(at)}
	}
	done, posted := job("build (a)", CheckSucceeded, CheckSucceeded), status("build (a)", CheckSucceeded, 7, 0)
	for name, c := range map[string]struct {
		checks, head []Check
		branch       []RequiredCheck
		now, wake    int // in seconds
		want         CandidateState
		fault        BlockerKind
	}{
		"all legs":                       {checks: []Check{done, job("BUILD (b)", CheckSucceeded, CheckSucceeded), job("docs", CheckFailed, CheckSucceeded)}, want: CandidatePassed},
		"no match":                       {checks: []Check{job("build", CheckSucceeded, CheckSucceeded)}, now: 300, want: CandidateVoid, fault: FaultNotStarted},
		"a red leg ends it":              {checks: []Check{job("build (a)", CheckPending, CheckPending), job("build (b)", CheckFailed, CheckPending)}, want: CandidateFailed},
		"a workflow goes on":             {checks: []Check{job("build (a)", CheckSucceeded, CheckPending)}, now: 3600, want: CandidateRunning},
		"a workflow never ends":          {checks: []Check{job("build (a)", CheckSucceeded, CheckPending)}, now: 7200, want: CandidateVoid, fault: FaultUnfinished},
		"its run broke off":              {checks: []Check{job("build (a)", CheckSucceeded, CheckCancelled)}, want: CandidateVoid, fault: FaultCancelled},
		"a failure kept a matrix back":   {checks: []Check{done, skipped("build", CheckFailed)}, want: CandidateFailed},
		"a failure kept another back":    {checks: []Check{done, skipped("deploy", CheckFailed)}, want: CandidatePassed},
		"a matrix was cancelled unbegun": {checks: []Check{done, job("build", CheckCancelled, CheckSucceeded)}, want: CandidateVoid, fault: FaultCancelled},
		"and then run again":             {checks: []Check{job("build", CheckCancelled, CheckSucceeded), status("build (a)", CheckSucceeded, 15, 5)}, now: 20, want: CandidatePassed},
		"a matrix ran only on the head":  {checks: []Check{done, skipped("build (${{ matrix.os }})", CheckSucceeded)}, head: []Check{job("build (b)", CheckSucceeded, "")}, want: CandidateVoid, fault: FaultSkipped},
		"a status, just now":             {checks: []Check{posted}, now: 9, wake: 10, want: CandidateRunning},
		"a status, after the lull":       {checks: []Check{posted}, now: 10, want: CandidatePassed},
		"its pipeline is pending":        {checks: []Check{posted, status("pipeline", CheckPending, 7, 0)}, now: 3600, want: CandidateRunning},
		"its CI has spoken since":        {checks: []Check{posted, status("setup", CheckSucceeded, 7, 8)}, now: 12, wake: 18, want: CandidateRunning},
		"another App is pending":         {checks: []Check{posted, status("cla", CheckPending, 8, 0)}, now: 10, want: CandidatePassed},
		"other business, much later":     {checks: []Check{posted, status("preview", CheckPending, 7, 60)}, now: 61, want: CandidatePassed},
		"a leg is pinned to another App": {checks: []Check{done}, branch: []RequiredCheck{{"build (a)", 7}}, want: CandidateRunning},
		"a name with a star":             {checks: []Check{status("build (*)", CheckSucceeded, 7, 0), status("build (a)", CheckFailed, 7, 0)}, want: CandidatePassed},
		"the branch requires that name":  {checks: []Check{done}, branch: []RequiredCheck{{Name: "build (*)"}}, want: CandidateRunning},
	} {
		g := gateOf(t, "checks: {queue: [build (*)]}")
		g.Now, g.Protection.Checks = second(c.now), c.branch
		before := slices.Clone(c.checks)
		out := g.Judge(Run{Checks: c.checks, HeadChecks: c.head, Started: second(0)})
		var fault BlockerKind
		if out.Fault != nil {
			fault = out.Fault.Kind
		}
		if out.State != c.want || fault != c.fault || c.wake > 0 && !out.Deadline.Equal(second(c.wake)) {
			t.Errorf("%s: got %s %s until %s, want %s %s", name, out.State, fault, out.Deadline, c.want, c.fault)
		}
		if !slices.Equal(before, c.checks) {
			t.Errorf("%s: the run was changed", name)
		}
	}
}

func TestAHeadWaitsOutTheLull(t *testing.T) {
	g := gateOf(t, "checks: {queue: ci, pull_request: lint/*}")
	r := &Record{Checks: []Check{{Name: "lint/go", State: CheckSucceeded, Started: second(0), Updated: second(0)}}}
	blockers, deadline := g.checkBlockers(r, "")
	if len(blockers) != 1 || deadline.Sub(g.Now) != 10*time.Second {
		t.Fatalf("got %v until %s", blockers, deadline)
	}
	g.Now = deadline
	if blockers, _ = g.checkBlockers(r, ""); blockers != nil {
		t.Errorf("got %v", blockers)
	}
}
