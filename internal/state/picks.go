package state

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

// Picks is our record of the cherry-picks and the revert of one pull request. It belongs to LanePicks.
type Picks struct {
	Source PickSource `json:"source"`
	// Targets are in the order in which they were first asked for.
	Targets []*Pick     `json:"targets"`
	Comment PickComment `json:"comment,omitzero"`
	// Settled says that no target is outstanding and that the comment is current.
	Settled bool `json:"settled,omitempty"`
}

// PickSource is what picks need to know of a pull request.
type PickSource struct {
	Number queue.Number `json:"number"`
	// State is merged once it has landed, even if GitHub shows it as closed.
	State queue.PullState `json:"state"`
	Title string          `json:"title"`
	URL   string          `json:"url"`
	// Note is its release note, as written.
	Note   string       `json:"note,omitempty"`
	Head   queue.SHA    `json:"head"`
	Base   queue.Branch `json:"base"`
	Landed Landed       `json:"landed,omitzero"`
}

// Landed says that a pull request took its base from Before to After. Of one that was merged
// outside the queue, only After is known at first.
type Landed struct {
	Method config.Method `json:"method,omitempty"`
	Before queue.SHA     `json:"before,omitempty"`
	After  queue.SHA     `json:"after"`
}

// PickState is where a pick stands.
type PickState string

// The states of a pick.
const (
	PickAsked      PickState = "asked"   // the worker has yet to look at it, or to finish
	PickWaiting    PickState = "waiting" // its source has not merged
	PickOpen       PickState = "open"
	PickLanded     PickState = "landed"
	PickClosed     PickState = "closed"
	PickCancelling PickState = "cancelling" // it may have a pull request to close
	PickCancelled  PickState = "cancelled"
	PickConflict   PickState = "conflict"
	PickNeedless   PickState = "needless" // it would change nothing
	PickNoBranch   PickState = "no_branch"
	PickOwnBase    PickState = "own_base"
	PickFailed     PickState = "failed"
)

// Pick is a request to make a pull request's change on one branch, or to undo it there.
type Pick struct {
	Branch queue.Branch `json:"branch"`
	Revert bool         `json:"revert,omitempty"`
	Reason string       `json:"reason,omitempty"` // for a revert, in the asker's words
	By     queue.Login  `json:"by"`
	Asked  time.Time    `json:"asked"`
	State  PickState    `json:"state"`

	// HeadBranch and Commit are stored before the one is created at the other.
	HeadBranch queue.Branch `json:"head_branch,omitempty"`
	Commit     queue.SHA    `json:"commit,omitempty"`
	PR         queue.Number `json:"pr,omitempty"`
	URL        string       `json:"url,omitempty"`

	// Unborn says of a waiting pick that its branch did not exist when it was asked for.
	Unborn    bool     `json:"unborn,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
	// Cause is why it failed. It may quote GitHub.
	Cause string    `json:"cause,omitempty"`
	Retry PickRetry `json:"retry,omitzero"`
}

// PickComment is the comment on the source that tells of its picks, as GitHub last took it.
type PickComment struct {
	ID   queue.CommentID `json:"id,omitempty"`
	Text string          `json:"text,omitempty"`
	// Tried says that it may have been posted, so the next attempt must look first.
	Tried bool      `json:"tried,omitempty"`
	Retry PickRetry `json:"retry,omitzero"`
}

// PickRetry counts the failures of a step in a row, and says when to try it next.
type PickRetry struct {
	Failures int       `json:"failures,omitempty"`
	At       time.Time `json:"at"`
}

// Outstanding returns the targets that have yet to land and that nobody has given up on.
// A revert that came to nothing is not among them, since nothing would ever withdraw it.
func (p *Picks) Outstanding() []*Pick {
	return slices.DeleteFunc(slices.Clone(p.Targets), func(pick *Pick) bool {
		switch pick.State {
		case PickAsked, PickOpen, PickCancelling:
			return false
		case PickWaiting:
			return p.Source.State != queue.PullOpen
		case PickConflict, PickFailed, PickNoBranch, PickClosed:
			return pick.Revert
		default:
			return true
		}
	})
}
