package scenario

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
)

func TestAFolderIsPublishedWithItsBranchesAndTags(t *testing.T) {
	w := newWorld(t, withFiles(files{"lib/a": "1", "secret": "1"}))
	lib := w.destination("lib")
	var pushedWith atomic.Pointer[string]
	w.gh.Observe(sandbox.Observer{Exchange: func(e sandbox.Exchange) {
		if e.App && slices.Contains(e.Refs, "refs/heads/main") && strings.HasPrefix(e.Path, "/acme/lib") {
			_, token, _ := (&http.Request{Header: e.RequestHeader}).BasicAuth()
			pushedWith.Store(&token)
		}
	}})
	w.commit("main", files{rulesPath: basicRules + publishing(`branches: [main, "release-*"], tags: {"v1.*": "v0.*"}`, "lib")})
	w.wantPublished("lib", "main")

	p := w.open("lib/b")
	w.approve(p)
	w.wantMerged(p)
	w.wantPublished("lib", "main")
	fork := lib.tip("main")
	w.commit("main", files{"secret": "2"})
	w.git(`git tag -am "One" v1.1; git tag v1.2; git commit -qm Aside --allow-empty; git tag v1.3; git push -q origin --tags HEAD~:refs/heads/release-1`)
	w.until("the tags and the branch are published", func() bool { return lib.tip("v0.1")+lib.tip("v0.2")+lib.tip("release-1") == fork+fork+fork })

	// A tag on a commit that was merged in has that commit's files, and not the merge's.
	w.git(`git checkout -qb bump; echo 4 >lib/v; git add .; git commit -qm 1.4; git tag -am Four v1.4; echo next >lib/v; git commit -qam Next
		git checkout -q main; git merge -q --no-ff --no-edit bump; git push -q origin main v1.4`)
	w.until("it is published", func() bool { return lib.tip("v0.4") != "" })
	if w.gh.Files(lib.repo, "v0.4")["v"] != "4\n" || lib.tip("v0.4") != w.splitAtOnce("lib", "v1.4") {
		t.Errorf("v0.4 has %v", w.gh.Files(lib.repo, "v0.4"))
	}

	// Neither a lost database nor a moved tag makes anything happen twice.
	w.stop()
	w.settings.Storage = storetest.Storage(t)
	w.commit("main", files{"lib/a": "2"})
	w.commit("release-1", files{"lib/a": "fixed"})
	w.git(`git tag -f v1.2; git push -qf origin v1.2`)
	w.start()
	w.wantPublished("lib", "main")
	w.wantPublished("lib", "release-1")
	shown := w.wantDestination("lib", state.PublishCurrent, "`v0.2` differs")

	for i, branch := range []string{"main", "release-1"} {
		if want := w.splitAtOnce("lib", branch); lib.tip(branch) != want || string(shown.Branches[i].Published) != want {
			t.Errorf("%s is at %s and shown as %+v, but split gives %s", branch, lib.tip(branch), shown.Branches[i], want)
		}
	}
	if got := lib.git(`git fsck --strict; git for-each-ref --format='%(refname:short) %(objecttype) %(subject)' refs/tags`); !strings.HasPrefix(got, "v0.1 tag One\nv0.2 commit Merge") || strings.Contains(got, "v0.3") {
		t.Errorf("the tags are:\n%s", got)
	}
	if pushes := lib.pushes(); len(pushes) != 9 {
		t.Errorf("the pushes were %+v", pushes)
	}
	var opened struct {
		Repositories []struct{ Name string }
	}
	if w.ok(w.gh.Do(*pushedWith.Load(), "GET", "/installation/repositories", nil, &opened)); len(opened.Repositories) != 1 {
		t.Errorf("the token of the push opens %v", opened.Repositories)
	}
	w.visitor("").shows(widgetsPage+"/publishing", "acme/lib", "Up to date", lib.tip("main"))
}

func TestPublishingNeedsConsentBeforeEachPush(t *testing.T) {
	w := newWorld(t, withResync(), withFiles(files{"lib/a": "1"}))
	w.commit("release-1", files{"lib/a": "2"})
	w.api("admin", "PATCH", "", map[string]bool{"private": true}, nil)
	w.commit("main", files{rulesPath: basicRules + publishing(`branches: "*"`, "lib") + "- {path: far, to: outsider/far}"})
	w.wantDestination("far", state.PublishStopped, "same owner")
	w.wantDestination("lib", state.PublishStopped, "can create `acme/lib`")
	lib := w.destination("lib")
	w.wantDestination("lib", state.PublishStopped, "allow_public: true")
	if err := w.gh.Do("writer", "PUT", "/repos/acme/lib/topics", map[string][]string{"names": {}}, nil); err == nil {
		t.Error("a writer can set topics")
	}

	remove := w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if c.Refs != nil && strings.HasPrefix(c.Path, "/acme/lib") {
			lib.setTopics("go")
		}
		return sandbox.Fault{}
	})
	w.commit("main", files{rulesPath: basicRules + publishing(`branches: "*", allow_public: true`, "lib")})
	if d := w.wantDestination("lib", state.PublishStopped, "--add-topic "+w.topic()); d.Lag == 0 {
		t.Errorf("it shows no lag: %+v", d)
	}
	if pushes := lib.pushes(); len(pushes) != 1 || pushes[0].Ref != "refs/heads/main" {
		t.Errorf("the pushes were %+v", pushes)
	}

	remove()
	w.setTopics(lib.topic())
	w.wantDestination("lib", state.PublishStopped, "cycle")
	lib.setTopics(w.topic())
	w.setTopics()
	w.wantPublished("lib", "release-1")

	// The commit that ends a publication is not published.
	w.commit("main", files{rulesPath: basicRules, "lib/a": "secret"})
	w.until("the destination is forgotten", func() bool {
		found, err := w.server.Store.Repositories(t.Context())
		w.ok(err)
		record, err := w.server.Store.Publishing(t.Context(), found[0].ID)
		return err == nil && len(record.Destinations) == 0
	})
	if got := w.gh.Files("acme/lib", "main")["a"]; got != "1" {
		t.Errorf("it published %q", got)
	}
}

func TestAHistoryThatCannotBeContinuedStopsUntilItsRemedy(t *testing.T) {
	w := newWorld(t, withResync(), withFiles(files{"lib/a": "1"}))
	lib := w.destination("lib")
	lib.commit("main", files{"README.md": "Made with the repository"})
	w.commit("main", files{rulesPath: basicRules + publishing("", "lib", "later")})
	w.destination("later")
	w.wantDestination("later", state.PublishCurrent, "no such folder yet")
	w.wantDestination("lib", state.PublishStopped, "history of its own", "submit-queue split")

	// Another tool's history is taken at its word.
	_, err := w.gh.Commit(lib.repo, sandbox.Change{Message: "Sync\n\nSource-commit: " + w.tip("main"), Files: files{"go.mod": "pinned"}})
	w.ok(err)
	kept := w.commit("main", files{"lib/a": "2"})
	w.wantPublished("lib", "main")
	good := lib.tip("main")
	reset := func() { lib.git("git push -qf origin " + good + ":main") }

	lib.commit("main", files{"a": "by hand"})
	w.commit("main", files{"lib/a": "3"})
	w.wantDestination("lib", state.PublishStopped, "diverged", "force-push `"+good)
	reset()
	w.wantPublished("lib", "main")

	lost := w.tip("main")
	_, err = w.gh.Commit(w.repo, sandbox.Change{Parent: kept, Files: files{"lib/a": "amended"}})
	w.ok(err)
	w.wantDestination("lib", state.PublishStopped, "was rewritten", "no longer has `"+lost, "force-push `"+good)
	reset()
	w.wantPublished("lib", "main")
	if pushes := lib.pushes(); len(pushes) != 3 {
		t.Errorf("the pushes were %+v", pushes)
	}

	w.commit("main", files{rulesPath: basicRules + "publish: {path: lbi, to: acme/lib}"})
	w.wantDestination("lbi", state.PublishCurrent, "`main` has no such folder")
}

func TestADestinationThatHangsOrFailsDelaysNothingElse(t *testing.T) {
	w := newWorld(t, withFaults(), withRules("merge: {method: squash}\n"), withFiles(files{"slow/a": "1", "flaky/a": "1", "lib/a": "1"}))
	flaky := w.destination("flaky")
	w.destination("slow")
	w.destination("lib")
	hanging, answer := make(chan struct{}, 1), make(chan struct{})
	release := sync.OnceFunc(func() { close(answer) })
	t.Cleanup(release)
	mend := w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		switch {
		case c.Refs != nil && strings.HasPrefix(c.Path, "/acme/slow"):
			hanging <- struct{}{}
			<-answer
		case c.Git && strings.HasPrefix(c.Path, "/acme/flaky") && (c.Refs != nil || len(flaky.pushes()) > 0):
			return sandbox.Fault{Status: http.StatusBadGateway, AfterWork: true}
		}
		return sandbox.Fault{}
	})
	w.commit("main", files{rulesPath: basicRules + "merge: {method: squash}\n" + publishing("", "slow", "flaky", "lib")})
	w.until("a push hangs", func() bool { return len(hanging) > 0 })
	w.wantDestination("flaky", state.PublishRetrying, "502")

	p := w.open("lib/b")
	w.approve(p)
	w.wantMerged(p)
	w.wantPublished("lib", "main")
	w.wantDestination("slow", state.PublishBehind)
	if body := w.visitor("").shows(widgetsAPI + "/publishing"); strings.Contains(body, "The last failure") {
		t.Errorf("the public sees a failure's cause: %s", body)
	}

	mend()
	release()
	w.wantDestination("slow", state.PublishCurrent)
	w.wantDestination("flaky", state.PublishCurrent)
	if pushes := flaky.pushes(); len(pushes) != 1 {
		t.Errorf("the pushes were %+v", pushes)
	}
}

func TestALongHistoryIsPublishedInStepsUntilOneIsRefused(t *testing.T) {
	w := newWorld(t, unstarted(), withRules(publishing("", "lib")))
	lib := w.destination("lib")
	for i := range 1000 {
		w.commit("main", files{"lib/a": fmt.Sprint(i % 2)})
	}
	w.commit("main", files{"lib/.github/workflows/ci.yml": "on: push"})
	permissions := sandbox.DefaultPermissions()
	delete(permissions, "workflows")
	w.gh.SetPermissions(permissions)
	w.start()

	w.wantDestination("lib", state.PublishStopped, "lacks the `workflows` write permission")
	if published := len(lib.history("main")); published != 1000 {
		t.Errorf("%d commits are published", published)
	}
}

func TestADryRunPublishesNothing(t *testing.T) {
	w := newWorld(t, unstarted(), withSettings(func(s *config.Server) { s.DryRun = true }), withRules(publishing("", "lib")), withFiles(files{"lib/a": "1"}))
	lib := w.destination("lib")
	w.start()
	w.wantDestination("lib", state.PublishStopped, "dry run", w.splitAtOnce("lib", "main")[:7])
	if pushes := lib.pushes(); len(pushes) > 0 {
		t.Errorf("the pushes were %+v", pushes)
	}
}
