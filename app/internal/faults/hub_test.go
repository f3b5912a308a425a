package faults

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

const (
	widgets      = "acme/widgets"
	mainRef      = "refs/heads/main"
	release      = "release-1"
	holdLabel    = "do-not-merge/hold"
	blockerLabel = "merge-blocker"
	// branchPrefix and the name of its file make a pull request's branch.
	branchPrefix = "add-"
)

// patience is generous, since it only matters to a test that is about to fail.
const patience = 3 * time.Minute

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
	gh.AddUser(keeper, sandbox.RoleWrite)
	gh.AddUser(lodger, sandbox.RoleRead)
	gh.AddUser(squatter, sandbox.RoleNone)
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

const plainRules = "checks: {queue: [ci]}\n"

// addRepository makes a repository with these rules.
func (h hub) addRepository(repo, rules string) {
	if repo != widgets {
		h.api("admin", "POST", "/orgs/acme/repos", map[string]string{"name": strings.TrimPrefix(repo, "acme/")}, nil)
	}
	h.commit(repo, sandbox.Change{Files: files{rulesFile: rules}})
}

// keeper alone owns the folder api, in a repository with ownersFiles. The rest is reviewer's.
const keeper = "keeper"

// The empty item is there because a parser may take the next key for its value.
var ownersFiles = files{
	"OWNERS":     "approvers: [reviewer]\n",
	"api/OWNERS": "approvers:\n- " + keeper + "\n-\noptions:\n  no_parent_owners: true\n",
}

func (h hub) commit(repo string, change sandbox.Change) string {
	h.t.Helper()
	sha, err := h.Commit(repo, change)
	if err != nil {
		h.t.Error(err)
	}
	return sha
}

// hotfix pushes to main as an admin. That is refused if the lease fails or the repository is archived.
func (h hub) hotfix(repo string, change sandbox.Change) (sha string, err error) {
	change.Files = files{"hotfix": fmt.Sprintln(time.Now().UnixNano())}
	return h.Commit(repo, change)
}

func (h hub) tip(repo, branch string) string {
	commit, _ := h.Lookup(repo, branch)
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
	root, _, _ := strings.Cut(strings.TrimPrefix(ref, "refs/heads/"), "/")
	return root == "submit-queue" || root == "submit-queue-proved"
}

// queueOf gives the branch that a candidate's ref is for.
func queueOf(ref string) string {
	_, rest, _ := strings.Cut(strings.TrimPrefix(ref, "refs/heads/"), "/")
	return path.Dir(rest)
}

// A pull is a pull request. Its files tell CI what it is: see isBad and isFlaky.
type pull struct {
	hub
	repo, branch, head string
	number             int
	// forked says that its author is outsider, in a fork, and not writer.
	forked bool
	// bumped says that its author is bumper. Pusher, if set, pushes in place of its author.
	bumped bool
	pusher string
	// red says that its own CI fails on every head, whatever becomes of its candidates.
	red bool
}

func isBad(file string) bool   { return strings.HasPrefix(path.Base(file), "bad-") }
func isFlaky(file string) bool { return strings.HasPrefix(path.Base(file), "flaky-") }

// open opens a pull request that adds one file, and whose own CI is green.
func (h hub) open(repo, file string) *pull {
	p := &pull{hub: h, repo: repo, branch: branchPrefix + file}
	p.push(sandbox.Change{Files: files{file: file + "\n"}})
	return p.propose("main")
}

// propose opens the pull request for a branch that has been pushed.
func (p *pull) propose(base string) *pull {
	head := p.branch
	if p.forked {
		head = p.author() + ":" + head
	}
	var created livePull
	p.api(p.author(), "POST", "/repos/"+p.repo+"/pulls", map[string]string{
		"title": "Add " + strings.TrimPrefix(p.branch, branchPrefix), "head": head, "base": base,
		"body": strings.Repeat("A description of the usual length.\n", 30),
	}, &created)
	p.number = created.Number
	return p
}

func (p *pull) author() string {
	switch {
	case p.forked:
		return "outsider"
	case p.bumped:
		return bumper
	default:
		return "writer"
	}
}

func (p *pull) String() string { return fmt.Sprint(p.repo, "#", p.number) }

func (p *pull) issue(rest string) string {
	return fmt.Sprintf("/repos/%s/issues/%d%s", p.repo, p.number, rest)
}

func (p *pull) path() string { return fmt.Sprintf("/repos/%s/pulls/%d", p.repo, p.number) }

// push commits on top of the head, unless the change has another parent. The head's own CI reports at once.
func (p *pull) push(change sandbox.Change) {
	repo := p.repo
	if p.forked {
		repo = p.author() + "/" + path.Base(repo)
	}
	change.Author, change.Branch, change.Parent = cmp.Or(p.pusher, p.author()), p.branch, cmp.Or(change.Parent, p.head)
	p.head = p.commit(repo, change)
	p.report(p.repo, p.head, !p.red)
}

// retarget fails if the pull request is no longer open.
func (p *pull) retarget(base string) error {
	return p.Do(p.author(), "PATCH", p.path(), map[string]string{"base": base}, nil)
}

var (
	requiredLabels = []string{"lgtm", "approved"}
	approvers      = []string{"reviewer", keeper, lodger}
)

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
func (p *pull) say(text string) int64 { return p.sayAs("reviewer", text) }

func (p *pull) sayAs(user, text string) int64 {
	var c comment
	p.api(user, "POST", p.issue("/comments"), map[string]string{"body": text}, &c)
	return c.ID
}

// sayOnLine comments on the first line of a file in the diff.
func (p *pull) sayOnLine(file, text string) {
	p.api("reviewer", "POST", p.path()+"/comments", map[string]any{"body": text, "path": file, "line": 1, "commit_id": p.head}, nil)
}

func (p *pull) review(event, text string) {
	p.api("reviewer", "POST", p.path()+"/reviews", map[string]string{"event": event, "body": text}, nil)
}

// block opens a merge blocker, and returns the function that closes it.
func (h hub) block(repo string) (unblock func()) {
	var issue livePull
	h.api("admin", "POST", "/repos/"+repo+"/issues", map[string]any{"title": "It is on fire", "labels": []string{blockerLabel}}, &issue)
	return func() {
		h.api("admin", "PATCH", fmt.Sprint("/repos/", repo, "/issues/", issue.Number), map[string]string{"state": "closed"}, nil)
	}
}

type livePull struct {
	Number     int
	State      string
	MergedAt   *time.Time `json:"merged_at"`
	Head, Base struct{ SHA, Ref string }
	Labels     []struct{ Name string }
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

func (t thread) where(match func(comment) bool) (found thread) {
	for _, c := range t {
		if match(c) {
			found = append(found, c)
		}
	}
	return found
}

// with gives the comments that contain a text.
func (t thread) with(text string) thread {
	return t.where(func(c comment) bool { return strings.Contains(c.Body, text) })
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
