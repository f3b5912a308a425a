package state

import (
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

// MayHaveLanded reports whether the queue may have pushed the pull request to a branch without
// its record saying so: it is open, or we have only just found it closed.
func (p *Pull) MayHaveLanded(branch queue.Branch) bool {
	justClosed := p.Stage != "" && p.Stage != StageClosed && p.Stage != StageMerged
	return p.Base == branch && p.Receipt == nil && (p.State == queue.PullOpen || justClosed)
}

// Recall records a landing by the queue whose receipt was lost, as in a restore from a backup.
// The way, and all of landed but After, may be unknown.
func (p *Pull) Recall(landed Landed, way config.Landing, now time.Time) {
	p.Receipt = &Receipt{Recalled: true, Head: p.Head, Method: landed.Method, Way: way, Before: landed.Before, After: landed.After, At: now}
	// Someone may have restored the branch of one that closed long ago.
	p.Receipt.Tidied = p.Stage == "" && p.State != queue.PullOpen
	p.Stage, p.Blockers, p.Try, p.Since = StageMerged, nil, nil, time.Time{}
}
