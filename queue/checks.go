package queue

import "time"

// CheckName is the name of our own check run.
const CheckName = "Submit Queue"

// CheckState is where a commit status or a check run stands.
type CheckState string

// The states of a check. GitHub's error, timed_out and action_required are CheckFailed;
// its stale and startup_failure are CheckCancelled, since they say nothing about the code.
const (
	CheckPending   CheckState = "pending"
	CheckSucceeded CheckState = "success"
	CheckNeutral   CheckState = "neutral"
	CheckSkipped   CheckState = "skipped"
	CheckFailed    CheckState = "failure"
	CheckCancelled CheckState = "cancelled"
)

// Check is the latest attempt of one commit status, or of one check run within its suite.
// Several may share a name, as the legs of a matrix can.
type Check struct {
	Name  string     `json:"name"`
	State CheckState `json:"state"`
	URL   string     `json:"url,omitempty"`
	// App is the App that reported it, or zero when a person did or GitHub does not say.
	App AppID `json:"app,omitempty"`
	// Suite is set for a skipped check run: CheckPending while its suite runs, then
	// CheckFailed or CheckCancelled if any run of the suite ended so, else CheckSucceeded.
	// It is also CheckPending for every job of an Actions run that has not ended, since another
	// job of the same name may still come.
	Suite CheckState `json:"suite,omitempty"`
	// Workflows is set for an Actions job, and says whether jobs of other names may still come:
	// CheckPending while a workflow run on the commit is going, CheckCancelled if its own run broke
	// off with no job to show for it, else CheckSucceeded.
	Workflows CheckState `json:"workflows,omitempty"`
	// Queued says that a pending check run has not been taken by a runner.
	Queued bool `json:"queued,omitempty"`
	// Event is what began its workflow run, and Created when. Both are zero outside Actions, and Event
	// is "unknown" for a job whose run cannot be read.
	Event   string    `json:"event,omitempty"`
	Created time.Time `json:"created,omitzero"`
	// Unprivileged says that its workflow run had no secrets, as a fork's or Dependabot's.
	Unprivileged bool `json:"unprivileged,omitempty"`
	// Started is when the first attempt was reported, and Updated the latest change.
	Started time.Time `json:"started"`
	Updated time.Time `json:"updated"`
}

// RequiredCheck names a check that must pass.
type RequiredCheck struct {
	Name string `json:"name"`
	App  AppID  `json:"app,omitempty"` // when set, only this App's result counts
}
