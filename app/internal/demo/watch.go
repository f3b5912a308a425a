package demo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/app/internal/demo/stage"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// The pace of the traffic, in lengths of a run.
const (
	arrivalGap = 0.5
	flakeGap   = 14
	fixDelay   = 4
	waitDelay  = 7
)

// mostOpen keeps pull requests from piling up without end behind a freeze.
const mostOpen = 40

// Watch keeps pull requests coming until ctx ends.
func Watch(ctx context.Context, o Options) error { return watch(ctx, o, 8*time.Second) }

func watch(ctx context.Context, o Options, run time.Duration) (err error) {
	shop, err := openShop(ctx, o, run)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, shop.Close()) }()
	t := &traffic{
		shop: shop, narrator: newNarrator(shop.Stage, o), run: run,
		rng: rand.New(rand.NewPCG(1, 2)), fixes: map[queue.Number]stage.Proposal{},
	}
	if err := shop.Serve(ctx, t); err != nil {
		return err
	}
	t.line(t.paint(bold, "Dashboard: "+shop.URL+"/repos/"+stage.Repo))
	t.line("Sign in as admin, writer or reviewer to freeze, dequeue and retry. Ctrl-C ends the demo.")
	t.line("")
	// The dashboard has something of each kind to show from the start.
	for _, arrive := range []arrival{t.good, t.good, t.good, t.unreviewed, t.good, t.held, t.broken, t.good, t.draft} {
		if err := t.arrive(arrive); err != nil {
			return err
		}
	}
	t.repeat(arrivalGap, func() error { return t.arrive(t.draw()) })
	t.repeat(flakeGap, shop.flake)

	if err := shop.Play(ctx, func() bool { return false }); ctx.Err() == nil {
		return err
	}
	t.heading(fmt.Sprintf("%d merged and %d ejected, with %d CI runs.", len(t.merged), len(t.ejected), t.runs))
	return nil
}

// traffic is the script of a team that never goes home.
type traffic struct {
	shop *shop
	*narrator
	run time.Duration
	rng *rand.Rand
	// opened counts the pull requests so far, and closed those that were given up.
	opened, closed int
	// fixes holds what the author of each broken pull request will push once it is ejected.
	fixes map[queue.Number]stage.Proposal
}

// An arrival opens a proposal in some state, and arranges what becomes of it.
type arrival func(stage.Proposal) error

// after schedules f for about so many run lengths from now.
func (t *traffic) after(runs float64, f func() error) {
	t.shop.After(time.Duration(runs*(0.5+t.rng.Float64())*float64(t.run)), f)
}

func (t *traffic) repeat(gap float64, f func() error) {
	t.after(gap, func() error {
		t.repeat(gap, f)
		return f()
	})
}

// Happened has the authors of ejected pull requests respond.
func (t *traffic) Happened(m state.Moment) error {
	if fix, broken := t.fixes[m.PR]; broken && m.Kind == state.MomentEjected {
		delete(t.fixes, m.PR)
		t.after(fixDelay, func() error { return t.mend(m.PR, fix) })
	} else if m.Kind == state.MomentEjected {
		t.after(fixDelay, func() error { return t.shop.Comment(stage.Reviewer, m.PR, "/retry") })
	}
	return t.narrator.Happened(m)
}

func (t *traffic) draw() arrival {
	odd := []arrival{t.broken, t.unreviewed, t.held, t.draft, t.unfinished, t.mistyped, t.outdated}
	if i := t.rng.IntN(4 * len(odd)); i < len(odd) {
		return odd[i]
	}
	return t.good
}

func (t *traffic) arrive(arrive arrival) error {
	if t.opened-t.closed-len(t.merged) >= mostOpen {
		return nil
	}
	t.opened++
	return arrive(chore(t.opened))
}

func (t *traffic) good(p stage.Proposal) error {
	_, err := t.openApproved(p)
	return err
}

func (t *traffic) openApproved(p stage.Proposal) (queue.Number, error) {
	number, err := t.open(p)
	if err != nil {
		return 0, err
	}
	return number, t.shop.Approve(number)
}

// broken passes its own check, and fails in the queue.
func (t *traffic) broken(p stage.Proposal) error {
	number, err := t.openApproved(withFile(p, "lib/tax.sh", "tax() { echo $(($1 / 20)); }\n"))
	t.fixes[number] = p
	return err
}

func (t *traffic) unreviewed(p stage.Proposal) error {
	number, err := t.open(p)
	if err != nil {
		return err
	}
	t.waits(number, func() error { return t.shop.Label(stage.Reviewer, number, "approved") })
	return t.shop.Label(stage.Reviewer, number, "lgtm")
}

func (t *traffic) held(p stage.Proposal) error {
	number, err := t.open(p)
	if err != nil {
		return err
	}
	t.waits(number, func() error { return t.shop.Comment(p.Author, number, "/unhold") })
	return errors.Join(t.shop.Comment(p.Author, number, "/hold until support has been told"), t.shop.Approve(number))
}

// draft is given up in the end.
func (t *traffic) draft(p stage.Proposal) error {
	p.Draft = true
	number, err := t.open(p)
	t.waits(number, func() error {
		t.closed++
		return t.shop.Edit(p.Author, number, "state", "closed")
	})
	return err
}

func (t *traffic) unfinished(p stage.Proposal) error {
	title := p.Title
	p.Title = "WIP: " + title
	number, err := t.openApproved(p)
	t.titles[number] = title
	t.waits(number, func() error { return t.shop.Edit(p.Author, number, "title", title) })
	return err
}

// mistyped fails its own check.
func (t *traffic) mistyped(p stage.Proposal) error {
	number, err := t.openApproved(withFile(p, "lib/price.sh", "price() { echo $(($1 * 250));\n"))
	t.waits(number, func() error { return t.mend(number, p) })
	return err
}

// outdated was begun long ago, and conflicts with the first pull request.
func (t *traffic) outdated(p stage.Proposal) error {
	old := withFile(p, notePath(1), p.Title+"\n")
	old.From = t.shop.firstCommit
	number, err := t.openApproved(old)
	t.waits(number, func() error { return t.mend(number, p) })
	return err
}

// waits tells why a pull request is not queued, and later does what it is waiting for.
func (t *traffic) waits(number queue.Number, then func() error) {
	t.after(waitDelay, then)
	t.after(arrivalGap, func() error {
		live, err := t.shop.State()
		if i := slices.IndexFunc(live.Pulls, func(p *state.Pull) bool { return p.Number == number && len(p.Blockers) > 0 }); i >= 0 {
			t.waiting(live.Pulls[i])
		}
		return err
	})
}

// mend pushes a fix. The push costs the pull request its labels, so the reviewer looks again.
func (t *traffic) mend(number queue.Number, fix stage.Proposal) error {
	t.event(plain, "pushed", number.String(), "a fix, which needs a fresh approval")
	t.after(1, func() error { return t.shop.Approve(number) })
	return t.shop.Push(fix)
}

func withFile(p stage.Proposal, path, content string) stage.Proposal {
	files := map[string]string{path: content}
	maps.Copy(files, p.Files)
	p.Files = files
	return p
}

// chore makes up the nth pull request. The lists' lengths share no factor, so titles are slow to repeat.
func chore(n int) stage.Proposal {
	deeds := []string{
		"Speed up the %s", "Translate the %s into French", "Fix a typo in the %s", "Cache the %s", "Make the %s fit small screens",
		"Log errors in the %s", "Remove dead code from the %s", "Add a dark theme to the %s", "Document the %s",
		"Handle an empty %s", "Show sale prices in the %s",
	}
	things := []string{
		"checkout page", "order history", "search box", "shopping cart", "invoice", "stock report", "wish list",
		"returns form", "catalogue", "receipt mail", "product gallery", "admin panel", "newsletter",
	}
	thing := things[n%len(things)]
	title := fmt.Sprintf(deeds[n%len(deeds)], thing)
	return stage.Proposal{
		Author: []string{stage.Writer, stage.Admin}[n%2], Branch: fmt.Sprint(strings.ReplaceAll(thing, " ", "-"), "-", n),
		Title: title, Body: "Part of this quarter's work on the " + thing + ".", Files: map[string]string{notePath(n): title + "\n"},
	}
}

func notePath(n int) string { return fmt.Sprintf("changes/%d.txt", n) }
