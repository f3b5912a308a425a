package faults

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

const trialResync = 2 * time.Second

// A trial is a sandbox with its CI and its auditor, and the server's processes.
type trial struct {
	hub
	auditor  *auditor
	cluster  *cluster
	ci       *ci
	prompter *prompter
	tally    tally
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
	d.resync, d.answered = cmp.Or(d.resync, trialResync), tr.auditor.acknowledging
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
			}
			return nil
		})
	}
	_ = projects.Wait() // each has told its own
}

func TestThePromisesHoldInAStorm(t *testing.T) {
	onProcesses(t)
	size := scales[*length]
	for name, postgres := range map[string]bool{"sqlite": false, "postgres": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t, deployment{postgres: postgres, resync: size.resync})
			s := &storm{trial: tr, long: *length == "long", rand: rand.New(rand.NewPCG(*seed, 1<<32))}
			raging, calm := context.WithCancel(t.Context())
			start, done := time.Now(), make(chan struct{})
			go func() {
				defer close(done)
				defer calm()
				tr.work(size, func() bool {
					return raging.Err() == nil && (int(tr.begun.Load()) < cmp.Or(*prs, size.pulls) || !s.weathered.Load())
				})
			}()
			t.Cleanup(func() { <-done })
			s.rage(raging)
			<-done
			t.Logf("seed %d took %s for %d pull requests:%s", *seed, time.Since(start).Round(time.Second), tr.finished.Load(), &tr.tally)
		})
	}
}
