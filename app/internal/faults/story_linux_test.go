package faults

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A story is what becomes of one pull request.
type story struct {
	// quality is "good", "bad" or "flaky".
	quality string
	// mended has the author fix a bad one once it is ejected, instead of closing it.
	mended bool
	shape  shape
	forked bool
	// folder is where its files are, and so says who owns them.
	folder string
	// method, if any, is asked for by a label.
	method string

	// prelude is a command that is given before the approval, if any.
	prelude string
	// approval is the comment that approves it, or "" for labels. Where reviews admit, it is how it is asked for.
	approval string
	twist    twist
	// bump makes it a bot's update of a dependency.
	bump bool
	// red has its own check fail, for an admin to override.
	red bool
	// byLodger has the approval come from an owner without write access. Intruder, if any, tries first.
	byLodger bool
	intruder string
	// regret, if any, comes after the approval.
	regret regret
	moment moment
	// sequel, if any, asks the bot for a pull request of its own.
	sequel sequel

	// above is the pull request that is stacked on this one, if any.
	above *story
}

// A shape is how a pull request's commits make its change.
type shape string

const (
	oneCommit      shape = ""
	twoCommits     shape = "of two commits"
	withMerge      shape = "with a merge among its commits"
	withDiscard    shape = "with a merge that discards its side"
	editingParent  shape = "that edits its parent's file"
	deletingParent shape = "that deletes its parent's file"
)

type sequel string

const (
	earlyPick sequel = "a cherry-pick before the merge"
	latePick  sequel = "a cherry-pick after the merge"
	revert    sequel = "a revert"
)

// anyStory draws a pull request or, one time in seven, a stack of two to four.
func anyStory(r *rand.Rand, c charter) story {
	s := loneStory(r, c)
	if r.IntN(7) == 0 {
		for range 1 + r.IntN(3) {
			s = stack(r, loneStory(r, c), s)
		}
	}
	return s
}

func loneStory(r *rand.Rand, c charter) story {
	s := story{
		quality: "good", mended: r.IntN(2) == 0, forked: r.IntN(6) == 0, folder: pick(r, "", "", "api/"),
		shape:    pick(r, oneCommit, oneCommit, oneCommit, oneCommit, oneCommit, twoCommits, twoCommits, twoCommits, withMerge, withDiscard),
		prelude:  pick(r, "", "", "", "", "", "", "", "", "/status", "/assign", "/try", "/hold"),
		approval: pick(r, "", "", "/queue", "/lgtm\n/approve"),
	}
	if s.approval == "/queue" && r.IntN(3) == 0 {
		s.approval = "/queue alone"
	}
	if r.IntN(8) == 0 {
		s.quality = pick(r, "bad", "flaky")
	}
	if r.IntN(6) == 0 {
		s.method = pick(r, methods...)
	}
	if s.prelude != "/hold" && r.IntN(5) < 2 {
		s.regret, s.moment = pick(r, regrets...), pick(r, soon, soon, building, building, landing, landing, vouching, moving)
	}
	if s.regret == approveCancel && c.owners { // another owner's approval might be enough
		s.regret = lgtmCancel
	}
	if c.picks && s.regret != retarget && r.IntN(6) == 0 {
		s.sequel = pick(r, earlyPick, latePick, revert)
	}
	if c.inputs {
		s.folder = anyFolder(r, s.quality)
	}
	if c.byReviews {
		s = withReviews(s, r, c)
	}
	return withProw(s, r, c)
}

// stack puts one story on another, and takes out of each what a stack rules out.
func stack(r *rand.Rand, below, above story) story {
	below.forked, below.mended = false, true
	if below.regret == retarget {
		below.regret = forcePush
	}
	switch above.regret { // its base has no queue
	case retarget:
		above.regret = push
	case freeze:
		above.regret = freezeAside
	}
	if above.prelude == "/try" {
		above.prelude = ""
	}
	above.shape = pick(r, above.shape, editingParent, deletingParent)
	if above.bump { // following its parent is a change of base by someone else
		above.bump, above.folder = false, ""
	}
	below.above = &above
	return below
}

// stage opens a story's pull requests, from the bottom up.
func (p *project) stage(ctx context.Context, bottom story, name string, r *rand.Rand) (casts []*cast) {
	base, from := "main", p.tip(p.repo, "main")
	if bottom.regret == retarget { // or it would take all of main with it
		from = p.root
	}
	var parent *cast
	for s := &bottom; s != nil; s = s.above {
		c := p.newCast(ctx, *s, r)
		c.name = fmt.Sprintf("%s%c", name, 'a'+len(casts))
		c.pull = &pull{hub: p.hub, repo: p.repo, branch: branchPrefix + c.name, head: from, forked: s.forked, bumped: s.bump, red: s.red}
		c.parent = parent
		c.write()
		c.propose(base)
		parent, base, from, casts = c, c.branch, c.head, append(casts, c)
	}
	if len(casts) > 1 {
		p.tally.add(fmt.Sprintf("stacks: %d deep", len(casts)))
	}
	return casts
}

// file is the one that every head of the pull request adds. Its marker tells CI its quality.
func (c *cast) file() string   { return c.folder + c.name }
func (c *cast) marker() string { return c.folder + c.quality + "-" + c.name }

// write makes the first commits.
func (c *cast) write() {
	from := c.head
	c.files = files{c.file(): c.name + "\n"}
	if c.quality != "good" {
		c.files[c.marker()] = c.name + "\n"
	}
	switch c.shape {
	case editingParent:
		c.files[c.parent.file()] = "edited by " + c.name + "\n"
	case deletingParent:
		c.removed = []string{c.parent.file()}
	}
	c.push(sandbox.Change{Files: c.files, Remove: c.removed})

	first, extra := c.head, files{c.file() + "-extra": c.name + "\n"}
	switch c.shape {
	case twoCommits:
		c.add(sandbox.Change{Files: extra})
	case withMerge:
		c.add(sandbox.Change{Parent: from, Files: extra})
		c.push(sandbox.Change{Parent: first, Merge: c.head})
	case withDiscard:
		unseen := "api/unseen-" + c.name
		c.push(sandbox.Change{Parent: from, Files: files{unseen: c.name + "\n"}})
		c.push(sandbox.Change{Parent: first, Merge: c.head, Remove: []string{unseen}})
	}
}
