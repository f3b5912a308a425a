package faults

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

const trialResync = 2 * time.Second

// A trial is people working on a few repositories, half of which land through the merge API.
type trial struct {
	hub
	auditor *auditor
	cluster *cluster
	repos   []string
	tally   tally
	// finished counts the pull requests that people are done with.
	finished atomic.Int64
}

func newTrial(t *testing.T, d deployment, repositories int) *trial {
	h := newHub(t)
	tr := &trial{hub: h, auditor: newAuditor(h)}
	for i := range repositories {
		repo := fmt.Sprint("acme/project-", i)
		h.addRepository(repo, []string{"fast-forward", "api"}[i%2])
		tr.repos = append(tr.repos, repo)
	}
	runCI(h)
	d.resync = trialResync
	tr.cluster = newCluster(h, d)
	tr.cluster.start()
	return tr
}

// work opens pull requests for as long as more says so, and sees each to its end. It gives up when
// none has ended for a long time, which a slow machine alone does not bring about.
func (tr *trial) work(stories func(*rand.Rand) story, more func(opened int) bool) {
	const openPerRepository, stuckAfter = 6, 2 * patience
	ctx, giveUp := context.WithCancel(tr.t.Context())
	defer giveUp()
	watchdog := time.AfterFunc(stuckAfter, giveUp)
	defer watchdog.Stop()
	var people errgroup.Group
	people.SetLimit(openPerRepository * len(tr.repos))
	for i := 0; ctx.Err() == nil && more(i); i++ {
		people.Go(func() error {
			r := rand.New(rand.NewPCG(*seed, uint64(i)))
			c := &cast{story: stories(r), ctx: ctx, rand: r, tally: &tr.tally}
			c.file = fmt.Sprint(c.quality, "-", i)
			c.pull = tr.open(pick(r, tr.repos...), c.file)
			if c.play(); ctx.Err() != nil {
				tr.t.Errorf("%s got stuck in %+v with the labels %v, the check %q and the comments %q", c.pull, c.story, c.read().Labels, c.check(), fmt.Sprint(c.thread()))
			}
			tr.finished.Add(1)
			watchdog.Reset(stuckAfter)
			return nil
		})
	}
	_ = people.Wait() // each has told its own
}

// verdict gives the bot some time to finish its writes, and returns what is wrong after that.
func (tr *trial) verdict(grace time.Duration) violations {
	for deadline := time.Now().Add(grace); ; time.Sleep(time.Second) {
		if found := tr.auditor.audit(tr.repos...); len(found) == 0 || time.Now().After(deadline) {
			return found
		}
	}
}

func TestThePromisesHoldInAStorm(t *testing.T) {
	onProcesses(t)
	long, pulls, repositories := *length == "long", 30, 4
	if long {
		pulls, repositories = 500, 8
	}
	for name, d := range map[string]deployment{"sqlite": {}, "postgres": {postgres: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t, d, repositories)
			s := &storm{trial: tr, long: long, rand: rand.New(rand.NewPCG(*seed, 1<<32))}
			raging, calm := context.WithCancel(t.Context())
			start, done := time.Now(), make(chan struct{})
			go func() {
				defer close(done)
				defer calm()
				tr.work(anyStory, func(opened int) bool {
					if opened >= cmp.Or(*prs, pulls) && s.weathered.Load() {
						calm()
					}
					return raging.Err() == nil
				})
			}()
			t.Cleanup(func() { <-done })
			s.rage(raging)
			<-done
			tr.wantNoViolation()
			t.Logf("seed %d took %s:%s", *seed, time.Since(start).Round(time.Second), &tr.tally)
		})
	}
}
