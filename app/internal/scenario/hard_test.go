package scenario

import (
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// stageBatch brings n approved pull requests into CI as one batch, which it returns unjudged.
func stageBatch(w *world, n int) (prs []*pr, batch *candidate) {
	w.ci.pause()
	for i := range n {
		prs = append(prs, w.open(fmt.Sprint("batch", i)))
	}
	prs[0].say("admin", "/freeze while they gather")
	w.quiet()
	w.approve(prs...)
	w.quiet()
	prs[0].say("admin", "/unfreeze")
	batch = w.ci.await(1)
	if got := len(batch.files) - len(w.first); got != n {
		w.t.Fatalf("the batch has %d pull requests, want %d", got, n)
	}
	w.quiet()
	return prs, batch
}

// seasoned gives the queue a long past without a failure, after which it dares large batches.
func seasoned(w *world) *world {
	w.stop()
	db, err := sql.Open("sqlite", filepath.Join(w.settings.DataDir, "submit-queue.db"))
	w.ok(err)
	_, err = db.Exec(`UPDATE queues SET record = json_set(record, '$.memory.rates', json('{"landed": 4000, "passes": 200}'))`)
	w.ok(errors.Join(err, db.Close()))
	w.start()
	return w
}

// timeLanding makes a batch green, and returns how long the branch then takes to have all of it.
func timeLanding(w *world, batch *candidate) time.Duration {
	landed := make(chan time.Time, 1)
	stop := w.gh.OnRefUpdate(func(u sandbox.RefUpdate) {
		if at := time.Now(); u.Ref == "refs/heads/main" && len(w.gh.Files(u.Repo, u.New)) == len(batch.files) {
			landed <- at
		}
	})
	defer stop()
	green := time.Now()
	w.ci.finish(batch, passIf(true))
	select {
	case at := <-landed:
		return at.Sub(green)
	case <-time.After(*patience):
		w.t.Fatal("the batch has not landed")
		return 0
	}
}

// BenchmarkFailingCalls compares the time from a green batch to its last comment, with one call in
// twenty failing and with none. The two take turns, so that a busy machine slows both alike.
func BenchmarkFailingCalls(b *testing.B) {
	for _, way := range []string{"fast-forward", "api"} {
		b.Run(way, func(b *testing.B) {
			play := func(h sandbox.Hardships) (landed, told time.Duration) {
				w := newWorld(b, withFaults(), withRules("slots: 1\nmerge: {landing: "+way+"}"))
				defer func() { w.stop() }()
				prs, batch := stageBatch(seasoned(w), 30)
				w.gh.SetHardships(h)
				green := time.Now()
				landed = timeLanding(w, batch)
				for _, p := range prs {
					p.wantComment("Approved head")
				}
				return landed, time.Since(green)
			}
			var seed uint64
			var landed, told [2]time.Duration
			worst := 0.0
			for b.Loop() {
				seed++
				var pair [2]time.Duration
				for i, rate := range []float64{0, 0.05} {
					l, t := play(sandbox.Hardships{Latency: 50 * time.Millisecond, FailRate: rate, Seed: seed})
					landed[i], told[i], pair[i] = landed[i]+l, told[i]+t, l
				}
				worst = max(worst, pair[1].Seconds()/pair[0].Seconds())
			}
			b.ReportMetric(landed[0].Seconds()/float64(seed), "s-landed-with-none")
			b.ReportMetric(landed[1].Seconds()/landed[0].Seconds(), "landed-ratio")
			b.ReportMetric(worst, "worst-landed-ratio")
			b.ReportMetric(told[1].Seconds()/told[0].Seconds(), "told-ratio")
		})
	}
}

// BenchmarkGreenToLanded times a fast-forward of 40 pull requests under github.com's limits. At the
// longer latency our own work hardly counts, so the time gives the round trips that follow each other.
func BenchmarkGreenToLanded(b *testing.B) {
	for _, branch := range []string{"plain", "protected"} {
		for _, latency := range []time.Duration{300 * time.Millisecond, 3 * time.Second} {
			b.Run(fmt.Sprint(branch, "/", latency), func(b *testing.B) {
				var took []time.Duration
				for b.Loop() {
					took = append(took, playGreenToLanded(b, branch == "protected", latency))
				}
				b.ReportMetric(slices.Max(took).Seconds(), "s-worst")
				b.ReportMetric(slices.Min(took).Seconds(), "s-best")
				b.ReportMetric(slices.Min(took).Seconds()/latency.Seconds(), "trips")
			})
		}
	}
}

// A protected branch requires our check, and Actions runs on each of its commits, which costs more reads.
func playGreenToLanded(b *testing.B, protected bool, latency time.Duration) time.Duration {
	w := newWorld(b, withRules("slots: 1"))
	if protected {
		w.requireTheQueue()
		w.gh.OnRefUpdate(func(u sandbox.RefUpdate) {
			if u.New != "" {
				w.gh.StartRun(u.Repo, u.New).Set("lint", sandbox.Success)
			}
		})
	}
	_, batch := stageBatch(seasoned(w), 40)
	w.gh.SetHardships(sandbox.Hardships{Latency: latency}.LikeGitHub())
	took := timeLanding(w, batch)
	wantNoLimitMet(w)
	w.gh.SetHardships(sandbox.Hardships{})
	w.stop()
	return took
}

func wantNoLimitMet(w *world) {
	for _, c := range w.gh.Calls() {
		if c.App && !c.Git && (c.Status == http.StatusForbidden || c.Status == http.StatusTooManyRequests) {
			w.t.Errorf("%s %s: %d", c.Method, c.Path, c.Status)
		}
	}
}

func TestABatchLandsOnABadDay(t *testing.T) {
	for _, way := range []string{"fast-forward", "api"} {
		t.Run(way, func(t *testing.T) {
			w := newWorld(t, unstarted(), withFaults(), withRules("merge: {landing: "+way+"}"))
			w.gh.SetHardships(sandbox.Hardships{FailRate: 0.05, Seed: 1, TokenLag: 300 * time.Millisecond}.LikeGitHub())
			w.start()
			prs := w.openEach("a", "b", "c", "d")
			w.approve(prs...)

			w.wantMerged(prs...)
			for _, p := range prs {
				p.wantComment("Approved head")
				p.wantComments(1)
			}
		})
	}
}

func TestALandingReadsEachThingOnceAndAllTogether(t *testing.T) {
	w := newWorld(t, withRules("slots: 1"))
	prs, batch := stageBatch(w, 3)
	// No answer about the first pull request comes until the last one's reviews have been asked for.
	asked := make(chan struct{})
	ask := sync.OnceFunc(func() { close(asked) })
	defer ask()
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if c.App && c.Path == "/repos/"+widgets+prs[2].pull("/reviews") {
			ask()
		} else if c.App && c.Path == "/repos/"+widgets+prs[0].pull("") {
			<-asked
		}
		return sandbox.Fault{}
	})
	from := len(w.gh.Calls())

	timeLanding(w, batch)

	reads := map[string]int{}
	for _, c := range w.gh.Calls()[from:] {
		if c.App && c.Git {
			break
		} else if c.App && !strings.Contains(c.Path, batch.sha) { // whose checks were read to find it green
			reads[c.Path+"?"+c.Query.Encode()]++
		}
	}
	for path, n := range reads {
		if n > 1 {
			t.Errorf("%s was read %d times", path, n)
		}
	}
}

func TestPacingKeepsWithinTheLimitsAndLandingGoesOn(t *testing.T) {
	w := newWorld(t, withMetrics(), withSettings(func(s *config.Server) { s.WritesPerMinute = 10 }))
	w.gh.SetHardships(sandbox.Hardships{WritesPerMinute: 10})
	for i := range 8 {
		w.open(fmt.Sprint("unapproved", i))
	}
	w.wantMetrics(`github_wait_seconds{.*} .*`)
	w.restart() // which forgets none of the writes
	p := w.open("a")
	w.approve(p)

	w.wantMerged(p)
	w.quiet()
	wantNoLimitMet(w)
}
