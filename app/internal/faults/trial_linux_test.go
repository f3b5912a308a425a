package faults

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

const trialResync = 2 * time.Second

// A trial is a sandbox with its CI and its auditor, and the server's processes.
type trial struct {
	hub
	auditor      *auditor
	cluster      *cluster
	ci           *ci
	prompter     *prompter
	organization *organization
	tally        tally
	// begun and finished count the pull requests that people have taken up, and are done with.
	begun, finished atomic.Int64

	mu      sync.Mutex
	founded int
	// active has the projects that are not over, by their repositories.
	active map[string]*project
}

func newTrial(t *testing.T, d deployment) *trial {
	h := newHub(t)
	// The prompter comes first, so that the auditor counts a call as answered only once it is let go.
	tr := &trial{hub: h, prompter: newPrompter(h), active: map[string]*project{}}
	tr.auditor, tr.ci = newAuditor(h), newCI(tr)
	tr.organization = newOrganization(h)
	d.resync, d.answered = cmp.Or(d.resync, trialResync), tr.auditor.acknowledging
	d.env = append(d.env, "GOGC=400") // a trial is short of processor time, not of memory
	tr.cluster = newCluster(h, d)
	tr.cluster.start()
	return tr
}

// busy lists the repositories that people are working on.
func (tr *trial) busy() []string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.Sorted(maps.Keys(tr.active))
}

// project gives nil for a repository that is not active.
func (tr *trial) project(repo string) *project {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.active[repo]
}

// A scale says how much work there is. Projects come and go, which keeps their trees small and
// brings a violation to light long before the run ends.
type scale struct {
	// pulls is the least number of pull requests.
	pulls int
	// projects are active at once. Each has so many stories in all, and so many at a time.
	projects, stories, atOnce int
	resync                    time.Duration
}

var scales = map[string]scale{
	"quick": {pulls: 60, projects: 6, stories: 7, atOnce: 4},
	"long":  {pulls: 500, projects: 5, stories: 48, atOnce: 10, resync: 5 * time.Second},
}

// work sees one project after another to its end, for as long as more says so.
func (tr *trial) work(size scale, more func() bool) {
	var projects errgroup.Group
	projects.SetLimit(size.projects)
	for i := 0; more(); i++ {
		projects.Go(func() error {
			if more() {
				r := rand.New(rand.NewPCG(*seed, uint64(i)))
				p := tr.found(nthCharter(i, r))
				p.run(size, r, anyStory)
				p.wantNoViolation()
				p.retire()
				tr.t.Logf("%s is over, and %d pull requests are done", p.repo, tr.finished.Load())
			}
			return nil
		})
	}
	_ = projects.Wait() // each has told its own
}

func TestThePromisesHoldInAStorm(t *testing.T) {
	onProcesses(t)
	var total tally
	start := time.Now()
	t.Cleanup(func() {
		t.Logf("in all, seed %d took %s, and %s of processor time:%s",
			*seed, time.Since(start).Round(time.Second), processorTime().Round(time.Second), &total)
	})
	for name, postgres := range map[string]bool{"sqlite": false, "postgres": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			size := scales[*length]
			size.pulls = cmp.Or(*prs, size.pulls)
			tr := newTrial(t, deployment{postgres: postgres, resync: size.resync})
			tr.weather(t, size)
			tr.tally.addN("all pull requests: on "+name, int(tr.finished.Load()))
			total.merge(&tr.tally)
		})
	}
}

// weather works through a storm until enough pull requests are done and every blow has struck.
func (tr *trial) weather(t *testing.T, size scale) {
	s := &storm{trial: tr, long: *length == "long", rand: rand.New(rand.NewPCG(*seed, 1<<32))}
	raging, calm := context.WithCancel(t.Context())
	enough := func() bool { return int(tr.begun.Load()) >= size.pulls && s.weathered.Load() }
	// A run that is short of time ends its projects, so that it is audited and gives its totals.
	deadline, limited := t.Deadline()
	var working sync.WaitGroup
	working.Go(func() {
		defer calm()
		tr.work(size, func() bool {
			return raging.Err() == nil && !enough() && (!limited || time.Until(deadline) > *stall)
		})
	})
	t.Cleanup(working.Wait)
	s.rage(raging)
	if working.Wait(); !enough() {
		t.Errorf("the time ran out after %d of %d pull requests, or before every blow had struck; raise -timeout", tr.begun.Load(), size.pulls)
	}
}

// processorTime is that of this process, and of every child that has ended.
func processorTime() (spent time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it fails only for another who
		spent += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return spent
}
