package store

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
	"github.com/submit-queue/submit-queue/queue"
)

func TestABackupOfARunningServerRestoresIntoEitherDatabase(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		ctx, s := t.Context(), open(t, storage)
		l := s.lease()
		done := s.receive(Delivery{"done", LaneQueue, widgets, []byte("{}")})
		s.receive(Delivery{"waits", LaneQueue, widgets, []byte("\x00\xff")})
		change := Edits{
			Ledger: &state.Ledger{LastCandidate: 1}, Queues: []*state.Queue{{Branch: "main"}}, Candidates: []*state.Candidate{candidate(1, false, 1)},
			Consumed: []EventID{done}, Moments: []state.Moment{{At: time.Now(), PR: 1, Subject: "007"}}, Send: []Delivery{{Lane: LanePicks, Repo: widgets}},
		}
		for n := range queue.Number(rowsPerStatement + 1) {
			change.Pulls = append(change.Pulls, pull(n+1, queue.PullOpen, n%2 == 1))
		}
		ok(t, l.Save(ctx, change))
		live, err := l.Load(ctx)
		ok(t, err)
		events, err := l.Events(ctx)
		ok(t, err)
		history, err := s.PullMoments(ctx, widgets, 1)
		ok(t, err)
		file := filepath.Join(t.TempDir(), "it's 100%.db")
		ok(t, Backup(ctx, storage, file))
		ok(t, l.Save(ctx, Edits{Ledger: &state.Ledger{LastCandidate: 2}}))

		t.Run("into", func(t *testing.T) {
			onBoth(t, func(t *testing.T, fresh config.Storage) {
				ctx := t.Context()
				ok(t, Restore(ctx, fresh, file))
				wantError(t, Restore(ctx, fresh, file), "not empty")
				restored := open(t, fresh)
				queues, picks := make(puppet), make(puppet)
				restored.work(rarely, map[Lane]Worker{LaneQueue: queues.work, LanePicks: picks.work})
				next(t, picks).done()
				r := next(t, queues)
				want(t, live)(r.Load(ctx))
				want(t, events)(r.Events(ctx))
				want(t, history)(restored.PullMoments(ctx, widgets, 1))
				want(t, change.Candidates)(restored.PullCandidates(ctx, widgets, 1))
				want[EventID](t, 0)(restored.Receive(ctx, Delivery{ID: "done", Lane: LaneQueue, Repo: widgets}))
				if id := restored.receive(Delivery{Lane: LaneQueue, Repo: widgets}); id <= events[0].ID {
					t.Errorf("a new event has id %d", id)
				}
				ok(t, r.Save(ctx, Edits{Moments: history}))
			})
		})
	})
}

func TestBackupRefusesWhatWouldMislead(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		dir := t.TempDir()
		file := filepath.Join(dir, "backup.db")
		wantError(t, Backup(t.Context(), storage, file), "no database")
		left, err := os.ReadDir(dir)
		want(t, 0)(len(left), err)

		open(t, storage)
		wantError(t, Backup(t.Context(), storage, filepath.Join(dir, "missing", "backup.db")), "no such file")
		ok(t, Backup(t.Context(), storage, file))
		wantError(t, Backup(t.Context(), storage, file), "exists")
		info, err := os.Stat(file)
		want[os.FileMode](t, 0o600)(info.Mode(), err)
	})
}

func TestRestoreRefusesWhatIsNoWholeBackup(t *testing.T) {
	t.Parallel()
	source, target := storetest.SQLite(t), storetest.SQLite(t)
	open(t, source).serve(widgets)
	file := filepath.Join(t.TempDir(), "backup.db")
	wantError(t, Restore(t.Context(), target, file), "no such file")
	ok(t, Backup(t.Context(), source, file))
	wantError(t, Restore(t.Context(), source, file), "another submit-queue is using")
	whole, err := os.ReadFile(file)
	ok(t, err)
	for _, content := range [][]byte{nil, []byte("not a database"), whole[:len(whole)/2]} {
		ok(t, os.WriteFile(file, content, 0o600))
		wantError(t, Restore(t.Context(), target, file), "is damaged")
	}
	left, err := os.ReadDir(target.DataDir)
	want(t, 0)(len(left), err)
}
