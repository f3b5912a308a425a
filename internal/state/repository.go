package state

import (
	"cmp"
	"fmt"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/proof"
	"github.com/submit-queue/submit-queue/internal/repofile"
	"github.com/submit-queue/submit-queue/queue"
)

// Repository is a repository that the App is installed on.
type Repository struct {
	queue.Repository
	// FormerNames are those before a rename or a transfer, as "owner/name". Old links have them.
	FormerNames []string `json:"former_names,omitempty"`
	// Served is false once the App is removed or suspended, or the account is not allowed.
	// Its records stay, in case it comes back.
	Served bool `json:"-"`
	// Ledger is written only under the repository's lease.
	Ledger Ledger `json:"-"`
}

// Rules gives the rules that hold: the repository's own on top of its organization's. Only valid
// rules are stored. Should a later version refuse a file, the error comes with the rules of the other.
func (r Repository) Rules() (config.File, error) {
	organization, inheritedErr := r.organization()
	own, err := config.Parse(r.Ledger.Rules.Text)
	if err = cmp.Or(err, inheritedErr); err != nil {
		err = fmt.Errorf("the stored rules of %s: %w", r.FullName(), err)
	}
	return organization.Under(r.Name, own), err
}

// Ledger is what the queues of one repository share.
type Ledger struct {
	Rules     Rules     `json:"rules,omitzero"`
	Inherited Inherited `json:"inherited,omitzero"`
	// Excluded says that the repository has not opted in, and is left alone.
	Excluded bool `json:"excluded,omitempty"`
	// Labels are those that we have made sure exist.
	Labels []string `json:"labels,omitempty"`
	// LastCandidate is the highest id given out.
	LastCandidate queue.CandidateID `json:"last_candidate,omitempty"`
	// MergeBlockers are the open issues that freeze branches.
	MergeBlockers []MergeBlocker `json:"merge_blockers,omitempty"`
	Comments      Comments       `json:"comments,omitzero"`
	LineComments  Comments       `json:"line_comments,omitzero"`
	// Began is when the repository was first served or, if that is earlier, when people first spoke to us in it.
	Began time.Time `json:"began,omitzero"`
	Pulse Pulse     `json:"pulse,omitzero"`
	// Stale says what must be read again.
	Stale LedgerStale `json:"stale,omitzero"`
	// Replies count the recent commands of people who lack write access.
	Replies []Reply `json:"replies,omitempty"`
	// Trouble is why the last reconcile failed, and is empty after one that did not.
	Trouble *Trouble `json:"trouble,omitempty"`
	// Wait is set while the last pass left calls waiting for GitHub's rate limits.
	Wait *Wait `json:"wait,omitempty"`
	// Rest is set by a pass that has left nothing undone.
	Rest *Rest `json:"rest,omitempty"`
}

// LedgerStale is to a repository what PullStale is to a pull request.
type LedgerStale struct {
	Pulls         bool `json:"pulls,omitempty"`
	MergeBlockers bool `json:"merge_blockers,omitempty"`
	Branches      bool `json:"branches,omitempty"` // of candidates
	// Comments are to be searched for stops whose deliveries have not come.
	Comments bool `json:"comments,omitempty"`
	// NewBlocker says that a delivery has told of a merge blocker since they were last read.
	NewBlocker bool `json:"new_blocker,omitempty"`
	// Organization says that its rules are to be read from GitHub, and not only from the store.
	Organization bool `json:"organization,omitempty"`
}

// Rules is the rules file of the default branch.
type Rules struct {
	// Commit is where it was last read.
	Commit queue.SHA `json:"commit,omitempty"`
	// Via lists the paths through which symbolic links lead to the file at Commit.
	Via []string `json:"via,omitempty"`
	// Text is the last version that was valid. With no file it is empty.
	Text []byte `json:"text,omitempty"`
	// Valid says that there has been a valid version, or none at all.
	Valid bool `json:"valid,omitempty"`
	// Error is what is wrong with the file at Commit.
	Error string `json:"error,omitempty"`
	// Found says whether a repository has a file of its own at Commit. It is nil where that is not known.
	Found *bool `json:"found,omitempty"`
}

// take notes a reading of the file, and keeps the last good text if there is a problem.
func (r *Rules) take(tip queue.SHA, file repofile.File, problem error) {
	r.Commit, r.Via, r.Error = tip, file.Via, ""
	if problem != nil {
		r.Error = problem.Error()
	} else {
		r.Text, r.Valid = file.Content, true
	}
}

// MergeBlocker is an open issue that is labelled as a merge blocker.
type MergeBlocker struct {
	Issue queue.Number `json:"issue"`
	Title string       `json:"title"`
	By    queue.Login  `json:"by"`
	Label string       `json:"label"`
}

// Comments is how far the repository's comments of one kind, in conversations or on lines of
// diffs, have been searched for missed commands.
type Comments struct {
	Since time.Time `json:"since"`
	// Delivered are the latest that need no searching for.
	Delivered []queue.CommentID `json:"delivered,omitempty"`
}

// Trouble is a failure to reach GitHub or git that has not yet passed.
type Trouble struct {
	Since time.Time `json:"since"`
	Cause string    `json:"cause"`
	// Lasting says that it has gone on for long enough to tell those who wait.
	Lasting bool `json:"lasting,omitempty"`
}

// Queue is the state of one branch's queue.
type Queue struct {
	Branch     queue.Branch     `json:"branch"`
	Tip        queue.SHA        `json:"tip,omitempty"`
	Protection queue.Protection `json:"protection,omitzero"`
	Memory     queue.Memory     `json:"memory"`
	Stale      QueueStale       `json:"stale,omitzero"`
	// MovedFrom is the tip before a move that has yet to be searched for landings of ours.
	MovedFrom queue.SHA `json:"moved_from,omitempty"`
	// ProtectionRead tells an unprotected branch from one that has not been read.
	ProtectionRead bool `json:"protection_read,omitempty"`
	// Twin pairs a commit that the merge API made with the candidate's commit that has its tree.
	Twin Twin `json:"twin,omitzero"`
	// Untested is a tip that an interrupted landing left, until it has been probed.
	Untested queue.SHA `json:"unverified,omitempty"`
	// PushRefused is when a fast-forward was last refused under the present protection.
	PushRefused time.Time `json:"push_refused,omitzero"`

	// Freeze is the one that a person asked for, and FreezeWritten is when one was last asked for or lifted.
	Freeze        *queue.Freeze `json:"freeze,omitempty"`
	FreezeWritten Timestamp     `json:"freeze_word,omitzero"`
	// Frozen is the freeze in force, whatever its source.
	Frozen *queue.Freeze `json:"frozen,omitempty"`
	// Broken is the red probe that shows the branch to be broken.
	Broken *queue.Evidence `json:"broken,omitempty"`
	// Results are recent results of checks: a success may spare a run, unless a failure has followed it.
	Results proof.Book `json:"results,omitzero"`
	// Arrivals are its latest merges, by which a stop is known to have come too late.
	Arrivals []Arrival `json:"arrivals,omitempty"`
	// Progress is when the queue last started or ended a run, or ceased to be empty.
	// It is zero while no pull request is ready.
	Progress time.Time `json:"progress,omitzero"`
	// GreenRuns are the lengths of its latest green runs, oldest first.
	GreenRuns []time.Duration `json:"green_runs,omitempty"`

	// The rest sums up its pull requests, as last assessed.
	Obstacles []Obstacle `json:"obstacles,omitempty"`
	// ObstaclesSince is when it last went from no obstacle to some, and is zero while it has none.
	ObstaclesSince time.Time `json:"obstacles_since,omitzero"`
	// ApprovedNotReady counts those that are approved, and out of the queue for another reason.
	ApprovedNotReady int `json:"approved_not_ready,omitempty"`
	// BehindRivals counts those that wait in line for a pull request that they conflict with.
	BehindRivals int `json:"behind_rivals,omitempty"`
	// OwnRunLength is the median length of the queued ones' own runs, or zero.
	OwnRunLength time.Duration `json:"own_run_length,omitempty"`
}

// QueueStale is to a queue what PullStale is to a pull request.
type QueueStale struct {
	Tip        bool `json:"tip,omitempty"`
	Protection bool `json:"protection,omitempty"`
}

// Twin is two commits with one tree.
type Twin struct {
	Landed queue.SHA `json:"landed"`
	Tested queue.SHA `json:"tested"`
}

// Timestamp places a command in the order in which commands were written.
type Timestamp struct {
	At      time.Time       `json:"at"`
	Comment queue.CommentID `json:"comment,omitempty"`
	// OnLine says that Comment is on a line of the diff, where GitHub numbers comments apart.
	OnLine bool `json:"on_line,omitempty"`
}

// Before reports whether t is known to have been written before other.
func (t Timestamp) Before(other Timestamp) bool { return t.Compare(other) < 0 }

// Compare orders two timestamps. GitHub's clock counts whole seconds, and within one of them only
// comments of the same kind have a known order.
func (t Timestamp) Compare(other Timestamp) int {
	if t.At.Equal(other.At) && t.Comment != 0 && other.Comment != 0 && t.OnLine == other.OnLine {
		return cmp.Compare(t.Comment, other.Comment)
	}
	return t.At.Compare(other.At)
}
