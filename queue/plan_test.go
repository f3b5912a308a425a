package queue_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

type prs = []queue.Number

// eachSize runs a story with one slot and with several, and with short runs and long ones.
func eachSize(t *testing.T, story func(t *testing.T, r *rig)) {
	t.Helper()
	for _, slots := range []int{1, 2, 4} {
		for _, length := range []time.Duration{200 * time.Millisecond, 2 * time.Hour} {
			t.Run(fmt.Sprint(slots, " slots of ", length), func(t *testing.T) {
				r := newRig(t, slots)
				r.length = length
				story(t, r)
			})
		}
	}
}

func TestWaitingPRsGoAsOneBatchInArrivalOrder(t *testing.T) {
	r := newRig(t, 1)
	r.add(9)
	r.add(3, 7, 5)
	r.drain()
	r.same("runs", r.story(), []string{"batch[#9]", "batch[#3 #7 #5]"})
}

func TestAnArrivalIsStackedOnTheRunAhead(t *testing.T) {
	r := newRig(t, 4)
	r.add(1)
	r.add(2)
	r.same("parent", r.candidate(2).Parent, r.candidate(1).Commit)

	// A later pass lands all beneath it, whatever became of them.
	r.end(1, queue.CandidateVoid)
	r.end(2, queue.CandidatePassed)
	r.outcome(prs{1, 2})
	r.same("candidates left", len(r.Candidates), 0)
}

func TestACulpritAmongFiveIsEjectedWithEvidence(t *testing.T) {
	eachSize(t, func(t *testing.T, r *rig) {
		r.ci = failing(3)
		r.add(1, 2, 3, 4, 5)
		start := r.Now
		r.drain()
		r.outcome(prs{1, 2, 4, 5}, 3)
		if rounds := r.Now.Sub(start) / r.length; rounds > 8 {
			t.Errorf("took %d run lengths: %v", rounds, r.story())
		}
		for _, run := range r.ejected[0].Runs {
			if !slices.Contains(run.PRs, 3) || run.Failure.Name != "ci" {
				t.Errorf("%+v is no evidence against #3", run)
			}
		}
		r.same("clash", r.ejected[0].Clash, queue.Number(0))
	})
}

func TestOneFlakeEjectsNobodyAndIsChargedToItsCheck(t *testing.T) {
	eachSize(t, func(t *testing.T, r *rig) {
		r.add(1)
		r.candidate(1).Failure = queue.Check{Name: "e2e"}
		r.end(1, queue.CandidateFailed)
		r.drain()
		r.outcome(prs{1})
		r.same("flakes", len(r.flakes), 1)
		learned := r.Memory.Rates()
		if learned.FlakeByCheck["e2e"] == 0 || len(learned.FlakeByCheck) != 1 || learned.RunLength != r.length {
			t.Errorf("learned %+v", learned)
		}
	})
}

func TestAnEjectedHeadStartsAfresh(t *testing.T) {
	r := newRig(t, 1)
	r.ci = failing(1)
	r.add(1)
	r.drain()
	r.ci = failing()
	r.add(1)
	r.end(r.NextID-1, queue.CandidateFailed)
	r.drain()
	r.outcome(prs{1}, 1)
}

func TestOfAClashingPairTheEarlierLands(t *testing.T) {
	eachSize(t, func(_ *testing.T, r *rig) {
		r.ci = func(_ queue.Candidate, tree []queue.Number) queue.CandidateState {
			return redIf(slices.Contains(tree, 1) && slices.Contains(tree, 2))
		}
		r.add(1, 2)
		r.drain()
		r.outcome(prs{1}, 2)
	})
}

func TestAClashIsNamedWhenTheLaterPRPassedAlone(t *testing.T) {
	r := newRig(t, 4)
	r.ci = func(_ queue.Candidate, tree []queue.Number) queue.CandidateState {
		return redIf(slices.Contains(tree, 1) && slices.Contains(tree, 2))
	}
	r.add(1, 2)
	r.step()
	running := r.running()
	i := slices.IndexFunc(running, func(c queue.Candidate) bool { return slices.Equal(r.trees[c.Commit], prs{2}) })
	if i < 0 {
		t.Fatalf("#2 is not tested alone: %v", r.story())
	}
	r.Now = r.Now.Add(r.length - time.Minute)
	r.end(running[i].ID, queue.CandidatePassed)
	r.drain()
	r.outcome(prs{1}, 2)
	r.same("clash", r.ejected[0].Clash, queue.Number(1))
}

func TestManyCulpritsDoNotShieldEachOther(t *testing.T) {
	eachSize(t, func(_ *testing.T, r *rig) {
		r.ci = failing(1, 2, 3, 4, 5, 6)
		r.add(1, 2, 3, 4, 5, 6)
		r.drain()
		r.outcome(nil, 1, 2, 3, 4, 5, 6)
	})
}

func TestAnUntestedTipIsProbedBeforeAnEjection(t *testing.T) {
	eachSize(t, func(t *testing.T, r *rig) {
		r.ci = failing(1)
		r.add(1)
		r.drain()
		probes, runs := r.startedFor(queue.PurposeProbe), r.ejected[0].Runs
		if len(probes) != 1 || runs[len(runs)-1].Candidate < probes[0].ID {
			t.Errorf("convicted by %+v in %v", runs, r.story())
		}
	})
}

func TestATipThatLandedGreenNeedsNoProbeBeforeAnEjection(t *testing.T) {
	r := newRig(t, 4)
	r.ci = failing(2)
	r.add(1)
	r.drain()
	r.add(2)
	r.until("an ejection", func() bool { return len(r.ejected) > 0 })
	r.outcome(prs{1}, 2)
	// The probe that confirms the ejection has only just begun.
	r.same("runs", r.story(), []string{"batch[#1]", "batch[#2]", "batch[#2]", "batch[#2]", "probe[]"})
	r.same("running", r.running(), r.startedFor(queue.PurposeProbe))
}

func TestABrokenBranchEjectsNobodyAndTakesARepair(t *testing.T) {
	eachSize(t, func(t *testing.T, r *rig) {
		const repair = 9
		r.ci = func(_ queue.Candidate, tree []queue.Number) queue.CandidateState {
			return redIf(!slices.Contains(tree, repair))
		}
		r.add(1, 2, 3)
		r.until("four probes", func() bool { return len(r.startedFor(queue.PurposeProbe)) == 4 })
		if r.last.Broken == nil {
			t.Fatal("the branch is not reported broken")
		}
		probes := r.startedFor(queue.PurposeProbe)
		if gap := probes[3].Started.Sub(probes[2].Started); gap < 4*max(r.length, time.Second) {
			t.Errorf("the fourth probe came after only %v", gap)
		}
		r.add(repair)
		r.drain()
		r.outcome(prs{1, 2, 3, repair})
		if r.last.Broken != nil {
			t.Error("the branch is still reported broken")
		}
	})
}

func TestABrokenBranchIsProbedAtOnceWhenItMoves(t *testing.T) {
	r := newRig(t, 2)
	r.ci = func(queue.Candidate, []queue.Number) queue.CandidateState { return queue.CandidateFailed }
	r.add(1)
	r.until("a back-off", func() bool { return r.last.Broken != nil && len(r.running()) == 0 })
	r.push()
	r.settle()
	if r.running()[0].Purpose != queue.PurposeProbe || r.last.Broken == nil {
		t.Errorf("after the push: %v, broken %v", r.story(), r.last.Broken)
	}
}

func TestVoidProbesConvictNobodyAndBurnNoRuns(t *testing.T) {
	eachSize(t, func(_ *testing.T, r *rig) {
		r.ci = func(c queue.Candidate, _ []queue.Number) queue.CandidateState {
			if c.Purpose == queue.PurposeProbe {
				return queue.CandidateVoid
			}
			return queue.CandidateFailed
		}
		probes := func(n int) func() bool { return func() bool { return len(r.startedFor(queue.PurposeProbe)) == n } }
		r.add(1)
		r.until("two probes", probes(2))
		batches := len(r.startedFor(queue.PurposeBatch))
		r.until("five probes", probes(5))
		r.same("batches", len(r.startedFor(queue.PurposeBatch)), batches)
		r.same("waiting", r.last.AwaitProbe, prs{1})
		r.outcome(nil)
	})
}

func TestNothingLandsOnAnUnverifiedTip(t *testing.T) {
	r := newRig(t, 2)
	r.Unverified = true
	r.add(1)
	r.same("runs", r.story(), []string{"probe[]", "batch[#1]"})
	r.end(2, queue.CandidatePassed)
	r.outcome(nil)
	r.end(1, queue.CandidatePassed)
	r.outcome(prs{1})
}

func TestAFreezeStopsAllButACriticalFix(t *testing.T) {
	r := newRig(t, 2)
	r.add(1)
	r.Frozen = true
	r.add(2)
	r.step()
	r.same("runs", r.story(), []string{"batch[#1]"})
	r.Frozen = false
	r.settle()
	r.outcome(prs{1})

	r.Frozen, r.ci = true, failing(3)
	r.enqueue(queue.PriorityCritical, 3, 4)
	r.settle()
	r.until("both fixes are decided", func() bool { return len(r.Entries) == 1 })
	r.outcome(prs{1, 4}, 3)
}

func TestACriticalFixTakesASlotAndLandsFirst(t *testing.T) {
	r := newRig(t, 2)
	r.add(1)
	r.add(2)
	r.enqueue(queue.PriorityCritical, 3)
	r.settle()
	r.end(1, queue.CandidatePassed)
	r.outcome(nil)
	r.drain()
	r.same("order", r.landed, prs{3, 1, 2})
}

func TestPriorityOrdersButStarvesNobody(t *testing.T) {
	r := newRig(t, 1)
	r.MaxBatch = 1
	r.enqueue(queue.PriorityLow, 1)
	r.enqueue(queue.PriorityNormal, 2)
	r.enqueue(queue.PriorityHigh, 3)
	r.settle()
	r.drain()
	r.same("order", r.landed, prs{3, 2, 1})

	r.enqueue(queue.PriorityLow, 4)
	for pr := queue.Number(10); !slices.Contains(r.landed, 4); pr++ {
		if pr > 25 {
			t.Fatalf("#4 starves: %v", r.landed)
		}
		r.enqueue(queue.PriorityHigh, pr)
		r.settle()
		r.step()
	}
}

func TestTriesTakeTurnsWithTheQueueAndBlameNobody(t *testing.T) {
	r := newRig(t, 1)
	r.ci = func(c queue.Candidate, _ []queue.Number) queue.CandidateState {
		return redIf(c.Purpose == queue.PurposeTry)
	}
	r.Tries = []queue.Member{headOf(1), headOf(2), headOf(3)}
	r.add(1)
	r.drain()
	r.same("runs", r.story(), []string{"try[#1]", "batch[#1]", "try[#2]", "try[#3]"})
	r.same("flakes", len(r.flakes), 0)

	r.Tries = []queue.Member{headOf(4)}
	r.settle()
	r.Tries = nil
	r.settle()
	r.same("runs left", len(r.Candidates), 0)
}

func TestAPRThatLeavesTakesItsCandidatesAlong(t *testing.T) {
	r := newRig(t, 4)
	r.add(1)
	r.add(2)
	r.remove(1)
	r.settle()
	r.same("runs", r.story(), []string{"batch[#1]", "batch[#2]", "batch[#2]"})
	r.same("running", len(r.running()), 1)
}

func TestRatesFollowChangeAndMemoryStaysSmall(t *testing.T) {
	r := newRig(t, 1)
	play := func(from, to queue.Number, flaky bool) {
		for pr := from; pr < to; pr++ {
			r.enqueue(queue.PriorityNormal, pr)
			r.apply(queue.Plan(r.Snapshot))
			for _, state := range []queue.CandidateState{redIf(flaky), queue.CandidatePassed} {
				if len(r.Entries) > 0 {
					r.candidate(r.NextID - 1).State = state
				}
				for d := queue.Plan(r.Snapshot); d.Acts(); d = queue.Plan(r.Snapshot) {
					r.apply(d)
				}
			}
		}
	}
	play(1, 200, true)
	if flake := r.Memory.Rates().Flake; flake < 0.4 {
		t.Errorf("every other run flaked, but the rate is %.2f", flake)
	}
	play(200, 900, false)
	if flake := r.Memory.Rates().Flake; flake > 0.04 {
		t.Errorf("the flakes stopped long ago, but the rate is %.2f", flake)
	}
	if stored, _ := json.Marshal(r.Memory); len(stored) > 3000 {
		t.Errorf("an empty queue remembers %d bytes", len(stored))
	}
}

func TestEstimatesFollowTheQueue(t *testing.T) {
	r := newRig(t, 1)
	r.add(1)
	r.drain()
	r.add(2)
	r.add(3)
	at := queue.Estimate(r.Snapshot)
	r.same("the running one", at[2].Sub(r.Now), r.length)
	if wait := at[3].Sub(r.Now); wait < 2*r.length || wait > 3*r.length {
		t.Errorf("the one behind it merges in %v", wait)
	}
	r.Frozen = true
	r.same("estimates in a freeze", len(queue.Estimate(r.Snapshot)), 0)
}

// If this changes, change the example in docs/scheduling.md.
func TestTheWorkedExample(t *testing.T) {
	r := newRig(t, 4)
	r.ci = failing(3)
	r.add(1, 2, 3, 4, 5)
	r.drain()
	r.same("runs", r.story(), []string{
		"batch[#1 #2 #3]", "batch[#4 #5]", "batch[#1 #4 #5]", "batch[#2 #4 #5]", "batch[#3]", "batch[#3]", "batch[#2]", "batch[#3]",
	})
	var convicting []queue.CandidateID
	for _, run := range r.ejected[0].Runs {
		convicting = append(convicting, run.Candidate)
	}
	r.same("the runs that convict #3", convicting, []queue.CandidateID{1, 2, 5, 6, 8})
}
