package coretest

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// ci runs the one check, named ci, on each candidate, or else inputChecks.
type ci struct {
	gh     *github
	runs   []*run
	checks map[queue.SHA][]queue.Check
	// take decides when and how a new run ends.
	take func(*run)
}

type run struct {
	*commit
	branch         queue.Branch
	started, ended time.Time
	result         queue.CheckState
	// With several checks, result is the worst so far, and flaked says that one failed on sound inputs.
	flaked, cancelled bool
}

func newCI(gh *github) *ci { return &ci{gh: gh, checks: map[queue.SHA][]queue.Check{}} }

// sound reports whether a tree deserves to pass: it has nothing bad, and not both halves of a clash.
func (f files) sound() bool { return !f.has("bad") && (!f.has("left") || !f.has("right")) }

func passIf(holds bool) queue.CheckState {
	if holds {
		return queue.CheckSucceeded
	}
	return queue.CheckFailed
}

func (c *ci) start(branch queue.Branch, candidate *commit) {
	var heads []queue.Member
	for step := candidate; step.adds.PR != 0 && !c.gh.audit.hasLanded(step.adds); step = step.parent {
		heads = slices.Insert(heads, 0, step.adds)
	}
	c.gh.tell("the queue pushes %s to %s, which holds %v", candidate, branch, heads)
	r := &run{commit: candidate, branch: branch, started: c.gh.now}
	c.runs = append(c.runs, r)
	c.take(r)
}

func (c *ci) finish(r *run, result queue.CheckState) {
	if r.result == "" {
		r.result, r.ended = result, c.gh.now
		c.gh.tell("CI on %s: %s", r.commit, result)
		c.report(r.sha, "ci", result)
	}
}

func (c *ci) cancel(sha queue.SHA) {
	r := c.run(sha)
	switch {
	case r == nil:
	case !c.gh.audit.byInputs:
		c.finish(r, queue.CheckCancelled)
	default:
		r.cancelled = true
		for _, check := range c.checks[sha] {
			if check.State == queue.CheckPending {
				c.report(sha, check.Name, queue.CheckCancelled)
			}
		}
	}
}

// rerun has a commit's failed jobs pass, if they are those of GitHub Actions.
func (c *ci) rerun(sha queue.SHA) {
	for _, check := range c.checks[sha] {
		if check.State == queue.CheckFailed && check.Event != "" {
			c.report(sha, check.Name, queue.CheckSucceeded)
		}
	}
}

func (c *ci) run(sha queue.SHA) *run {
	if i := slices.IndexFunc(c.runs, func(r *run) bool { return r.sha == sha }); i >= 0 {
		return c.runs[i]
	}
	return nil
}

func (c *ci) report(sha queue.SHA, name string, is queue.CheckState) {
	check := queue.Check{Name: name, State: is, URL: "https://ci.example/" + string(sha), Started: c.gh.second(), Updated: c.gh.second()}
	checks := slices.Clone(c.checks[sha])
	if i := slices.IndexFunc(checks, func(old queue.Check) bool { return old.Name == name }); i >= 0 {
		check.Started = checks[i].Started
		checks = slices.Delete(checks, i, i+1)
	}
	c.checks[sha] = append(checks, check)
	c.gh.announce(state.Event{Kind: state.EventChecked, Head: sha, Check: name, Pending: is == queue.CheckPending, Passed: is == queue.CheckSucceeded})
}
