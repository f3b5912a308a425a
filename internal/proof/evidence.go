package proof

import (
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// OwnRun is what it takes to know which content a head's own checks tested. Actions tests a merge
// with the base of that moment, which has the head's fingerprint only while the base leaves those files alone.
type OwnRun struct {
	// It was worked out for this head, base, tip and scope.
	Head  queue.SHA    `json:"head"`
	Base  queue.Branch `json:"base"`
	Tip   queue.SHA    `json:"tip"`
	Scope string       `json:"scope"`
	// Fingerprints are the head's, but empty where a commit on the base has touched what the check reads.
	Fingerprints []Fingerprint `json:"fingerprints"`
	// Retargeted is its last change of base, in GitHub's log as it stood at Logged.
	Retargeted time.Time `json:"retargeted,omitzero"`
	Logged     time.Time `json:"logged,omitzero"`
}

// Head is a pull request whose own checks may prove something.
type Head struct {
	*queue.Record
	Run       OwnRun
	Sightings queue.Sightings
}

// Evidence is all that may prove a check on a branch.
type Evidence struct {
	*Scope
	Tip   queue.SHA
	Book  *Book
	Heads []Head
}

// Find gives the success that proves a check on a fingerprint.
func (e Evidence) Find(check string, on Fingerprint) (proof Result, found bool) {
	if !e.Reuses() || on == "" {
		return Result{}, false
	}
	var results []Result
	if i := e.Book.index(check, on); i >= 0 {
		results = append(results, e.Book.Results[i])
	}
	for _, head := range e.Heads {
		if r, ok := e.own(head, check); ok && r.Fingerprint == on {
			results = append(results, r)
		}
	}
	var latest Book
	for _, r := range results {
		latest.Note(r)
	}
	if len(latest.Results) == 0 {
		return Result{}, false
	}
	r, g := latest.Results[0], e.conditions
	return r, !r.Failed && r.At.After(e.Book.Forgotten) && g.Now.Sub(r.At) <= g.Rules.Checks.ReuseFor
}

// NoteFailures puts a head's own failures in the book, where they outlast it. Its successes are
// weighed each time, since a tip that we have yet to hear of may undo them.
func (e Evidence) NoteFailures(head Head) {
	for _, check := range e.Checks {
		if r, ok := e.own(head, check); ok && r.Failed {
			e.Book.Note(r)
		}
	}
}

// Fresh reports whether a head, alone on the tip, would need no run.
func (e Evidence) Fresh(head Head) bool {
	e.Heads = []Head{head}
	return !slices.ContainsFunc(e.Touched(head.Change.Files), func(check string) bool {
		_, proved := e.Find(check, e.fingerprintOf(head, check))
		return !proved
	})
}

func (e Evidence) fingerprintOf(head Head, check string) Fingerprint {
	if run := head.Run; run.Head != head.Head || run.Base != head.Base || run.Tip != e.Tip || run.Scope != e.Key || !run.Logged.Equal(head.UpdatedAt) {
		return ""
	}
	return head.Run.Fingerprints[slices.Index(e.Checks, check)]
}

// own gives the result of a check in a head's own run, if that run did the work of a candidate's.
func (e Evidence) own(head Head, check string) (Result, bool) {
	on, onHeads := e.fingerprintOf(head, check), e.conditions.Rules.Checks.PullRequest
	switch {
	case on == "", onHeads != nil && !containsFold(onHeads, check):
		return Result{}, false
	case head.Fork, head.Author.Is("dependabot[bot]"): // it lacked secrets, and may have done less
		return Result{}, false
	case !e.Lists.Lists(check, head.Change.Files...), strings.Contains(string(head.HeadBranch), skipMark): // it may have skipped its steps
		return Result{}, false
	}
	now := e.conditions.Now
	out := e.judge(queue.Run{Checks: head.Checks, Started: now}, false, check)
	for _, c := range head.Checks {
		if slices.ContainsFunc(out.Checks, func(leg queue.Check) bool { return strings.EqualFold(leg.Name, c.Name) }) && !head.testedBy(c) {
			return Result{}, false
		}
	}
	r, ok := resultOf(out, now)
	r.Check, r.Fingerprint, r.Commit, r.PR = check, on, head.Head, head.Number
	return r, ok
}

// testedBy reports whether a check ran on the head, or on its merge with the present base.
func (h Head) testedBy(c queue.Check) bool {
	retargeted := h.Run.Retargeted
	switch c.Event {
	case "": // other CI does not say when it began, so the head itself must be newer than the base
		return retargeted.IsZero() || slices.ContainsFunc(h.Sightings, func(s queue.Sighting) bool {
			return s.Pushed && s.Head == h.Head && s.At.After(retargeted) && !c.Started.Before(s.At)
		})
	case "push":
		return !c.Unprivileged && c.Created.After(retargeted)
	case "pull_request": // an earlier pull request with this head may have had another base
		return !c.Unprivileged && c.Created.After(retargeted) && !c.Created.Before(h.CreatedAt)
	default: // such as pull_request_target, which tests the base
		return false
	}
}
