package git

import (
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/queue"
)

func TestHistoryNeedsNoBlobs(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"old": text(), "keep": "1"})
	base := o.add("base", files{"keep": "2"}, root)
	first := o.addBy("Zoë <zoe@example.com>", "Rename\n\nWith a body.", files{"old": gone, "new": text()}, root)
	head := o.add("odd name", files{"-a b\n\"é": "x"}, first)
	stranger := o.add("stranger", files{"z": "z"})
	ok(t, o.Fetch(ctx, base, head, stranger))
	before := o.requests.Load()

	equal(t, must(o.IsAncestor(ctx, root, head))(t), true)
	equal(t, must(o.IsAncestor(ctx, head, head))(t), true)
	equal(t, must(o.IsAncestor(ctx, base, head))(t), false)

	commits := must(o.Range(ctx, base, head))(t)
	equal(t, commits, []Commit{must(o.Commit(ctx, first))(t), must(o.Commit(ctx, head))(t)})
	equal(t, commits[0].Author, "Zoë <zoe@example.com>")
	equal(t, commits[0].Message, "Rename\n\nWith a body.\n")
	equal(t, commits[0].Parents, []queue.SHA{root})
	equal(t, commits[0].Committed.Unix(), 1_700_000_003)
	equal(t, must(o.Range(ctx, head, root))(t), nil)

	equal(t, must(o.Changed(ctx, base, head))(t), []string{"-a b\n\"é", "new", "old"})
	equal(t, must(o.Diff(ctx, base, commits[0].Tree))(t), []string{"keep", "new", "old"})
	_, err := o.Changed(ctx, base, stranger)
	equal(t, as[*ConflictError](t, err).Unrelated, true)
	_, err = o.Commit(ctx, commits[0].Tree)
	is(t, err, ErrInvalid)
	equal(t, o.requests.Load(), before)
}

func TestChangedCountsEveryMergeBase(t *testing.T) {
	t.Parallel()
	o := newOrigin(t)
	root := o.add("root", files{"a": "0", "b": "0"})
	left, right := o.add("left", files{"a": "1"}, root), o.add("right", files{"b": "1"}, root)
	base := o.add("both", files{"b": "1"}, left, right)
	head := o.add("drops the change to b", nil, left, right)
	equal(t, must(o.Changed(t.Context(), base, head))(t), []string{"a", "b"})
}

func TestReadFiles(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{
		"OWNERS": "12345", "big/OWNERS": strings.Repeat("x", 100_000), "copy/OWNERS": "12345", "empty/OWNERS": "",
		"link/OWNERS": link + "../OWNERS", "alias": link + "copy", "*": "star",
	})
	ok(t, o.Fetch(ctx, root))
	o.packs.Store(0)

	read := func(match func(string) bool) map[string]string {
		got := map[string]string{}
		for path, file := range must(o.ReadFiles(ctx, root, match, 5))(t) {
			got[path] = string(file.Content)
		}
		return got
	}
	equal(t, read(func(path string) bool { return strings.HasSuffix(path, "OWNERS") && path != "link/OWNERS" }), map[string]string{
		"OWNERS": "12345", "big/OWNERS": "xxxxxx", "copy/OWNERS": "12345", "empty/OWNERS": "",
	})
	equal(t, o.packs.Load(), 1)
	equal(t, read(func(path string) bool { return path == "link/OWNERS" }), map[string]string{"link/OWNERS": "12345"})
	equal(t, o.packs.Load(), 2)

	tree := must(o.Commit(ctx, root))(t).Tree
	for path, want := range map[string]string{"copy/OWNERS": "12345", "*": "star", "copy": "", "alias/OWNERS": "12345", "link/OWNERS": "12345", "alias/none": "", "none": ""} {
		file, found, err := o.ReadFile(ctx, tree, path, 100)
		if err != nil || string(file.Content) != want || found != (want != "") {
			t.Errorf("ReadFile(%q) = %q, %v, %v; want %q", path, file.Content, found, err, want)
		}
	}
}
