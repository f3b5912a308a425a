package state

import (
	"slices"

	"github.com/submit-queue/submit-queue/queue"
)

// A Readmission is what came of the planner's wish to have an ejected head back.
type Readmission int

// The outcomes of a readmission.
const (
	ReadmissionMoot    Readmission = iota // that ejection no longer stands
	ReadmissionBlocked                    // it is lifted, but something else keeps the head out
	ReadmissionQueued                     // it is lifted, and the head has its old place
)

// Readmit lifts an ejection that the planner of a branch has withdrawn. It lifts nothing else, so a
// hold or a withdrawn approval still keeps the head out.
func (p *Pull) Readmit(branch queue.Branch, e queue.Entry) Readmission {
	if !p.Live() || p.Queue != branch || p.Member() != e.Member || p.Ejected == nil || p.Ejected.Kind != queue.EjectedFailed {
		return ReadmissionMoot
	}
	p.Ejected, p.Ejection = nil, nil
	if slices.ContainsFunc(p.Blockers, func(b queue.Blocker) bool { return b.Kind != queue.EjectedFailed && !b.KeepsPlace() }) {
		return ReadmissionBlocked
	}
	p.Since = e.Since
	return ReadmissionQueued
}

// InDoubt reports whether the branch is broken or untested. Only a run can end that, so such a
// queue follows its branch even with no pull request open.
func (q *Queue) InDoubt() bool { return q.Broken != nil || q.Untested != "" }
