package sandbox_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestGitPushesAndFetches(t *testing.T) {
	w := newWorld(t)
	c := w.clone("writer")
	// Enough objects for a pack that stays packed, and enough bytes for git to probe first.
	for i := range 320 {
		content := []byte(fmt.Sprint(i))
		if i == 0 {
			content = make([]byte, 2<<20)
			rand.Read(content)
		}
		if err := os.WriteFile(filepath.Join(c.dir, fmt.Sprint("f", i)), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c.git("add", ".")
	c.git("commit", "-qm", "Many files")
	c.git("tag", "-am", "First", "v1")
	c.git("push", "-q", "origin", "HEAD:refs/heads/a/b", "v1")
	head := c.git("rev-parse", "HEAD")
	w.want(w.do(w.bot, "GET ~/contents/f7?ref=a/b"), "content", "Nw==\n")
	w.want(w.do(w.bot, "GET ~/contents/f0?ref=v1"), "encoding", "none")
	w.contains(c.git("ls-remote"), head+"\trefs/tags/v1^{}")
	w.contains(c.git("-c", "protocol.version=0", "ls-remote"), head+"\trefs/heads/a/b")

	c.refused("push origin HEAD:refs/heads/a", "'refs/heads/a/b' exists")
	c.refused("push origin HEAD:refs/pull/1/head", "hidden ref")
	c.refused("push origin :main", "refusing to delete the current branch")
	c.refused("push --atomic origin HEAD:refs/heads/fine HEAD:refs/heads/a", "atomic transaction failed")
	c.git("push", "-q", "origin", ":a/b", ":refs/tags/v1")
	w.equal("branches", w.Branches(widgets), []string{"main"})

	mirror := w.clone(w.bot, "--bare", "--filter=blob:none")
	mirror.git("fetch", "-q", "origin", head) // which no ref reaches any more
	w.equal("a lazily fetched file", mirror.git("show", head+":f9"), "9")
	c.git("push", "-q", "origin", "HEAD:refs/heads/a")
	clone{w, w.GitDir(widgets)}.git("fsck", "--strict")
}

func TestGitChecksWhoPushes(t *testing.T) {
	w := newWorld(t)
	w.commit("ci", ".github/workflows/ci.yml", "on: push\n")
	c := w.clone(w.bot)
	c.refused("push "+w.remote("outsider")+" HEAD:refs/heads/x", "403", "denied to outsider")
	c.refused("push "+w.remote("nobody")+" HEAD:refs/heads/x", "Authentication failed")

	permissions := sandbox.DefaultPermissions()
	delete(permissions, "workflows")
	w.SetPermissions(permissions)
	c.refused("push origin origin/ci:main", "refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml`")
	w.SetQuirks(sandbox.Quirks{MaxRefsPerPush: 1})
	c.refused("push origin HEAD:refs/heads/x HEAD:refs/heads/y", "more than 1 branches")

	w.do("admin", "PATCH ~", obj{"private": true})
	c.refused("ls-remote "+w.remote("outsider"), "not found")
	w.ExpireTokens()
	c.refused("fetch", "Authentication failed")
}

func TestPushThatLosesARaceIsRefused(t *testing.T) {
	w := newWorld(t)
	w.commit("topic", "a", "a")
	c := w.clone(w.bot)
	w.Intercept(func(call sandbox.Call) sandbox.Fault {
		if len(call.Refs) > 0 {
			w.commit("main", "hotfix", "1")
		}
		return sandbox.Fault{}
	})
	c.refused("push --force origin origin/topic:main", "cannot lock ref 'refs/heads/main'")
	w.equal("hotfix", w.Files(widgets, "main")["hotfix"], "1")
}

func TestGitDataThroughTheAPI(t *testing.T) {
	w := newWorld(t)
	first := w.tip("main")
	w.do(w.bot, "POST ~/git/refs", obj{"ref": "refs/heads/a/b", "sha": first.SHA})
	w.refused(w.bot, "POST ~/git/refs", obj{"ref": "refs/heads/a/b", "sha": first.SHA}, 422, "already exists")
	w.refused(w.bot, "POST ~/git/refs", obj{"ref": "refs/heads/a..b", "sha": first.SHA}, 422, "funny refname")
	put := w.do("writer", "PUT ~/contents/dir/new", obj{"message": "Add", "branch": "a/b", "content": []byte("1\n")})
	w.refused("writer", "PUT ~/contents/dir/new", obj{"message": "Again", "branch": "a/b", "content": []byte("2\n")}, 422, `"sha" wasn't supplied`)
	w.want(w.do(w.bot, "GET ~/contents?ref=a/b"), "*.name", "README.md dir", "*.type", "file dir")
	w.want(w.do(w.bot, "GET ~/git/trees/a/b?recursive=1"), "tree.*.path", "README.md dir dir/new")
	w.want(w.do(w.bot, "GET ~/git/blobs/"+put.at("content.sha")), "content", "MQo=\n")
	w.want(w.do(w.bot, "GET ~/commits/a/b"), "author.login", "writer", "files.0.filename", "dir/new")
	w.want(w.do(w.bot, "GET ~/commits?sha=a/b&path=dir"), "*.commit.message", "Add")
	w.do("writer", "DELETE ~/contents/dir/new", obj{"message": "Remove", "branch": "a/b", "sha": put.at("content.sha")})
	w.equal("the tree without the folder", w.tip("a/b").Tree, first.Tree)

	signed := w.do(w.bot, "POST ~/git/commits", obj{"message": "Probe", "tree": first.Tree, "parents": []string{first.SHA}})
	w.want(w.do(w.bot, "GET ~/git/commits/"+signed.at("sha")), "verification.verified", "true")
	w.do(w.bot, "PATCH ~/git/refs/heads/main", obj{"sha": signed.at("sha")})
	w.want(w.do(w.bot, "GET ~/compare/main...a/b"), "status", "diverged", "ahead_by", "2", "behind_by", "1", "merge_base_commit.sha", first.SHA)
	w.refused(w.bot, "PATCH ~/git/refs/heads/a/b", obj{"sha": signed.at("sha")}, 422, "Update is not a fast forward")
	w.want(w.do(w.bot, "GET ~/git/matching-refs/heads/a"), "*.ref", "refs/heads/a/b")
	w.want(w.do(w.bot, "GET ~/branches"), "*.name", "a/b main")
	w.do(w.bot, "DELETE ~/git/refs/heads/a/b")
	w.refused(w.bot, "DELETE ~/git/refs/heads/a/b", nil, 422, "Reference does not exist")
	w.refused(w.bot, "GET ~/git/ref/heads/a/b", nil, 404, "")

	var log []string
	for _, u := range w.RefUpdates() {
		log = append(log, u.Who+" "+strings.TrimPrefix(u.Ref, "refs/heads/"))
	}
	w.equal("ref updates", strings.Join(log, ", "), "admin main, submit-queue[bot] a/b, writer a/b, writer a/b, submit-queue[bot] main, submit-queue[bot] a/b")
}
