package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A load is a server with default settings, whose queues are kept at one length. CI keeps running
// until a benchmark has it report.
type load struct {
	hub
	*cluster
	repos  []string
	length int

	mu     sync.Mutex
	opened int
	// open has each repository's open pull requests, and queued the heads whose check has said so.
	open   map[string][]*pull
	queued map[string]bool
	// moved has the times at which the bot moved a branch to each commit, and lastWrite that of its last write.
	moved     map[string]time.Time
	lastWrite time.Time
}

func newLoad(b *testing.B, d deployment, repositories, length int) *load {
	l := &load{hub: newHub(b), length: length, open: map[string][]*pull{}, queued: map[string]bool{}, moved: map[string]time.Time{}}
	for i := range repositories {
		l.repos = append(l.repos, fmt.Sprint("acme/project-", i))
		l.addRepository(l.repos[i], plainRules)
	}
	l.Observe(sandbox.Observer{Exchange: l.watch})
	l.OnRefUpdate(func(u sandbox.RefUpdate) {
		if isCandidate(u.Ref) && u.New != "" && l.t.Context().Err() == nil {
			// Otherwise the run would be given up as never started. It fails only as the sandbox closes.
			_ = l.Do("admin", "POST", "/repos/"+u.Repo+"/statuses/"+u.New, map[string]string{"context": "ci", "state": "pending"}, nil)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if u.Ref == mainRef {
			l.moved[u.New] = u.Time
		}
	})
	d.resync = time.Minute
	l.cluster = newCluster(l.hub, d)
	l.start()
	return l
}

func (l *load) watch(e sandbox.Exchange) {
	if !e.App || !e.Write() && len(e.Refs) == 0 {
		return
	}
	var check struct {
		Head   string `json:"head_sha"`
		Output struct{ Title string }
	}
	_ = json.Unmarshal(e.Reply, &check) // other replies leave it empty
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastWrite = time.Now()
	if strings.HasPrefix(check.Output.Title, "Queued") {
		l.queued[check.Head] = true
	}
}

// fill tops up the queues, and waits until the bot has taken them in and fallen silent.
func (l *load) fill(repos ...string) {
	for _, repo := range repos {
		l.open[repo] = slices.DeleteFunc(l.open[repo], func(p *pull) bool { return l.Contains(repo, "main", p.head) })
	}
	for n := range l.length {
		for _, repo := range repos {
			if len(l.open[repo]) == n {
				l.opened++
				l.open[repo] = append(l.open[repo], l.hub.open(repo, fmt.Sprint("file-", l.opened)).approve())
				must(l.t, l.Drain(l.t.Context()))
			}
		}
	}
	eventually(l.t, 5*patience, "every pull request is queued", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(l.queued) == l.opened && time.Since(l.lastWrite) > 500*time.Millisecond
	})
}

// land passes the oldest candidate that stands on the branch, and returns how long the branch took
// to move. A younger one might be a hedge, which waits for the result of the older.
func (l *load) land(repo string) time.Duration {
	var candidate string
	eventually(l.t, patience, "a candidate stands on the branch", func() bool {
		branches := slices.DeleteFunc(l.Branches(repo), func(b string) bool { return !isCandidate(b) })
		slices.SortStableFunc(branches, func(a, b string) int { return len(a) - len(b) }) // by id
		return slices.ContainsFunc(branches, func(branch string) bool {
			c, _ := l.Lookup(repo, branch)
			candidate = c.SHA
			return c.SHA != l.tip(repo, "main") && len(c.Parents) == 2 && l.Contains(repo, c.SHA, "main")
		})
	})
	must(l.t, l.Drain(l.t.Context())) // so that CI has started
	var moved time.Time
	green := time.Now()
	l.report(repo, candidate, true)
	eventually(l.t, patience, "the branch moves", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		moved = l.moved[candidate]
		return !moved.IsZero()
	})
	return moved.Sub(green)
}

// medianLanding lands n candidates in the first repository, in milliseconds.
func (l *load) medianLanding(n int) float64 {
	took := make([]time.Duration, n)
	for i := range took {
		took[i] = l.land(l.repos[0])
		l.fill(l.repos[0])
	}
	slices.Sort(took)
	return took[n/2].Seconds() * 1000
}

// usage gives the processor time and the peak resident memory of the server, without git's.
func (r *replica) usage() (seconds, megabytes float64) {
	fields := func(file, after string) []string {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", r.current.Load().Process.Pid, file))
		must(r.t, err)
		_, rest, _ := strings.Cut(string(text), after)
		return strings.Fields(rest)
	}
	number := func(text string) float64 {
		n, err := strconv.ParseFloat(text, 64)
		must(r.t, err)
		return n
	}
	const userTicks, systemTicks, ticksPerSecond = 11, 12, 100 // see proc_pid_stat(5)
	stat := fields("stat", ")")
	return (number(stat[userTicks]) + number(stat[systemTicks])) / ticksPerSecond, number(fields("status", "VmHWM:")[0]) * 1024 / 1e6
}

const landings = 9

// BenchmarkLanding measures from the last green check to the moved branch.
func BenchmarkLanding(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		b.Run(database, func(b *testing.B) {
			l := newLoad(b, deployment{postgres: database == "postgres"}, 1, 20)
			l.fill(l.repos...)
			for b.Loop() {
				b.ReportMetric(l.medianLanding(landings), "ms/landing")
			}
		})
	}
}

// BenchmarkLoad fills the queues through deliveries, lands some candidates, and restarts the
// server, which then reads every repository at once. Run it with -benchtime 1x.
func BenchmarkLoad(b *testing.B) {
	for _, size := range []struct{ repositories, length int }{{10, 20}, {100, 20}, {1, 100}, {1, 1000}} {
		b.Run(fmt.Sprintf("%dx%d", size.repositories, size.length), func(b *testing.B) {
			for b.Loop() {
				l := newLoad(b, deployment{}, size.repositories, size.length)
				server, start := l.replicas[0], time.Now()
				l.fill(l.repos...)
				b.ReportMetric(time.Since(start).Seconds(), "s/fill")
				filling, _ := server.usage()
				b.ReportMetric(filling, "cpu-s/fill")
				b.ReportMetric(l.medianLanding(landings), "ms/landing")

				_, peak := server.usage()
				<-server.signal(syscall.SIGTERM).exited
				server.start()
				for _, repo := range l.repos {
					l.land(repo)
				}
				_, restarted := server.usage()
				b.ReportMetric(max(peak, restarted), "peak-MB")
			}
		})
	}
}

// BenchmarkNeighbours lands in one repository while GitHub hangs on every call about some of the
// others, and fails every call about the rest.
func BenchmarkNeighbours(b *testing.B) {
	const hanging, failing = 20, 20
	l := newLoad(b, deployment{}, 1+hanging+failing, 5)
	l.fill(l.repos...)
	for b.Loop() {
		b.ReportMetric(l.medianLanding(landings), "ms/landing-alone")
		mend := l.Intercept(func(c sandbox.Call) sandbox.Fault {
			i := slices.IndexFunc(l.repos, func(repo string) bool {
				return strings.Contains(c.Path, repo+"/") || strings.Contains(c.Path, repo+".git/")
			})
			switch {
			case !c.App || i < 1:
				return sandbox.Fault{}
			case i <= hanging:
				return sandbox.Fault{Hang: true}
			default:
				return sandbox.Fault{Status: http.StatusInternalServerError}
			}
		})
		for _, repo := range l.repos[1:] {
			l.open[repo][0].say("/status")
		}
		must(b, l.Drain(b.Context()))
		start := time.Now()
		l.land(l.repos[0])
		b.ReportMetric(time.Since(start).Seconds()*1000, "ms/first-beside-trouble")
		l.fill(l.repos[0])
		b.ReportMetric(l.medianLanding(landings), "ms/landing-beside-trouble")
		mend()
	}
}
