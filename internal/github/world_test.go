package github

import (
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/sandbox/conformance"
	"github.com/submit-queue/submit-queue/queue"
)

const repoName = "acme/widgets"

type object = map[string]any

// world is the adapter and a sandbox whose repository has one commit. Pages hold two items, so
// that every list needs several.
type world struct {
	*sandbox.Sandbox
	t    *testing.T
	app  *App
	repo *Repo
	tip  queue.SHA
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := &world{Sandbox: must(sandbox.Start(t.Context(), sandbox.Options{})), t: t}
	t.Cleanup(func() { w.Close() })
	conformance.Attach(t, w.Sandbox)
	w.SetQuirks(sandbox.Quirks{MaxPerPage: 2, CompletedChecksStayCompleted: true})
	w.tip = w.commit(sandbox.Change{Files: map[string]string{"README": "hello\n"}})
	w.app = must(NewApp(Options{URL: w.URL(), AppID: queue.AppID(w.AppID()), PrivateKey: w.PrivateKey()}))
	w.app.host.retries.pause = time.Millisecond
	w.repo = w.app.Repo(must(w.app.FindRepository(t.Context(), "acme", "widgets")))
	return w
}

func (w *world) commit(change sandbox.Change) queue.SHA {
	return queue.SHA(must(w.Commit(repoName, change)))
}

// as has a person call something in the repository.
func (w *world) as(login, method, path string, body object) {
	w.t.Helper()
	ok(w.t, w.Do(login, method, widgets+path, body, nil))
}

// open has writer open a pull request from a new branch.
func (w *world) open(branch string) queue.PullRequest {
	w.t.Helper()
	w.commit(sandbox.Change{Author: "writer", Branch: branch, Files: map[string]string{branch: "new\n"}})
	var opened struct{ Number queue.Number }
	ok(w.t, w.Do("writer", "POST", widgets+"/pulls", object{"title": "Add " + branch, "head": branch, "base": "main"}, &opened))
	return must(w.repo.Pull(w.t.Context(), opened.Number))
}
