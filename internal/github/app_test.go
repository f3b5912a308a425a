package github

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func TestTheAppFindsItsRepositories(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	for _, name := range []string{"gadgets", "secrets"} {
		ok(t, w.Do("admin", "POST", "/orgs/acme/repos", object{"name": name, "private": true}, nil))
	}
	identity := must(w.app.Identity(ctx))
	equal(t, []queue.Login{identity.Bot, identity.Owner}, []queue.Login{queue.Login(w.BotLogin()), "acme"})

	installation := must(w.app.Installations(ctx))[0]
	equal(t, []bool{installation.Organization, installation.Permissions.Allow("checks", AccessWrite), installation.Permissions.Allow("metadata", AccessWrite)}, []bool{true, true, false})
	repositories := must(w.app.Repositories(ctx, installation.ID))
	equal(t, convert(repositories, Repository.FullName), []string{repoName, "acme/gadgets", "acme/secrets"})
	equal(t, repositories[0], w.repo.Repository())

	_, err := w.app.Repo(repositories[1]).Tip(ctx, "main")
	equal(t, class(err), "not found") // it is empty
	_, err = w.app.FindRepository(ctx, "acme", "nothing")
	equal(t, class(err), "not found")

	outsider, writer := w.app.User("outsider"), w.app.User("writer")
	equal(t, must(outsider.Login(ctx)), "outsider")
	equal(t, must(outsider.Role(ctx, repositories[0])), queue.RoleRead)
	equal(t, must(outsider.Role(ctx, repositories[2])), queue.RoleNone)
	equal(t, must(writer.Role(ctx, repositories[2])), queue.RoleWrite)
	_, err = w.app.User("expired").Role(ctx, repositories[0])
	equal(t, class(err), "refused")
}

func TestSigningIn(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	callback := httptest.NewServer(http.NotFoundHandler())
	defer callback.Close()
	oauth := w.app.OAuth(w.ClientID(), w.ClientSecret(), callback.URL)
	resp, err := http.Get(oauth.AuthorizeURL("a&b") + "&login=reviewer")
	ok(t, err)
	defer resp.Body.Close()
	back := resp.Request.URL.Query()
	equal(t, back.Get("state"), "a&b")

	token := must(oauth.Exchange(ctx, back.Get("code")))
	equal(t, token.Expires.After(time.Now()), true)
	equal(t, must(w.app.User(token.Token).Login(ctx)), "reviewer")
	equal(t, must(w.app.User(token.Token).Role(ctx, w.repo.Repository())), queue.RoleWrite)
	_, err = oauth.Exchange(ctx, back.Get("code"))
	equal(t, class(err), "refused")
}

func TestARepositoryIsFollowedByItsID(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.open("a")
	w.SetQuirks(sandbox.Quirks{MovedWritesGet301: true})
	want := w.repo.Repository()

	w.as("admin", "PATCH", "", object{"name": "sprockets"})
	_, err := w.repo.Comment(ctx, 1, "hello")
	equal(t, class(err), "moved")
	want.Name = "sprockets"
	equal(t, must(w.app.Repositories(ctx, want.Installation)), []Repository{want})

	w.AddOrganization("globex")
	ok(t, w.Do("admin", "POST", "/repos/acme/sprockets/transfer", object{"new_owner": "globex"}, nil))
	equal(t, len(must(w.app.Repositories(ctx, want.Installation))), 0)

	want.Owner, want.Installation = "globex", InstallationID(w.Install("globex"))
	equal(t, must(w.app.Repositories(ctx, want.Installation)), []Repository{want})
	equal(t, must(w.app.Repo(want).Tip(ctx, "main")), w.tip)
}

func TestAnInstallationComesAndGoes(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	read := func() string {
		_, err := w.repo.Tip(ctx, "main")
		return class(err)
	}
	w.ExpireTokens()
	age(w.repo, time.Minute)
	equal(t, read(), "ok")
	w.Suspend("acme")
	equal(t, read(), "gone")
	equal(t, must(w.app.Installations(ctx))[0].Suspended, true)
	w.Unsuspend("acme")
	equal(t, read(), "ok")
	w.Uninstall("acme")
	age(w.repo, time.Minute)
	equal(t, read(), "gone")
	again := InstallationID(w.Install("acme"))
	equal(t, must(w.app.Repositories(ctx, again))[0].ID, w.repo.Repository().ID)
}

func TestAnIdleResyncCostsNoBudget(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	for _, branch := range []string{"a", "b", "c"} {
		w.open(branch)
	}
	w.StartRun(repoName, "main", "ci")
	resync := func() []any {
		return []any{
			must(w.app.Installations(ctx)), must(w.app.Repositories(ctx, w.repo.Repository().Installation)),
			must(w.repo.Tip(ctx, "main")), must(w.repo.OpenPulls(ctx)), must(w.repo.Checks(ctx, w.tip)),
			must(w.repo.Protection(ctx, "main")), must(w.repo.OpenIssues(ctx, "merge-blocker")), must(w.repo.File(ctx, "README", "main", 100)),
		}
	}
	first, before := resync(), len(w.Calls())
	equal(t, resync(), first)
	for _, call := range w.Calls()[before:] {
		if call.Status != http.StatusNotModified {
			t.Errorf("%s answered %d", call.Path, call.Status)
		}
	}
	w.as("writer", "PATCH", "/pulls/3", object{"title": "Changed"})
	equal(t, must(w.repo.OpenPulls(ctx))[2].Title, "Changed")
}

func TestALostDeliveryIsAskedForAgain(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	var mu sync.Mutex
	var bodies []string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		event, _, err := ParseEvent(r.Header.Get("X-GitHub-Event"), body)
		if err != nil || !verify(w.WebhookSecret(), r.Header.Get("X-Hub-Signature-256"), body) {
			t.Errorf("bad delivery: %v", err)
		}
		mu.Lock()
		defer mu.Unlock()
		if event.Kind == state.EventCommented {
			bodies = append(bodies, event.Body)
		}
	}))
	defer server.Close()
	w.open("a")
	ok(t, w.Drain(ctx))
	w.Advance(time.Minute)
	down := w.Now()
	for _, command := range []string{"/hold", "/lgtm", "/unhold"} {
		w.as("reviewer", "POST", "/issues/1/comments", object{"body": command})
	}
	ok(t, w.Drain(ctx))

	w.SetWebhook(server.URL)
	equal(t, must(w.app.Hook(ctx)), Hook{URL: server.URL, HasSecret: true})
	failed := func() []Delivery {
		all, _, err := w.app.FailedDeliveries(ctx, down)
		ok(t, err)
		return all
	}
	for _, delivery := range failed() {
		ok(t, w.app.Redeliver(ctx, delivery))
	}
	ok(t, w.Drain(ctx))
	mu.Lock()
	defer mu.Unlock()
	equal(t, bodies, []string{"/hold", "/lgtm", "/unhold"})
	equal(t, failed(), nil)
}
