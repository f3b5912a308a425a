package coretest

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

// A story is a world in which nothing goes wrong unless the story says so. Calls take a millisecond,
// deliveries and CI no time at all, and each want first lets the server finish what it can.
type story struct {
	*world
	t *testing.T
	// judge decides each run, unless CI is paused.
	judge  func(files) bool
	paused bool
}

// withRules adds to the rules that name the check ci.
func withRules(text string) files {
	return files{config.RulesPaths[0]: "checks: {queue: [ci]}\n" + text}
}

func newStory(t *testing.T, more ...files) *story {
	t.Helper()
	first := withRules("").with(files{"README.md": "widgets\n"})
	for _, edit := range more {
		first = first.with(edit)
	}
	w := &story{world: newWorld(first), t: t, judge: files.sound}
	w.github.weather = w.fair
	w.ci.take = func(r *run) {
		if !w.paused {
			w.ci.finish(r, passIf(w.judge(r.files)))
		}
	}
	t.Cleanup(func() {
		if w.audit.broken != "" {
			t.Error(w.audit.broken)
		}
		if t.Failed() {
			t.Log("\n" + w.story())
		}
	})
	w.server.start()
	w.quiet()
	return w
}

func (w *story) fair(bool) error {
	w.advance(time.Millisecond)
	return nil
}

func (w *story) quiet() { w.runUntilQuiet(time.Minute) }

// later goes on to GitHub's next second.
func (w *story) later() {
	w.quiet()
	w.advance(time.Second)
}

func (w *story) restart() {
	w.quiet()
	w.server.start()
}

// whileDown has things happen that the server then hears of all at once.
func (w *story) whileDown(do func()) {
	w.quiet()
	w.server.running = false
	do()
	w.server.start()
}

// withheld keeps back the deliveries that do causes, and returns them.
func (w *story) withheld(do func()) (held []*delivery) {
	w.quiet()
	send := w.github.send
	w.github.send = func(d *delivery) { held = append(held, d) }
	do()
	w.quiet()
	w.github.send = send
	return held
}

func (w *story) deliver(held ...*delivery) {
	for _, d := range held {
		w.server.receive(d)
	}
	w.quiet()
}

func (w *story) pauseCI() { w.paused = true }

func (w *story) resumeCI() {
	w.paused = false
	for _, r := range w.ci.runs {
		w.ci.take(r)
	}
}

// awaitRun returns the tree of the nth run, counting from 1.
func (w *story) awaitRun(n int) files {
	w.t.Helper()
	if w.quiet(); len(w.ci.runs) < n {
		w.t.Fatalf("%d runs, want %d", len(w.ci.runs), n)
	}
	return w.ci.runs[n-1].files
}

// pr is a pull request in a story.
type pr struct {
	*pull
	w *story
}

func (w *story) propose(d draft) pr { return pr{w.github.propose(d), w} }

// open opens a pull request by writer that adds one file, and whose own check is green.
func (w *story) open(file string) pr {
	return w.propose(draft{files: files{file: file + "\n"}, title: "Add " + file})
}

// approve has reviewer put on lgtm and approved.
func (w *story) approve(prs ...pr) {
	for _, p := range prs {
		p.label("reviewer", required...)
	}
}

func (p pr) wantCheck(parts ...string) {
	p.w.t.Helper()
	p.w.quiet()
	status := p.w.server.status(p.Number)
	if text := strings.ReplaceAll(status.Title, "`", "") + "\n" + status.Markdown(); !containsAll(text, parts) {
		p.w.t.Fatalf("the check of %s lacks some of %q:\n%s", p, parts, text)
	}
}

func (p pr) wantComment(parts ...string) {
	p.w.t.Helper()
	if p.w.quiet(); !p.wasTold(parts...) {
		p.w.t.Fatalf("no comment on %s has all of %q: %q", p, parts, p.told)
	}
}

func (p pr) wantComments(n int) {
	p.w.t.Helper()
	if p.w.quiet(); len(p.told) != n {
		p.w.t.Fatalf("%s has %d comments by the bot, want %d: %q", p, len(p.told), n, p.told)
	}
}

func (p pr) wantLabels(want ...string) {
	p.w.t.Helper()
	p.w.quiet()
	if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(p.Labels)), want) {
		p.w.t.Fatalf("%s has the labels %q, want %q", p, p.Labels, want)
	}
}

func (w *story) wantMerged(prs ...pr) {
	w.t.Helper()
	w.want(queue.PullMerged, prs)
}

func (w *story) wantOpen(prs ...pr) {
	w.t.Helper()
	w.want(queue.PullOpen, prs)
}

func (w *story) want(is queue.PullState, prs []pr) {
	w.t.Helper()
	w.quiet()
	for _, p := range prs {
		if p.State != is {
			w.t.Fatalf("%s is %s, want it %s: %s", p, p.State, is, cmp.Or(w.server.status(p.Number).Title, "it has no check"))
		}
	}
}

// wantOrder holds a branch to have merged exactly these, in this order.
func (w *story) wantOrder(branch queue.Branch, prs ...pr) {
	w.t.Helper()
	var got, want []queue.Number
	for _, step := range w.github.branches[branch].steps(nil) {
		got = append(got, step.adds.PR)
	}
	for _, p := range prs {
		want = append(want, p.Number)
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("%s has merged %v, want %v", branch, got, want)
	}
}

func (w *story) wantNeverRan(file string) {
	w.t.Helper()
	if w.quiet(); slices.ContainsFunc(w.ci.runs, func(r *run) bool { return r.files.has(file) }) {
		w.t.Errorf("%s was pushed to CI", file)
	}
}
