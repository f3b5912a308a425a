package faults

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A tally counts what happened in a run.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[what]++
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "\n%6d %s", t.counts[what], what)
	}
	return text.String()
}

// A story is what becomes of one pull request.
type story struct {
	// quality is "good", "bad" or "flaky".
	quality string
	// approval is the comment that approves it, or "" for labels.
	approval string
	// prelude is a command that is given before the approval, if any.
	prelude string
	// pushed has the author push after the approval, by force if forced.
	pushed, forced bool
	// regret is how the reviewer stops it for a while, soon after the approval, if at all.
	regret string
	// mended has the author fix a bad one once it is ejected, instead of closing it.
	mended bool
}

// unlabelling is the regret that takes lgtm off by hand.
const unlabelling = "unlabel"

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func anyStory(r *rand.Rand) story {
	s := story{
		quality:  "good",
		approval: pick(r, "", "", "/queue", "/lgtm\n/approve"),
		prelude:  pick(r, "", "", "", "", "/status", "/assign", "/try", "/hold"),
		pushed:   r.IntN(6) == 0, forced: r.IntN(2) == 0, mended: r.IntN(2) == 0,
	}
	if r.IntN(6) == 0 {
		s.quality = pick(r, "bad", "flaky")
	}
	if r.IntN(5) == 0 {
		s.regret = pick(r, unlabelling, "/lgtm cancel", "/dequeue", "/hold")
	}
	return s
}

// A cast is the author and the reviewer of one pull request. They know only what GitHub shows,
// and repeat nothing unless the bot asks them to: what it loses stays lost, for the auditor to find.
type cast struct {
	*pull
	story
	ctx   context.Context
	rand  *rand.Rand
	tally *tally
	file  string

	// given holds the labels that this head has been given.
	given []string
	// asked is their last command, until the bot has answered it.
	asked int64
	// ejections is how many they have dealt with.
	ejections int
}

// play acts the story out, until the pull request is merged or closed or ctx ends.
func (c *cast) play() {
	c.tally.add("pull requests, " + c.quality)
	c.begin()
	c.give(requiredLabels)
	switch {
	case c.prelude == "/hold":
		c.dawdle(2 * time.Second)
		c.say("/unhold")
	case c.pushed:
		c.dawdle(time.Second)
		c.revise()
	case c.regret != "":
		c.dawdle(time.Second)
		c.reconsider()
	}
	c.await(c.tend)
}

// reconsider stops the pull request for longer than a run takes, and lets it go on unless that came too late.
func (c *cast) reconsider() {
	var said int64
	if c.regret != unlabelling {
		said = c.say(c.regret)
	} else if c.Do("reviewer", "DELETE", c.issue("/labels/lgtm"), nil, nil) != nil {
		return // the bot has not put it on yet
	}
	c.tally.add("withdrawals and holds after an approval")
	c.await(func() bool {
		live := c.read()
		return live.State != "open" || said == 0 || c.thread().answered(said) && (c.regret != "/hold" || live.has(holdLabel))
	})
	pause(c.ctx, 2*time.Second)
	switch {
	case c.read().State != "open":
	case c.regret == "/hold":
		c.say("/unhold")
	default:
		c.given = nil
		c.give(requiredLabels)
	}
}

func (c *cast) dawdle(most time.Duration) { pause(c.ctx, time.Duration(c.rand.Int64N(int64(most)))) }

func (c *cast) await(done func() bool) {
	for pause(c.ctx, time.Second) {
		if done() {
			return
		}
	}
}

func (c *cast) begin() {
	if c.prelude == "" {
		return
	}
	id := c.say(c.prelude)
	switch c.prelude {
	case "/hold":
		c.await(func() bool { return c.read().has(holdLabel) })
	case "/try":
		c.await(func() bool {
			t := c.thread()
			if len(t.repliesTo(id).with("repeat it")) > 0 {
				c.tally.add("tries asked for again")
				id = c.say("/try")
			}
			return len(t.with("The try run")) > 0
		})
	}
}

func (c *cast) give(labels []string) {
	if slices.ContainsFunc(labels, func(label string) bool { return slices.Contains(c.given, label) }) {
		c.tally.add("approvals asked for again")
	} else if len(c.given) == 0 {
		c.tally.add("approvals")
	}
	if c.approval == "" {
		c.label(labels...)
		c.given = append(c.given, labels...)
	} else {
		c.asked, c.given = c.say(c.approval), requiredLabels
	}
}

func (c *cast) revise() {
	change := sandbox.Change{Files: files{fmt.Sprint("revision-", c.number): "revised\n"}}
	if c.forced {
		c.tally.add("force-pushes after an approval")
		change.Parent, change.Files[c.file] = "main", c.file+"\n"
	} else {
		c.tally.add("pushes after an approval")
	}
	c.push(change)
	c.given = nil
}

// tend looks at the pull request, does what the bot asks for, and reports whether it is finished.
func (c *cast) tend() (finished bool) {
	t := c.thread()
	if c.asked != 0 && !t.answered(c.asked) {
		return false
	}
	refused := len(t.repliesTo(c.asked).with("repeat it")) > 0
	c.asked = 0
	live, check := c.read(), c.check()
	missing := slices.DeleteFunc(slices.Clone(requiredLabels), live.has)
	fresh := slices.ContainsFunc(missing, func(label string) bool { return !slices.Contains(c.given, label) })
	switch {
	case live.State != "open":
		return true
	case strings.Contains(check, "needs a rebase"): // it was made from a commit that was then forced off the base
		c.tally.add("rebases")
		c.push(sandbox.Change{Parent: "main", Files: files{c.file: c.file + "\n"}})
		c.given = nil
	case refused:
		c.give(requiredLabels)
	case len(missing) > 0 && (fresh && strings.Contains(check, "It needs") ||
		strings.Contains(check, "approve it again") || strings.Contains(check, "approve the new head")):
		c.give(missing)
	case len(t.with("was ejected")) > c.ejections:
		c.ejections++
		return strings.HasPrefix(t.with("was ejected")[c.ejections-1].Body, c.head) && c.ejected()
	}
	return false
}

func (c *cast) ejected() (closed bool) {
	c.tally.add("ejections, " + c.quality)
	switch {
	case c.quality != "bad":
		c.asked = c.say("/retry")
	case c.mended:
		mended := fmt.Sprint("mended-", c.number)
		c.push(sandbox.Change{Remove: []string{c.file}, Files: files{mended: mended + "\n"}})
		c.quality, c.file, c.given = "good", mended, nil
	default:
		c.api("writer", "PATCH", c.path(), map[string]string{"state": "closed"}, nil)
		return true
	}
	return false
}

// dice are seeded, and safe for concurrent use.
type dice struct {
	mu   sync.Mutex
	rand *rand.Rand
}

func newDice(stream uint64) *dice { return &dice{rand: rand.New(rand.NewPCG(*seed, ^stream))} }

func (d *dice) roll(sides int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rand.IntN(sides)
}

func (d *dice) upTo(most time.Duration) time.Duration { return time.Duration(d.roll(int(most))) }

// runCI tests each candidate within a second, until the test ends. A bad file fails it, and a
// flaky one that has not landed yet does so two times in five.
func runCI(h hub) {
	ctx, dice := h.t.Context(), newDice(0)
	var mu sync.RWMutex // held to read while a run reports
	h.t.Cleanup(mu.Lock)
	h.OnRefUpdate(func(u sandbox.RefUpdate) {
		if !isCandidate(u.Ref) || u.New == "" {
			return
		}
		landed, unlucky, green := h.Files(u.Repo, "main"), dice.roll(5) < 2, true
		for file := range h.Files(u.Repo, u.New) {
			green = green && !isBad(file) && (!isFlaky(file) || landed[file] != "" || !unlucky)
		}
		time.AfterFunc(200*time.Millisecond+dice.upTo(800*time.Millisecond), func() {
			if ctx.Err() == nil && mu.TryRLock() {
				defer mu.RUnlock()
				h.report(u.Repo, u.New, green)
			}
		})
	})
}
