package scenario

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

var (
	seeds = flag.Int("seeds", 3, "how many random histories to play")
	steps = flag.Int("steps", 50, "how many steps a random history has")
)

// TestRandomHistoriesKeepThePromises plays random pushes, labels, results and restarts. After each
// step, only tested commits have landed and only approved heads have been pushed to CI.
func TestRandomHistoriesKeepThePromises(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &history{world: newWorld(t), random: rand.New(rand.NewPCG(uint64(seed), 0)), given: map[string]bool{}}
			h.ci.pause()
			h.commit("release-1", files{"version": "1"})
			h.tamper(rand.New(rand.NewPCG(uint64(seed), 1)))
			for range *steps {
				h.step()
				h.ci.audit()
				h.auditApprovals()
			}
			h.finish()
		})
	}
}

type history struct {
	*world
	random *rand.Rand
	prs    []*pr
	// Each head adds a file of its own, so a candidate's files tell which heads are in it.
	heads int
	// given holds "LABEL BASE FILE" for each label that a reviewer gave a head that has that file.
	given map[string]bool

	mu   sync.Mutex
	late []sandbox.Delivery
}

// tamper doubles some deliveries and holds back others, for a later step to send.
func (h *history) tamper(random *rand.Rand) {
	h.gh.Tamper(func(d sandbox.Delivery) sandbox.Fate {
		h.mu.Lock()
		defer h.mu.Unlock()
		roll := random.IntN(10)
		if roll == 0 && !d.Redelivery {
			h.late = append(h.late, d)
			return sandbox.Fate{Drop: true}
		}
		return sandbox.Fate{Double: roll == 1}
	})
}

func (h *history) sendLate() {
	h.mu.Lock()
	late := h.late
	h.late = nil
	h.mu.Unlock()
	for _, d := range slices.Backward(late) {
		h.gh.Redeliver(d)
	}
}

func (h *history) newFile() files {
	h.heads++
	return files{fmt.Sprint("head-", h.heads): "1"}
}

func (h *history) give(p *pr, user string, labels ...string) {
	for name := range h.gh.Files(widgets, p.head) {
		for _, label := range labels {
			if user == "reviewer" || label != "lgtm" {
				h.given[label+" "+p.base+" "+name] = true
			}
		}
	}
	if h.random.IntN(3) == 0 {
		p.say(user, "/"+strings.ReplaceAll(strings.Join(labels, "\n/"), "approved", "approve"))
	} else {
		p.label(user, labels...)
	}
}

func (h *history) step() {
	h.prs = slices.DeleteFunc(h.prs, func(p *pr) bool { return p.read().State != "open" })
	if len(h.prs) < 3 {
		h.prs = append(h.prs, h.propose(draft{files: h.newFile(), base: "main"}))
		return
	}
	p := h.prs[h.random.IntN(len(h.prs))]
	switch roll := h.random.IntN(20); {
	case roll < 5:
		h.give(p, "reviewer", "lgtm", "approved")
	case roll < 6:
		h.give(p, "writer", "lgtm", "approved")
	case roll < 8:
		p.push(h.newFile())
	case roll < 9:
		p.commit(sandbox.Change{Parent: p.base, Files: h.newFile()})
		p.status("ci", "success")
	case roll < 10:
		// Either may find that the bot has got there first.
		_ = h.gh.Do("reviewer", "DELETE", "/repos/"+widgets+p.issue("/labels/lgtm"), nil, nil)
	case roll < 11:
		base := map[string]string{"main": "release-1", "release-1": "main"}[p.base]
		if h.gh.Do("writer", "PATCH", "/repos/"+widgets+p.pull(""), map[string]string{"base": base}, nil) == nil {
			p.base = base
		}
	case roll < 12:
		h.commit("main", files{fmt.Sprint("direct-", h.random.Int()): "1"})
	case roll < 13:
		h.restart()
	case roll < 14:
		h.sendLate()
	default:
		h.quiet()
		for _, c := range h.ci.candidates() {
			if !c.judged && h.random.IntN(4) > 0 {
				h.ci.finish(c, passIf(h.random.IntN(4) > 0))
			}
		}
	}
	if h.random.IntN(2) == 0 {
		h.later()
	}
}

func (h *history) auditApprovals() {
	for _, c := range h.ci.candidates() {
		base := strings.Split(c.branch, "/")[1]
		for name := range c.files {
			if strings.HasPrefix(name, "head-") && (!h.given["lgtm "+base+" "+name] || !h.given["approved "+base+" "+name]) {
				h.t.Fatalf("%s ran %s, which was not approved for %s", c.branch, name, base)
			}
		}
	}
}

// finish shows that no history leaves the queue stuck: what is approved afresh merges.
func (h *history) finish() {
	h.sendLate()
	h.later()
	for _, p := range h.prs {
		h.give(p, "reviewer", "lgtm", "approved")
		p.say("reviewer", "/queue")
	}
	h.ci.resume()
	h.eventually(func() string {
		h.sendLate()
		i := slices.IndexFunc(h.prs, func(p *pr) bool { return !p.read().Merged })
		if i < 0 {
			return ""
		}
		return fmt.Sprintf("%s has not merged: %+v", h.prs[i], h.prs[i].check().Output)
	})
	h.auditApprovals()
}
