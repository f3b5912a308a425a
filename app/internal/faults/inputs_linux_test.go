package faults

import (
	"math/rand/v2"
	"slices"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// This file has the people and the CI of a repository whose checks have inputs.

// drawInputs has its own dice, so that these traits go with any of the others.
func (c *charter) drawInputs(n int) {
	r := rand.New(rand.NewPCG(*seed, 1<<33+uint64(n)))
	if c.inputs = r.IntN(5) == 0 || *allWithInputs; c.inputs {
		c.reuse, c.asks, c.pattern = r.IntN(5) > 0, r.IntN(3) > 0, false
	}
}

// anyFolder gives one that is read by ci, by api, by web, by all, by nobody's list, or by no check.
func anyFolder(r *rand.Rand, quality string) string {
	folder := pick(r, "", "", "", "api/", "api/", "web/", "web/", "lib/", "tools/", inertFolder)
	if folder == inertFolder && quality != "good" { // it would land
		return "web/"
	}
	return folder
}

// testEach gives the steps of a run of inputChecks, which end in any order. With Actions they are jobs
// of one workflow.
func (c *ci) testEach(p *project, u sandbox.RefUpdate, spoilers []string) (steps []func()) {
	if needsNoRun(u.Ref) {
		return []func(){func() {}}
	}
	report := func(check string, state sandbox.State) {
		if state == sandbox.Skipped { // the job exits at once
			state = sandbox.Success
		}
		c.api("admin", "POST", "/repos/"+u.Repo+"/statuses/"+u.New, map[string]string{"context": check, "state": string(state)}, nil)
	}
	if p.actions {
		report = c.StartRun(u.Repo, u.New, inputChecks...).Set
	}
	for i, first := 0, c.dice.roll(len(inputChecks)); i < len(inputChecks); i++ {
		check, state := inputChecks[(first+i)%len(inputChecks)], sandbox.Success
		switch {
		case p.asks && toldToSkip(u.Ref, check):
			state = sandbox.Skipped
		case check != "ci" && slices.ContainsFunc(spoilers, func(file string) bool { return reads(check, file) }):
			state = sandbox.Failure
		}
		steps = append(steps, func() { report(check, state) })
	}
	return steps
}
