package queue_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// crowded returns a queue of so many pull requests, one in 25 of them bad, at its dearest moment:
// two rounds of failures are unexplained, and all 20 slots are to be filled in one decision.
func crowded(b *testing.B, size int) queue.Snapshot {
	b.Helper()
	r := newRig(b, 20)
	r.Now = r.Now.Add(time.Hour)
	for pr := range queue.Number(size) {
		r.Entries = append(r.Entries, queue.Entry{Member: headOf(pr + 1), Since: r.Now.Add(-time.Hour)})
	}
	for range 2 {
		for d := queue.Plan(r.Snapshot); d.Acts(); d = queue.Plan(r.Snapshot) {
			r.apply(d)
		}
		r.Now = r.Now.Add(r.length)
		for i := range r.Candidates {
			c := &r.Candidates[i]
			c.State, c.Ended = queue.CandidateVoid, r.Now
			if slices.ContainsFunc(r.trees[c.Commit], func(pr queue.Number) bool { return pr%25 == 7 }) {
				c.State = queue.CandidateFailed
			}
		}
	}
	return r.Snapshot
}

// BenchmarkPlan times one decision with 20 slots. It reports the larger queue's time as a multiple
// of the smaller's.
func BenchmarkPlan(b *testing.B) {
	var smaller float64
	for _, size := range []int{100, 1000} {
		b.Run(fmt.Sprint(size, " PRs"), func(b *testing.B) {
			s := crowded(b, size)
			var d queue.Decision
			for b.Loop() {
				d = queue.Plan(s)
			}
			b.ReportMetric(float64(len(d.Start)), "starts")
			if each := float64(b.Elapsed()) / float64(b.N); size == 100 {
				smaller = each
			} else if smaller > 0 {
				b.ReportMetric(each/smaller, "x-100-PRs")
			}
		})
	}
}

// BenchmarkPlanByCheck times the decision that meets 40 queued pull requests over eight checks, with
// most of 30 slots running and a failure in one run of five.
func BenchmarkPlanByCheck(b *testing.B) {
	r := newScopedRig(b, 30)
	r.Checks = strings.Split("abcdefgh", "")
	for pr := queue.Number(1); pr <= 40; pr++ {
		r.Touches[pr] = []string{r.Checks[pr%8], r.Checks[pr%3]}
		r.Now = r.Now.Add(time.Minute)
		r.add(pr)
	}
	for i := 0; i < len(r.Candidates); i += 5 {
		c := &r.Candidates[i]
		c.State, c.Ended = queue.CandidateFailed, r.Now
		r.endChecks(c)
	}
	for b.Loop() {
		queue.Plan(r.Snapshot)
	}
}

func BenchmarkEstimate(b *testing.B) {
	s := crowded(b, 1000)
	for b.Loop() {
		queue.Estimate(s)
	}
}
