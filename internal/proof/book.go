package proof

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// maxResults bounds a book.
const maxResults = 256

// A Result is a check's success or failure on a fingerprint.
type Result struct {
	Check       string      `json:"check"`
	Fingerprint Fingerprint `json:"fingerprint"`
	Failed      bool        `json:"failed,omitempty"`
	At          time.Time   `json:"at"`
	// Commit is where it ran: on Candidate, or else on the head of PR.
	Commit    queue.SHA         `json:"commit"`
	Candidate queue.CandidateID `json:"candidate,omitempty"`
	PR        queue.Number      `json:"pr,omitempty"`
	URL       string            `json:"url,omitempty"`
}

// A Book holds the latest result of each check on each fingerprint, for one branch.
type Book struct {
	Results []Result `json:"results,omitempty"`
	// Forgotten is the time of the latest failure that was dropped. No earlier success counts, since
	// that one may have followed it.
	Forgotten time.Time `json:"forgotten,omitzero"`
}

// Note takes in a result, unless a later one is known. Within one second, a failure is the later.
func (b *Book) Note(r Result) {
	if i := b.index(r.Check, r.Fingerprint); i >= 0 {
		if known := b.Results[i]; known.At.After(r.At) || known.At.Equal(r.At) && (known.Failed || !r.Failed) {
			return
		}
		b.Results = slices.Delete(b.Results, i, i+1)
	}
	if b.Results = append(b.Results, r); len(b.Results) > maxResults {
		if dropped := b.Results[0]; dropped.Failed && dropped.At.After(b.Forgotten) {
			b.Forgotten = dropped.At
		}
		b.Results = b.Results[1:]
	}
}

func (b *Book) index(check string, on Fingerprint) int {
	return slices.IndexFunc(b.Results, func(r Result) bool { return r.Check == check && r.Fingerprint == on })
}

// resultOf gives the result in one check's outcome, if it has one. A skip or a neutral end is none.
func resultOf(out queue.Outcome, now time.Time) (r Result, ok bool) {
	switch {
	case out.State == queue.CandidateFailed && out.Failure.State == queue.CheckPending: // it timed out
		return Result{Failed: true, At: now, URL: out.Failure.URL}, true
	case out.State == queue.CandidateFailed:
		return Result{Failed: true, At: out.Failure.Updated, URL: out.Failure.URL}, true
	case out.State != queue.CandidatePassed || slices.ContainsFunc(out.Checks, func(c queue.Check) bool { return c.State != queue.CheckSucceeded }):
		return Result{}, false
	default:
		oldest := slices.MinFunc(out.Checks, func(a, b queue.Check) int { return a.Updated.Compare(b.Updated) })
		return Result{At: oldest.Updated, URL: oldest.URL}, true
	}
}
