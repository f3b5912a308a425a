package faults

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A storm makes things go wrong: a steady drizzle on calls and deliveries, and one blow after another.
type storm struct {
	*trial
	// long adds the faults that take the server half a minute or more to get over.
	long bool

	rand *rand.Rand
	// weathered says that every blow has struck at least once.
	weathered atomic.Bool

	mu       sync.Mutex
	ambushes []ambush
}

// A blow is one fault that is larger than a call.
type blow struct {
	name   string
	strike func(context.Context)
}

// An ambush kills the next replica to make a certain call, after GitHub has done the work and
// before it answers.
type ambush struct {
	after string
	match func(sandbox.Call) bool
}

func isLanding(c sandbox.Call) bool { return c.App && slices.Contains(c.Refs, mainRef) }
func isMerge(c sandbox.Call) bool   { return c.App && c.Write() && strings.HasSuffix(c.Path, "/merge") }
func isComment(c sandbox.Call) bool {
	return c.App && c.Write() && strings.HasSuffix(c.Path, "/comments")
}

var ambushes = []ambush{
	{"the push to the branch", isLanding},
	{"a merge through the API", isMerge},
	{"a comment", isComment},
	{"a change of label", func(c sandbox.Call) bool { return c.App && c.Write() && strings.Contains(c.Path, "/labels") }},
	{"the push or deletion of a candidate", func(c sandbox.Call) bool { return slices.ContainsFunc(c.Refs, isCandidate) }},
}

// rage deals the blows in a new order each round, until ctx ends. It leaves every replica running.
func (s *storm) rage(ctx context.Context) {
	defer s.Intercept(s.spoilCalls(ctx, newDice(1)))()
	defer s.Tamper(s.spoilDeliveries(newDice(2)))()
	defer s.revive()
	defer s.Observe(sandbox.Observer{Exchange: s.spring})()
	defer s.disarm()
	for blows := s.blows(); ctx.Err() == nil; s.weathered.Store(true) {
		s.rand.Shuffle(len(blows), func(i, j int) { blows[i], blows[j] = blows[j], blows[i] })
		for _, b := range blows {
			if !s.lull(ctx) {
				return
			}
			if b.strike(ctx); b.name != "" {
				s.tally.add("fault: " + b.name)
			}
		}
		s.until(ctx, func() bool { return !s.armed() })
		if !s.long {
			s.weathered.Store(true)
			<-ctx.Done()
		}
	}
}

// lull is the time between two blows. In a long run it lasts until a few more pull requests are
// finished, so that a slow machine meets as many blows for each as a fast one.
func (s *storm) lull(ctx context.Context) bool {
	const between = 6
	before := s.finished.Load()
	return s.until(ctx, func() bool { return !s.long || s.finished.Load() >= before+between })
}

// until plays the supervisor while it waits, and reports whether ctx outlasted the wait.
func (s *storm) until(ctx context.Context, done func() bool) bool {
	for pause(ctx, 500*time.Millisecond) {
		if s.revive(); done() {
			return true
		}
	}
	return false
}

func (s *storm) revive() {
	for _, r := range s.cluster.replicas {
		if !r.alive() {
			r.start()
		}
	}
}

func (s *storm) blows() []blow {
	all := []blow{
		{"kill -9 at any moment", func(context.Context) { s.victim().kill() }},
		{"SIGTERM", func(context.Context) { <-s.victim().signal(syscall.SIGTERM).exited }},
		{"SIGSTOP for 2 s", s.freeze(2 * time.Second)},
		{"mirrors deleted", func(context.Context) { _ = os.RemoveAll(filepath.Join(s.victim().dir, "mirrors")) }}, // git may be writing there
		{"mirrors corrupted", s.corrupt},
		{"GitHub down for 2 s", s.outage},
		{"rate limit spent", s.exhaust},
		{"tokens expired", func(context.Context) { s.ExpireTokens() }},
		{"direct pushes to the base", func(context.Context) { s.pushToBases() }},
		{"force-pushes to the base", s.rewriteBases},
	}
	for _, a := range ambushes {
		all = append(all, blow{strike: func(context.Context) { s.arm(a) }})
	}
	if s.cluster.database != nil {
		all = append(all, blow{"database crashed and restarted", s.restartDatabase})
	}
	if s.long {
		all = append(all, blow{"SIGSTOP for 25 s", s.freeze(25 * time.Second)})
	}
	return all
}

func (s *storm) victim() *replica { return pick(s.rand, s.cluster.replicas...) }

func (s *storm) arm(a ambush) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ambushes = append(s.ambushes, a)
}

func (s *storm) armed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.ambushes) > 0
}

func (s *storm) disarm() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ambushes = nil
}

func (s *storm) spring(e sandbox.Exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.ambushes, func(a ambush) bool { return a.match(e.Call) })
	if i < 0 || e.Status >= http.StatusMultipleChoices || s.cluster.sender(e).address() == "" {
		return
	}
	s.cluster.sender(e).kill()
	s.tally.add("fault: kill -9 just after " + s.ambushes[i].after)
	s.ambushes = slices.Delete(s.ambushes, i, i+1)
}

func (s *storm) freeze(d time.Duration) func(context.Context) {
	return func(ctx context.Context) {
		r := s.victim()
		r.signal(syscall.SIGSTOP)
		pause(ctx, d)
		r.signal(syscall.SIGCONT)
	}
}

// corrupt overwrites or empties one in ten of the mirrors' files. They come and go as it works.
func (s *storm) corrupt(context.Context) {
	luck := rand.New(rand.NewPCG(s.rand.Uint64(), 0)) // the number of files must not steer later blows
	_ = filepath.WalkDir(filepath.Join(s.victim().dir, "mirrors"), func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() && luck.IntN(10) == 0 && os.Remove(path) == nil {
			_ = os.WriteFile(path, []byte(pick(luck, "", strings.Repeat("garbage", 200))), 0o600)
		}
		return nil
	})
}

func (s *storm) outage(ctx context.Context) {
	defer s.Intercept(func(c sandbox.Call) sandbox.Fault {
		if !c.App {
			return sandbox.Fault{}
		}
		return sandbox.Fault{Status: http.StatusServiceUnavailable}
	})()
	pause(ctx, 2*time.Second)
}

func (s *storm) exhaust(ctx context.Context) {
	s.SetRateLimit(10, 2*time.Second, pick(s.rand, http.StatusForbidden, http.StatusTooManyRequests))
	pause(ctx, 2*time.Second)
	s.SetRateLimit(1_000_000, time.Hour, http.StatusForbidden)
}

func (s *storm) restartDatabase(ctx context.Context) {
	s.cluster.database.crash()
	pause(ctx, time.Second)
	s.cluster.database.start()
}

func (s *storm) hotfix() files { return files{"hotfix": fmt.Sprintln(s.rand.Uint64())} }

func (s *storm) pushToBases() map[string]string {
	pushed := map[string]string{}
	for _, repo := range s.repos {
		pushed[repo] = s.commit(repo, sandbox.Change{Files: s.hotfix()})
	}
	return pushed
}

// rewriteBases pushes to each base and, once the bot has built on that, amends the commit.
func (s *storm) rewriteBases(ctx context.Context) {
	pushed := s.pushToBases()
	pause(ctx, 500*time.Millisecond)
	for _, repo := range s.repos {
		amended := s.hotfix()
		if tip, _ := s.Lookup(repo, "main"); tip.SHA == pushed[repo] {
			s.commit(repo, sandbox.Change{Parent: tip.Parents[0], Files: amended})
		}
	}
}

// spoilCalls fails about one read in a hundred and one write in twenty-five, git's included.
func (s *storm) spoilCalls(ctx context.Context, d *dice) func(sandbox.Call) sandbox.Fault {
	return func(c sandbox.Call) (f sandbox.Fault) {
		odds := 100
		if c.Write() || len(c.Refs) > 0 {
			odds = 25
		}
		if !c.App || d.roll(odds) != 0 {
			return f
		}
		var name string
		switch n := d.roll(200); {
		case n < 70:
			name, f = "5xx before the work", sandbox.Fault{Status: http.StatusInternalServerError}
		case n < 140:
			name, f = "5xx after the work", sandbox.Fault{Status: http.StatusBadGateway, AfterWork: true}
		case n < 175:
			name, f = "connection cut", sandbox.Fault{Disconnect: true, AfterWork: n%2 == 0}
		case n < 182:
			name, f = "secondary rate limit", sandbox.SecondaryRateLimit(http.StatusTooManyRequests, time.Second)
		case n < 198 || !s.long:
			name, f = "connection hung for 3 s", sandbox.Fault{Disconnect: true, AfterWork: n%2 == 0, Then: func() { pause(ctx, 3*time.Second) }}
		default:
			name, f = "connection hung for good", sandbox.Fault{Hang: true, AfterWork: n%2 == 0}
		}
		s.tally.add("fault: " + name)
		return f
	}
}

func (s *storm) spoilDeliveries(d *dice) func(sandbox.Delivery) sandbox.Fate {
	return func(sandbox.Delivery) (f sandbox.Fate) {
		f.Delay = time.Millisecond // so that they go side by side, as GitHub's do, and not in one line
		switch d.roll(25) {
		case 0:
			f.Drop = true
			s.tally.add("fault: delivery dropped")
		case 1:
			f.Double = true
			s.tally.add("fault: delivery doubled")
		case 2:
			f.Delay = d.upTo(8 * time.Second)
			s.tally.add("fault: delivery late and overtaken")
		}
		return f
	}
}
