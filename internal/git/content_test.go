package git

import (
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

func TestARebaseEndsAtTheTreeOfTheMerge(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"auth": "strict"})
	side := o.add("side", files{"auth": "lax"}, root)
	topic := o.add("topic", files{"a": "1"}, root)
	discarding := o.add("discard the side", nil, topic, side)
	editing := o.add("merge with an edit", files{"auth": "lax", "b": "1"}, topic, side)

	for head, path := range map[queue.SHA]string{discarding: "auth", editing: "b"} {
		_, err := o.Build(ctx, root, by(config.MethodRebase, head), stamp)
		equal(t, as[*ConflictError](t, err), &ConflictError{Files: []string{path}, Mismatch: MismatchRebase})
	}
}

func TestCopiedCommitsMustNotChangeTheOutcome(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"a": "0"})
	parent := o.add("parent", files{"debug": "1"}, root)
	squash := o.add("squash", files{"debug": "1"}, root)
	reverted := o.add("revert", files{"debug": gone}, squash)
	edited := o.add("edit on the branch", files{"debug": "3"}, squash)
	adds := o.add("add", files{"b": "1"}, parent)
	deletes := o.add("delete", files{"debug": gone}, parent)
	edits := o.add("edit", files{"debug": "2"}, parent)

	o.wantFiles(must(o.MergeTree(ctx, squash, adds, parent))(t), files{"a": "0", "b": "1", "debug": "1"})
	for _, test := range []struct {
		tip, head queue.SHA
		want      Mismatch
	}{
		{squash, deletes, MismatchCopies},
		{squash, edits, MismatchCopies},
		{reverted, adds, MismatchCopies},
		{edited, deletes, MismatchCopies},
		{edited, edits, ""},
	} {
		_, err := o.Build(ctx, test.tip, []Addition{{Head: test.head, Method: config.MethodSquash, Copied: []queue.SHA{parent}}}, stamp)
		equal(t, as[*ConflictError](t, err), &ConflictError{Files: []string{"debug"}, Mismatch: test.want})
	}
}

func TestBuildOnACommitThatOnlyHasTheBranchsContent(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"a": "0"})
	tested := o.add("our squash", files{"debug": "1", "b": "1"}, root)
	landed := o.add("GitHub's squash", files{"debug": "1", "b": "1"}, root)
	head := o.add("tidy", files{"debug": gone, "b": "2"}, landed)

	for _, method := range []config.Method{config.MethodMerge, config.MethodSquash, config.MethodRebase} {
		steps := must(o.Build(ctx, tested, []Addition{{Head: head, Method: method, Base: landed}}, stamp))(t)
		o.wantFiles(steps[0].Commit, files{"a": "0", "b": "2"})
	}
	equal(t, must(o.NeedsRenames(ctx, tested, head, landed))(t), nil)
}

func TestNeedsRenames(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"old": text(), "other": "1"})
	renames := o.add("rename", files{"old": gone, "new": text()}, root)
	renamesToo := o.add("the same rename", files{"old": gone, "new": text()}, root)
	renamesAndEdits := o.add("rename and edit", files{"old": gone, "new": text(1)}, root)
	edits := o.add("edit", files{"old": text(50)}, root)
	editsToo := o.add("another edit", files{"old": text(10), "other": gone}, root)

	for _, test := range []struct {
		onto, head queue.SHA
		want       []string
	}{
		{renames, edits, []string{"old"}},
		{edits, renames, []string{"old"}},
		{renames, renamesAndEdits, []string{"new"}},
		{renames, renamesToo, nil},
		{edits, editsToo, nil},
		{root, renames, nil},
	} {
		equal(t, must(o.NeedsRenames(ctx, test.onto, test.head, ""))(t), test.want)
	}
}

func TestATimeoutOfTheWorkflowCheckIsNoRefusal(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	sha := o.add("root", nil)
	o.hook("echo 'Unable to determine if workflow can be created or updated due to timeout; `workflows` scope may be required.'; exit 1")

	wantFault(t, o.Push(ctx, Update{"candidate", sha}))
	wantFault(t, o.Create(ctx, "pick", sha))
}
