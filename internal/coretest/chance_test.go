package coretest

import (
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

// chance plays the people, CI, the network and the machine in one random history.
type chance struct {
	*world
	rng *rand.Rand
	troubles
	root                *commit
	byReviews, byInputs bool
	// anyLost says that only a resync can put the server right.
	anyLost bool
	// outage is how CI answers while it is down: never, or with a failure or a cancellation.
	outage     queue.CheckState
	outageEnds time.Time
	githubDown time.Time
}

// troubles are the odds of each kind. A history has only some, or they would drown each other.
type troubles struct {
	late, doubled, lost, failed, killed, raced, flaky float64
}

// play runs the history of a seed to its end, or to the first broken promise.
func play(seed uint64) *world {
	c := &chance{rng: rand.New(rand.NewPCG(seed, 0)), byReviews: seed%3 == 0, byInputs: seed%4 == 0}
	rules := c.rules()
	c.world = newWorld(files{config.RulesPaths[0]: rules})
	if c.audit.byReviews = c.byReviews; c.byReviews {
		c.github.protection = queue.Protection{Checks: []queue.RequiredCheck{{Name: queue.CheckName}}}
	}
	c.troubles = troubles{
		late: pick(c, 0, 0.1, 0.4), doubled: pick(c, 0, 0.1), lost: pick(c, 0, 0, 0.1), failed: pick(c, 0, 0.02, 0.15),
		killed: pick(c, 0, 0.2), raced: pick(c, 0, 0.1, 0.3), flaky: pick(c, 0, 0, 0.1),
	}
	c.tell("the rules are %q, and the odds %+v", rules, c.troubles)
	c.root, c.audit.readsWords = c.github.branches["main"], true
	c.github.branches["release-1"] = c.root
	c.github.send, c.github.weather, c.ci.take = c.deliver, c.weather, c.test
	if c.audit.byInputs = c.byInputs; c.byInputs {
		c.ci.take = c.testEach
	}
	func() {
		defer func() {
			if cause := recover(); cause != nil {
				c.audit.fail(nothingStalls, "panic: %v\n%s", cause, debug.Stack())
			}
		}()
		c.storm()
		c.calm()
	}()
	return c.world
}

func (c *chance) rules() string {
	rules := "checks: {queue: [ci]}\n"
	if c.byInputs {
		rules = fmt.Sprintf(inputRules, c.odds(0.8))
	}
	rules += fmt.Sprintf("slots: %d\nmax_batch: %d\nmerge: {method: %s, landing: %s}\n",
		pick(c, 1, 2, 4), pick(c, 1, 3, 40), pick(c, "merge", "merge", "squash", "rebase"), pick(c, "auto", "fast-forward", "api"))
	if c.byReviews {
		rules += byReviews
	}
	return rules
}

func (c *chance) storm() {
	c.server.start()
	at := time.Minute
	for range 15 + c.rng.IntN(30) {
		at += c.upTo(pick(c, time.Second, 10*time.Second, time.Minute, 5*time.Minute))
		c.after(at, c.happen)
	}
	for end := c.now.Add(at + 10*time.Minute); c.audit.broken == "" && c.step(end); {
		c.server.mortal = c.odds(c.killed)
	}
}

// calm mends everything. Unless a delivery was lost, the server must finish with no resync.
func (c *chance) calm() {
	c.tell("all works again")
	c.troubles, c.server.mortal = troubles{}, false
	c.github.commit("main", files{"bad-base": ""})
	c.runUntilQuiet(24 * time.Hour)
	if c.anyLost {
		c.resync()
		c.runUntilQuiet(24 * time.Hour)
	}
	if len(c.server.inbox) > 0 {
		c.audit.fail(nothingStalls, "a delivery is never heard: %+v", c.server.inbox[0])
	}
	c.audit.atRest(c.server.status)
}

func pick[T any](c *chance, from ...T) T { return from[c.rng.IntN(len(from))] }

func (c *chance) odds(p float64) bool { return c.rng.Float64() < p }

func (c *chance) upTo(d time.Duration) time.Duration { return time.Duration(c.rng.Int64N(int64(d))) }

func (c *chance) deliver(d *delivery) {
	arrive := func(delay time.Duration) {
		c.after(delay, func() {
			if delay > time.Second && len(d.words) > 0 {
				c.tell("    the delivery of %s comes", d.words[0])
			}
			c.server.receive(d)
		})
	}
	switch {
	case c.odds(c.lost):
		c.tell("    a delivery is lost: %s %s", d.Kind, d.Label)
		c.anyLost = true
	case c.odds(c.late):
		c.tell("    a delivery is late: %s %s", d.Kind, d.Label)
		arrive(c.upTo(pick(c, 10*time.Second, 10*time.Minute)))
	default:
		arrive(c.upTo(100 * time.Millisecond))
	}
	if c.odds(c.doubled) {
		arrive(c.upTo(10 * time.Minute))
	}
}

// weather gives people their chance during every call, and most of all around a write.
func (c *chance) weather(write bool) error {
	danger := 0.1
	if write {
		danger = 0.4
	}
	if c.odds(c.raced * danger) {
		c.meddle()
	}
	c.advance(c.upTo(300 * time.Millisecond))
	if c.server.mortal && c.odds(danger) {
		panic(crash{})
	}
	if c.now.Before(c.githubDown) {
		return errUnavailable
	}
	if c.odds(c.failed) {
		c.tell("    a call fails")
		return errUnavailable
	}
	return nil
}

func (c *chance) test(r *run) {
	result := passIf(r.files.sound() && !c.odds(c.flaky))
	if c.now.Before(c.outageEnds) {
		result = c.outage
	}
	if result != "" {
		c.ci.report(r.sha, "ci", queue.CheckPending)
		c.after(time.Minute+c.upTo(2*time.Minute), func() { c.ci.finish(r, result) })
	}
}

func (c *chance) resync() {
	c.tell("the server resyncs")
	c.server.resync = true
}

// happen makes one thing happen.
func (c *chance) happen() {
	open := slices.DeleteFunc(slices.Clone(c.github.pulls), func(p *pull) bool { return p.State == queue.PullMerged })
	switch n := c.rng.IntN(100); {
	case n < 18 || len(open) == 0:
		c.open()
	case n < 45:
		c.encourage(pick(c, open...))
	case n < 52:
		c.quarrel(pick(c, open...))
	case n < 75:
		c.disturb(pick(c, open...))
	case n < 88:
		c.govern()
	default:
		c.breakDown()
	}
}

// quarrel has people go to and fro on one matter, faster than deliveries may come.
func (c *chance) quarrel(p *pull) {
	if c.byReviews && c.odds(0.7) {
		c.waver(p)
		return
	}
	label, say := queue.LabelHold, []string{"/hold", "/unhold"}
	switch c.rng.IntN(5) {
	case 0, 1:
		label, say = "lgtm", []string{"/lgtm", "/lgtm cancel"}
	case 2:
		label, say = queue.LabelCritical, []string{"/priority critical", "/priority normal"}
	}
	for range 2 + c.rng.IntN(4) {
		c.after(c.upTo(8*time.Second), func() {
			if c.odds(0.5) {
				p.say(c.someone(p), pick(c, say...))
			} else {
				p.setLabel(c.labeller(), label, !p.HasLabel(label))
			}
		})
	}
}

// meddle aims at a pull request that may be on its way to the branch.
func (c *chance) meddle() {
	approved := slices.DeleteFunc(slices.Clone(c.github.pulls), func(p *pull) bool {
		return p.State != queue.PullOpen || !p.HasLabel("lgtm") && len(p.reviews) == 0 && p.Author != bumper
	})
	if len(approved) > 0 && c.odds(0.8) {
		c.disturb(pick(c, approved...))
	} else if len(approved) > 0 {
		c.govern()
	}
}

func (c *chance) edit() files {
	name := pick(c, "good", "good", "good", "good", "good", "good", "bad", "left", "right", "shared")
	text := fmt.Sprint(len(c.github.commits))
	if name != "shared" {
		name += text
	}
	return files{name: text}
}

func (c *chance) open() {
	author := pick[queue.Login](c, "writer", "writer", "outsider", "triager")
	if c.byReviews && c.odds(0.2) {
		author = bumper
	}
	p := c.github.propose(draft{
		files: c.edit(), on: c.root, author: author, fork: author != "writer" && author != bumper, base: pick[queue.Branch](c, "main", "main", "main", "release-1"),
	})
	if c.odds(0.8) {
		c.after(c.upTo(5*time.Second), func() { c.approve(p) })
	}
}

func (c *chance) someone(p *pull) queue.Login {
	return pick(c, "reviewer", "reviewer", "reviewer", "admin", "admin", p.Author, p.Author, "triager")
}

// labeller is someone whom GitHub lets change labels.
func (c *chance) labeller() queue.Login {
	return pick[queue.Login](c, "reviewer", "reviewer", "admin", "writer", "triager")
}

func (c *chance) approve(p *pull) {
	switch {
	case c.byReviews:
		c.admit(p)
	case c.odds(0.5):
		p.label("reviewer", required...)
	default:
		p.say("reviewer", pick(c, "/queue", "/lgtm\n/approve"))
	}
}

func (c *chance) encourage(p *pull) {
	switch n := c.rng.IntN(10); {
	case p.State == queue.PullClosed && !c.audit.hasLanded(queue.Member{PR: p.Number, Head: p.Head}):
		p.setState(p.Author, queue.PullOpen)
	case n < 5 && p.HasLabel(queue.LabelHold) && c.odds(0.5):
		p.unlabel(c.labeller(), queue.LabelHold)
	case n < 5 && p.HasLabel(queue.LabelHold):
		p.say(c.someone(p), "/unhold")
	case n < 6:
		c.approve(p)
	case n < 7:
		p.label(c.labeller(), pick(c, required...))
	default:
		p.say(c.someone(p), pick(c, "/lgtm", "/approve", "/queue", "/unhold", "/retry", "/try", "/priority critical", "/priority high", "Thanks"))
	}
}

func (c *chance) disturb(p *pull) {
	switch n := c.rng.IntN(22); {
	case c.byReviews && p.State == queue.PullOpen && c.odds(0.6):
		c.unsettle(p)
	case n < 7 || p.State != queue.PullOpen:
		p.say(c.someone(p), pick(c, "/hold", "/hold", "/dequeue", "/lgtm cancel", "/approve cancel", "/priority low"))
	case n < 9:
		p.label(c.labeller(), queue.LabelHold)
	case n < 12:
		p.unlabel(c.labeller(), pick(c, required...))
	case n < 14:
		p.push(c.edit())
	case n < 16:
		p.pushOn(c.root, c.edit())
		p.status("ci", queue.CheckSucceeded)
	case n < 18 && p.Number > 1:
		p.retarget(map[queue.Branch]queue.Branch{"main": "release-1", "release-1": "main"}[p.Base])
	case n < 19:
		p.setState(p.Author, queue.PullClosed)
	case n < 20:
		p.label(c.labeller(), doNotMerge)
		c.after(c.upTo(5*time.Minute), func() { p.unlabel(c.labeller(), doNotMerge) })
	case n < 21:
		p.setLabel(c.labeller(), queue.LabelCritical, !p.HasLabel(queue.LabelCritical))
	default:
		p.setLabel("reviewer", "merge-method/squash", !p.HasLabel("merge-method/squash"))
	}
}

// govern acts on a whole branch. Freezes are written on the first pull request, which is never
// retargeted: the delivery of a comment does not say which base its writer saw.
func (c *chance) govern() {
	gh, first := c.github, c.github.pulls[0]
	lift := func(do func()) {
		if c.odds(0.9) {
			c.after(c.upTo(10*time.Minute), do)
		}
	}
	switch n := c.rng.IntN(10); {
	case n < 2:
		first.say(pick[queue.Login](c, "admin", "admin", "reviewer"), "/freeze the release")
		lift(func() { first.say("admin", "/unfreeze") })
	case n < 4:
		first.say("admin", "/freeze 5m a moment")
	case n < 6:
		gh.block("All is on fire", "merge-blocker")
		lift(gh.unblock)
	case n < 7:
		gh.commit("main", files{config.RulesPaths[0]: c.rules()})
	case n < 9:
		gh.commit("main", files{pick(c, "hotfix", "hotfix", "shared"): fmt.Sprint(len(gh.commits))})
	default:
		gh.commit("main", files{"bad-base": "1"})
		c.after(c.upTo(9*time.Minute), func() { gh.commit("main", files{"bad-base": ""}) })
	}
}

func (c *chance) breakDown() {
	switch c.rng.IntN(7) {
	case 0:
		c.outage, c.outageEnds = pick(c, "", queue.CheckFailed, queue.CheckCancelled), c.now.Add(c.upTo(15*time.Minute))
		c.tell("CI is down until %s, and answers %q", c.outageEnds.Format(time.TimeOnly), c.outage)
	case 1:
		c.githubDown = c.now.Add(c.upTo(5 * time.Minute))
		c.tell("GitHub's API is down until %s", c.githubDown.Format(time.TimeOnly))
	case 2:
		c.server.skew = c.upTo(2*maxSkew) - maxSkew
		c.tell("the server's clock jumps to %v from GitHub's", c.server.skew)
	case 3:
		if c.server.running {
			c.tell("the server stops, and its clock runs on")
			c.server.running = false
			c.after(c.upTo(pick(c, time.Second, time.Minute, 3*time.Hour)), c.server.start)
		}
	default:
		c.resync()
	}
}
