package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
)

// Where reviews admit, an [Approval] has one of these in place of a label.
const (
	ApprovalByReview = "review"
	// ApprovalByRequest is the request itself, where the rules ask for no review.
	ApprovalByRequest = "request"
)

// Request is a writer's "merge it when it is ready". Where reviews admit, a pull request needs one.
type Request struct {
	By Login     `json:"by"`
	At time.Time `json:"at"`
	// Head and Base are what it stands for. Head follows the pushes of writers.
	Head SHA    `json:"head"`
	Base Branch `json:"base"`
	// Labels and AutoMerge are the signs by which it was made, if any. It ends when one goes off.
	Labels    []string `json:"labels,omitempty"`
	AutoMerge bool     `json:"auto_merge,omitempty"`
}

// Pushers are all who had a hand in a head and its base, by pushing to its branch or by retargeting.
type Pushers struct {
	Head SHA    `json:"head"`
	Base Branch `json:"base"`
	// By is empty if GitHub's record has a gap.
	By []Login `json:"by,omitempty"`
}

// Requested reports whether a pull request asks for the queue, on someone's word or by itself.
func (g Gate) Requested(r *Record) bool {
	if q := r.Request; q != nil {
		signsOn := (!q.AutoMerge || r.AutoMergeBy != "") && !slices.ContainsFunc(q.Labels, func(l string) bool { return !r.HasLabel(l) })
		return signsOn && q.Head == r.Head && q.Base == r.Base
	}
	entry, _ := g.automatic(r)
	return entry != nil && !r.Dequeued
}

// ReviewsNeeded is how many writers must approve a pull request, where reviews admit.
func (g Gate) ReviewsNeeded(r *Record) int {
	needed := g.Rules.Admission.Reviews
	if entry, _ := g.automatic(r); entry != nil && entry.Reviews != nil {
		needed = *entry.Reviews
	}
	return max(needed, g.Protection.Reviews)
}

// automatic gives the first entry of admission.automatic that fits a pull request. If entries list its
// author and none fits, it says why the first of those does not.
func (g Gate) automatic(r *Record) (_ *config.Automatic, whyNot *Blocker) {
	if !r.Fork && (r.Pushers.Head != r.Head || r.Pushers.Base != r.Base) || r.Change.Head != r.Head {
		return nil, nil // they have not been read
	}
	for _, entry := range g.Rules.Admission.Automatic {
		if !entry.Lists(string(r.Author)) {
			continue
		}
		misfit := Blocker{
			Kind:   BlockedNotAutomatic,
			People: slices.DeleteFunc(slices.Clone(r.Pushers.By), func(l Login) bool { return entry.Lists(string(l)) }),
			Names:  slices.DeleteFunc(slices.Clone(r.Change.Files), entry.Covers),
		}
		if !r.Fork && len(r.Pushers.By) > 0 && len(misfit.People)+len(misfit.Names) == 0 {
			return &entry, nil
		}
		whyNot = cmp.Or(whyNot, &misfit)
	}
	return nil, whyNot
}

// admissionBlockers gives what a pull request lacks of its reviews and its request.
func (g Gate) admissionBlockers(r *Record) []Blocker {
	var all []Blocker
	lacking := Blocker{Kind: BlockedUnreviewed, Count: g.ReviewsNeeded(r) - r.counted(), Lapse: r.Lapse}
	for _, review := range r.Verdicts() {
		if review.State == ReviewApproved && !r.counts(review) {
			lacking.People = append(lacking.People, review.By)
		}
	}
	if lacking.Count > 0 {
		all = append(all, lacking)
	}
	if c := r.Coverage; c != nil && len(c.Uncovered) > 0 {
		all = append(all, c.blocker(BlockedUnowned, g.anyOwner(r)))
	}
	if !g.Requested(r) {
		unrequested := Blocker{Kind: BlockedUnrequested, Names: g.Rules.Admission.Labels, Lapse: r.RequestLapse}
		if g.TakesAutoMerge(r) {
			unrequested.Detail = "auto-merge"
		}
		all = append(all, unrequested)
	}
	if _, whyNot := g.automatic(r); whyNot != nil && all != nil {
		all = append(all, *whyNot)
	}
	return all
}

// TakesAutoMerge reports whether GitHub's auto-merge button is a request. Unless our check is required,
// GitHub would not wait for the queue.
func (g Gate) TakesAutoMerge(r *Record) bool {
	return g.Rules.Admission.ByReviews() && g.Protection.RequiresOurCheck() && r.Parent == 0
}

func (r *Record) counted() int {
	return len(slices.DeleteFunc(r.Verdicts(), func(review Review) bool { return !r.counts(review) }))
}

// counts reports whether a review approves the present head and base. Only our own record can say,
// since GitHub moves a review to a head that its reviewer never saw.
func (r *Record) counts(review Review) bool {
	return review.State == ReviewApproved &&
		slices.ContainsFunc(r.Approvals, func(a Approval) bool { return a.Records(review) && a.Binds(r.PullRequest) })
}

// Records reports whether the approval is our record of this review.
func (a Approval) Records(review Review) bool {
	return a.Backs(ApprovalByReview) && a.By.Is(review.By) && a.At.Equal(review.At)
}
