package scenario

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// pr is a pull request in a story.
type pr struct {
	w      *world
	number int
	draft
	head string
}

// draft describes a pull request to open. All but its files is optional.
type draft struct {
	files                             files
	title, body, author, branch, base string
	// fork opens it from the author's fork, and untested leaves its head without a status.
	fork, isDraft, untested bool
}

var topics atomic.Int64

// open opens a pull request by writer that adds one file, and whose own CI is green.
func (w *world) open(file string) *pr {
	w.t.Helper()
	return w.propose(draft{files: files{file: file + "\n"}, title: "Add " + file})
}

func (w *world) openEach(names ...string) []*pr {
	w.t.Helper()
	var all []*pr
	for _, name := range names {
		all = append(all, w.open(name))
	}
	return all
}

func (w *world) propose(d draft) *pr {
	w.t.Helper()
	d.title, d.author, d.base = cmp.Or(d.title, "Change something"), cmp.Or(d.author, "writer"), cmp.Or(d.base, "main")
	d.branch = cmp.Or(d.branch, fmt.Sprint("topic-", topics.Add(1)))
	p := &pr{w: w, draft: d}
	head := d.branch
	if d.fork {
		w.api(d.author, "POST", "/forks", map[string]any{}, nil)
		head = d.author + ":" + d.branch
	}
	p.commit(sandbox.Change{Parent: d.base, Files: d.files})
	var created struct{ Number int }
	w.api(d.author, "POST", "/pulls", map[string]any{"title": d.title, "body": d.body, "head": head, "base": d.base, "draft": d.isDraft}, &created)
	p.number = created.Number
	if !d.untested {
		p.status("ci", "success")
	}
	return p
}

// adopt takes up a pull request that someone else opened, such as the bot.
func (w *world) adopt(number int) *pr {
	w.t.Helper()
	p := &pr{w: w, number: number}
	live := p.read()
	p.head, p.branch, p.base, p.title, p.body, p.author = live.Head.SHA, live.Head.Ref, live.Base.Ref, live.Title, live.Body, "writer"
	return p
}

// commit pushes to its branch as its author, by force if the change names a parent.
func (p *pr) commit(change sandbox.Change) {
	p.w.t.Helper()
	repo := p.w.repo
	if p.fork {
		_, name, _ := strings.Cut(repo, "/")
		repo = p.author + "/" + name
	}
	change.Author, change.Branch = cmp.Or(change.Author, p.author), p.branch
	var err error
	p.head, err = p.w.gh.Commit(repo, change)
	p.w.ok(err)
}

// push adds a commit whose own CI is green.
func (p *pr) push(changed files) {
	p.w.t.Helper()
	p.commit(sandbox.Change{Files: changed})
	p.status("ci", "success")
}

func (p *pr) status(name, state string) {
	p.w.t.Helper()
	p.w.api("admin", "POST", "/statuses/"+p.head, map[string]string{"context": name, "state": state}, nil)
}

func (p *pr) issue(rest string) string { return fmt.Sprintf("/issues/%d%s", p.number, rest) }
func (p *pr) pull(rest string) string  { return fmt.Sprintf("/pulls/%d%s", p.number, rest) }
func (p *pr) String() string           { return fmt.Sprint("#", p.number) }

func (p *pr) label(user string, labels ...string) {
	p.w.t.Helper()
	p.w.api(user, "POST", p.issue("/labels"), map[string]any{"labels": labels}, nil)
}

func (p *pr) unlabel(user, label string) {
	p.w.t.Helper()
	p.w.api(user, "DELETE", p.issue("/labels/"+url.PathEscape(label)), nil, nil)
}

// approve has reviewer put on lgtm and approved.
func (w *world) approve(prs ...*pr) {
	w.t.Helper()
	for _, p := range prs {
		p.label("reviewer", "lgtm", "approved")
	}
}

// say comments, and returns the comment's id.
func (p *pr) say(user, text string) int64 {
	p.w.t.Helper()
	var comment struct{ ID int64 }
	p.w.api(user, "POST", p.issue("/comments"), map[string]string{"body": text}, &comment)
	return comment.ID
}

// review submits APPROVE, REQUEST_CHANGES or COMMENT.
func (p *pr) review(user, event, text string) {
	p.w.t.Helper()
	p.w.api(user, "POST", p.pull("/reviews"), map[string]string{"event": event, "body": text}, nil)
}

func (p *pr) edit(field string, value any) {
	p.w.t.Helper()
	p.w.api(p.author, "PATCH", p.pull(""), map[string]any{field: value}, nil)
}

type livePull struct {
	State, Title, Body string
	Merged             bool
	Labels             []struct{ Name string }
	Head, Base         struct{ Ref, SHA string }
}

func (p *pr) read() (live livePull) {
	p.w.t.Helper()
	p.w.api("admin", "GET", p.pull(""), nil, &live)
	return live
}

func (p *pr) labels() (names []string) {
	p.w.t.Helper()
	for _, label := range p.read().Labels {
		names = append(names, label.Name)
	}
	slices.Sort(names)
	return names
}

// comments gives the bot's.
func (p *pr) comments() (texts []string) {
	p.w.t.Helper()
	var all []struct {
		Body string
		User struct{ Login string }
	}
	p.w.api("admin", "GET", p.issue("/comments?per_page=100"), nil, &all)
	for _, c := range all {
		if c.User.Login == p.w.gh.BotLogin() {
			texts = append(texts, c.Body)
		}
	}
	return texts
}

type checkRun struct {
	ID                 int64
	Status, Conclusion string
	DetailsURL         string `json:"details_url"`
	Output             struct{ Title, Summary string }
}

// ourChecks gives every run of the bot's check on a commit, oldest first.
func (w *world) ourChecks(sha string) []checkRun {
	w.t.Helper()
	var list struct {
		Runs []checkRun `json:"check_runs"`
	}
	w.api("admin", "GET", "/commits/"+sha+"/check-runs?filter=all&check_name=Submit+Queue", nil, &list)
	slices.SortFunc(list.Runs, func(a, b checkRun) int { return cmp.Compare(a.ID, b.ID) })
	return list.Runs
}

func (p *pr) check() (latest checkRun) {
	p.w.t.Helper()
	if runs := p.w.ourChecks(p.head); len(runs) > 0 {
		latest = runs[len(runs)-1]
	}
	return latest
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// wantCheck waits until the bot's check says all these things.
func (p *pr) wantCheck(parts ...string) checkRun {
	p.w.t.Helper()
	var run checkRun
	p.w.eventually(func() string {
		run = p.check()
		text := run.Output.Title + "\n" + run.Output.Summary
		return unless(containsAll(text, parts), "the check of %s lacks some of %q:\n%s", p, parts, text)
	})
	return run
}

// wantComment waits until one of the bot's comments says all these things, and returns it.
func (p *pr) wantComment(parts ...string) (found string) {
	p.w.t.Helper()
	p.w.eventually(func() string {
		all := p.comments()
		i := slices.IndexFunc(all, func(text string) bool { return containsAll(text, parts) })
		if i >= 0 {
			found = all[i]
		}
		return unless(i >= 0, "no comment on %s has all of %q: %q", p, parts, all)
	})
	return found
}

// wantComments holds the bot to exactly this many comments, once all is quiet.
func (p *pr) wantComments(n int) {
	p.w.t.Helper()
	p.w.quiet()
	if all := p.comments(); len(all) != n {
		p.w.t.Errorf("%s has %d comments by the bot, want %d: %q", p, len(all), n, all)
	}
}

// wantLabels waits until it has exactly these labels.
func (p *pr) wantLabels(want ...string) {
	p.w.t.Helper()
	slices.Sort(want)
	p.w.eventually(func() string {
		got := p.labels()
		return unless(slices.Equal(got, want), "%s has the labels %q, want %q", p, got, want)
	})
}

func (w *world) wantMerged(prs ...*pr) {
	w.t.Helper()
	for _, p := range prs {
		w.eventually(func() string {
			if p.read().Merged {
				return ""
			}
			return fmt.Sprintf("%s has not merged: %+v", p, p.check().Output)
		})
	}
}

// wantOpen holds them to be open once all is quiet.
func (w *world) wantOpen(prs ...*pr) {
	w.t.Helper()
	w.quiet()
	for _, p := range prs {
		if live := p.read(); live.State != "open" {
			w.t.Fatalf("%s is %s (merged: %v), want it open", p, live.State, live.Merged)
		}
	}
}

// wantOrder holds a branch to have merged exactly these, in this order.
func (w *world) wantOrder(branch string, prs ...*pr) {
	w.t.Helper()
	var got, want []string
	for _, commit := range w.history(branch) {
		if rest, ok := strings.CutPrefix(commit.Message, "Merge pull request "); ok {
			got = append(got, strings.Fields(rest)[0])
		}
	}
	for _, p := range prs {
		want = append(want, p.String())
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("%s has merged %v, want %v", branch, got, want)
	}
}
