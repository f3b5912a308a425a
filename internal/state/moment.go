package state

import (
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// MomentKind is a kind of thing that history remembers.
type MomentKind string

// What happens to a pull request. The comments say which fields of Moment are set.
const (
	MomentApproved   MomentKind = "approved"   // Actor; Subject: the label; Commit: the head
	MomentLapsed     MomentKind = "lapsed"     // Subject: a queue.Lapse
	MomentCommand    MomentKind = "command"    // Actor; Subject: the command as written
	MomentOverridden MomentKind = "overridden" // Actor; Subject: the check; Commit: the head
	MomentQueued     MomentKind = "queued"     // Commit: the head
	MomentLeft       MomentKind = "left"       // Subject: the queue.BlockerKind that took it out, a queue.PullState or a queue.Lapse
	MomentEjected    MomentKind = "ejected"    // Subject: the check, else the cause; Duration: its wait
	MomentReadmitted MomentKind = "readmitted" // Subject: the check that failed on the bare branch; Candidate: that probe; Commit: the head
	MomentDequeued   MomentKind = "dequeued"   // Actor
	MomentRetried    MomentKind = "retried"    // Actor
	MomentMerged     MomentKind = "merged"     // Subject: its title; Candidate; Commit; Duration: its wait
)

// What happens to a queue. These have no PR.
const (
	// MomentRun is the end of a run. Subject: its queue.CandidateState; Candidate; Commit; Duration: its CI time.
	MomentRun MomentKind = "run"
	// MomentSaved is a check that a candidate landed without. Subject: its name, or none for the whole run; Candidate.
	MomentSaved MomentKind = "saved"
	// MomentFlake is a failed run found to be nobody's fault. Subject: the check; Candidate; Duration: the run's.
	MomentFlake       MomentKind = "flake"
	MomentBroken      MomentKind = "broken"      // Subject: the check; Candidate; Commit
	MomentRepaired    MomentKind = "repaired"    //
	MomentInterrupted MomentKind = "interrupted" // Subject: the cause; Candidate; Commit: the tip that it left
)

// SubjectTimedOut is the subject of an ejection for a check that never ended.
const SubjectTimedOut = "timed_out"

// What happens to a freeze. The PR of a merge blocker's is the number of its issue.
const (
	MomentFrozen   MomentKind = "frozen"   // Actor, of a /freeze; Subject: the reason
	MomentUnfrozen MomentKind = "unfrozen" // Actor, of an /unfreeze; else Subject: a FreezeEnd
	// MomentFreezeReplaced is the end of a freeze that another follows at once. Subject: a FreezeEnd.
	MomentFreezeReplaced MomentKind = "freeze_replaced"
)

// OfFreeze reports whether the kind is one of those.
func (k MomentKind) OfFreeze() bool {
	return k == MomentFrozen || k == MomentUnfrozen || k == MomentFreezeReplaced
}

// Moment is one row of history.
type Moment struct {
	At        time.Time
	Kind      MomentKind
	Queue     queue.Branch
	PR        queue.Number
	Actor     queue.Login
	Subject   string
	Candidate queue.CandidateID
	Commit    queue.SHA
	Duration  time.Duration
}
