package git

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/inputs"
	"github.com/submit-queue/submit-queue/queue"
)

func TestADigestChangesOnlyWithItsPart(t *testing.T) {
	o, ctx := newOrigin(t), t.Context()
	sieve := Sieve{Key: "by suffix", Parts: 2, Holds: func(path string) []bool {
		return []bool{strings.HasPrefix(path, "api/"), strings.HasSuffix(path, ".md")}
	}}
	root := o.add("root", files{"api/a/one": "1", "api/a/README.md": "2", "web/two": "3"})
	raw := func(change string) queue.SHA {
		o.commits++
		return queue.SHA(o.git(fmt.Sprintf("commit refs/pull/%d/head\nmark :1\ncommitter %s 1 +0000\ndata 0\nfrom %s\n%s\n\nget-mark :1\n",
			o.commits, ada, root, change), "fast-import", "--quiet"))
	}
	before := must(o.Digests(ctx, root, sieve))(t)
	for name, test := range map[string]struct {
		commit    queue.SHA
		api, docs bool
	}{
		"neither":      {o.add("", files{"web/two": "4", "new/deep/x": "5"}, root), false, false},
		"content":      {o.add("", files{"api/a/one": "4"}, root), true, false},
		"both":         {o.add("", files{"api/a/README.md": "4"}, root), true, true},
		"a deletion":   {o.add("", files{"api/a/one": gone}, root), true, false},
		"a rename":     {o.add("", files{"api/a/one": gone, "api/a/uno": "1"}, root), true, false},
		"a new folder": {o.add("", files{"api/a/one": gone, "api/a/README.md": gone, "api/b/one": "1", "api/b/README.md": "2"}, root), true, true},
		"a link":       {o.add("", files{"api/a/one": link + "1"}, root), true, false},
		"a mode":       {raw("M 100755 inline api/a/one\ndata 1\n1"), true, false},
		"a submodule":  {raw("M 160000 " + strings.Repeat("1", 40) + " api/vendor"), true, false},
	} {
		after := must(o.Digests(ctx, test.commit, sieve))(t)
		if api, docs := after[0] != before[0], after[1] != before[1]; api != test.api || docs != test.docs {
			t.Errorf("%s: the digests changed: %v, %v", name, api, docs)
		}
	}
	kinds := must(o.offline(ctx, command{args: []string{"cat-file", "--batch-all-objects", "--batch-check=%(objecttype)"}}))(t)
	if strings.Contains(kinds, "blob") {
		t.Error("a blob was fetched")
	}
}

func TestTouchedSeesAChangeThatWasUndone(t *testing.T) {
	o := newOrigin(t)
	fork := o.add("fork", files{"a": "1", "b": "1", "c": "1"})
	head := o.add("head", files{"c": "2"}, fork)
	changed := o.add("change", files{"a": "2"}, fork)
	side := o.add("side", files{"b": gone, "moved b": "1"}, fork)
	tip := o.add("undo and merge", files{"a": "1", "b": gone, "moved b": "1"}, changed, side)

	equal(t, must(o.Touched(t.Context(), tip, head))(t), []string{"a", "b", "moved b"})
	equal(t, len(must(o.Touched(t.Context(), tip, head, tip))(t)), 0)
}

// BenchmarkDigests hashes candidates of 20 changed files, in a tree of 100,000 that eight checks share.
func BenchmarkDigests(b *testing.B) {
	const size, batch = 100_000, 20
	o, ctx := newOrigin(b), b.Context()
	path := func(i int) string { return fmt.Sprintf("part%d/pkg%d/sub%d/file%d.go", i%8, i/8%40, i/320%20, i) }
	all, rules := files{}, config.Checks{Inputs: map[string][]string{}, Inert: []string{"**/*.md"}}
	for i := range size {
		all[path(i)] = "1"
	}
	var checks []string
	for i := range 8 {
		checks = append(checks, fmt.Sprint("check", i))
		rules.Inputs[checks[i]] = []string{fmt.Sprintf("part%d/**", i), "lib/**"}
	}
	lists := inputs.Of(rules)
	sieve := Sieve{Parts: len(checks), Holds: func(path string) []bool { return lists.Readers(checks, path) }}
	root := o.add("root", all)
	ok(b, o.Fetch(ctx, root))
	start := time.Now()
	must(o.Digests(ctx, root, sieve))(b)
	first, next := time.Since(start), 0

	for b.Loop() {
		b.StopTimer()
		changed := files{}
		for range batch {
			next++
			changed[path(next*1009%size)] = fmt.Sprint("change ", next)
		}
		candidate := o.add("candidate", changed, root)
		ok(b, o.Fetch(ctx, candidate))
		b.StartTimer()
		must(o.Digests(ctx, candidate, sieve))(b)
	}
	b.ReportMetric(float64(first.Milliseconds()), "first-ms")
}
