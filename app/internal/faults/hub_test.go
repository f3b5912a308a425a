package faults

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

const (
	widgets   = "acme/widgets"
	mainRef   = "refs/heads/main"
	holdLabel = "do-not-merge/hold"
	// branchPrefix and the name of its file make a pull request's branch.
	branchPrefix = "add-"
)

type files = map[string]string

// A hub is the sandbox, with what people do on it. Its methods may be called from any goroutine.
type hub struct {
	*sandbox.Sandbox
	t testing.TB
}

func newHub(t testing.TB) hub {
	t.Helper()
	gh, err := sandbox.Start(context.Background(), sandbox.Options{Dir: t.TempDir()})
	must(t, err)
	t.Cleanup(func() { _ = gh.Close() })
	return hub{gh, t}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for a condition, and returns how long that took.
func eventually(t testing.TB, limit time.Duration, what string, holds func() bool) time.Duration {
	t.Helper()
	start := time.Now()
	for !holds() {
		if time.Since(start) > limit {
			t.Fatalf("after %s, still waiting until %s", limit, what)
		}
		time.Sleep(min(5*time.Millisecond+time.Since(start)/20, 250*time.Millisecond))
	}
	return time.Since(start)
}

// pause waits, and reports whether ctx outlasted the wait.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (h hub) api(user, method, path string, in, out any) {
	h.t.Helper()
	if err := h.Do(user, method, path, in, out); err != nil {
		h.t.Error(err)
	}
}

// list reads every page.
func list[T any](h hub, path string) (all []T) {
	h.t.Helper()
	const size = 100
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	for page := 1; ; page++ {
		var some []T
		h.api("admin", "GET", fmt.Sprintf("%s%sper_page=%d&page=%d", path, separator, size, page), nil, &some)
		if all = append(all, some...); len(some) < size {
			return all
		}
	}
}

// addRepository makes a repository whose queue needs the check ci and lands in the given way.
func (h hub) addRepository(repo, landing string) {
	if repo != widgets {
		h.api("admin", "POST", "/orgs/acme/repos", map[string]string{"name": strings.TrimPrefix(repo, "acme/")}, nil)
	}
	h.commit(repo, sandbox.Change{Files: files{".github/submit-queue.yaml": "checks: {queue: [ci]}\nmerge: {landing: " + landing + "}\n"}})
}

func (h hub) commit(repo string, change sandbox.Change) string {
	h.t.Helper()
	sha, err := h.Commit(repo, change)
	if err != nil {
		h.t.Error(err)
	}
	return sha
}

func (h hub) tip(repo string) string {
	commit, _ := h.Lookup(repo, "main")
	return commit.SHA
}

// report gives the check ci its result.
func (h hub) report(repo, sha string, passed bool) {
	state := "failure"
	if passed {
		state = "success"
	}
	h.api("admin", "POST", "/repos/"+repo+"/statuses/"+sha, map[string]string{"context": "ci", "state": state}, nil)
}

func isCandidate(ref string) bool {
	return strings.HasPrefix(strings.TrimPrefix(ref, "refs/heads/"), "submit-queue/")
}

// A pull is a pull request by writer. Its files tell CI what it is: see isBad and isFlaky.
type pull struct {
	hub
	repo, branch, head string
	number             int
}

func isBad(file string) bool   { return strings.HasPrefix(file, "bad-") }
func isFlaky(file string) bool { return strings.HasPrefix(file, "flaky-") }

// open opens a pull request that adds one file, and whose own CI is green.
func (h hub) open(repo, file string) *pull {
	p := &pull{hub: h, repo: repo, branch: branchPrefix + file}
	p.push(sandbox.Change{Files: files{file: file + "\n"}})
	var created struct{ Number int }
	h.api("writer", "POST", "/repos/"+repo+"/pulls", map[string]string{
		"title": "Add " + file, "head": p.branch, "base": "main", "body": strings.Repeat("A description of the usual length.\n", 30),
	}, &created)
	p.number = created.Number
	return p
}

func (p *pull) String() string { return fmt.Sprint(p.repo, "#", p.number) }

func (p *pull) issue(rest string) string {
	return fmt.Sprintf("/repos/%s/issues/%d%s", p.repo, p.number, rest)
}

func (p *pull) path() string { return fmt.Sprintf("/repos/%s/pulls/%d", p.repo, p.number) }

func (p *pull) push(change sandbox.Change) {
	change.Author, change.Branch = "writer", p.branch
	p.head = p.commit(p.repo, change)
	p.report(p.repo, p.head, true)
}

var requiredLabels = []string{"lgtm", "approved"}

func (p *pull) label(labels ...string) {
	p.api("reviewer", "POST", p.issue("/labels"), map[string][]string{"labels": labels}, nil)
}

func (p *pull) unlabel(label string) {
	p.api("reviewer", "DELETE", p.issue("/labels/"+label), nil, nil)
}

func (p *pull) approve() *pull {
	p.label(requiredLabels...)
	return p
}

// say comments as reviewer, and returns the comment's id.
func (p *pull) say(text string) int64 {
	var c comment
	p.api("reviewer", "POST", p.issue("/comments"), map[string]string{"body": text}, &c)
	return c.ID
}

type livePull struct {
	Number   int
	State    string
	MergedAt *time.Time `json:"merged_at"`
	Head     struct{ SHA, Ref string }
	Labels   []struct{ Name string }
}

func (l livePull) has(label string) bool {
	for _, on := range l.Labels {
		if on.Name == label {
			return true
		}
	}
	return false
}

func (p *pull) read() (live livePull) {
	p.api("admin", "GET", p.path(), nil, &live)
	return live
}

func (p *pull) merged() bool { return p.read().MergedAt != nil }

// check gives the title and summary of the bot's check on the head.
func (p *pull) check() string {
	var reply struct {
		Runs []struct {
			Output struct{ Title, Summary string }
		} `json:"check_runs"`
	}
	p.api("admin", "GET", "/repos/"+p.repo+"/commits/"+p.head+"/check-runs?check_name=Submit+Queue", nil, &reply)
	if len(reply.Runs) == 0 {
		return ""
	}
	return reply.Runs[0].Output.Title + "\n" + reply.Runs[0].Output.Summary
}

type comment struct {
	ID        int64
	Body      string
	User      struct{ Login string }
	Reactions struct {
		Count int `json:"total_count"`
	}
}

// A thread is a pull request's comments, oldest first.
type thread []comment

func (p *pull) thread() thread { return list[comment](p.hub, p.issue("/comments")) }

// with gives the comments that contain a text.
func (t thread) with(text string) (found thread) {
	for _, c := range t {
		if strings.Contains(c.Body, text) {
			found = append(found, c)
		}
	}
	return found
}

// repliesTo gives the bot's replies to a comment, which name it in a hidden marker.
func (t thread) repliesTo(id int64) thread { return t.with(fmt.Sprintf("-comment-%d -->", id)) }

// answered reports whether a comment has a reaction or a reply.
func (t thread) answered(id int64) bool {
	for _, c := range t {
		if c.ID == id && c.Reactions.Count > 0 {
			return true
		}
	}
	return len(t.repliesTo(id)) > 0
}
