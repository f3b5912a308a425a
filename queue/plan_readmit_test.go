package queue_test

import (
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

func down(queue.Candidate, []queue.Number) queue.CandidateState { return queue.CandidateFailed }

// ejectOnAGreenTip lands #1, and at once has #2 fail on that CI until it is ejected.
func (r *rig) ejectOnAGreenTip(ci func(queue.Candidate, []queue.Number) queue.CandidateState) {
	r.t.Helper()
	r.add(1)
	r.drain()
	r.ci = ci
	r.add(2)
	r.until("an ejection", func() bool { return len(r.ejected) > 0 })
	r.outcome(prs{1}, 2)
}

func (r *rig) untilBroken() {
	r.t.Helper()
	r.until("the branch is broken", func() bool { return r.last.Broken != nil })
}

func (r *rig) untilIdle() {
	r.t.Helper()
	r.until("nothing runs or is due", func() bool { return len(r.Candidates) == 0 && r.last.Wake.IsZero() })
}

func TestAStaleGreenTipConvictsNobody(t *testing.T) {
	eachSize(t, func(_ *testing.T, r *rig) {
		r.add(1)
		r.drain()
		r.Now, r.ci = r.Now.Add(7*max(r.length, time.Second)), down
		r.add(2)
		r.untilBroken()
		r.ci = failing()
		r.drain()
		r.outcome(prs{1, 2})
	})
}

func TestACulpritOnAStaleTipIsEjectedAfterOneProbe(t *testing.T) {
	eachSize(t, func(_ *testing.T, r *rig) {
		r.add(1)
		r.drain()
		r.Now, r.ci = r.Now.Add(100*time.Hour), failing(2)
		r.add(2)
		r.untilIdle()
		r.outcome(prs{1}, 2)
		r.same("probes", len(r.startedFor(queue.PurposeProbe)), 1)
	})
}

func TestTheOnlyVictimOfAnOutageIsReadmitted(t *testing.T) {
	for name, frozen := range map[string]bool{"open": false, "frozen": true} {
		t.Run(name, func(t *testing.T) {
			eachSize(t, func(_ *testing.T, r *rig) {
				r.ejectOnAGreenTip(down)
				r.Frozen = frozen
				r.untilBroken()
				r.same("readmitted", r.readmitted, prs{2})
				r.Frozen, r.ci = false, failing()
				r.settle()
				r.drain()
				r.same("landed", r.landed, prs{1, 2})
			})
		})
	}
}

func TestAReadmittedHeadKeepsItsPlaceAndItsBlameIsUnlearned(t *testing.T) {
	eachSize(t, func(t *testing.T, r *rig) {
		r.ejectOnAGreenTip(down)
		blamed := r.Memory.Rates().Breakage
		r.add(3)
		r.untilBroken()
		r.same("ejections", len(r.ejected), 1)
		r.same("first in the queue", r.Entries[0].Member, headOf(2))
		if joined := r.started[1].Started; !r.Entries[0].Since.Equal(joined) {
			t.Errorf("#2 waits since %v, want %v", r.Entries[0].Since, joined)
		}
		if breakage := r.Memory.Rates().Breakage; breakage >= blamed {
			t.Errorf("the rate of breakage went from %.3f to %.3f", blamed, breakage)
		}
	})
}

func TestAConfirmedEjectionOutlastsALaterOutage(t *testing.T) {
	eachSize(t, func(_ *testing.T, r *rig) {
		r.ejectOnAGreenTip(failing(2))
		r.untilIdle()
		r.same("probes", len(r.startedFor(queue.PurposeProbe)), 1)
		r.ci = down
		r.add(3)
		r.untilBroken()
		r.same("readmitted", r.readmitted, prs{3})
	})
}

func TestAnotherPRsGreenRunSparesTheProbe(t *testing.T) {
	r := newRig(t, 4)
	r.ci = failing(2)
	r.add(1)
	r.drain()
	r.add(2)
	r.step()
	r.add(3)
	r.untilIdle()
	r.outcome(prs{1, 3}, 2)
	r.same("probes", len(r.startedFor(queue.PurposeProbe)), 0)
}

func TestAnIdleQueueDoesNotRepeatAVoidProbe(t *testing.T) {
	r := newRig(t, 4)
	r.ejectOnAGreenTip(failing(2))
	r.ci = func(queue.Candidate, []queue.Number) queue.CandidateState { return queue.CandidateVoid }
	r.untilIdle()
	r.same("probes", len(r.startedFor(queue.PurposeProbe)), 1)
	r.same("readmitted", r.readmitted, prs(nil))
}
