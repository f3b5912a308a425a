package scenario

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/app"
	"github.com/submit-queue/submit-queue/internal/view"
)

func TestTheCommandLineAsksTheServer(t *testing.T) {
	w := newWorld(struct{ testing.TB }{t}) // not in parallel, since it sets variables
	t.Chdir(t.TempDir())
	for _, name := range []string{"SUBMIT_QUEUE_URL", "SUBMIT_QUEUE_PUBLIC_URL", "GH_TOKEN", "GITHUB_TOKEN"} {
		t.Setenv(name, "")
	}
	run := func(code int, line string, parts ...string) string {
		t.Helper()
		var out strings.Builder
		if got := app.Run(t.Context(), strings.Fields(line), nil, &out, &out); got != code || !containsAll(out.String(), parts) {
			t.Fatalf("%s: got %d, want %d with %q:\n%s", line, got, code, parts, &out)
		}
		return out.String()
	}
	run(1, "status", "SUBMIT_QUEUE_URL")
	t.Setenv("SUBMIT_QUEUE_PUBLIC_URL", w.url())
	run(1, "status", "--repo")
	run(0, "history -R acme/widgets", "Nothing of the kind")
	w.ok(exec.Command("git", "init", "-q").Run())
	w.ok(exec.Command("git", "remote", "add", "origin", w.gh.URL()+"/acme/widgets.git").Run())

	merged := w.open("a")
	w.approve(merged)
	w.wantMerged(merged)
	w.ci.pause()
	w.approve(w.open("b"))
	w.ci.await(2)
	w.propose(draft{files: files{"c": "c"}, title: "Ring \a\x1b[31m the bell"})
	w.makePrivate()
	w.quiet()
	run(1, "status", "No such repository", "GH_TOKEN")

	t.Setenv("GITHUB_TOKEN", "writer")
	status := run(0, "status", "acme/widgets main is moving: 1 queued, 1 merged", "candidate 2 on main: #2", "Add b", "the bell", "needs `lgtm`")
	if strings.ContainsAny(status, "\a\x1b") {
		t.Errorf("a title steers the terminal: %q", status)
	}
	run(0, "why #2", "Queued: being tested", "Place: 1 of 1")
	run(0, "why "+w.gh.URL()+"/acme/widgets/pull/1/files", "Receipt", w.tip("main"))
	run(1, "why two", "by its number")
	var q view.Queue
	if w.ok(json.Unmarshal([]byte(run(0, "status --json")), &q)); lineOf(q.Entries) != "#2 testing" {
		t.Errorf("the JSON has %s", lineOf(q.Entries))
	}

	run(1, "freeze audit", "a maintainer or admin")
	t.Setenv("GH_TOKEN", "admin")
	run(0, "freeze --for 2h release day", "frozen by `admin`: `release day`", "The freeze ends at")
	run(0, "unfreeze", "main is not frozen")
	run(1, "unfreeze", "had no effect")
	if out := run(0, "history -n 2", "The freeze was ended", "Frozen by"); strings.Contains(out, "Add a") {
		t.Errorf("more than two events:\n%s", out)
	}
	run(0, "history --kind merged", "#1 Add a")
}
