package scenario

import (
	"compress/gzip"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
	"github.com/submit-queue/submit-queue/queue"
)

var newFixture = flag.String("fixture", "", "write today's database to testdata/NAME.db.gz; never replace one that has been released")

// TestEveryReleasedDatabaseOpensWhole restores each kept database, and holds today's code to
// reading back every value that was stored in it.
func TestEveryReleasedDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	fixtures, _ := filepath.Glob("testdata/*.db.gz")
	if len(fixtures) == 0 {
		t.Fatal("no database is kept in testdata")
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			file, storage := gunzip(t, fixture), storetest.Storage(t)
			must(t, store.Restore(t.Context(), storage, file))
			s, err := store.Open(t.Context(), storage, slog.New(slog.DiscardHandler))
			must(t, err)
			defer s.Close()
			old, err := sql.Open("sqlite", file)
			must(t, err)
			defer old.Close()

			for query, records := range readBack(t, s) {
				wantKept(t, old, query, records)
			}
		})
	}
}

// readBack gives what the store makes of a repository's rows, by the query that lists them as they were stored.
func readBack(t *testing.T, s *store.Store) map[string][]any {
	ctx := t.Context()
	repositories, err := s.Repositories(ctx)
	must(t, err)
	id := repositories[0].ID
	state, err := s.Read(ctx, id)
	must(t, err)
	picks, err := s.Picks(ctx, id)
	must(t, err)
	var pulls, candidates, moments []any
	for n := range queue.Number(20) {
		found, err := s.Pulls(ctx, id, n)
		must(t, err)
		tested, err := s.PullCandidates(ctx, id, n)
		must(t, err)
		history, err := s.PullMoments(ctx, id, n)
		must(t, err)
		pulls, candidates = append(pulls, found[n]), append(candidates, boxed(tested)...)
		for _, m := range history {
			moments = append(moments, []any{m.Kind, m.PR, m.Actor, m.Subject, m.Commit, m.At.UnixMilli()})
		}
	}
	return map[string][]any{
		"SELECT record FROM repositories": {repositories[0]},
		"SELECT ledger FROM repositories": {state.Repository.Ledger},
		"SELECT record FROM queues":       boxed(state.Queues),
		"SELECT record FROM pulls":        pulls,
		"SELECT record FROM picks":        boxed(picks),
		"SELECT record FROM candidates WHERE id IN (SELECT candidate_id FROM candidate_pulls)":   candidates,
		"SELECT json_array(kind, pr, actor, subject, commit_sha, at) FROM moments WHERE pr <> 0": moments,
	}
}

func wantKept(t *testing.T, old *sql.DB, query string, records []any) {
	text, err := json.Marshal(records)
	must(t, err)
	var now []any
	must(t, json.Unmarshal(text, &now))
	rows, err := old.QueryContext(t.Context(), query)
	must(t, err)
	defer rows.Close()
	count := 0
	for ; rows.Next(); count++ {
		var was any
		must(t, rows.Scan(&text))
		must(t, json.Unmarshal(text, &was))
		if !slices.ContainsFunc(now, func(is any) bool { return keeps(is, was) }) {
			t.Errorf("%s: this did not come back whole: %s", query, text)
		}
	}
	if must(t, rows.Err()); count == 0 {
		t.Errorf("%s: the fixture has nothing", query)
	}
}

// keeps reports whether a JSON value has all that another had. It may have more fields.
func keeps(is, was any) bool {
	switch was := was.(type) {
	case map[string]any:
		fields, ok := is.(map[string]any)
		for name, value := range was {
			ok = ok && keeps(fields[name], value)
		}
		return ok
	case []any:
		items, ok := is.([]any)
		return ok && slices.EqualFunc(items, was, keeps)
	default:
		return reflect.DeepEqual(is, was)
	}
}

// TestWriteFixture leaves a server in the middle of as many things as it can, and keeps its database.
func TestWriteFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("it runs only with -fixture, when the stored format has changed")
	}
	w := ownedWorld(t, withOnlyRules("checks: {queue: [ci], reuse: true, inert: docs/**}\nmerge: {method: squash}"))
	w.commit("release-1", files{"version": "1"})
	merged, ejected := w.open("tools/a"), w.open("bad")
	merged.say("admin", "/queue\n/cherry-pick release-1")
	ejected.say("admin", "/queue")
	ejected.wantComment("ejected")
	merged.wantComment("release-1")
	w.ci.pause()
	running, held := w.open("b"), w.open("c")
	stacked := w.propose(draft{files: files{"d": "1"}, base: running.branch, body: "Depends-On: " + held.String()})
	running.say("admin", "/queue\n/priority high")
	stacked.say("admin", "/queue")
	held.say("admin", "/hold née \x00 docs\n/try")
	held.say("outsider", "/status")
	w.quiet()
	held.say("admin", "/freeze 3d the release")
	w.quiet()
	w.stop()

	file := filepath.Join(t.TempDir(), "backup")
	w.ok(store.Backup(t.Context(), w.settings.Storage, file))
	data, err := os.ReadFile(file)
	w.ok(err)
	out, err := os.OpenFile(fmt.Sprintf("testdata/%s.db.gz", *newFixture), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	w.ok(err)
	zipped := gzip.NewWriter(out)
	_, err = zipped.Write(data)
	w.ok(errors.Join(err, zipped.Close(), out.Close()))
}

func gunzip(t *testing.T, path string) string {
	zipped, err := os.Open(path)
	must(t, err)
	defer zipped.Close()
	reader, err := gzip.NewReader(zipped)
	must(t, err)
	data, err := io.ReadAll(reader)
	must(t, err)
	file := filepath.Join(t.TempDir(), "fixture.db")
	must(t, os.WriteFile(file, data, 0o600))
	return file
}

func boxed[T any](items []T) (all []any) {
	for _, item := range items {
		all = append(all, item)
	}
	return all
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
