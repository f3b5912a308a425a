package faults

import (
	"context"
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
	// outrunning says that the next landing is to find its branch moved.
	outrunning atomic.Bool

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

func isLanding(c sandbox.Call) bool {
	return c.App && slices.Contains(c.Refs, mainRef) && !isPublication(c)
}
func isMerge(c sandbox.Call) bool { return c.App && c.Write() && strings.HasSuffix(c.Path, "/merge") }
func isComment(c sandbox.Call) bool {
	return c.App && c.Write() && strings.HasSuffix(c.Path, "/comments")
}

var ambushes = []ambush{
	{"the push to the branch", isLanding},
	{"a merge through the API", isMerge},
	{"a publication", isPublication},
	{"a comment", isComment},
	{"a change of label", func(c sandbox.Call) bool { return c.App && c.Write() && strings.Contains(c.Path, "/labels") }},
	{"the push or deletion of a candidate", func(c sandbox.Call) bool { return slices.ContainsFunc(c.Refs, isCandidate) }},
}

// rage deals the blows in a new order each round, until ctx ends. It leaves every replica running.
func (s *storm) rage(ctx context.Context) {
	s.SetHardships(hardships)
	defer s.Intercept(s.outrun)()
	defer s.Intercept(s.spoilCalls(ctx, newDice(1)))()
	defer s.Intercept(s.slowCalls(ctx, newDice(3)))()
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
				s.tally.add("faults: " + b.name)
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
	const between = 12
	before := s.finished.Load()
	return s.until(ctx, func() bool { return !s.long || s.finished.Load() >= before+between })
}

// until plays the supervisor while it waits, and reports whether ctx outlasted the wait.
func (s *storm) until(ctx context.Context, done func() bool) bool {
	for pause(ctx, 500*time.Millisecond) {
		over := done() // first, since what ends the wait may be a kill
		if s.revive(); over {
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
		{"the organization's rules edited", func(context.Context) { s.organization.changeSlots() }},
		{"the organization's rules broken for 2 s", s.organization.spoil},
		{"the organization's rules unreadable for 2 s", s.organization.hide},
		{"", func(context.Context) { s.outrunning.Store(true) }},
	}
	for _, a := range ambushes {
		all = append(all, blow{strike: func(context.Context) { s.arm(a) }})
	}
	if s.cluster.database != nil {
		all = append(all, blow{"database crashed and restarted", s.restartDatabase})
	}
	if s.long {
		all = append(all, blow{"SIGSTOP for 25 s", s.freeze(25 * time.Second)}, blow{"secondary limits reached", s.throttle})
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
	s.tally.add("faults: kill -9 just after " + s.ambushes[i].after)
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

// throttle has the secondary limits bite at once, and GitHub then asks for a minute's pause.
func (s *storm) throttle(ctx context.Context) {
	tight := hardships
	*pick(s.rand, &tight.WritesPerMinute, &tight.PointsPerMinute, &tight.Concurrent) = 1
	s.SetHardships(tight)
	pause(ctx, 2*time.Second)
	s.SetHardships(hardships)
}

func (s *storm) restartDatabase(ctx context.Context) {
	s.cluster.database.crash()
	pause(ctx, time.Second)
	s.cluster.database.start()
}

func (s *storm) pushToBases() map[string]string {
	pushed := map[string]string{}
	for _, repo := range s.busy() {
		if sha, err := s.hotfix(repo, sandbox.Change{}); err == nil {
			pushed[repo] = sha
		}
	}
	return pushed
}

// outrun moves a branch after the bot has last looked at it, and before its landing arrives.
func (s *storm) outrun(c sandbox.Call) sandbox.Fault {
	if (isMerge(c) || isLanding(c)) && s.outrunning.Swap(false) {
		repo, _ := locate(c)
		if _, err := s.hotfix(repo, sandbox.Change{}); err == nil {
			s.tally.add("faults: a direct push just ahead of a landing")
		}
	}
	return sandbox.Fault{}
}

// rewriteBases pushes to each base and, once the bot has built on that, amends the commit.
func (s *storm) rewriteBases(ctx context.Context) {
	pushed := s.pushToBases()
	pause(ctx, 500*time.Millisecond)
	for repo, sha := range pushed {
		commit, _ := s.Lookup(repo, sha)
		_, _ = s.hotfix(repo, sandbox.Change{Parent: commit.Parents[0], Lease: sha}) // what has landed since must stay
	}
}
