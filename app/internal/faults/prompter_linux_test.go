package faults

import (
	"bytes"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A moment is when a regret comes. A clock would seldom hit the gap between the bot's last look at
// a pull request and its move, so all but soon are counted in the bot's calls.
type moment string

const (
	soon     moment = "within a second of the approval"
	building moment = "as a candidate was being made"
	landing  moment = "during the last reading before a landing"
	vouching moment = "as our check turned green" // or else as moving, where that check is not required
	moving   moment = "as the landing reached GitHub"
)

// A cue is a call of the bot, whose answer is held up while people act.
type cue struct {
	pull   *pull
	moment moment
	// Once ready, the bot's next reading of the pull request begins the count.
	ready func() bool
	begun bool
	// skip is how many calls go by first. The move that it waits for ends the count, and is held up before it is done.
	skip int

	struck, released chan struct{}
}

func (c *cast) cueFor(m moment) *cue {
	file := c.file()
	q := &cue{
		pull: c.pull, moment: m, ready: func() bool { return m == building || c.project.ci.hasPassed(c.repo, file) }, skip: math.MaxInt,
		struck: make(chan struct{}), released: make(chan struct{}),
	}
	switch m {
	case building:
		q.skip = c.rand.IntN(6)
	case landing:
		q.skip = c.rand.IntN(16)
	}
	return q
}

func (q *cue) release() { close(q.released) }

// A prompter strikes the cues.
type prompter struct {
	mu   sync.Mutex
	cues []*cue
}

func newPrompter(h hub) *prompter {
	p := &prompter{}
	h.Intercept(func(c sandbox.Call) sandbox.Fault {
		if lands := isMerge(c) || isLanding(c); lands || len(c.Refs) > 0 {
			p.prompt(c, func(q *cue) bool { return q.begun && (lands || q.moment == building) })
		}
		return sandbox.Fault{}
	})
	h.Observe(sandbox.Observer{Exchange: func(e sandbox.Exchange) {
		p.prompt(e.Call, func(q *cue) bool {
			if q.begun = q.begun || e.Method == http.MethodGet && e.Path == q.pull.path() && q.ready(); q.begun && !e.Git {
				q.skip--
			}
			return q.skip < 0 || q.begun && q.moment == vouching && bytes.Contains(e.Body, []byte(`"Landing"`))
		})
	}})
	return p
}

func (p *prompter) add(q *cue) *cue {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cues = append(p.cues, q)
	return q
}

func (p *prompter) remove(q *cue) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cues = slices.DeleteFunc(p.cues, func(other *cue) bool { return other == q })
}

// prompt strikes those of the call's repository that are due, and waits for people to act.
func (p *prompter) prompt(c sandbox.Call, due func(*cue) bool) {
	if !c.App {
		return
	}
	repo, _ := locate(c)
	var struck []*cue
	p.mu.Lock()
	p.cues = slices.DeleteFunc(p.cues, func(q *cue) bool {
		if q.pull.repo == repo && due(q) {
			close(q.struck)
			struck = append(struck, q)
		}
		return closed(q.struck)
	})
	p.mu.Unlock()
	for _, q := range struck {
		select {
		case <-q.released:
		case <-time.After(2 * time.Second): // they have left
		}
	}
}
