package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/internal/wildcard"
)

// way is one set of conditions under which the other queue merges. Tide and Mergify allow several,
// of which any one suffices. The rules have one for each branch: leaving out the others is
// stricter, where blending them could be looser.
type way struct {
	from *value
	// only and except are branches or patterns. Without any, it holds on every branch.
	only, except []string
	authors      []string
	labels       []labelNeed
	blocking     []string
	reviews      int
	// ownChecks must pass on the pull request, and queueChecks on the candidate.
	ownChecks, queueChecks []string
	// unasked says that it merges with nobody's request.
	unasked bool
	// extra and losses take effect if the way is chosen.
	extra  settings
	losses []Loss
}

// labelNeed is met by any one of its labels.
type labelNeed struct {
	anyOf []string
	from  *value
	// gate says that not even a writer's command could do without it.
	gate bool
}

// maxWays bounds the cost of choosing among ways.
const maxWays = 1000

var errTooManyWays = fmt.Errorf("the file has more than %d ways to merge; remove those that are not in use", maxWays)

// and returns the way that needs both. Where they set the same key, the second wins.
func (w way) and(other way) way {
	both := way{
		from: cmp.Or(w.from, other.from), reviews: max(w.reviews, other.reviews), unasked: w.unasked || other.unasked,
		except: slices.Concat(w.except, other.except), labels: slices.Concat(w.labels, other.labels),
		blocking: slices.Concat(w.blocking, other.blocking), losses: slices.Concat(w.losses, other.losses),
		ownChecks: slices.Concat(w.ownChecks, other.ownChecks), queueChecks: slices.Concat(w.queueChecks, other.queueChecks),
		only: common(w.only, other.only), authors: common(w.authors, other.authors), extra: settings{},
	}
	maps.Copy(both.extra, w.extra)
	maps.Copy(both.extra, other.extra)
	return both
}

// cross returns the ways that need one of each list. Past the limit it leaves some out, which is stricter.
func cross(as, bs []way) (ways []way) {
	for _, a := range as {
		for _, b := range bs {
			if both := a.and(b); (both.only == nil || len(both.only) > 0) && len(ways) < maxOverrides {
				ways = append(ways, both)
			}
		}
	}
	return ways
}

// common returns names and patterns that both lists allow. Nil allows all, and an empty list none.
func common(a, b []string) []string {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return slices.DeleteFunc(slices.Concat(a, b), func(name string) bool { return !matches(a, name) || !matches(b, name) })
}

// holdsOn reports whether the way is open on a branch, or on all that a pattern matches.
// The branch "" stands for those that the file does not name.
func (w way) holdsOn(branch string) bool {
	if branch == "" {
		return w.only == nil
	}
	excepted := slices.ContainsFunc(w.except, func(pattern string) bool { return wildcard.Overlap(pattern, branch) })
	return !excepted && (w.only == nil || matches(w.only, branch))
}

// oddness is lowest for the way that ordinary pull requests take, rather than a bot's or a shortcut.
func (w way) oddness() []int {
	reviewed := w.reviews > 0 || slices.ContainsFunc(w.labels, func(need labelNeed) bool {
		return slices.Contains(defaults.Labels.Required, need.anyOf[0])
	})
	return []int{count(w.authors != nil), count(!reviewed), count(len(w.ownChecks)+len(w.queueChecks) == 0), len(w.labels), count(w.hasGaps())}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (w way) hasGaps() bool {
	return slices.ContainsFunc(w.losses, func(l Loss) bool { return l.Restricting })
}

func leastOdd(a, b way) int { return slices.Compare(a.oddness(), b.oddness()) }

// admission writes what approves a pull request on a branch. The rivals are the ways that were
// not chosen there, and it returns those of them that it carries over all the same.
type admission func(d *draft, s settings, chosen way, rivals []way) []way

// choose gives each branch the most ordinary way that is open on it, and reports the others.
func (d *draft) choose(ways []way, admit admission) error {
	if len(ways) > maxWays {
		return errTooManyWays
	}
	// A way for some authors serves everybody only if there is no other, and is then reported.
	forEverybody := slices.ContainsFunc(ways, func(w way) bool { return w.authors == nil })
	eligible := func(w way) bool { return w.authors == nil || !forEverybody }
	branches := []string{""}
	for _, w := range ways {
		named := w.except // a bot's way opens no branch, but one that it leaves out must not get it from the top level
		if eligible(w) {
			named = slices.Concat(w.only, w.except)
		}
		for _, branch := range named {
			if !slices.Contains(branches, branch) && len(branches) <= maxOverrides {
				branches = append(branches, branch)
			}
		}
	}
	if len(branches) > maxOverrides {
		return errTooManyBranches
	}
	slices.SortStableFunc(ways, leastOdd)
	twoLists := slices.ContainsFunc(ways, func(w way) bool { return !slices.Equal(w.ownChecks, w.queueChecks) })
	carried := map[*value]bool{}
	var general *way
	var served []string
	for _, branch := range branches {
		open := slices.DeleteFunc(slices.Clone(ways), func(w way) bool { return !w.holdsOn(branch) })
		if len(open) == 0 || !eligible(open[0]) {
			if general != nil {
				d.losses = append(d.losses, general.from.loss("it leaves out the branch "+strconv.Quote(branch)+
					", which the rules can do only by listing all the others in branches", true))
			}
			continue
		}
		chosen, s := open[0], settings{}
		d.write(s, chosen, twoLists)
		for _, w := range append(admit(d, s, chosen, open[1:]), chosen) {
			carried[w.from] = true
		}
		if len(served) == 0 {
			maps.Copy(d.top, s)
		}
		if branch == "" {
			general = &chosen
		} else {
			maps.Copy(d.on(branch), s)
		}
		served = append(served, branch)
	}
	if served == nil {
		return errors.New("the conditions for merging hold on no branch that import can name; write the rules by hand")
	}
	if general == nil {
		d.serve(served, ways[0].from)
	}
	for _, w := range ways {
		if !carried[w.from] {
			d.losses = append(d.losses, w.from.loss("a branch has one way into the queue, so these pull requests need what the others need", false))
		}
	}
	return nil
}

func (d *draft) serve(branches []string, from *value) {
	d.branches = branches
	d.top.set("branches", list(branches), from)
}

// write sets what a way needs, other than its approval.
func (d *draft) write(s settings, w way, twoLists bool) {
	d.losses = append(d.losses, w.losses...)
	if w.authors != nil {
		d.losses = append(d.losses, w.from.loss("it is for some authors only, and the rules are for everybody", true))
	}
	s.block(w.blocking, w.from)
	if len(w.queueChecks) > 0 {
		s.set("checks.queue", list(w.queueChecks), w.from)
	}
	if twoLists && len(w.ownChecks)+len(w.queueChecks) > 0 {
		s.set("checks.pull_request", list(w.ownChecks), w.from)
	}
	maps.Copy(s, w.extra)
}

// block adds to the standard blocking labels, which the queue's own commands rely on.
func (s settings) block(labels []string, from *value) {
	more := slices.DeleteFunc(slices.Clone(labels), defaults.Labels.Blocks)
	s.set("labels.blocking", list(slices.Concat(defaults.Labels.Blocking, more)), from)
}

// byReviews admits with reviews and a writer's request, such as one of these labels.
func (d *draft) byReviews(s settings, reviews int, labels []string, from *value) {
	s.set("admission.by", "reviews", from)
	s.set("admission.reviews", strconv.Itoa(reviews), from)
	s.set("admission.labels", list(labels), from)
	if len(labels) > 0 {
		d.note("Anyone with write access asks for the queue with a label of admission.labels, or without it by /queue or the auto-merge button.")
	} else {
		d.note("Anyone with write access asks for the queue with /queue or the auto-merge button.")
	}
	if reviews == 0 {
		d.note("The file asks for no review, so only the branch's protection does. admission.reviews can ask for more.")
	}
}

// automaticEntry writes an entry of admission.automatic for a bot's way, if the chosen way
// needs all that the bot's does.
func automaticEntry(bot, chosen way) (string, bool) {
	within := func(some, all []string) bool {
		return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
	}
	people := slices.ContainsFunc(bot.authors, func(login string) bool { return !strings.HasSuffix(login, "[bot]") })
	ok := bot.unasked && len(bot.authors) > 0 && !people && !bot.hasGaps() && len(bot.labels) == 0 &&
		within(bot.blocking, chosen.blocking) && within(bot.ownChecks, chosen.ownChecks) && within(bot.queueChecks, chosen.queueChecks)
	return fmt.Sprintf("{authors: %s, reviews: %d}", list(bot.authors), bot.reviews), ok
}
