package scenario

import (
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func itoa(n int64) string { return strconv.FormatInt(n, 10) }

func movesMain(c sandbox.Call) bool { return c.App && slices.Contains(c.Refs, "refs/heads/main") }

// failOnce answers the first call that matches with a fault.
func (w *world) failOnce(match func(sandbox.Call) bool, fault sandbox.Fault) {
	var done atomic.Bool
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if c.App && match(c) && !done.Swap(true) {
			return fault
		}
		return sandbox.Fault{}
	})
}

func posts(suffix string) func(sandbox.Call) bool {
	return func(c sandbox.Call) bool { return c.Write() && strings.HasSuffix(c.Path, suffix) }
}

func TestARestartResumesTheCandidatesInFlight(t *testing.T) {
	w := newWorld(t)
	w.ci.pause()
	p := w.open("a")
	w.approve(p)
	first := w.ci.await(1)
	w.commit("submit-queue/main/999", files{"stray": "1"})

	w.stop()
	w.ci.resume()
	w.start()

	w.wantMerged(p)
	if w.tip("main") != first.sha {
		t.Error("the candidate was built again")
	}
	w.wantNoCandidateBranches()
}

func TestARunThatEndsBeforeItsPushIsKnownToHaveArrivedIsRead(t *testing.T) {
	w := newWorld(t, withFaults())
	pushes := func(c sandbox.Call) bool { return len(c.Refs) > 0 }
	w.failOnce(pushes, sandbox.Fault{Status: http.StatusBadGateway, AfterWork: true, Then: func() {
		_ = w.gh.Drain(t.Context()) // it fails only once the story is over
	}})
	p := w.open("a")

	w.approve(p)

	w.wantMerged(p)
	w.wantRuns("submit-queue/main/1")
}

func TestRepeatedDeliveriesAndLostAnswersHaveOneEffect(t *testing.T) {
	w := newWorld(t, withFaults())
	w.gh.Tamper(func(sandbox.Delivery) sandbox.Fate { return sandbox.Fate{Double: true} })
	lost := sandbox.Fault{Status: http.StatusBadGateway, AfterWork: true}
	w.failOnce(posts("/check-runs"), lost)
	w.failOnce(posts("/comments"), lost)
	w.failOnce(movesMain, lost)
	p := w.open("a")
	w.approve(p)

	p.wantComment("Automatic merge")
	p.wantCheck("Merged", "tested as")

	p.wantComments(1)
	w.wantOrder("main", p)
	if runs := w.ourChecks(p.head); len(runs) != 1 {
		t.Errorf("%d checks, want 1", len(runs))
	}
}

func TestTheQueueResumesAfterABurstOfErrors(t *testing.T) {
	w := newWorld(t, withFaults())
	p := w.open("a")
	w.quiet()
	var failures atomic.Int32
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if c.App && failures.Add(1) <= 4 {
			return sandbox.Fault{Status: http.StatusServiceUnavailable}
		}
		return sandbox.Fault{}
	})
	w.gh.ExpireTokens()

	w.approve(p)

	w.wantMerged(p)
}

func TestRetryAfterIsObeyed(t *testing.T) {
	w := newWorld(t, withFaults())
	p := w.open("a")
	w.quiet()
	var mu sync.Mutex
	var until time.Time
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case !c.App || c.Git || !strings.HasPrefix(c.Path, "/repos/"):
		case until.IsZero():
			until = time.Now().Add(time.Second)
			return sandbox.SecondaryRateLimit(http.StatusTooManyRequests, time.Second)
		case time.Now().Before(until):
			t.Errorf("%s %s came before the wait was over", c.Method, c.Path)
		}
		return sandbox.Fault{}
	})

	w.approve(p)

	w.wantMerged(p)
}

func TestAPullRequestThatGitHubFailsToMarkIsClosedAndNeverMergedTwice(t *testing.T) {
	w := newWorld(t, withResync())
	w.gh.SetQuirks(sandbox.Quirks{NeverNoticeMerges: true})
	p := w.open("a")
	w.approve(p)

	p.wantComment("has not marked it as merged")
	w.until("it is closed", func() bool { return p.read().State == "closed" })

	p.wantComments(2)
	w.wantOrder("main", p)
}

func TestShutdownFinishesALandingInProgress(t *testing.T) {
	w := newWorld(t)
	p := w.open("a")
	stopped := make(chan struct{})
	address := w.url()
	var once sync.Once
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if movesMain(c) {
			once.Do(func() {
				go func() { w.stop(); close(stopped) }()
				w.until("the server stops listening", func() bool {
					resp, err := http.Get(address + "/healthz")
					return err != nil || resp.Body.Close() != nil
				})
			})
		}
		return sandbox.Fault{}
	})
	w.approve(p)

	<-stopped

	w.wantOrder("main", p)
	w.start()
	p.wantComment("Automatic merge")
}

func TestManyInstallationsAndRepositories(t *testing.T) {
	w := newWorld(t, withFaults(), withSettings(func(s *config.Server) { s.AllowAccounts = []string{"Friends"} }))
	w.gh.SetQuirks(sandbox.Quirks{MaxPerPage: 2})
	prs := map[string]*pr{}
	for _, org := range []string{"acme", "friends", "strangers"} {
		if org != "acme" {
			w.gh.AddOrganization(org)
			w.gh.Install(org)
		}
		w.ok(w.gh.Do("admin", "POST", "/orgs/"+org+"/repos", map[string]any{"name": "gears", "private": true}, nil))
		other := w.in(org + "/gears")
		other.commit("main", files{".github/submit-queue.yml": basicRules})
		prs[org] = other.open("a")
		other.approve(prs[org])
	}

	w.wantMerged(prs["acme"], prs["friends"])
	w.wantOpen(prs["strangers"])
	if !strings.Contains(w.log.String(), "SUBMIT_QUEUE_ALLOW_ACCOUNTS") {
		t.Error("the log does not say why an account is not served")
	}
}

func TestAQueueSurvivesARenameATransferAndASuspension(t *testing.T) {
	w := newWorld(t, withFaults(), withSettings(func(s *config.Server) { s.AllowAccounts = []string{"*"} }))
	w.gh.AddOrganization("newco")
	w.gh.Install("newco")
	w.ci.pause()
	p := w.open("a")
	w.approve(p)
	running := w.ci.await(1)

	w.api("admin", "PATCH", "", map[string]string{"name": "sprockets"}, nil)
	w.repo = "acme/sprockets"
	w.api("admin", "POST", "/transfer", map[string]string{"new_owner": "newco"}, nil)
	w.repo = "newco/sprockets"
	running.repo = w.repo
	w.gh.Suspend("newco")
	w.ci.resume()
	w.wantOpen(p)

	w.gh.Unsuspend("newco")
	w.wantMerged(p)
}

func TestADryRunSaysWhatItWouldQueueAndWritesNothing(t *testing.T) {
	w := newWorld(t, withSettings(func(s *config.Server) { s.DryRun = true }))
	ready, unready := w.open("a"), w.open("b")
	w.approve(ready)
	unready.say("reviewer", "/lgtm\n/help")

	w.until("both are explained", func() bool {
		return containsAll(w.log.String(), []string{"pr=1 branch=main title=Queued", `pr=2 branch=main title="Not queued: needs approved"`})
	})

	w.quiet()
	for _, c := range w.gh.Calls() {
		if c.App && (c.Write() || len(c.Refs) > 0) {
			t.Errorf("a dry run made %s %s", c.Method, c.Path)
		}
	}
}

func TestAnUninstalledRepositorysMirrorIsDeleted(t *testing.T) {
	w := newWorld(t, withFaults())
	mirrors := func() int {
		found, err := filepath.Glob(filepath.Join(w.settings.DataDir, "mirrors", "*"))
		w.ok(err)
		return len(found)
	}
	w.until("it has a mirror", func() bool { return mirrors() == 1 })
	w.gh.Uninstall("acme")
	w.until("it is no longer served", func() bool {
		served, err := w.server.Store.ServedRepositories(t.Context())
		return err == nil && len(served) == 0
	})

	w.restart() // mirrors are pruned at the start, and then each hour

	w.until("its mirror is gone", func() bool { return mirrors() == 0 })
}
