package git

import (
	"errors"
	"fmt"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

var (
	// ErrMoved means that a branch was not where the caller expected, and was left alone.
	ErrMoved = errors.New("the branch has moved")
	// ErrNotFastForward means that moving a branch would have dropped commits from it.
	ErrNotFastForward = errors.New("not a fast-forward")
	// ErrNoBranch means that the remote has no branch of that name.
	ErrNoBranch = errors.New("no such branch")
	// ErrNoChange means that a pick is already there, or that a revert finds nothing to undo.
	ErrNoChange = errors.New("nothing to change")
	// ErrInvalid means that an argument is malformed. No retry will help.
	ErrInvalid = errors.New("invalid argument")
)

// MissingError names commits that neither the mirror nor the remote has.
type MissingError struct {
	SHAs []queue.SHA
}

func (e *MissingError) Error() string {
	return "the remote does not have " + strings.Join(texts(e.SHAs), ", ")
}

// ConflictError means that two lines of history cannot be combined.
type ConflictError struct {
	Files     []string // the paths in conflict
	Unrelated bool     // the histories have no commit in common
	Index     int      // from Build: the change that did not apply
	Rebase    bool     // from Build: the change merges cleanly, but its commits do not replay
	// Mismatch, if set, says that the trouble in Files is no ordinary conflict.
	Mismatch Mismatch
}

// Mismatch is a reason that adding a head would not add what its diff shows.
type Mismatch string

// The reasons.
const (
	MismatchRebase  Mismatch = "a rebase gives another tree than a merge"
	MismatchCopies  Mismatch = "commits that landed as copies distort the merge"
	MismatchBases   Mismatch = "the merge depends on which merge base is taken"
	MismatchRenames Mismatch = "the merge needs renames detected"
	MismatchLanded  Mismatch = "the commits do not replay, since their sum is there already"
	MismatchUpdate  Mismatch = "an update has changed what was approved"
)

func (e *ConflictError) Error() string {
	if e.Mismatch != "" {
		return fmt.Sprintf("%s in %q", e.Mismatch, e.Files)
	}
	if e.Unrelated {
		return "the histories are unrelated"
	}
	what := "merge conflict"
	if e.Rebase {
		what = "rebase conflict"
	}
	if len(e.Files) == 0 {
		return what
	}
	return fmt.Sprintf("%s in %q", what, e.Files)
}

// ContainedError means that a change brings no commit that the parent or an earlier change has not.
type ContainedError struct {
	Index int
	Head  queue.SHA
}

func (e *ContainedError) Error() string { return e.Head.Short() + " is already merged" }

// RefusedError means that the remote will not take a push until someone changes a setting.
type RefusedError struct {
	Reason    string // in the remote's words; untrusted text
	Workflows bool   // the push changes a workflow, and the App lacks that permission
}

func (e *RefusedError) Error() string { return "push refused: " + e.Reason }

// IsMissing reports whether err is a [*MissingError].
func IsMissing(err error) bool {
	_, missing := errors.AsType[*MissingError](err)
	return missing
}
