package scenario

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// startReleased serves the world with the last release's binary, and returns what kills it.
func (w *world) startReleased() (kill func()) {
	w.t.Helper()
	binary := os.Getenv("SUBMIT_QUEUE_TEST_RELEASED")
	if binary == "" {
		w.t.Skip("set SUBMIT_QUEUE_TEST_RELEASED to the last release's binary, as .ci/run does")
	}
	s, log := w.settings, &logBuffer{}
	cmd := exec.CommandContext(w.t.Context(), binary, "serve", "--listen", s.Listen, "--github-url", s.GitHubURL)
	cmd.Env = append(os.Environ(),
		fmt.Sprint("SUBMIT_QUEUE_APP_ID=", s.AppID), "SUBMIT_QUEUE_WEBHOOK_SECRET="+s.WebhookSecret, "SUBMIT_QUEUE_PRIVATE_KEY="+s.PrivateKey,
		"SUBMIT_QUEUE_DATA_DIR="+s.DataDir, "SUBMIT_QUEUE_DATABASE_URL="+s.DatabaseURL, "SUBMIT_QUEUE_RESYNC=1s",
	)
	cmd.Stderr = log
	w.ok(cmd.Start())
	kill = sync.OnceFunc(func() {
		w.gh.SetWebhook("")
		_ = cmd.Process.Kill() // it may have gone with the test's context
		_ = cmd.Wait()
	})
	w.t.Cleanup(kill)
	listening := regexp.MustCompile(`(?s)msg=listening address=(\S+).*msg=serving`)
	w.eventually(func() string { return unless(listening.MatchString(log.String()), "it has not started: %s", log) })
	w.gh.SetWebhook("http://" + listening.FindStringSubmatch(log.String())[1] + "/webhook")
	return kill
}

func TestRunsAndLandingsOfTheLastReleaseGoOnAfterAnUpgrade(t *testing.T) {
	for name, story := range map[string]struct {
		method string
		// last is the call in which the release dies. With none, it dies while CI runs.
		last func(*pr) func(sandbox.Call) bool
	}{
		"in a run":           {"merge", nil},
		"in a fast-forward":  {"merge", func(*pr) func(sandbox.Call) bool { return movesMain }},
		"between two merges": {"squash", merges},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, unstarted(), withResync(), withRules("slots: 1\nmerge: {method: "+story.method+"}"))
			kill := w.startReleased()
			w.ci.pause()
			opener, first, second, held := w.open("opener"), w.open("a"), w.open("b"), w.open("c")
			w.approve(opener)
			opening := w.ci.await(1)
			held.say("reviewer", "/hold not yet")
			w.approve(first, second, held)
			first.wantCheck("Queued")
			second.wantCheck("Queued")
			w.ci.finish(opening, passIf(true))
			batch := w.ci.await(2)
			if story.last != nil {
				dead := make(chan struct{})
				w.failOnce(story.last(first), sandbox.Fault{Status: http.StatusBadGateway, AfterWork: true, Then: func() { kill(); close(dead) }})
				w.ci.finish(batch, passIf(true))
				<-dead
			}
			kill()

			w.start()
			w.ci.resume()

			w.wantMerged(opener, first, second)
			w.wantTree("main", batch.sha)
			for _, p := range []*pr{opener, first, second} {
				p.wantComment("Automatic merge from submit-queue")
				p.wantComments(1)
			}
			held.wantCheck("not yet")
			if runs := len(w.ci.candidates()); runs != 2 {
				t.Errorf("%d runs, want the release's 2", runs)
			}
		})
	}
}
