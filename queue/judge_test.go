package queue

import (
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
)

func gateOf(t *testing.T, rules string) Gate {
	t.Helper()
	file, err := config.Parse([]byte(rules))
	if err != nil {
		t.Fatal(err)
	}
	return Gate{Now: second(0), Rules: file.For("main"), DefaultBranch: true}
}

func reported(name string, state CheckState) Check {
	return Check{Name: name, State: state, Started: second(0)}
}

func TestReadingARun(t *testing.T) {
	green := reported("test", CheckSucceeded)
	skipped := func(suite CheckState) Check {
		return Check{Name: "lint", State: CheckSkipped, Suite: suite, Started: second(0)}
	}
	early := Check{Name: "lint", State: CheckSucceeded, Suite: CheckPending, Started: second(0)}
	for name, c := range map[string]struct {
		checks, head []Check
		branch       []RequiredCheck
		after        time.Duration
		want         CandidateState
		fault        BlockerKind
	}{
		"all green, in any case":           {checks: []Check{green, reported("LINT", CheckSucceeded)}, want: CandidatePassed},
		"absent is pending":                {checks: []Check{green}, want: CandidateRunning},
		"the first failure ends it":        {checks: []Check{reported("lint", CheckFailed)}, want: CandidateFailed},
		"an unnamed failure is ignored":    {checks: []Check{green, reported("lint", CheckNeutral), reported("x", CheckFailed)}, want: CandidatePassed},
		"all of one name must pass":        {checks: []Check{green, reported("lint", CheckSucceeded), reported("lint", CheckFailed)}, want: CandidateFailed},
		"one must succeed":                 {checks: []Check{reported("test", CheckNeutral), skipped(CheckSucceeded)}, want: CandidateVoid, fault: FaultSkipped},
		"skipped in a running suite":       {checks: []Check{green, skipped(CheckPending)}, want: CandidateRunning},
		"skipped in an unread suite":       {checks: []Check{green, skipped("")}, want: CandidateRunning},
		"skipped in a failed suite":        {checks: []Check{green, skipped(CheckFailed)}, want: CandidateFailed},
		"skipped in a green suite":         {checks: []Check{green, skipped(CheckSucceeded)}, want: CandidatePassed},
		"skipped here, but run on a head":  {checks: []Check{green, skipped(CheckSucceeded)}, head: []Check{reported("lint", CheckSucceeded)}, want: CandidateVoid, fault: FaultSkipped},
		"cancelled":                        {checks: []Check{reported("lint", CheckCancelled)}, want: CandidateVoid, fault: FaultCancelled},
		"never started":                    {checks: []Check{green}, after: 6 * time.Minute, want: CandidateVoid, fault: FaultNotStarted},
		"not started while others run":     {checks: []Check{reported("build", CheckPending)}, after: time.Hour, want: CandidateRunning},
		"not started by the timeout":       {checks: []Check{reported("build", CheckPending)}, after: 2 * time.Hour, want: CandidateVoid, fault: FaultNotStarted},
		"no runner took it":                {checks: []Check{green, {Name: "lint", State: CheckPending, Queued: true, Started: second(0)}}, after: 2 * time.Hour, want: CandidateVoid, fault: FaultNotStarted},
		"hung":                             {checks: []Check{green, reported("lint", CheckPending)}, after: 2 * time.Hour, want: CandidateFailed},
		"green in a run that goes on":      {checks: []Check{green, early}, after: time.Hour, want: CandidateRunning},
		"green in a run that never ends":   {checks: []Check{green, early}, after: 2 * time.Hour, want: CandidateVoid, fault: FaultUnfinished},
		"its twin hangs":                   {checks: []Check{green, early, reported("lint", CheckPending)}, after: 2 * time.Hour, want: CandidateFailed},
		"absent between two jobs":          {checks: []Check{early}, after: time.Hour, want: CandidateRunning},
		"absent beside a green job":        {checks: []Check{early}, after: 2 * time.Hour, want: CandidateVoid, fault: FaultNotStarted},
		"pinned to another App":            {checks: []Check{green, reported("lint", CheckSucceeded)}, branch: []RequiredCheck{{"lint", 7}}, want: CandidateRunning},
		"the branch's check fails here":    {checks: []Check{green, reported("lint", CheckSucceeded), reported("cla", CheckFailed)}, branch: []RequiredCheck{{Name: "cla"}}, want: CandidateFailed},
		"the branch's check is for a head": {checks: []Check{green, reported("lint", CheckSucceeded)}, branch: []RequiredCheck{{Name: "cla"}}, want: CandidatePassed},
	} {
		g := gateOf(t, "checks: {queue: [test, lint]}")
		g.Now, g.Protection.Checks = g.Now.Add(c.after), c.branch
		out := g.Judge(Run{Checks: c.checks, HeadChecks: c.head, Started: second(0)})
		var fault BlockerKind
		if out.Fault != nil {
			fault = out.Fault.Kind
		}
		if out.State != c.want || fault != c.fault {
			t.Errorf("%s: got %s %s, want %s %s", name, out.State, fault, c.want, c.fault)
		}
		if out.State == CandidateRunning && !out.Deadline.After(g.Now) {
			t.Errorf("%s: a running candidate has the deadline %s", name, out.Deadline)
		}
	}
}

func TestOurOwnCheckNamesNothing(t *testing.T) {
	g := gateOf(t, "")
	g.Protection.Checks = []RequiredCheck{{Name: "submit queue"}}
	if out := g.Judge(Run{Checks: []Check{reported("ci", CheckSucceeded)}}); out.State != CandidateVoid || out.Fault.Kind != FaultNoChecks {
		t.Errorf("got %+v", out)
	}
}
