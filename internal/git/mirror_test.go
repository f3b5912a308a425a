package git

import (
	"context"
	"encoding/base64"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

func TestFetchIsIncrementalAndNamesWhatIsMissing(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"a": "a"})
	one, two := o.add("one", nil, root), o.add("two", nil, root)
	ok(t, o.Fetch(ctx, one, two, one))
	equal(t, o.packs.Load(), 1)

	o.restart()
	o.requests.Store(0)
	ok(t, o.Fetch(ctx, root, one, two))
	equal(t, o.requests.Load(), 0)

	three := o.add("three", nil, two)
	lost := []queue.SHA{queue.SHA(strings.Repeat("1", 40)), queue.SHA("11" + strings.Repeat("e", 38))}
	equal(t, as[*MissingError](t, o.Fetch(ctx, lost[1], three, lost[0])).SHAs, lost)
	// Four commits and a tree, none of them sent twice.
	if counts := must(o.offline(ctx, command{args: []string{"count-objects", "-v"}}))(t); !strings.Contains(counts, "in-pack: 5\n") {
		t.Errorf("want 5 objects in the mirror, got:\n%s", counts)
	}
}

func TestHungRemoteIsAbandonedAndCostsNoMirror(t *testing.T) {
	t.Parallel()
	o := newOrigin(t)
	root := o.add("root", nil)
	next := o.add("next", nil, root)
	ok(t, o.Fetch(t.Context(), root))
	generation := o.clone.generation.Load()

	ctx, cancel := context.WithCancel(t.Context())
	hungUp := make(chan struct{}, 2)
	o.serve(func(_ http.ResponseWriter, r *http.Request) bool {
		cancel()
		<-r.Context().Done()
		hungUp <- struct{}{}
		return true
	})
	is(t, o.Fetch(ctx, next), context.Canceled)
	<-hungUp // git's child held the connection, so it has died too

	o.stall = time.Second
	wantFault(t, o.Fetch(t.Context(), next))
	<-hungUp
	equal(t, o.clone.generation.Load(), generation)
}

func TestTokenIsRenewedAndNeverShown(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", nil)
	tokens := []string{"expired", "revoked", "expired", token}
	o.remote.Token = func(context.Context) (string, error) { return tokens[0], nil }
	wantFault(t, o.Fetch(ctx, root))
	o.remote.Refused = func(string) { tokens = tokens[1:] }
	ok(t, o.Fetch(ctx, root))
	equal(t, tokens, []string{token})

	encoded := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + token))
	wantNoToken := func(where, text string) {
		if strings.Contains(text, token) || strings.Contains(text, encoded) {
			t.Errorf("the token is in %s: %q", where, text)
		}
	}
	o.serve(answerWith(http.StatusBadRequest, "bad header: "+encoded+" "+token))
	_, err := o.Branches(ctx, "")
	wantNoToken("the error", err.Error())
	ok(t, filepath.WalkDir(o.clone.dir, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		wantNoToken(path, string(content))
		return err
	}))
}

func TestUsersSettingsAndHooksAreIgnored(t *testing.T) {
	home := t.TempDir()
	writeFile(t, filepath.Join(home, ".gitconfig"), "[junk")
	o := newOrigin(t)
	root := o.add("root", nil)
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_PARAMETERS", "junk")
	t.Setenv("GIT_OBJECT_DIRECTORY", filepath.Join(home, "absent"))
	ok(t, o.Fetch(t.Context(), root))
	writeFile(t, filepath.Join(o.clone.dir, "hooks", "pre-push"), "#!/bin/sh\nexit 1\n")
	ok(t, o.Create(t.Context(), "main", root))
}

func TestMalformedArgumentsNeverReachTheRemote(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	sha := queue.SHA(strings.Repeat("a", 40))
	for _, bad := range []queue.SHA{"", "main", "--all", sha[:7], sha + "\n", noCommit} {
		is(t, o.Fetch(ctx, bad), ErrInvalid)
		is(t, o.Push(ctx, Update{"main", bad}), ErrInvalid)
		is(t, o.Advance(ctx, "main", bad, sha), ErrInvalid)
	}
	for _, bad := range []queue.Branch{"", "a:b", "a b", "a\nb", "*", "../tags/v1", "a//b", "a/", "a.lock", "a/.b", "a@{1}", "a^"} {
		is(t, o.Delete(ctx, bad), ErrInvalid)
		is(t, o.Create(ctx, bad, sha), ErrInvalid)
	}
	for _, bad := range []string{"", "/a", "../a", "a\x00"} {
		_, _, err := o.ReadFile(ctx, sha, bad, 1)
		is(t, err, ErrInvalid)
	}
	for _, bad := range []string{"", o.dir, "file://" + o.dir, strings.Replace(o.remote.URL, "//", "//user:password@", 1)} {
		is(t, o.mirrors.Open("2", Remote{URL: bad}).Fetch(ctx, sha), ErrInvalid)
	}
	_, err := o.Build(ctx, sha, by("octopus", sha), stamp)
	is(t, err, ErrInvalid)
	equal(t, o.requests.Load(), 0)
}

func TestPacksDoNotPileUpUnderConcurrentUse(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", files{"a": text()})
	unpushed := must(o.Empty(ctx, root, "Probe", stamp))(t)
	generation := o.clone.generation.Load()
	var group errgroup.Group
	group.SetLimit(4)
	var heads []queue.SHA
	for i := range maxPacks/2 + 2 { // a pack for the commit, and one for the blob
		heads = append(heads, o.add("edit", files{"a": text(i)}, root))
	}
	for _, head := range heads {
		group.Go(func() error {
			_, _, err := o.mirrors.Open("1", o.remote).ReadFile(ctx, head, "a", 10)
			return err
		})
	}
	ok(t, group.Wait())
	last := o.add("last", files{"a": text(90)}, root)
	ok(t, o.Fetch(ctx, last))
	if packs := len(o.clone.files("objects/pack", "*.pack")); packs > maxPacks/2 {
		t.Errorf("%d packs are left", packs)
	}
	equal(t, o.clone.generation.Load(), generation)

	o.restart()
	o.requests.Store(0)
	ok(t, o.Fetch(ctx, append(heads, unpushed)...))
	equal(t, o.requests.Load(), 0)
	steps := must(o.Build(ctx, unpushed, by(config.MethodMerge, heads[0], o.add("more", files{"a": text(50, 90)}, last)), stamp))(t)
	ok(t, o.Create(ctx, "main", steps[1].Commit))
	equal(t, o.git("", "show", "main:a")+"\n", text(0, 50, 90))
}

func TestPruneRemovesOnlyUnusedOrOldMirrors(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	ok(t, o.mirrors.Prune(time.Hour))
	root := o.add("root", nil)
	idle := o.mirrors.Open("../acme/idle", o.remote)
	ok(t, idle.Fetch(ctx, root))
	ok(t, o.Fetch(ctx, root))
	for _, m := range []*Mirror{idle, o.Mirror} {
		ok(t, os.Chtimes(m.clone.head(), time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	ok(t, o.Fetch(ctx, root))
	equal(t, len(must(os.ReadDir(o.mirrors.dir))(t)), 2)

	ok(t, o.mirrors.Prune(time.Hour))
	equal(t, must(filepath.Glob(filepath.Join(o.mirrors.dir, "*")))(t), []string{o.clone.dir})
	equal(t, must(idle.Commit(ctx, root))(t).Message, "root\n")

	ok(t, os.Chtimes(o.clone.description(), time.Time{}, time.Now().Add(-maxAge)))
	ok(t, o.mirrors.Prune(time.Hour))
	equal(t, must(filepath.Glob(filepath.Join(o.mirrors.dir, "*")))(t), []string{idle.clone.dir})
}

func TestCheckVersion(t *testing.T) {
	ok(t, CheckVersion(t.Context()))
	for banner, want := range map[string]bool{
		"git version 2.39.3 (Apple Git-146)": true, "git version 3.0.0": true, "git version 2.38.5": false, "hub": false,
	} {
		equal(t, checkVersion(banner) == nil, want)
	}
	t.Setenv("PATH", t.TempDir())
	if err := CheckVersion(t.Context()); err == nil || !strings.Contains(err.Error(), "install git 2.39") {
		t.Errorf("without git, got %v", err)
	}
}

// failOnce fails the next request whose address ends so.
func failOnce(suffix string, fail interceptor) interceptor {
	var failed atomic.Bool
	return func(w http.ResponseWriter, r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, suffix) && !failed.Swap(true) && fail(w, r)
	}
}

func TestAFailedFetchIsRepeatedAndAFailedPushIsNot(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	hangUp := func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }
	for _, fail := range []interceptor{answerWith(http.StatusBadGateway, ""), hangUp} {
		for _, step := range []string{"/info/refs", "/git-upload-pack"} {
			o.serve(failOnce(step, fail))
			ok(t, o.Fetch(ctx, o.add("root", nil)))
		}
	}
	root := o.add("root", nil)
	next := o.add("next", nil, root)
	o.set("main", root)
	o.serve(failOnce("/git-receive-pack", answerWith(http.StatusBadGateway, "")))
	wantFault(t, o.Advance(ctx, "main", root, next))
	equal(t, o.tip("main"), root)
}

func TestARefusalOfAYoungTokenDoesNotLast(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", nil)
	young := true
	o.remote.Refused, o.remote.Young = func(string) { t.Error("the token was given up") }, func(string) bool { return young }
	o.serve(failOnce("/info/refs", answerWith(http.StatusNotFound, "Repository not found.")))
	ok(t, o.Fetch(ctx, root))

	o.serve(answerWith(http.StatusForbidden, "Write access to repository not granted."))
	wantFault(t, o.Push(ctx, Update{"topic", root}))
	young = false
	_ = as[*RefusedError](t, o.Push(ctx, Update{"topic", root}))
}
