package git

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
)

func TestMirrorHeals(t *testing.T) {
	t.Parallel()
	overwrite := func(folder, pattern string, edit func(old string) string) func(*origin) {
		return func(o *origin) {
			paths := o.clone.files(folder, pattern)
			if len(paths) == 0 {
				o.t.Fatal("nothing to damage")
			}
			for _, path := range paths {
				writeFile(o.t, path, edit(string(must(os.ReadFile(path))(o.t))))
			}
		}
	}
	junk := func(string) string { return "[junk\n" }
	scramble := func(pack string) string { return pack[:20] + strings.Repeat("x", len(pack)-40) + pack[len(pack)-20:] }
	for name, damage := range map[string]func(*origin){
		"deleted":         func(o *origin) { ok(o.t, os.RemoveAll(o.mirrors.dir)) },
		"packs deleted":   func(o *origin) { ok(o.t, removeFiles(o.clone.files("objects/pack", "*")...)) },
		"packs scrambled": overwrite("objects/pack", "*.pack", scramble),
		"packs cut short": overwrite("objects/pack", "*.pack", func(pack string) string { return pack[:len(pack)/2] }),
		"indexes":         overwrite("objects/pack", "*.idx", junk),
		"loose objects":   overwrite("objects/??", "*", func(string) string { return "" }),
		"refs":            overwrite(fetched, "*", junk),
		"config":          overwrite(".", "config", junk),
		"HEAD":            overwrite(".", "HEAD", junk),
		"stale locks": func(o *origin) {
			for slot := range 256 {
				writeFile(o.t, filepath.Join(o.clone.dir, fetched, fmt.Sprintf("%02x.lock", slot)), "")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, ctx := newOrigin(t), t.Context()
			root := o.add("root", files{"a": text()})
			tip, head := o.add("tip", files{"a": text(0)}, root), o.add("head", files{"a": text(9)}, root)
			must(o.Build(ctx, tip, by(config.MethodMerge, head), stamp))(t)
			damage(o)
			steps := must(o.Build(ctx, tip, by(config.MethodMerge, head, o.add("next", files{"a": text(20)}, root)), stamp))(t)
			o.wantFiles(steps[1].Commit, files{"a": text(0, 9, 20)})
		})
	}
}

func TestDamageThatLooksLikeABrokenTransferHeals(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"a": text()})
	tip, head := o.add("tip", files{"a": text(0)}, root), o.add("head", files{"a": text(9)}, root)
	tree := string(must(o.MergeTree(ctx, tip, head))(t))
	writeFile(t, filepath.Join(o.clone.dir, "objects", tree[:2], tree[2:]), strings.Repeat("garbage", 200))

	// The fetch brings the tree that the mirror made itself, and git says "index-pack failed".
	merged := o.add("merged", files{"a": text(0, 9)}, tip, head)
	o.wantFiles(merged, files{"a": text(0, 9)})
}

func TestAFailingRemoteCostsNoMirror(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"a": text()})
	must(o.Empty(ctx, root, "Probe", stamp))(t)
	writeFile(t, filepath.Join(o.clone.dir, "objects", "ab", "tmp_obj_unfinished"), "half")
	generation, next := o.clone.generation.Load(), o.add("next", nil, root)
	o.serve(answerWith(http.StatusBadGateway, "fatal: index-pack failed: loose object is corrupt"))
	wantFault(t, o.Fetch(ctx, next))
	equal(t, o.clone.generation.Load(), generation)
}

func TestVerifyFindsAnyHarmToAnyFileOfObjects(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"a": text()})
	must(o.Build(ctx, o.add("tip", files{"a": text(0)}, root), by(config.MethodMerge, o.add("head", files{"a": text(9)}, root)), stamp))(t)
	verify := func() error {
		o.clone.nextVerify = time.Time{}
		return o.clone.verify(ctx)
	}
	paths := slices.Concat(o.clone.files("objects/??", "*"), o.clone.files("objects/pack", "*.pack"), o.clone.files("objects/pack", "*.idx"))
	equal(t, len(paths), 7) // a blob, a tree and a commit; a pack of history and one of blobs, with their indexes
	for _, path := range paths {
		whole := must(os.ReadFile(path))(t)
		flipped := slices.Clone(whole)
		flipped[len(whole)/2] ^= 4
		for _, harmed := range []string{"", "garbage", string(whole[:len(whole)/2]), string(flipped)} {
			writeFile(t, path, harmed)
			if err := verify(); err == nil || !strings.Contains(err.Error(), path) {
				t.Errorf("with %.20q in %s, got %v", harmed, path, err)
			}
		}
		writeFile(t, path, string(whole))
	}
	ok(t, verify())
}

func TestAFetchThatDragsOnInADamagedMirrorIsStopped(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"a": text()})
	ok(t, o.Fetch(ctx, root))
	writeFile(t, filepath.Join(o.clone.dir, "objects", "00", strings.Repeat("0", 38)), "garbage")
	o.stall = 4 * time.Second
	// The answer never ends, and is never so slow that git gives up by itself.
	o.serve(func(w http.ResponseWriter, r *http.Request) bool {
		if o.clone.generation.Load() > 1 {
			return false
		}
		for tick := time.Tick(100 * time.Millisecond); r.Context().Err() == nil; <-tick {
			_, _ = w.Write([]byte("and so on"))
			_ = http.NewResponseController(w).Flush()
		}
		return true
	})

	o.wantFiles(o.add("next", files{"b": "1"}, root), files{"a": text(), "b": "1"})
}
