package landing

import (
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/stack"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// MayHaveLanded reports whether the queue may have pushed a pull request to a branch without
// its record saying so: it is open, or we have only just found it closed.
func MayHaveLanded(pr *state.Pull, branch queue.Branch) bool {
	justClosed := pr.Stage != "" && pr.Stage != state.StageClosed && pr.Stage != state.StageMerged
	return pr.Base == branch && pr.Receipt == nil && (pr.State == queue.PullOpen || justClosed)
}

// Recall records a landing by the queue whose receipt was lost, as in a restore from a backup.
// Only landed.After must be known.
func Recall(repo *state.Repo, pr *state.Pull, landed state.Landed, way config.Landing, now time.Time) {
	pr.Receipt = &state.Receipt{Recalled: true, Head: pr.Head, Method: landed.Method, Way: way, Before: landed.Before, After: landed.After, At: now}
	// Someone may have restored the branch of one that closed long ago.
	pr.Receipt.Tidied = pr.Stage == "" && pr.State != queue.PullOpen
	pr.Stage, pr.Blockers, pr.Try, pr.Since = state.StageMerged, nil, nil, time.Time{}
	stack.Restack(repo, pr)
}
