package scenario

import (
	"database/sql"
	"encoding/base64"
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/sandbox"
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
		w.t.Cleanup(func() { w.stop() }) // before its new database is dropped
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

func TestARestoreLeavesAHoldAsPeopleLastLeftIt(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	held, released := w.open("a"), w.open("b")
	w.approve(held, released)
	restore := w.backUp()
	w.later()
	held.say("reviewer", "/hold")
	held.wantLabels("lgtm", "approved", "do-not-merge/hold")
	held.say("reviewer", "/unhold")
	held.wantLabels("lgtm", "approved")
	released.review("reviewer", "COMMENT", "/hold")
	released.wantLabels("lgtm", "approved", "do-not-merge/hold")
	w.later()
	held.label("admin", "do-not-merge/hold")
	released.unlabel("reviewer", "do-not-merge/hold")

	restore()

	w.ci.resume()
	w.wantMerged(released)
	w.wantOpen(held)
	held.wantLabels("lgtm", "approved", "do-not-merge/hold")
}

func TestARestoreKeepsAnOwnersApprovalWhoseLabelIsOff(t *testing.T) {
	w := ownedWorld(t)
	p := w.propose(draft{files: files{"docs/a.md": "1"}})
	w.quiet()
	w.later()
	p.say("editor", "/approve")
	p.wantLabels("approved")
	w.later()
	p.push(files{"api/x": "1"})
	p.wantLabels()

	w.backUp()()

	p.commit(sandbox.Change{Remove: []string{"api/x"}})
	p.wantLabels("approved")
}

func TestStoredRulesThatThisVersionRefusesAreReadAgain(t *testing.T) {
	w := newWorld(t, withSettings(func(s *config.Server) { s.Storage = storetest.SQLite(t) }))
	w.stop()
	db, err := sql.Open("sqlite", filepath.Join(w.settings.DataDir, "submit-queue.db"))
	w.ok(err)
	_, err = db.Exec(`UPDATE repositories SET ledger = json_set(ledger, '$.rules.text', $1)`, base64.StdEncoding.EncodeToString([]byte("retired: true")))
	w.ok(errors.Join(err, db.Close()))

	w.start()

	p := w.open("a")
	w.approve(p)
	w.wantMerged(p)
	if !strings.Contains(w.log.String(), "the stored rules are no longer valid") {
		t.Error("the stored rules were not refused")
	}
}
