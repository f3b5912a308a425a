package faults

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A meter counts the App's calls to the API.
type meter struct {
	mu sync.Mutex
	reading
	// resyncs counts the times that each repository's pulse was read, and last is when any other call about one came.
	resyncs map[string]int
	last    time.Time
}

type reading struct{ all, paid, writes int }

func newMeter(h hub) *meter {
	m := &meter{resyncs: map[string]int{}, last: time.Now()}
	h.Observe(sandbox.Observer{Exchange: func(e sandbox.Exchange) {
		if !e.App || e.Git {
			return
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.all++
		if e.Status != http.StatusNotModified {
			m.paid++
		}
		if e.Write() {
			m.writes++
		}
		if e.Query.Get("sort") == "updated" {
			m.resyncs[e.Path]++
		} else if strings.HasPrefix(e.Path, "/repos/") {
			m.last = time.Now()
		}
	}})
	return m
}

// take returns the counts, and starts them afresh.
func (m *meter) take() (r reading, resyncs map[string]int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r, resyncs, m.reading, m.resyncs = m.reading, m.resyncs, reading{}, map[string]int{}
	return r, resyncs
}

// settled reports whether so many repositories have been resynced, and none has needed more for a time.
func (m *meter) settled(repositories int, d time.Duration) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.resyncs) >= repositories && time.Since(m.last) > d
}

// BenchmarkIdle counts an hour's calls for repositories in which nothing happens. Run it with -benchtime 1x.
func BenchmarkIdle(b *testing.B) {
	b.Run("100", func(b *testing.B) { idle(b, 100, time.Second) })
	b.Run("1000", func(b *testing.B) { idle(b, 1000, 2*time.Second) })
}

// idle runs on a clock whose minute is shortened, for resyncs and tokens alike.
func idle(b *testing.B, repositories int, minute time.Duration) {
	tokenLife := 56 * minute // until the server replaces it
	for b.Loop() {
		h := newHub(b)
		h.Advance(-time.Hour)
		for i := range repositories {
			repo := widgets
			if i > 0 {
				repo = fmt.Sprint("acme/project-", i)
			}
			h.addRepository(repo, plainRules)
			for n := range 3 {
				h.open(repo, fmt.Sprint("file-", n))
			}
		}
		h.Advance(time.Hour)
		h.SetHardships(sandbox.Hardships{TokenETags: true}) // the limits count in real time, so they stay off
		m, c := newMeter(h), newCluster(h, deployment{resync: minute})
		c.start()
		eventually(b, 10*patience, "the first start is over", func() bool { return m.settled(repositories, 11*minute) })
		start, _ := m.take()
		b.ReportMetric(float64(start.paid), "paid/first-start")

		before, _ := c.replicas[0].usage()
		h.ExpireTokens()
		time.Sleep(tokenLife)
		calls, resyncs := m.take()
		after, peak := c.replicas[0].usage()
		hours := float64(tokenLife) / float64(60*minute)
		fewest := resyncs["/repos/"+widgets+"/pulls"]
		for _, n := range resyncs {
			fewest = min(fewest, n)
		}
		if len(resyncs) < repositories {
			b.Errorf("only %d repositories were resynced", len(resyncs))
		}
		b.ReportMetric(float64(calls.paid)/hours, "paid/hour")
		b.ReportMetric(float64(calls.all)/hours, "calls/hour")
		b.ReportMetric(float64(fewest), "fewest-resyncs") // 5, unless the machine could not keep up
		b.ReportMetric((after-before)/hours, "cpu-s/hour")
		b.ReportMetric(peak, "peak-MB")
	}
}

// BenchmarkFirstStart starts a server with default settings on a repository that has 1,000 unapproved
// pull requests and, among them, an approved one. Run it with -benchtime 1x.
func BenchmarkFirstStart(b *testing.B) {
	for b.Loop() {
		h := newHub(b)
		h.Advance(-time.Hour)
		h.addRepository(widgets, plainRules)
		pulls := make([]*pull, 1001)
		for i := range pulls {
			pulls[i] = h.open(widgets, fmt.Sprint("file-", i))
		}
		h.Advance(time.Minute)
		pulls[500].approve()
		h.Advance(59 * time.Minute)
		h.SetHardships(sandbox.Hardships{Latency: 300 * time.Millisecond}.LikeGitHub())
		inCI := make(chan struct{})
		pushed := sync.OnceFunc(func() { close(inCI) })
		h.OnRefUpdate(func(u sandbox.RefUpdate) {
			if isCandidate(u.Ref) {
				pushed()
			}
		})
		m, c := newMeter(h), newCluster(h, deployment{resync: time.Minute, env: []string{"SUBMIT_QUEUE_WRITES_PER_MINUTE=72"}})

		start := time.Now()
		c.start()
		eventually(b, patience, "it is in CI", func() bool { return closed(inCI) })
		b.ReportMetric(time.Since(start).Seconds(), "s/to-CI")
		eventually(b, patience, "the first start is over", func() bool { return m.settled(1, 10*time.Second) })
		calls, _ := m.take()
		_, peak := c.replicas[0].usage()
		b.ReportMetric(float64(calls.all), "calls")
		b.ReportMetric(float64(calls.writes), "writes")
		b.ReportMetric(peak, "peak-MB")
	}
}
