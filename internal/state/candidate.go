package state

import (
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/proof"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	// CandidateRoot starts the name of every candidate's branch.
	CandidateRoot = "submit-queue"
	// CandidatePrefix starts those that CI is to build, and provedPrefix those that need no run.
	CandidatePrefix = CandidateRoot + "/"
	provedPrefix    = CandidateRoot + "-proved/"
	// maxBranch keeps a branch's name within GitHub's 255 bytes for a ref.
	maxBranch = 240
)

var candidateBranch = regexp.MustCompile(`^(` + CandidatePrefix + `|` + provedPrefix + `).+/[0-9]+(--skip-[a-z0-9_-]+--)?$`)

// IsCandidateBranch reports whether a branch is named as [Candidate.Branch] names them.
func IsCandidateBranch(name queue.Branch) bool { return candidateBranch.MatchString(string(name)) }

// Candidate is our record of a candidate.
type Candidate struct {
	queue.Candidate
	// Queue is the branch that it is for.
	Queue queue.Branch `json:"queue"`
	// Steps has one step for each member of the batch.
	Steps []Step `json:"steps,omitempty"`
	// PRs are all that it tests on top of the branch, its ancestors' included.
	PRs    []queue.Number `json:"prs,omitempty"`
	Pushed bool           `json:"pushed,omitempty"`
	// Checklist says which checks it need not run. It is nil where the rules have all of them run.
	Checklist *proof.Checklist `json:"checklist,omitempty"`
	// Overrides are those that its landing began with, since a stop that comes too late may take them off the records.
	Overrides []queue.Override `json:"overrides,omitempty"`
	// Checks are the required checks as last read; one that has not reported is pending.
	Checks []queue.Check `json:"checks,omitempty"`
	Claims Claims        `json:"claims,omitzero"`
	// LastActivity is when its CI last showed a sign of life, by our clock.
	LastActivity time.Time `json:"stirred,omitzero"`
	// Its checks are read again when Stale is set, and at Deadline.
	Stale    bool      `json:"stale,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Fault is the set-up fault that made it void.
	Fault *queue.Blocker `json:"fault,omitempty"`
	// Flaked says that it failed through nobody's fault.
	Flaked bool `json:"flaked,omitempty"`
	// Confirmed says that this pass has asked again for all that its landing rests on.
	Confirmed bool `json:"-"`
	// Landing is set from just before the branch is touched until the outcome is recorded.
	Landing *Landing     `json:"landing,omitempty"`
	Retry   LandingRetry `json:"retry,omitzero"`
	// MarkedPassed says that we may have reported our check as a success on its commit, as protection asks.
	MarkedPassed bool `json:"vouched,omitempty"`

	// Cancel says that its run has ended for us, and that CI has yet to be told.
	Cancel bool `json:"cancel,omitempty"`
	// Dropped says that the planner is done with it.
	Dropped bool `json:"dropped,omitempty"`
	// Settled says that its runs are cancelled and its branch is gone, so a reconcile does not load it.
	Settled bool `json:"settled,omitempty"`
}

// Branch is where the candidate is pushed. Its name tells CI which checks it can skip.
func (c *Candidate) Branch() queue.Branch {
	name := c.Queue + "/" + queue.Branch(strconv.FormatInt(int64(c.ID), 10))
	if c.Checklist.Quiet() {
		return provedPrefix + name
	}
	return CandidatePrefix + name + queue.Branch(c.Checklist.Skips(maxBranch-len(CandidatePrefix+name)))
}

// Green reports whether it is a batch whose own run passed. One that a child carried to the branch may not have.
func (c *Candidate) Green() bool {
	ended := c.State == queue.CandidatePassed || c.State == queue.CandidatePartial || c.State == queue.CandidateLanded
	return ended && c.Purpose == queue.PurposeBatch && !slices.ContainsFunc(c.Checks, func(check queue.Check) bool {
		return check.State == queue.CheckPending || check.State == queue.CheckFailed || check.State == queue.CheckCancelled
	})
}

// CITime is how long CI spent on a run that has ended: from the push to the last check's report or,
// if some never reported, to when we stopped it. A run that no runner took has none.
func (c *Candidate) CITime() time.Duration {
	untaken := len(c.Checks) > 0 && !slices.ContainsFunc(c.Checks, func(check queue.Check) bool { return !check.Queued })
	if untaken || c.Fault != nil && c.Fault.Kind == queue.FaultNotStarted {
		return 0
	}
	var last time.Time
	for _, check := range c.Checks {
		if check.State == queue.CheckPending {
			return c.Ended.Sub(c.Started)
		}
		if check.Updated.After(last) {
			last = check.Updated
		}
	}
	// The reports are by GitHub's clock, which is not believed beyond what ours has seen.
	if last.IsZero() || last.After(c.Ended) {
		last = c.Ended
	}
	return max(last.Sub(c.Started), 0)
}

// Unswept reports whether GitHub still has to be told that the candidate has ended.
func (c *Candidate) Unswept() bool { return c.Cancel || c.Dropped && !c.Settled || c.FalselyPassed() }

// FalselyPassed reports whether that success must be taken back, since the commit is not landing after all.
func (c *Candidate) FalselyPassed() bool {
	retrying := c.Retry.Count > 0 && c.State == queue.CandidatePassed && !c.Dropped
	return c.MarkedPassed && c.Landing == nil && c.State != queue.CandidateLanded && !retrying
}

// Step is one pull request's part of a candidate.
type Step struct {
	queue.Member
	Method config.Method `json:"method"`
	// The step leads from the commit Before to Commit, whose tree is Tree.
	Before queue.SHA `json:"before"`
	Commit queue.SHA `json:"commit"`
	Tree   queue.SHA `json:"tree"`
}

// Landing is a landing in progress.
type Landing struct {
	Way config.Landing `json:"way"`
	// From is the tip that it began at.
	From queue.SHA `json:"from"`
	// Merged holds the commit that the merge API made for each step so far.
	Merged []queue.SHA `json:"merged,omitempty"`
	// Asked is the pull request that the merge API was last asked to merge.
	Asked queue.Number `json:"asked,omitempty"`
	// Freezes came while the outcome of the last push or merge was unknown. Each is the pull request
	// on which it was written, or 0.
	Freezes []queue.Number `json:"freezes,omitempty"`
}

// LandingRetry counts the attempts in a row at landing that failed for a reason that may pass.
type LandingRetry struct {
	Count int    `json:"count"`
	Cause string `json:"cause"`
	// At is the earliest time for the next.
	At time.Time `json:"at"`
}
