package queue

import (
	"slices"
	"strings"
	"time"
)

// Approval is the word of one writer or owner that one head may merge into one branch.
// It backs one required label; a label alone proves nothing. Where reviews admit, it records a review.
type Approval struct {
	Label string    `json:"label"`
	Head  SHA       `json:"head"`
	Base  Branch    `json:"base"`
	By    Login     `json:"by"`
	At    time.Time `json:"at"`
	// Seen is the head that the person saw, and Kept is when Head took its place, if the approval has
	// been kept through an update that changed nothing.
	Seen SHA       `json:"seen,omitempty"`
	Kept time.Time `json:"kept,omitzero"`
	// AsOwner says that the person lacks write access, so that it stands only while OWNERS names them.
	AsOwner bool `json:"as_owner,omitempty"`
}

// Backs reports whether the approval is for that label.
func (a Approval) Backs(label string) bool { return strings.EqualFold(a.Label, label) }

// Binds reports whether the approval is for the pull request's present head and base.
func (a Approval) Binds(pr PullRequest) bool { return a.Head == pr.Head && a.Base == pr.Base }

// Approvals are the approvals of one pull request: at most one for each label and person.
type Approvals []Approval

// With adds an approval, and reports whether it is newer than what that person last said.
func (as Approvals) With(a Approval) (Approvals, bool) {
	i := slices.IndexFunc(as, func(b Approval) bool { return b.Backs(a.Label) && b.By.Is(a.By) })
	switch {
	case i < 0:
		return append(slices.Clip(as), a), true
	case as[i].At.After(a.At), as[i].At.Equal(a.At) && as[i].Head == a.Head && as[i].Base == a.Base:
		return as, false
	}
	return slices.Replace(slices.Clone(as), i, i+1, a), true
}

// Without leaves out the approvals that match.
func (as Approvals) Without(match func(Approval) bool) Approvals {
	return slices.DeleteFunc(slices.Clone(as), match)
}

// For gives the approvals that back a label.
func (as Approvals) For(label string) Approvals {
	return as.Without(func(a Approval) bool { return !a.Backs(label) })
}

// People lists who gave the approvals, each once.
func (as Approvals) People() []Login {
	var people []Login
	for _, a := range as {
		if !slices.ContainsFunc(people, a.By.Is) {
			people = append(people, a.By)
		}
	}
	return people
}

// Latest is when the newest was given, or zero when there is none.
func (as Approvals) Latest() time.Time {
	var latest time.Time
	for _, a := range as {
		if a.At.After(latest) {
			latest = a.At
		}
	}
	return latest
}

// Lapse is a reason that the required labels were taken off.
type Lapse string

// The reasons.
const (
	LapsePushed     Lapse = "pushed"
	LapseRetargeted Lapse = "retargeted"
	LapseRewound    Lapse = "rewound" // the branch lost commits that the head has, so its diff grew
	LapseDoubt      Lapse = "doubt"   // nothing shows which head the approver saw
	LapseSelf       Lapse = "self"
	LapseAccess     Lapse = "access" // the approver lacks write access
	LapseBot        Lapse = "bot"    // a bot that the rules do not list put it on; it stays, and backs nothing
	LapseDequeued   Lapse = "dequeued"
)

// Carries reports whether an approval survives our retargeting of a stacked pull request: every
// commit that it now brings was in the range that was approved, or landed with its parent.
func Carries(brings, approved, landed []SHA) bool {
	known := setOf(slices.Concat(approved, landed))
	return !slices.ContainsFunc(brings, func(c SHA) bool { return !known[c] })
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
