package git

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

func by(method config.Method, heads ...queue.SHA) []Addition {
	var changes []Addition
	for i, head := range heads {
		changes = append(changes, Addition{Head: head, Method: method, Message: fmt.Sprint("Change ", i)})
	}
	return changes
}

func TestBuildMergesABatchWithOneRequestForBlobs(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"a": text(), "b": text() + "b"})
	tip := o.add("tip", files{"a": text(0)}, root)
	one := o.add("one", files{"b": text(10) + "b", "large": "never needed"}, tip)
	two := o.add("two", files{"a": text(20)}, root)
	draft := o.add("three", files{"a": text(30), "b": text(30) + "b"}, root)
	three := o.add("merge the base", files{"a": text(0, 30)}, draft, tip)
	changes := by(config.MethodMerge, one, two, three)

	steps := must(o.Build(ctx, tip, changes, stamp))(t)
	equal(t, o.packs.Load(), 2) // the commits, then the blobs
	large := queue.SHA(o.git("never needed", "hash-object", "--stdin"))
	equal(t, must(o.absent(ctx, []queue.SHA{large}))(t), []queue.SHA{large})

	parent := tip
	for i, step := range steps {
		commit := must(o.Commit(ctx, step.Commit))(t)
		equal(t, commit.Parents, []queue.SHA{parent, changes[i].Head})
		equal(t, commit.Tree, step.Tree)
		equal(t, commit.Message, changes[i].Message+"\n")
		equal(t, commit.Author, "submit-queue[bot] <bot@example.com>")
		parent = step.Commit
	}
	o.wantFiles(steps[2].Commit, files{"a": text(0, 20, 30), "b": text(10, 30) + "b", "large": "never needed"})

	ok(t, o.mirrors.Remove("1"))
	elsewhere, later := stamp, stamp
	elsewhere.When, later.When = stamp.When.In(time.FixedZone("", 7200)), stamp.When.Add(time.Second)
	equal(t, must(o.Build(ctx, tip, changes, elsewhere))(t), steps)
	if again := must(o.Build(ctx, tip, changes, later))(t)[0]; again.Commit == steps[0].Commit || again.Tree != steps[0].Tree {
		t.Errorf("a second later, %v became %v; want a new commit of the same tree", steps[0], again)
	}
}

func TestBuildSquashesAndRebases(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	const grace = "Grace <grace@example.com>"
	root := o.add("root", files{"a": text()})
	tip := o.add("tip", files{"a": text(0)}, root)
	first := o.addBy(grace, "first", files{"a": text(10)}, root)
	sync := o.add("merge the base", files{"a": text(0, 10)}, first, tip)
	empty := o.add("rerun CI", nil, sync)
	head := o.addBy("<nameless@example.com>", "last [skip ci]", files{"b": "b"}, empty)
	other := o.add("other", files{"c": "c"}, root)
	want := files{"a": text(0, 10), "b": "b", "c": "c"}
	summary := func(steps []Step) (lines []string) {
		o.wantFiles(steps[1].Commit, want)
		for _, c := range must(o.Range(ctx, tip, steps[1].Commit))(t) {
			lines = append(lines, fmt.Sprintf("%d %s %s", len(c.Parents), c.Author, strings.TrimSpace(c.Message)))
		}
		return lines
	}

	changes := by(config.MethodSquash, head, other)
	changes[1].Author, changes[1].Message = "Lin <lin@example.com>", "--amend\x00\n# kept"
	equal(t, summary(must(o.Build(ctx, tip, changes, stamp))(t)),
		[]string{"1 " + grace + " Change 0", "1 Lin <lin@example.com> --amend\n# kept"})

	changes = by(config.MethodRebase, head, other)
	changes[0].Rewrite = strings.NewReplacer("[skip ci]", "(skip ci)").Replace
	steps := must(o.Build(ctx, tip, changes, stamp))(t)
	equal(t, summary(steps), []string{"1 " + grace + " first", "1 unknown <nameless@example.com> last (skip ci)", "1 " + ada + " other"})
	replayed := must(o.Commit(ctx, steps[1].Commit))(t)
	equal(t, replayed.Authored.Format(time.RFC3339), must(o.Commit(ctx, other))(t).Authored.Format(time.RFC3339))
	equal(t, replayed.Committed, stamp.When)

	// With nothing left to replay, the step still gets a commit for CI to run on.
	again := must(o.Build(ctx, steps[1].Commit, by(config.MethodRebase, other), stamp))(t)[0]
	equal(t, must(o.Commit(ctx, again.Commit))(t).Parents, []queue.SHA{steps[1].Commit})
	equal(t, again.Tree, steps[1].Tree)
}

func TestBuildStopsAtAChangeThatDoesNotApply(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"corrupt file": "\x00 0"})
	one := o.add("one", files{"corrupt file": "\x00 1"}, root)
	child := o.add("child", files{"b": "b"}, one)
	clash := o.add("clash", files{"corrupt file": "\x00 2"}, root)
	undone := o.add("undo the clash", files{"corrupt file": "\x00 0", "c": "c"}, clash)
	stranger := o.add("stranger", files{"z": "z"})
	ok(t, o.Fetch(ctx, child, undone, stranger))
	generation := o.clone.generation.Load()

	inFile := []string{"corrupt file"}
	for _, test := range []struct {
		changes []Addition
		want    error
	}{
		{by(config.MethodMerge, one, clash, child), &ConflictError{Index: 1, Files: inFile}},
		{by(config.MethodRebase, one, clash), &ConflictError{Index: 1, Files: inFile}},
		{by(config.MethodRebase, one, undone), &ConflictError{Index: 1, Files: inFile, Rebase: true}},
		{by(config.MethodSquash, one, stranger), &ConflictError{Index: 1, Unrelated: true}},
		{by(config.MethodMerge, one, root), &ContainedError{Index: 1, Head: root}},
		{by(config.MethodSquash, child, one), &ContainedError{Index: 1, Head: one}},
	} {
		steps, err := o.Build(ctx, root, test.changes, stamp)
		equal(t, err, test.want)
		equal(t, len(steps), 1)
	}
	_, err := o.MergeTree(ctx, one, clash)
	equal(t, as[*ConflictError](t, err).Files, inFile)
	o.wantFiles(must(o.MergeTree(ctx, one, undone))(t), files{"corrupt file": "\x00 1", "c": "c"})
	equal(t, o.clone.generation.Load(), generation)
}

func TestBuildFollowsRenamesAndAnOutageIsNoConflict(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"old": text()})
	tip := o.add("rename", files{"old": gone, "new": text(0)}, root)
	head := o.add("edit", files{"old": text(50)}, root)
	ok(t, o.Fetch(ctx, tip, head))
	generation := o.clone.generation.Load()

	o.serve(answerWith(http.StatusBadGateway, ""))
	_, err := o.Build(ctx, tip, by(config.MethodMerge, head), stamp)
	wantFault(t, err)
	_, err = o.MergeTree(ctx, tip, head)
	wantFault(t, err)
	equal(t, o.clone.generation.Load(), generation)

	o.intercept.Store(nil)
	o.wantFiles(must(o.Build(ctx, tip, by(config.MethodMerge, head), stamp))(t)[0].Commit, files{"new": text(0, 50)})
}

func TestPickAndRevert(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"a": text()})
	release := o.add("release", files{"a": text(90)}, root)
	before := o.add("feature", files{"a": text(0)}, root)
	fix := o.addBy("Grace <grace@example.com>", "fix", files{"a": text(50)}, root)
	landed := o.add("merge", files{"a": text(0, 50)}, before, fix)
	rewritten := o.add("rewrite", files{"a": "all new"}, landed)

	picked := must(o.Pick(ctx, release, fix, 0, "", stamp))(t)
	o.wantFiles(picked, files{"a": text(50, 90)})
	commit := must(o.Commit(ctx, picked))(t)
	equal(t, []string{commit.Author, commit.Message}, []string{"Grace <grace@example.com>", "fix\n"})
	equal(t, commit.Parents, []queue.SHA{release})
	fromMerge := must(o.Commit(ctx, must(o.Pick(ctx, release, landed, 1, "picked", stamp))(t)))(t)
	equal(t, []string{string(fromMerge.Tree), fromMerge.Message}, []string{string(commit.Tree), "picked\n"})

	_, err := o.Pick(ctx, release, landed, 0, "", stamp)
	is(t, err, ErrInvalid)
	_, err = o.Pick(ctx, picked, fix, 0, "", stamp)
	is(t, err, ErrNoChange)
	_, err = o.Pick(ctx, rewritten, fix, 0, "", stamp)
	is(t, err, ErrNoChange)
	_, err = o.Pick(ctx, release, rewritten, 0, "", stamp)
	equal(t, as[*ConflictError](t, err).Files, []string{"a"})

	reverted := must(o.Revert(ctx, picked, before, landed, "Revert", stamp))(t)
	o.wantFiles(reverted, files{"a": text(90)})
	_, err = o.Revert(ctx, reverted, before, landed, "Revert", stamp)
	is(t, err, ErrNoChange)
	_, err = o.Revert(ctx, rewritten, before, landed, "Revert", stamp)
	equal(t, as[*ConflictError](t, err).Files, []string{"a"})
}
