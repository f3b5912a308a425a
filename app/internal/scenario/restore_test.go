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

func TestARestoreLandsNoPushedSquashOrRebaseAgain(t *testing.T) {
	w := newWorld(t, withRules("merge: {method: squash, landing: fast-forward}"))
	w.cut("release-1")
	w.ci.pause()
	squashed, rebased, closed := w.openPair("s"), w.openPair("r"), w.open("c")
	rebased.label("writer", "queue/merge-method-rebase")
	w.approve(squashed, rebased, closed)
	restore := w.backUp()
	w.ci.resume()
	for _, p := range []*pr{squashed, rebased, closed} {
		w.until(p.String()+" is closed", func() bool { return p.read().State == "closed" })
	}
	// They stand for those that the server had no time to close.
	squashed.edit("state", "open")
	rebased.edit("state", "open")
	_, err := w.gh.Commit(w.repo, sandbox.Change{Remove: []string{"s1", "s2"}})
	w.ok(err)
	tip := w.tip("main")

	restore()

	for _, p := range []*pr{squashed, rebased, closed} {
		p.wantCheck("Merged", "The queue landed it as")
		p.wantComments(1)
		if p.read().State != "closed" {
			t.Errorf("%s is open", p)
		}
	}
	if w.tip("main") != tip {
		t.Errorf("main has moved to %+v", w.history("main"))
	}
	rebased.say("writer", "/cherry-pick release-1")
	rebased.awaitPick("release-1").wantCommits([]string{"r1", "r2"}, "writer", "reviewer")
}

func TestARestoreTellsOurMergesFromThoseByHand(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	pushed, throughAPI, byHand := w.open("a"), w.open("b"), w.open("c")
	throughAPI.label("writer", "queue/merge-method-rebase")
	w.approve(pushed)
	restore := w.backUp()
	w.ci.resume()
	w.wantMerged(pushed)
	w.approve(throughAPI)
	w.wantMerged(throughAPI)
	byHand.mergeByHand("merge")

	restore()

	pushed.wantCheck("The queue landed it as")
	throughAPI.wantCheck("The queue landed it as")
	byHand.wantCheck("Merged by hand")
}

func TestARestoreOpensNoPickThatHasEndedSince(t *testing.T) {
	w := newWorld(t)
	w.cut("early", "late", "closed", "open")
	p := w.open("x")
	p.say("writer", "/cherry-pick early late closed open")
	restore := w.backUp()
	p.say("writer", "/cherry-pick cancel early")
	p.mergeByHand("merge")
	late, closed, open := p.awaitPick("late"), p.awaitPick("closed"), p.awaitPick("open")
	p.say("writer", "/cherry-pick cancel late")
	closed.edit("state", "closed")
	outcomes := []string{"`early`**: cancelled.", "cancelled, and " + late.String(), closed.String() + " was closed", open.String() + " is open"}
	p.wantComment(outcomes...)

	restore()

	w.wantPullsFrom("cherry-pick-", 3)
	p.wantComment(outcomes...)
	p.say("writer", "/cherry-pick early")
	p.awaitPick("early")
}
