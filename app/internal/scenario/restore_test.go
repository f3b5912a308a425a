package scenario

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
)

// backUp takes a backup, and returns a function that goes back to it.
func (w *world) backUp() (restore func()) {
	w.quiet()
	file := filepath.Join(w.t.TempDir(), "backup")
	w.ok(store.Backup(w.t.Context(), w.settings.Storage, file))
	return func() {
		w.quiet()
		w.stop()
		w.settings.Storage = storetest.Storage(w.t)
		w.ok(store.Restore(w.t.Context(), w.settings.Storage, file))
		w.start()
		w.quiet()
	}
}

func TestARestoreBringsBackNoApprovalThatWasWithdrawnSince(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	kept, inComment, inReview, onDashboard, byHand := w.open("a"), w.open("b"), w.open("c"), w.open("d"), w.open("e")
	w.approve(kept, inComment, inReview, onDashboard, byHand)
	restore := w.backUp()
	w.later()
	inComment.say("reviewer", "/lgtm cancel")
	inReview.review("reviewer", "COMMENT", "/lgtm cancel")
	w.visitor("reviewer").want(http.StatusOK, "POST "+widgetsAPI+onDashboard.pull("/dequeue"), "")
	byHand.unlabel("reviewer", "lgtm")
	onDashboard.wantLabels()

	restore()

	for _, p := range []*pr{inComment, inReview, byHand} {
		p.wantLabels("approved")
	}
	onDashboard.wantLabels()
	w.ci.resume()
	w.wantMerged(kept)
	w.wantOpen(inComment, inReview, onDashboard, byHand)
}

func TestARestoreMergesNothingTwice(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	p := w.open("a")
	w.approve(p)
	restore := w.backUp()
	w.ci.resume()
	p.wantComment("Automatic merge")

	restore()

	next := w.open("b")
	w.approve(next)
	w.wantMerged(next)
	w.wantOrder("main", p, next)
	p.wantComments(1)
	w.wantNoCandidateBranches()
}
