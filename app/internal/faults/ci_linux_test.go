package faults

import (
	"sync"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// ci tests each candidate within a second, until the test ends. A bad file fails it, and a flaky
// one that has not landed yet does so two times in five.
type ci struct {
	*trial
	dice *dice
	// reporting is held to read while a run reports, and for good once the test ends.
	reporting sync.RWMutex
	// passed has "repository file" for each file of a candidate that passed.
	passed sync.Map
}

func newCI(tr *trial) *ci {
	c := &ci{trial: tr, dice: newDice(0)}
	tr.t.Cleanup(c.reporting.Lock)
	tr.OnRefUpdate(func(u sandbox.RefUpdate) {
		if p := tr.project(u.Repo); p != nil && isCandidate(u.Ref) && u.New != "" {
			c.test(p, u)
		}
	})
	return c
}

func (c *ci) hasPassed(repo, file string) bool {
	_, ok := c.passed.Load(repo + " " + file)
	return ok
}

func (c *ci) test(p *project, u sandbox.RefUpdate) {
	landed := c.Blobs(u.Repo, queueOf(u.Ref))
	tree, unlucky := c.Blobs(u.Repo, u.New), c.dice.roll(5) < 2
	var spoilers []string
	for file := range tree {
		if isBad(file) || isFlaky(file) && landed[file] == "" && unlucky {
			spoilers = append(spoilers, file)
		}
	}
	green := len(spoilers) == 0
	steps := []func(){func() { c.report(u.Repo, u.New, green) }}
	if p.inputs {
		steps = c.testEach(p, u, spoilers)
	} else if p.actions {
		steps = c.startWorkflow(p, u, green)
	}
	last := steps[len(steps)-1]
	steps[len(steps)-1] = func() {
		for file := range tree {
			if green && landed[file] == "" {
				c.passed.Store(u.Repo+" "+file, true)
			}
		}
		last()
	}
	c.schedule(p, steps, (200*time.Millisecond+c.dice.upTo(800*time.Millisecond))/time.Duration(len(steps)))
}

// schedule takes the steps of a run, with a pause before each.
func (c *ci) schedule(p *project, steps []func(), pause time.Duration) {
	time.AfterFunc(pause, func() {
		if c.project(p.repo) == nil || !c.reporting.TryRLock() {
			return
		}
		defer c.reporting.RUnlock()
		if steps[0](); len(steps) > 1 {
			c.schedule(p, steps[1:], pause)
		}
	})
}
