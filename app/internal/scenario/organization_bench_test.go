//go:build unix

package scenario

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// BenchmarkOrganizationChange counts the calls by which a change of the organization's rules reaches
// every repository. Each has an old pull request, and one in twenty also has one that is in use.
func BenchmarkOrganizationChange(b *testing.B) {
	for _, n := range []int{100, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			w := newWorld(b, withOrganization(basicRules), unstarted())
			w.gh.SetRateLimit(1_000_000, time.Hour, http.StatusForbidden)
			w.gh.SetHardships(sandbox.Hardships{TokenETags: true})
			var used []*world
			for i, name := range numbered("acme/r", n-2) {
				repo := w.create(name, false, files{"README.md": name})
				if repo.openBeforeWeCame(1); i%20 == 0 {
					used = append(used, repo)
				}
			}
			w.start()
			w.quiet()
			for _, repo := range used {
				repo.open("new").wantCheck("needs")
			}

			var calls []sandbox.Call
			var took time.Duration
			for round := 0; b.Loop(); round++ {
				label := fmt.Sprint("round-", round)
				w.gh.ExpireTokens() // which voids every ETag, so that each call is paid for
				before := processorTime(b)
				calls = w.callsDuring(func() { w.setOrganization(basicRules + "labels: {required: " + label + "}") })
				took = processorTime(b) - before
				w.wantRequiredEverywhere(n, label)
			}
			b.ReportMetric(float64(len(paid(calls))), "paid")
			b.ReportMetric(float64(len(calls)), "calls")
			b.ReportMetric(float64(len(only(calls, sandbox.Call.Write))), "writes")
			b.ReportMetric(took.Seconds(), "cpu-s")
		})
	}
}

func (w *world) wantRequiredEverywhere(n int, label string) {
	w.t.Helper()
	repositories, err := w.server.Store.Repositories(w.t.Context())
	if w.ok(err); len(repositories) != n {
		w.t.Fatalf("%d repositories, want %d", len(repositories), n)
	}
	for _, r := range repositories {
		if rules, err := r.Rules(); err != nil || !rules.For("main").Labels.Requires(label) {
			w.t.Fatalf("the change has not reached %s: %v", r.FullName(), err)
		}
	}
}
