package queue_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// newScopedRig has the checks a, b and c. Touches gives, from #1 on, the letters that each pull request touches.
func newScopedRig(t fataler, slots int, touches ...string) *rig {
	r := newRig(t, slots)
	r.Checks, r.Reuse, r.Touches = []string{"a", "b", "c"}, true, map[queue.Number][]string{}
	for i, letters := range touches {
		r.Touches[queue.Number(i+1)] = strings.Split(letters, "")
	}
	return r
}

// read returns the part of a commit's tree that a check reads.
func (r *rig) read(check string, commit queue.SHA) []queue.Number {
	return slices.DeleteFunc(slices.Sorted(slices.Values(r.trees[commit])), func(pr queue.Number) bool {
		checks, listed := r.Touches[pr]
		return listed && !slices.Contains(checks, check)
	})
}

func (r *rig) inputs(check string, commit queue.SHA) string {
	return fmt.Sprint(check, r.read(check, commit))
}

// askChecks works out what a new candidate needs, as the server does.
func (r *rig) askChecks(c *queue.Candidate, leaveOut []string) {
	if c.Purpose == queue.PurposeBatch && c.Parent == r.Tip && len(c.Batch) == 1 && r.Fresh[c.Batch[0].PR] {
		for _, check := range r.Checks {
			r.passed[r.inputs(check, c.Commit)] = true
		}
	} else if len(r.Checks) == 0 {
		return
	}
	for _, check := range r.Checks {
		inputs := r.inputs(check, c.Commit)
		needed := inputs != r.inputs(check, r.Tip) || r.last.Broken != nil
		switch {
		case c.Purpose == queue.PurposeBatch && (!needed || r.Reuse && r.passed[inputs]):
		case slices.Contains(leaveOut, check):
			c.Needs = append(c.Needs, queue.Need{Check: check, State: queue.NeedLeftOut})
		default:
			c.Needs = append(c.Needs, queue.Need{Check: check, State: queue.NeedRunning})
		}
	}
	if c.NoRun = len(asked(*c)) == 0; c.NoRun {
		c.State, c.Ended = queue.CandidatePassed, r.Now
		r.endChecks(c)
	}
}

// asked returns the checks that a candidate has run or is running.
func asked(c queue.Candidate) (checks []string) {
	for _, need := range c.Needs {
		if need.State != queue.NeedLeftOut {
			checks = append(checks, need.Check)
		}
	}
	return checks
}

// endCheck gives one running check its result. A failure names one leg of it.
func (r *rig) endCheck(c *queue.Candidate, i int, passed bool) {
	need := &c.Needs[i]
	need.State, r.passed[r.inputs(need.Check, c.Commit)] = queue.NeedPassed, passed
	if !passed {
		need.State, need.Failure = queue.NeedFailed, queue.Check{Name: need.Check + " (linux)", State: queue.CheckFailed}
	}
}

// earns reports whether a check passes on what it reads. The CI is told the check as the failure's name.
func (r *rig) earns(c queue.Candidate, check string) bool {
	c.Failure.Name = check
	return r.ci(c, r.read(check, c.Commit)) == queue.CandidatePassed
}

// endChecks gives the checks of an ended run what they earn, and the candidate the state that follows.
// If the run is to fail where its whole tree would pass, its first check flakes.
func (r *rig) endChecks(c *queue.Candidate) {
	if len(c.Needs) == 0 || c.State == queue.CandidateVoid {
		return
	}
	flakes := c.State == queue.CandidateFailed && r.ci(*c, r.trees[c.Commit]) == queue.CandidatePassed
	c.State, c.Needs = queue.CandidatePassed, slices.Clone(c.Needs)
	for i := range c.Needs {
		need := &c.Needs[i]
		if need.State == queue.NeedRunning {
			r.endCheck(c, i, !flakes && r.earns(*c, need.Check))
			flakes = false
		}
		switch {
		case need.State == queue.NeedFailed:
			c.State, c.Failure = queue.CandidateFailed, need.Failure
		case need.State == queue.NeedLeftOut && c.State == queue.CandidatePassed:
			c.State = queue.CandidatePartial
		}
	}
}

// checkTested holds a landing to the promise: each check has passed on what it reads, or reads the tip's.
func (r *rig) checkTested(c *queue.Candidate) {
	r.t.Helper()
	for _, check := range r.Checks {
		inputs := r.inputs(check, c.Commit)
		if _, ran := r.passed[inputs]; !ran && inputs != r.inputs(check, r.Tip) {
			r.t.Fatalf("candidate %d lands, and nothing has tested %s", c.ID, inputs)
		}
	}
}

// runsOf counts the runs of a check on batches.
func (r *rig) runsOf(check string) int {
	return len(slices.DeleteFunc(r.startedFor(queue.PurposeBatch), func(c queue.Candidate) bool { return !slices.Contains(asked(c), check) }))
}

func TestNeighboursLandOnTheChecksThatPassed(t *testing.T) {
	r := newScopedRig(t, 1, "a", "b", "bc")
	r.ci = failing(1)
	r.add(1, 2, 3)
	r.step()
	r.same("landed after one run", r.landed, []queue.Number{2, 3})
	r.drain()
	r.outcome([]queue.Number{2, 3}, 1)
	r.same("runs of b", r.runsOf("b"), 1)
	for _, run := range r.ejected[0].Runs {
		r.same("the evidence", run.PRs, []queue.Number{1})
	}
}

func TestAFailureIsEvidenceOnlyAgainstThoseThatTouchTheCheck(t *testing.T) {
	r := newScopedRig(t, 1, "a", "b", "b")
	r.Reuse, r.ci = false, failing(1)
	r.add(1, 2, 3)
	r.drain()
	r.outcome([]queue.Number{2, 3}, 1)
	r.same("the first run", len(r.started[0].Batch), 3)
	r.same("its suspects", r.ejected[0].Runs[0].PRs, []queue.Number{1})
}

func TestARunOutlastsLandingsOnOtherChecks(t *testing.T) {
	r := newScopedRig(t, 4, "a", "b", "")
	r.add(1)
	r.Now = r.Now.Add(5 * time.Minute)
	r.add(2)
	r.add(3)
	r.same("landed with no run", r.landed, []queue.Number{3})
	r.drain()
	r.same("runs", []int{r.runsOf("a"), r.runsOf("b"), r.runsOf("c")}, []int{1, 1, 0})
}

func TestAProofThatTheServerRefusesIsRunAgain(t *testing.T) {
	r := newScopedRig(t, 4, "a", "b", "b")
	r.add(1)
	r.Now = r.Now.Add(5 * time.Minute)
	r.add(2)
	r.step()
	r.Frozen = true
	r.step()
	clear(r.passed) // as when the rules change
	r.Frozen = false
	r.settle()
	r.drain()
	r.outcome([]queue.Number{1, 2})
	r.same("runs of b", r.runsOf("b"), 2)
}

func TestAFreshPRLandsAtOnceAndTeachesNothingAboutCI(t *testing.T) {
	r := newRig(t, 4)
	r.Reuse, r.Fresh = true, map[queue.Number]bool{1: true}
	r.add(1, 2, 3)
	r.same("landed", r.landed, []queue.Number{1})
	r.same("measured", r.Memory.Rates().Measured, false)
	r.same("flakes", r.Memory.Rates().Flake, queue.Memory{}.Rates().Flake)
}

func TestAnOutageOfOneCheckIsNotHiddenByTheOthers(t *testing.T) {
	r := newScopedRig(t, 4)
	for pr := range queue.Number(40) {
		r.Touches[pr+1] = []string{"b"}
	}
	r.Touches[1], r.Touches[2], r.Touches[3] = []string{"a"}, []string{"a"}, []string{"a"}
	r.add(1)
	r.drain()
	r.ci = func(c queue.Candidate, _ []queue.Number) queue.CandidateState {
		return redIf(c.Failure.Name != "b" && c.Failure.Name != "c")
	}
	r.add(2, 3)
	for pr := queue.Number(4); r.last.Broken == nil; pr++ {
		if pr > 40 {
			t.Fatalf("the outage goes unnoticed: %v", r.story())
		}
		r.add(pr)
		r.step()
	}
	r.ci = failing()
	r.drain()
	if !slices.Contains(r.landed, 2) || !slices.Contains(r.landed, 3) {
		t.Errorf("landed %v after %v", r.landed, r.story())
	}
}

func TestOfTwoThatClashOnACheckOneLands(t *testing.T) {
	r := newScopedRig(t, 4, "ab", "c", "b")
	r.ci = func(_ queue.Candidate, tree []queue.Number) queue.CandidateState {
		return redIf(slices.Contains(tree, 1) && slices.Contains(tree, 3))
	}
	r.add(1, 2, 3)
	r.drain()
	r.outcome([]queue.Number{1, 2}, 3)
}

func TestThePlannerKeepsItsContractCheckByCheck(t *testing.T) {
	for seed := range max(seedsWanted(), 30) {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(uint64(seed), 1))
			bad := func(pr queue.Number) bool { return pr%5 == 0 }
			r := newScopedRig(t, 1+rng.IntN(5))
			for pr := queue.Number(2); pr <= 25; pr++ {
				letters := []string{"a", "a", "b", "c", "ab", "bc", "abc", ""}[rng.IntN(8)]
				if letters != "" || !bad(pr) {
					r.Touches[pr] = strings.Split(letters, "")
				}
			}
			r.Reuse = seed%5 != 0
			r.ci = func(_ queue.Candidate, tree []queue.Number) queue.CandidateState {
				return redIf(slices.ContainsFunc(tree, bad))
			}
			for range 60 {
				r.Now = r.Now.Add(time.Duration(rng.Int64N(int64(r.length/4))) + 1)
				disturb(r, rng)
				endOneCheckEarly(r, rng)
				r.settle()
			}

			r.Frozen, r.Unverified, r.ejected = false, false, nil
			r.settle()
			r.drain()
			if slices.ContainsFunc(r.landed, bad) {
				t.Errorf("landed %v", r.landed)
			}
			for _, e := range r.ejected {
				for _, run := range e.Runs {
					if !slices.Contains(r.read(run.Failure.Name[:1], run.Commit), e.PR) {
						t.Errorf("%v is convicted by %+v", e.PR, run)
					}
				}
			}
		})
	}
}

// endOneCheckEarly may give a check its result while another of its run goes on.
func endOneCheckEarly(r *rig, rng *rand.Rand) {
	if len(r.Candidates) == 0 || !r.Reuse {
		return
	}
	c := &r.Candidates[rng.IntN(len(r.Candidates))]
	running := func(need queue.Need) bool { return need.State == queue.NeedRunning }
	if i := slices.IndexFunc(c.Needs, running); c.State == queue.CandidateRunning && i >= 0 && slices.ContainsFunc(c.Needs[i+1:], running) {
		r.endCheck(c, i, r.earns(*c, c.Needs[i].Check))
	}
}
