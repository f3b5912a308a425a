package scenario

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/testenv"
)

// pullsFrom gives the numbers of the pull requests, in any state, whose branch has this prefix.
func (w *world) pullsFrom(prefix string) (numbers []int) {
	w.t.Helper()
	var all []struct {
		Number int
		Head   struct{ Ref string }
	}
	w.api("admin", "GET", "/pulls?state=all", nil, &all)
	for _, p := range all {
		if strings.HasPrefix(p.Head.Ref, prefix) {
			numbers = append(numbers, p.Number)
		}
	}
	return numbers
}

func (w *world) wantPullsFrom(prefix string, n int) {
	w.t.Helper()
	w.quiet()
	if got := w.pullsFrom(prefix); len(got) != n {
		w.t.Errorf("the pull requests from %s… are %v, want %d", prefix, got, n)
	}
}

func (w *world) awaitPullFrom(branch string) *pr {
	w.t.Helper()
	w.until("there is a pull request from "+branch, func() bool { return len(w.pullsFrom(branch)) > 0 })
	return w.adopt(w.pullsFrom(branch)[0])
}

func (p *pr) pickBranch(to string) string { return fmt.Sprintf("cherry-pick-%d-to-%s", p.number, to) }

func (p *pr) awaitPick(to string) *pr {
	p.w.t.Helper()
	return p.w.awaitPullFrom(p.pickBranch(to))
}

// cut makes branches where main is.
func (w *world) cut(branches ...string) {
	w.t.Helper()
	for _, branch := range branches {
		w.api("admin", "POST", "/git/refs", map[string]string{"ref": "refs/heads/" + branch, "sha": w.tip("main")}, nil)
	}
}

func (p *pr) mergeByHand(method string) {
	p.w.t.Helper()
	p.w.api("admin", "PUT", p.pull("/merge"), map[string]string{"merge_method": method}, nil)
}

// openPair opens a pull request with a commit by writer and one by reviewer, which each add a file.
func (w *world) openPair(name string) *pr {
	w.t.Helper()
	p := w.propose(draft{files: files{name + "1": "1"}, title: "Add " + name, untested: true})
	p.commit(sandbox.Change{Author: "reviewer", Message: "Finish " + name + " [skip ci]", Files: files{name + "2": "2"}})
	p.status("ci", "success")
	return p
}

// wantCommits holds a pull request to add exactly these files to its base, in commits by these
// authors, and returns the commits.
func (p *pr) wantCommits(added []string, authors ...string) []sandbox.CommitInfo {
	w := p.w
	w.t.Helper()
	tree, base := w.gh.Files(w.repo, p.head), w.gh.Files(w.repo, p.base)
	maps.DeleteFunc(tree, func(name, text string) bool { return base[name] == text })
	if got := slices.Sorted(maps.Keys(tree)); !slices.Equal(got, added) {
		w.t.Errorf("%s changes %q, want %q", p.title, got, added)
	}
	commits := w.history(p.head)[len(w.history(p.base)):]
	if !slices.EqualFunc(commits, authors, func(c sandbox.CommitInfo, author string) bool {
		return strings.HasPrefix(c.Author, author+" <") && strings.Contains(c.Message, "(cherry picked from commit ") && !strings.Contains(c.Message, "[skip ci]")
	}) {
		w.t.Fatalf("%s has the commits %+v, want picks of those by %q", p.title, commits, authors)
	}
	return commits
}

func TestAPickAskedForBeforeTheMergeGoesThroughItsBranchsQueue(t *testing.T) {
	w := newWorld(t, withRules("release_notes: true\ncherry_picks: {require_approval: true}\n"))
	w.cut("release-1", "release-0")
	w.commit("main", files{"unrelated": "1"})
	p := w.openPair("a")
	p.edit("body", "Fixes #99\n```release-note\nWidgets spin.\n/hold\n```")
	p.say("outsider", "/cherry-pick release-0")
	p.say("writer", "/cherry-pick release-1 main release-9")
	p.wantComment("`/cherry-pick` was refused")
	p.wantComment("`release-1`**: waits for this pull request to merge.", "own base", "no such branch yet")
	w.wantPullsFrom("cherry-pick-", 0)

	w.approve(p)

	pick := p.awaitPick("release-1")
	commits := pick.wantCommits([]string{"a1", "a2"}, "writer", "reviewer")
	if want := "Finish a (skip ci)\n\n(cherry picked from commit " + p.head + ")"; strings.TrimSpace(commits[1].Message) != want {
		t.Errorf("the message is %q, want %q", commits[1].Message, want)
	}
	if pick.title != "[release-1] Add a" || !containsAll(pick.body, []string{"cherry-pick of " + p.String(), "Widgets spin."}) || strings.Contains(pick.body, "Fixes") {
		t.Errorf("the pick is %q: %q", pick.title, pick.body)
	}
	p.wantComment(pick.String()+" is open", "`release-9`**: there is no such branch")
	pick.wantLabels("release-note")
	pick.status("ci", "success")
	w.approve(pick)
	pick.wantCheck("cherry-pick-approved")
	w.wantOpen(pick)
	pick.label("reviewer", "cherry-pick-approved")
	p.wantComment(pick.String() + " has merged")
	p.wantComments(3) // the refusal, the picks and the merge

	pick.say("writer", "/cherrypick release-0")
	if next := pick.awaitPick("release-0"); next.title != "[release-0] Add a" {
		t.Errorf("the pick of a pick is called %q", next.title)
	}

	p.say("writer", "/cherry-pick release-0")
	p.awaitPick("release-0")
	w.wantServed(widgetsAPI+"/picks?per_page=1", `"title":"Add a"`, `"next_page":2`)
	w.wantServed(widgetsAPI+"/picks?per_page=1&page=2", `"picks":[{"number":2,`)
}

func TestPicksContainExactlyWhatTheQueueLanded(t *testing.T) {
	w := newWorld(t)
	w.cut("release-1")
	squashed, rebased, tangled := w.openPair("s"), w.openPair("r"), w.openPair("t")
	squashed.label("writer", "queue/merge-method-squash", "cherrypick/release-1")
	rebased.label("writer", "queue/merge-method-rebase", "cherrypick/release-1")
	w.commit("main", files{"unrelated": "1"})
	tangled.commit(sandbox.Change{Merge: "main", Files: files{"t3": "made in the merge"}})
	tangled.status("ci", "success")
	tangled.label("writer", "cherrypick/release-1")

	w.approve(squashed, rebased, tangled)

	squashed.awaitPick("release-1").wantCommits([]string{"s1", "s2"}, "writer")
	rebased.awaitPick("release-1").wantCommits([]string{"r1", "r2"}, "writer", "reviewer")
	commits := tangled.awaitPick("release-1").wantCommits([]string{"t1", "t2", "t3"}, "writer")
	if !strings.Contains(commits[0].Message, "Co-authored-by: reviewer <") {
		t.Errorf("the second author is not credited: %q", commits[0].Message)
	}
}

func TestPullRequestsMergedBeforeOurTimeAndOutsideAnyQueueArePicked(t *testing.T) {
	w := newWorld(t, unstarted(), withRules("branches: [nothing]\n"))
	w.gh.SetEvents()
	w.cut("old", "older")
	merged, squashed, rebased, pushed := w.openPair("m"), w.openPair("s"), w.openPair("r"), w.openPair("p")
	w.api("admin", "PATCH", "/git/refs/heads/main", map[string]string{"sha": pushed.head}, nil)
	merged.label("writer", "cherrypick/older")
	merged.mergeByHand("merge")
	squashed.mergeByHand("squash")
	rebased.mergeByHand("rebase")
	w.commit("newer", files{"m1": "edited since"})
	w.wantMerged(pushed)
	w.gh.SetEvents(sandbox.DefaultEvents()...)
	w.start()

	merged.say("writer", "/cherry-pick old newer")
	squashed.say("writer", "/cherry-pick old newer")
	rebased.label("writer", "cherrypick/old")
	pushed.say("writer", "/cherry-pick old")

	merged.awaitPick("old").wantCommits([]string{"m1", "m2"}, "writer", "reviewer")
	squashed.awaitPick("old").wantCommits([]string{"s1", "s2"}, "writer")
	rebased.awaitPick("old").wantCommits([]string{"r1", "r2"}, "writer", "reviewer")
	merged.wantComment("`newer`**: nothing to pick")
	squashed.wantComment("`newer`**: nothing to pick")
	pushed.wantComment("nothing shows where the change begins")
	merged.edit("title", "Its old label still asks for nothing")
	w.wantPullsFrom("cherry-pick-", 3)
}

// wantServed holds the server to tell a stranger all these things at a path.
func (w *world) wantServed(path string, parts ...string) {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodGet, w.url()+path, nil)
	w.ok(err)
	answer, err := http.DefaultClient.Do(request)
	w.ok(err)
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if w.ok(err); answer.StatusCode != http.StatusOK || !containsAll(string(body), parts) {
		w.t.Errorf("%s answers %d without some of %q:\n%s", path, answer.StatusCode, parts, body)
	}
}

func (w *world) wantPicksListed(parts ...string) {
	w.t.Helper()
	w.wantServed("/api/v1/repos/"+w.repo+"/picks", parts...)
}

// finishByHand runs the commands of a comment in a fresh clone, with another where it says to resolve.
func (w *world) finishByHand(comment, resolve string) {
	w.t.Helper()
	if _, err := exec.LookPath("sh"); err != nil {
		testenv.Missing(w.t, "there is no sh")
	}
	_, script, _ := strings.Cut(comment, "```sh\n")
	script, _, _ = strings.Cut(script, "```")
	script = regexp.MustCompile(`\n *# Resolve.*`).ReplaceAllLiteralString(script, " && exit 9\n"+resolve)
	origin := strings.Replace(w.gh.URL(), "://", "://writer:writer@", 1) + "/" + w.repo + ".git"
	shell := exec.CommandContext(w.t.Context(), "sh", "-ec", "git clone -q "+origin+" .\ngit config user.name writer\ngit config user.email w@example.com\n"+script)
	shell.Dir, shell.Env = w.t.TempDir(), append(os.Environ(), "GIT_EDITOR=true", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	if out, err := shell.CombinedOutput(); err != nil {
		w.t.Fatalf("%v from\n%s\n%s", err, script, out)
	}
}

func TestAConflictOpensNothingAndItsCommandsFinishThePick(t *testing.T) {
	const odd = "lts/it's-$1"
	w := newWorld(t)
	w.cut("release-2")
	w.commit(odd, files{"README.md": "old widgets\n"})
	p := w.propose(draft{title: "<b>Bold", files: files{"README.md": "new widgets\n"}})
	p.mergeByHand("merge")

	p.say("writer", "/cherry-pick "+odd+" release-2")

	comment := p.wantComment("it conflicts, @writer", "- `README.md`", "git cherry-pick -x -m 1 "+w.tip("main"), p.awaitPick("release-2").String()+" is open")
	w.wantPullsFrom("cherry-pick-", 1)
	if w.tip(p.pickBranch(odd)) != "" {
		t.Error("a conflicted pick was pushed")
	}
	w.wantPicksListed(`"branch":"lts/it's-$1"`, `"state":"conflict"`, `"branch":"release-2"`, `"pick_number":2`)
	w.wantServed("/repos/"+widgets+"/picks", "lts/it&#39;s-$1", "&lt;b&gt;Bold", "<code>README.md</code>", "/pulls/2")
	w.wantServed("/help/cherry-picks", "/cherry-pick cancel")
	w.finishByHand(comment, "echo both > README.md; git add README.md")
	p.say("reviewer", "/cherry-pick "+odd)
	p.wantComment("it conflicts, @reviewer", "-v2-to-")
	w.api("writer", "POST", "/pulls", map[string]string{"title": "By hand", "head": p.pickBranch(odd), "base": odd}, nil)
	byHand := p.awaitPick(odd)
	p.wantComment(byHand.String() + " is open")

	p.say("writer", "/cherry-pick cancel "+odd)
	w.wantOpen(byHand)
	byHand.mergeByHand("squash")
	p.say("writer", "/cherry-pick cancel")
	p.wantComment(byHand.String()+" has merged", "#2 is closed")
	w.quiet()
	w.wantPicksListed(`"branches":[]`)
	w.wantServed("/repos/"+widgets+"/picks", "No picks are outstanding")
	p.wantComments(1)
}

func TestPicksAreCancelledInTheOrderWritten(t *testing.T) {
	w := newWorld(t)
	w.gh.AddUser("triager", sandbox.RoleTriage)
	w.cut("a", "b", "c", "d", "e")
	p := w.open("x")
	p.label("writer", "cherrypick/a", "cherrypick/b")
	p.label("triager", "cherrypick/e")
	p.wantComment("@triager", "write access")
	w.quiet()
	p.unlabel("writer", "cherrypick/a")
	p.wantComment("`a`**: cancelled", "`b`**: waits")
	w.quiet()

	var late []sandbox.Delivery
	restore := w.gh.Tamper(func(d sandbox.Delivery) sandbox.Fate {
		late = append(late, d)
		return sandbox.Fate{Drop: true}
	})
	for _, text := range []string{"/cherry-pick c", "/cherry-pick cancel", "/cherry-pick d"} {
		w.later()
		p.say("writer", text)
	}
	w.quiet()
	restore()
	for _, d := range slices.Backward(late) {
		w.gh.Redeliver(d)
		w.quiet()
	}
	p.wantLabels()
	p.mergeByHand("merge")

	pick := p.awaitPick("d")
	w.wantPullsFrom("cherry-pick-", 1)
	pick.push(files{"mine": "1"})
	p.say("writer", "/cherry-pick cancel d")
	p.wantComment("cancelled, and " + pick.String() + " is closed")
	p.say("writer", "/cherry-pick d")
	again := w.awaitPullFrom(fmt.Sprintf("cherry-pick-%d-v2-to-d", p.number))
	if pick.read().State != "closed" || w.tip(pick.branch) != pick.head {
		t.Error("the first pick is open, or its branch has lost a person's commit")
	}
	again.edit("state", "closed")
	p.wantComment(again.String() + " was closed without merging")
}

func TestAResyncFindsPickLabelsAndHowThePickEnded(t *testing.T) {
	w := newWorld(t, withResync())
	w.loseDeliveries()
	w.cut("a", "b")
	p := w.open("x")
	p.label("reviewer", "cherrypick/a", "cherrypick/b", "cherrypick/no such..branch")
	p.wantComment("`a`**: waits", "`b`**: waits", "no such branch")
	p.unlabel("reviewer", "cherrypick/b")
	p.mergeByHand("squash")

	pick := p.awaitPick("a")
	pick.mergeByHand("merge")

	p.wantComment(pick.String()+" has merged", "`b`**: cancelled")
	if !strings.Contains(pick.body, "@reviewer asked") || len(w.pullsFrom("cherry-pick-")) != 1 {
		t.Errorf("the picks are %v, and the first says %q", w.pullsFrom("cherry-pick-"), pick.body)
	}
}

func pushesTo(branch string) func(sandbox.Call) bool {
	return func(c sandbox.Call) bool { return c.App && slices.Contains(c.Refs, "refs/heads/"+branch) }
}

func TestARestartAndLostAnswersOpenOnePickAndSpareAPersonsCommit(t *testing.T) {
	w := newWorld(t, withFaults())
	w.cut("a")
	p := w.open("x")
	p.mergeByHand("merge")
	w.quiet()
	var pushed atomic.Bool
	w.failOnce(pushesTo(p.pickBranch("a")), sandbox.Fault{Hang: true, AfterWork: true, Then: func() { pushed.Store(true) }})
	lost := sandbox.Fault{Status: http.StatusBadGateway, AfterWork: true}
	w.failOnce(posts("/pulls"), lost)
	w.failOnce(posts("/comments"), lost)
	p.say("writer", "/cherry-pick a")
	w.until("the pick is pushed", pushed.Load)

	// The queue goes on while the pick hangs.
	other := w.open("y")
	other.say("reviewer", "/try")
	w.ci.await(1)
	w.stop()
	mine := w.commit(p.pickBranch("a"), files{"mine": "1"})
	w.start()

	pick := p.awaitPick("a")
	p.wantComment(pick.String() + " is open")
	p.say("reviewer", "/cherry-pick a")
	w.wantPullsFrom("cherry-pick-", 1)
	p.wantComments(1)
	if pick.head != mine {
		t.Errorf("the pick is at %s, and the person's commit is %s", pick.head, mine)
	}
}

func TestARefusedPickIsToldAndCanBeAskedForAgain(t *testing.T) {
	w := newWorld(t)
	w.cut("a", "b")
	p := w.open("x")
	p.mergeByHand("merge")
	w.failOnce(posts("/pulls"), sandbox.Fault{Status: http.StatusForbidden, Message: "Not for @everyone"})

	p.say("writer", "/cherry-pick a b")

	p.wantComment("`a`**: it failed, @writer", "Not for @everyone`", p.awaitPick("b").String()+" is open")
	w.wantPullsFrom("cherry-pick-", 1)
	var comments []struct{ ID int64 }
	w.api("admin", "GET", p.issue("/comments"), nil, &comments)
	w.api("admin", "DELETE", "/issues/comments/"+itoa(comments[1].ID), nil, nil)
	p.say("writer", "/cherry-pick a")
	p.wantComment("`a`**: " + p.awaitPick("a").String() + " is open")
	p.wantComments(1)
}
