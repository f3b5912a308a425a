package faults

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A cast is the people on one pull request. They know only what GitHub shows, and repeat nothing
// unless the bot asks them to: what it loses stays lost, for the auditor to find.
type cast struct {
	*pull
	story
	project *project
	ctx     context.Context
	rand    *rand.Rand

	// name is empty if the bot opened it. Files and removed are its whole change.
	name    string
	files   files
	removed []string
	// parent is the one that it is stacked on, if any.
	parent *cast

	// given holds the labels that this head has been given, and the owners who have approved it.
	given []string
	// lapsedOn is the last base that the bot has said to have ended the approvals.
	lapsedOn string
	reviewed bool
	// Where reviews admit, lastGiven is when they last reviewed or asked, and lastReview is reviewer's.
	lastGiven  time.Time
	lastReview int64
	// supplied is the check that they last acted on.
	supplied string
	// asked is their last command, until the bot has answered it.
	asked int64
	// ejections is how many they have dealt with.
	ejections int
	// cue is the moment that their regret waits for, if it does.
	cue *cue
}

func (p *project) newCast(ctx context.Context, s story, r *rand.Rand) *cast {
	p.begun.Add(1)
	return &cast{story: s, project: p, ctx: ctx, rand: rand.New(rand.NewPCG(r.Uint64(), 0))}
}

func (c *cast) count(what string) { c.project.tally.add(what) }

// perform acts the story out, and says so if it never ended.
func (c *cast) perform() {
	c.count("pull requests: " + c.quality)
	if c.story.forked {
		c.count("of those: from a fork")
	}
	if c.shape != oneCommit {
		c.count("of those: " + string(c.shape))
	}
	c.play()
	if c.ctx.Err() != nil && c.read().State == "open" || c.ctx.Err() != nil && c.sequel != "" {
		c.count("violations: stuck")
		c.t.Errorf("%s got stuck in %q with %+v. Its check says %q, and its history is:\n%s",
			c.pull, fmt.Sprintf("%+v", c.story), c.project.charter, c.check(), c.project.auditor.chronicle(c.repo).about(c.number))
		c.project.keepEvidence()
	}
	c.project.finished.Add(1)
	c.project.progress()
}

// play goes on until the pull request is merged or closed, or ctx ends.
func (c *cast) play() {
	c.intrude()
	c.begin()
	if c.regret != "" && c.moment != soon {
		c.cue = c.project.prompter.add(c.cueFor(c.moment))
		defer c.project.prompter.remove(c.cue)
	}
	c.give(requiredLabels)
	switch {
	case c.prelude == "/hold":
		c.dawdle(2 * time.Second)
		c.say("/unhold")
	case c.regret != "" && c.moment == soon:
		c.dawdle(time.Second)
		c.reconsider(func() {})
	}
	for c.await(c.tend) {
		cue := c.cue
		c.cue = nil
		c.reconsider(cue.release)
	}
	if c.cue = nil; c.sequel != "" && c.quality != "bad" {
		c.follow()
	}
}

func (c *cast) dawdle(most time.Duration) { pause(c.ctx, time.Duration(c.rand.Int64N(int64(most)))) }

// glance is how often people who wait look up.
const glance = 500 * time.Millisecond

// await looks at the pull request whenever it has changed, until done. It reports whether it was
// their cue that ended the wait instead.
func (c *cast) await(done func() bool) (cued bool) {
	const longestAway = 5 * time.Second
	var struck chan struct{}
	if c.cue != nil {
		struck = c.cue.struck
	}
	for seen, looked := -1, time.Now(); ; {
		select {
		case <-c.ctx.Done():
			return false
		case <-struck:
			return true
		case <-time.After(glance):
		}
		// A reaction is no news.
		if news := c.project.auditor.news(c.pull); news != seen || c.asked != 0 || time.Since(looked) > longestAway {
			if seen, looked = news, time.Now(); done() {
				return false
			}
		}
	}
}

// awaitAnswer returns the thread once their last command has been answered.
func (c *cast) awaitAnswer() (t thread) {
	c.await(func() bool {
		t = c.thread()
		return t.answered(c.asked)
	})
	c.asked = 0
	return t
}

func (c *cast) begin() {
	if c.method != "" {
		c.label("queue/merge-method-" + c.method)
	}
	if c.sequel == earlyPick {
		c.say("/cherry-pick " + release)
	}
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
				c.count("people: tries asked for again")
				id = c.say("/try")
			}
			return len(t.with("The try run")) > 0
		})
	}
}

func (c *cast) give(labels []string) {
	if c.project.byReviews {
		c.admit()
		return
	}
	if slices.ContainsFunc(labels, c.gave) {
		c.count("people: approvals asked for again")
	} else if len(c.given) == 0 {
		c.count("people: approvals")
	}
	if c.approval == "" {
		c.label(labels...)
	} else {
		c.asked, labels = c.sayAs(c.approver(), c.approval), requiredLabels
	}
	c.given = append(c.given, labels...)
}

func (c *cast) gave(what string) bool { return slices.Contains(c.given, what) }

// add pushes more files.
func (c *cast) add(change sandbox.Change) {
	maps.Copy(c.files, change.Files)
	c.push(change)
	c.given = nil
}

// rebase makes the whole change again, as one commit on its base.
func (c *cast) rebase() {
	c.push(sandbox.Change{Parent: c.tip(c.repo, c.read().Base.Ref), Files: c.files, Remove: c.removed})
	c.given = nil
}

func (c *cast) close() {
	c.api("writer", "PATCH", c.path(), map[string]string{"state": "closed"}, nil)
}

// tend looks at the pull request, does what the bot asks for, and reports whether it is finished.
func (c *cast) tend() (finished bool) {
	t := c.thread()
	if c.asked != 0 && !t.answered(c.asked) {
		return false
	}
	refused := len(t.repliesTo(c.asked).with("had no effect").where(asksAgain)) > 0
	if c.asked = 0; refused {
		c.forgetOverride()
	}
	live := c.read()
	if live.State != "open" {
		return true
	}
	check, ejections := c.check(), t.with("was ejected")
	if strings.Contains(check, "A new base ended") && c.lapsedOn != live.Base.Ref {
		c.given, c.lapsedOn = nil, live.Base.Ref
	}
	switch missing, owner := c.missing(live, check), c.missingOwner(check); {
	case strings.Contains(check, "needs a rebase"): // its base was rewritten, or its parent reverted
		return c.resolve()
	case strings.Contains(check, "has no queue"): // something below it landed before the next was approved
		if live.Base.Ref != "main" && c.parent.read().State != "open" && c.retarget("main") == nil {
			c.count("people: retargets to follow a parent")
			c.given = nil
		}
	case c.project.byReviews && refused:
		c.request("/queue")
	case c.project.byReviews && c.supply(check):
	case refused:
		c.given = nil
		c.give(requiredLabels)
	case len(missing) > 0:
		c.give(missing)
	case owner != "":
		c.count("people: approvals by an owner who was asked")
		c.asked, c.given = c.sayAs(owner, "/approve"), append(c.given, owner)
	case c.lacksOverride(check):
		c.override()
	case strings.Contains(check, "approving review") && !c.reviewed && !c.project.byReviews:
		c.review("APPROVE", "")
		c.reviewed = true
	case len(ejections) > c.ejections:
		text := ejections[c.ejections].Body
		c.ejections++
		return strings.HasPrefix(text, c.head) && c.ejected(text)
	}
	return false
}

func asksAgain(reply comment) bool {
	return strings.Contains(reply.Body, "repeat it") || strings.Contains(reply.Body, "has no queue")
}

// missing lists the labels that the check asks for, unless it may not have heard of them yet.
func (c *cast) missing(live livePull, check string) []string {
	if c.project.byReviews {
		return nil
	}
	labels := slices.DeleteFunc(slices.Clone(requiredLabels), func(label string) bool {
		return live.has(label) || label == "approved" && c.project.owners
	})
	fresh := slices.ContainsFunc(labels, func(label string) bool { return !c.gave(label) })
	if fresh && strings.Contains(check, "It needs") || strings.Contains(check, "approve it again") || strings.Contains(check, "the new head needs one") {
		return labels
	}
	return nil
}

// missingOwner gives an owner whom the check asks for, and who has not approved this head.
func (c *cast) missingOwner(check string) string {
	_, asked, _ := strings.Cut(check, " Ask ")
	for _, owner := range approvers {
		if strings.Contains(asked, "`"+owner+"`") && !c.gave(owner) && !c.project.byReviews {
			return owner
		}
	}
	return ""
}

// resolve deals with a conflict. Nobody cares to rebase the bot's own pull requests.
func (c *cast) resolve() (closed bool) {
	if c.name == "" {
		c.close()
		return true
	}
	c.count("people: rebases")
	c.rebase()
	return false
}

func (c *cast) ejected(why string) (closed bool) {
	if strings.Contains(why, "rebase") {
		c.count("ejections: unfit for a rebase")
		return c.resolve()
	}
	c.count("ejections: " + c.quality)
	switch inherited := slices.ContainsFunc(slices.Collect(maps.Keys(c.Blobs(c.repo, c.head))), isBad); {
	case c.quality == "bad" && c.mended:
		marker := c.marker()
		delete(c.files, marker)
		c.add(sandbox.Change{Remove: []string{marker}})
		c.quality = "good"
	case c.quality == "bad":
		c.close()
		return true
	case inherited: // from its parent, before that was mended
		return c.resolve()
	default:
		c.asked = c.say("/retry")
	}
	return false
}

var pickOutcome = regexp.MustCompile(`#(\d+) is open|it conflicts|: nothing to |it failed`)

// follow sees the sequel through, once the pull request has landed.
func (c *cast) follow() {
	c.await(c.hasReceipt)
	switch c.sequel {
	case latePick:
		c.say("/cherry-pick " + release)
	case revert:
		c.say("/revert")
	}
	var outcome []string
	c.await(func() bool {
		for _, report := range c.thread().with(picksMarker) {
			outcome = pickOutcome.FindStringSubmatch(report.Body)
		}
		return outcome != nil
	})
	if outcome == nil || outcome[1] == "" {
		return
	}
	next := c.project.newCast(c.ctx, story{quality: "opened by the bot", approval: c.approval}, c.rand)
	next.pull = &pull{hub: c.hub, repo: c.repo}
	next.number, _ = strconv.Atoi(outcome[1]) // digits
	next.head = next.read().Head.SHA
	next.report(c.repo, next.head, true)
	next.perform()
}
