package faults

import "github.com/submit-queue/submit-queue/internal/sandbox"

// A workflow is one of the shapes in which Actions reports the check ci.
type workflow struct {
	name string
	// start begins a run that is to end with the verdict, and returns its further steps.
	start func(begin func(jobs ...string) *sandbox.Run, verdict sandbox.State) []func()
}

var workflows = []workflow{
	{"beside a job that is always skipped", func(begin func(...string) *sandbox.Run, verdict sandbox.State) []func() {
		run := begin("ci", "deploy")
		run.Set("deploy", sandbox.Skipped)
		return []func(){func() { run.Set("ci", verdict) }}
	}},
	{"matrix legs of one name, of which the last pass", func(begin func(...string) *sandbox.Run, verdict sandbox.State) []func() {
		run := begin("ci", "ci", "ci")
		return []func(){
			func() { run.SetLeg("ci", 2, sandbox.Success) },
			func() { run.SetLeg("ci", 0, verdict); run.SetLeg("ci", 1, sandbox.Success) },
		}
	}},
	{"a twin that appears once the first has passed", func(begin func(...string) *sandbox.Run, verdict sandbox.State) []func() {
		run := begin("ci")
		return []func(){
			func() { run.Expect("ci"); run.Set("ci", sandbox.Success) },
			func() { run.SetLeg("ci", 1, verdict) },
		}
	}},
	{"a second attempt", func(begin func(...string) *sandbox.Run, verdict sandbox.State) []func() {
		run := begin("ci", "ci")
		run.SetLeg("ci", 0, sandbox.Success)
		run.SetLeg("ci", 1, sandbox.Failure)
		run.RerunFailed()
		return []func(){func() { run.SetLeg("ci", 1, verdict) }}
	}},
	{"a second suite, which cancels the first", func(begin func(...string) *sandbox.Run, verdict sandbox.State) []func() {
		first, second := begin("build"), begin("build", "ci")
		first.Cancel("ci")
		return []func(){func() { second.Set("build", sandbox.Success); second.Set("ci", verdict) }}
	}},
}

// lateMatrix gives its verdict under a name that only a pattern awaits.
var lateMatrix = workflow{"a matrix that appears once the first match has passed", func(begin func(...string) *sandbox.Run, verdict sandbox.State) []func() {
	run := begin("ci", "plan")
	run.Expect("ci (late)")
	run.Set("ci", sandbox.Success)
	return []func(){func() { run.Set("plan", sandbox.Success) }, func() { run.Set("ci (late)", verdict) }}
}}

// startWorkflow starts a run of Actions on a candidate, and returns the rest of it.
func (c *ci) startWorkflow(p *project, u sandbox.RefUpdate, green bool) []func() {
	w, verdict := workflows[c.dice.roll(len(workflows))], sandbox.Failure
	if p.pattern && c.dice.roll(2) == 0 {
		w = lateMatrix
	}
	if green {
		verdict = sandbox.Success
	}
	c.tally.add("runs of Actions: " + w.name)
	return w.start(func(jobs ...string) *sandbox.Run { return c.StartRun(u.Repo, u.New, jobs...) }, verdict)
}
