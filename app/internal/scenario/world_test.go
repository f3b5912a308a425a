package scenario

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/app/internal/server"
	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/sandbox/conformance"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
	"github.com/submit-queue/submit-queue/internal/testenv"
)

const (
	widgets    = "acme/widgets"
	rulesPath  = ".github/submit-queue.yaml"
	basicRules = "checks: {queue: [ci]}\n"
)

// patience is generous, since it only matters to a test that is about to fail.
var patience = flag.Duration("patience", 2*time.Minute, "how long a story waits for a condition")

// TestMain runs more stories at once than there are cores, since each spends much of its time waiting.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

type files = map[string]string

// A world is a sandbox, a server and a CI. When its test ends, the branch's history is audited,
// and any pass that failed fails the test unless faults were expected. A panic always does.
type world struct {
	t        testing.TB
	gh       *sandbox.Sandbox
	ci       *ci
	repo     string
	settings config.Server
	server   *server.Server
	log      *logBuffer

	first     files
	unstarted bool
	faulty    bool
	stop      func()
}

type option func(*world)

// withRules adds to the rules that name the check ci.
func withRules(text string) option { return withOnlyRules(basicRules + text) }

func withOnlyRules(text string) option { return withFiles(files{rulesPath: text}) }

func withFiles(more files) option {
	return func(w *world) {
		for name, text := range more {
			w.first[name] = text
		}
	}
}

// withResync makes the server poll, and shortens its waits for late deliveries and for GitHub to
// mark a merge. Without it, all that happens is the doing of deliveries.
func withResync() option {
	return withSettings(func(s *config.Server) { s.Resync = 250 * time.Millisecond })
}

func withSettings(change func(*config.Server)) option { return func(w *world) { change(&w.settings) } }

// withFaults says that the story makes calls fail, so the server may log errors.
func withFaults() option { return func(w *world) { w.faulty = true } }

// unstarted leaves it to the story to start the server.
func unstarted() option { return func(w *world) { w.unstarted = true } }

func newWorld(t testing.TB, options ...option) *world {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	gh, err := sandbox.Start(context.Background(), sandbox.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = gh.Close() })
	if _, benchmark := t.(*testing.B); !benchmark {
		conformance.Attach(t, gh)
	}
	w := &world{
		t: t, gh: gh, repo: widgets, log: &logBuffer{}, stop: func() {},
		first: files{rulesPath: basicRules, "README.md": "widgets\n"},
		settings: config.Server{
			Credentials: config.Credentials{
				GitHubURL: gh.URL(), AppID: gh.AppID(), WebhookSecret: gh.WebhookSecret(), PrivateKey: string(gh.PrivateKey()),
				ClientID: gh.ClientID(), ClientSecret: gh.ClientSecret(),
			},
			Storage: storetest.Storage(t), Listen: "127.0.0.1:0", Resync: time.Hour, Retention: 24 * time.Hour,
		},
	}
	for _, o := range options {
		o(w)
	}
	w.ci = newCI(w)
	w.commit("main", w.first)
	t.Cleanup(w.end)
	if !w.unstarted {
		w.start()
		w.quiet()
	}
	return w
}

func (w *world) start() {
	w.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	s, err := server.Start(ctx, server.Options{
		Settings: w.settings, Log: slog.New(slog.NewTextHandler(w.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})
	w.ok(err)
	w.server = s
	w.gh.SetWebhook(w.url() + "/webhook")
	w.stop = sync.OnceFunc(func() {
		w.gh.SetWebhook("")
		cancel()
		if err := s.Wait(); err != nil {
			w.t.Error(err)
		}
	})
	w.until("the server has found the repositories", func() bool {
		found, err := s.Store.Repositories(ctx)
		return err == nil && len(found) > 0
	})
}

func (w *world) restart() {
	w.t.Helper()
	w.stop()
	w.start()
}

func (w *world) url() string { return "http://" + w.server.Addr.String() }

func (w *world) end() {
	w.stop()
	w.ci.audit()
	for line := range strings.Lines(w.log.String()) {
		// Other errors, such as a slow query's, come of a crowded machine and are only shown.
		if testenv.TellsOfPanic(line) || !w.faulty && strings.Contains(line, `msg="run failed"`) {
			w.t.Error(line)
		} else if !w.faulty && strings.Contains(line, "level=ERROR") {
			w.t.Log(line)
		}
	}
	if w.t.Failed() {
		lines := slices.DeleteFunc(strings.Split(w.log.String(), "\n"), func(line string) bool { return strings.Contains(line, "level=DEBUG") })
		w.t.Log("the server's log ends:\n" + strings.Join(lines[max(0, len(lines)-30):], "\n"))
	}
}

// in returns the same world, seen from another of its repositories.
func (w *world) in(repo string) *world {
	other := *w
	other.repo = repo
	return &other
}

func (w *world) ok(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// api calls GitHub as a user, at a path within the repository.
func (w *world) api(user, method, path string, in, out any) {
	w.t.Helper()
	w.ok(w.gh.Do(user, method, "/repos/"+w.repo+path, in, out))
}

// commit pushes to a branch as an admin. A new branch starts from main.
func (w *world) commit(branch string, changed files) string {
	w.t.Helper()
	sha, err := w.gh.Commit(w.repo, sandbox.Change{Branch: branch, Files: changed})
	w.ok(err)
	return sha
}

func (w *world) tip(branch string) string {
	commit, _ := w.gh.Lookup(w.repo, branch)
	return commit.SHA
}

// history gives a branch's first-parent commits, oldest first.
func (w *world) history(branch string) []sandbox.CommitInfo {
	var all []sandbox.CommitInfo
	for commit, ok := w.gh.Lookup(w.repo, branch); ok; commit, ok = w.gh.Lookup(w.repo, commit.Parents[0]) {
		all = append([]sandbox.CommitInfo{commit}, all...)
		if len(commit.Parents) == 0 {
			break
		}
	}
	return all
}

// later moves GitHub's clock on, since what happens within one second has no order on it.
func (w *world) later() { w.gh.Advance(2 * time.Second) }

// eventually waits for a condition. The function returns "" when it holds, else what it sees.
func (w *world) eventually(unmet func() string) {
	w.t.Helper()
	deadline := time.Now().Add(*patience)
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 40*time.Millisecond) {
		state := unmet()
		if state == "" {
			return
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("after %s: %s", *patience, state)
		}
		time.Sleep(pause)
	}
}

// until waits for a condition that needs no explaining.
func (w *world) until(what string, holds func() bool) {
	w.t.Helper()
	w.eventually(func() string { return unless(holds(), "still waiting until %s", what) })
}

func unless(holds bool, format string, args ...any) string {
	if holds {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// quiet waits until the server has done all that it is going to do about what has happened so
// far, so that a story can go on to assert that something has not happened.
func (w *world) quiet() {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), *patience)
	defer cancel()
	w.until("the server is idle", func() bool {
		before := len(w.gh.Calls())
		for range 2 {
			w.ok(w.gh.Drain(ctx))
			idle, err := w.server.Store.Idle(ctx)
			if w.ok(err); !idle {
				return false
			}
		}
		return len(w.gh.Calls()) == before
	})
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
