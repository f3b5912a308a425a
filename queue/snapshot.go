package queue

import "time"

// Priority orders a queue. A greater one goes first.
type Priority int

// The priorities. A critical fix goes first and alone, directly on the branch, even in a freeze.
const (
	PriorityLow      Priority = -1
	PriorityNormal   Priority = 0
	PriorityHigh     Priority = 1
	PriorityCritical Priority = 2
)

// Member is one head of one pull request.
type Member struct {
	PR   Number `json:"pr"`
	Head SHA    `json:"head"`
}

// Entry is a pull request that is ready to be tested.
type Entry struct {
	Member
	// Since is when it arrived. A head that a person puts back after an ejection has a new one.
	Since    time.Time
	Priority Priority
	// Alone says that it is tested directly on the branch, and lands, with no other.
	Alone bool
}

// Purpose is what a candidate is for.
type Purpose string

// The purposes of a candidate.
const (
	PurposeBatch Purpose = "batch" // lands when it passes
	PurposeProbe Purpose = "probe" // an empty commit that tests the bare branch, and never lands
	PurposeTry   Purpose = "try"   // one head on the branch; never a parent, and never lands
)

// CandidateState is where a candidate stands.
type CandidateState string

// The states of a candidate.
const (
	CandidateRunning CandidateState = "running"
	CandidatePassed  CandidateState = "passed"
	CandidateFailed  CandidateState = "failed"
	CandidateLanded  CandidateState = "landed"
	// CandidateVoid is no evidence about anybody: its run was cancelled or never started,
	// or it could not land.
	CandidateVoid CandidateState = "void"
	// CandidatePartial has passed the checks that it ran, but cannot land, since it left out others.
	CandidatePartial CandidateState = "partial"
)

// NeedState is where one check of a candidate stands.
type NeedState string

// The states of a need.
const (
	NeedRunning NeedState = "running"
	NeedPassed  NeedState = "passed"
	NeedFailed  NeedState = "failed"
	// NeedLeftOut is not run and not waited for, as [Start.LeaveOut] asked.
	NeedLeftOut NeedState = "left-out"
)

// Need is a check that a candidate must pass, and that no earlier run has proved.
type Need struct {
	Check string    `json:"check"`
	State NeedState `json:"state"`
	// Failure is the result of a check that failed.
	Failure Check `json:"failure,omitzero"`
}

// Candidate is a parent plus a batch, and the one CI run that tests it.
type Candidate struct {
	ID      CandidateID    `json:"id"`
	Purpose Purpose        `json:"purpose"`
	State   CandidateState `json:"state"`
	// Parent is the commit that it stands on: another candidate's, or a tip of the branch.
	Parent SHA `json:"parent"`
	Commit SHA `json:"commit"`
	// Batch holds its own pull requests in merge order, without its parent's.
	Batch   []Member  `json:"batch,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Failure is the check that ended a failed run.
	Failure Check `json:"failure,omitzero"`
	// Needs follows its run check by check, where [Snapshot.Checks] is set. If [Snapshot.Reuse] is set
	// too, a failure does not end the run: it goes on while any of these does.
	Needs []Need `json:"needs,omitempty"`
	// NoRun says that it had no check to run, so its result says nothing about CI.
	NoRun bool `json:"no_run,omitempty"`
}

// Snapshot is all that the planner knows about one queue.
type Snapshot struct {
	Now time.Time
	// Tip is the commit that the branch points at.
	Tip SHA
	// Entries are the queued pull requests, in order of arrival.
	Entries []Entry
	// Tries are the heads that wait for a try run, oldest first.
	Tries []Member
	// Candidates are all that no decision has dropped yet, in order of id.
	Candidates []Candidate
	// NextID is the id of the next candidate to start.
	NextID   CandidateID
	Slots    int
	MaxBatch int
	// Frozen lets only critical fixes start or land. Tries still run.
	Frozen bool
	// Unverified says that a landing stopped halfway, so Tip must be probed before anything lands.
	Unverified bool
	// Checks names the queue's checks, if they have inputs of their own. Otherwise it is empty.
	Checks []string
	// Touches lists, for each entry, those of Checks whose inputs it changes. One that is absent
	// touches them all.
	Touches map[Number][]string
	// Reuse says that a check which has passed on the same inputs is not run again.
	Reuse bool
	// Fresh holds the entries that, alone on Tip, would pass with no run.
	Fresh map[Number]bool
	// RunLength, if set, is what [Estimate] takes a green run to last, in place of what Memory has learned.
	RunLength time.Duration
	// Memory comes from the previous decision. A new queue has the zero value.
	Memory Memory
}

// Decision is what to do next. The caller stores Memory together with Drop, Eject and Readmit.
type Decision struct {
	// Land is a passed candidate to land with all its ancestors. A decision to land holds no
	// other action: the caller lands it or voids it, and plans again.
	Land  CandidateID
	Eject []Ejection
	// Readmit lists ejected heads whose failures prove nothing, since the probe in Broken has failed
	// too. The caller lifts each ejection that still stands. Since gives the head its old place.
	Readmit []Entry
	// Drop lists the candidates that are of no more use. Those still running are cancelled.
	Drop []CandidateID
	// Start lists new candidates, parents first. A caller that cannot build one skips the rest
	// and plans again.
	Start []Start
	// Flakes are the failed runs that have just turned out to be nobody's fault.
	Flakes []Evidence
	// Broken is the red probe that shows the branch to be broken, or nil.
	Broken *Evidence
	// AwaitProbe lists the pull requests whose failures cannot be judged until a probe of the branch
	// is green. They are not run again meanwhile.
	AwaitProbe []Number
	// Wake is when to plan again if nothing else happens, or zero.
	Wake   time.Time
	Memory Memory
}

// Acts reports whether the decision asks for anything. The caller plans again until one does not.
func (d Decision) Acts() bool {
	return d.Land != 0 || len(d.Eject)+len(d.Readmit)+len(d.Drop)+len(d.Start) > 0
}

// Start asks for a new candidate.
type Start struct {
	ID      CandidateID
	Purpose Purpose
	// Parent is the candidate to build on, or zero for the branch.
	Parent CandidateID
	Batch  []Member
	// LeaveOut lists the checks that it need not run, since other candidates see to them.
	LeaveOut []string
}

// Ejection takes a head out of the queue, with the evidence against it.
type Ejection struct {
	Member
	// Runs are the failed runs that convict it, oldest first.
	Runs []Evidence `json:"runs"`
	// Clash is the pull request that it fails with, when the evidence names one.
	Clash Number `json:"clash,omitempty"`
}

// Evidence is a failed run.
type Evidence struct {
	Candidate CandidateID `json:"candidate"`
	Commit    SHA         `json:"commit"`
	// PRs are all that it tested on top of the branch, its ancestors' included. If the check that
	// failed has inputs of its own, they are those that touch them.
	PRs     []Number `json:"prs,omitempty"`
	Failure Check    `json:"failure"`
}
