package scenario

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
)

func (w *world) makePrivate() {
	w.t.Helper()
	w.api("admin", "PATCH", "", map[string]bool{"private": true}, nil)
	w.until("the public cannot see the repository", func() bool { return !strings.Contains(w.visitor("").shows("/api/v1/repos"), "widgets") })
}

func TestAPrivateRepositoryAnswersAsAnUnknownOneDoes(t *testing.T) {
	w := newWorld(t)
	w.open("a").wantCheck("Not queued")
	w.makePrivate()
	requests := []string{
		"GET ~", "GET ~?branch=nope", "GET ~?page=x", "GET ~/history", "GET ~/insight", "GET ~/help", "GET ~/badge.svg", "GET ~/pulls/1",
		"GET /api/v1~/queue", "GET /api/v1~/history", "GET /api/v1~/insight", "GET /api/v1~/help", "GET /api/v1~/events", "GET /api/v1~/pulls/1",
	}
	for _, action := range []string{"/freeze", "/unfreeze", "/pulls/1/dequeue", "/pulls/1/retry"} {
		requests = append(requests, "POST ~"+action, "POST /api/v1~"+action)
	}
	wantAlike := func(token string, status int) {
		t.Helper()
		for _, request := range requests {
			private := w.visitor(token).want(status, strings.Replace(request, "~", widgetsPage, 1), "")
			unknown := w.visitor(token).want(status, strings.Replace(request, "~", "/repos/acme/gadgets", 1), "")
			if private.body != unknown.body {
				t.Errorf("%s as %q tells them apart:\n%s\n%s", request, token, private.body, unknown.body)
			}
		}
	}
	wantAlike("", http.StatusNotFound)
	wantAlike("outsider", http.StatusNotFound)
	wantAlike("expired", http.StatusUnauthorized)
	for _, path := range []string{"/", "/api/v1/repos"} {
		if strings.Contains(w.visitor("outsider").shows(path), "widgets") {
			t.Errorf("%s names the repository to an outsider", path)
		}
		w.visitor("writer").shows(path, "widgets")
	}
	w.visitor("writer").shows(widgetsAPI+"/pulls/1", "Add a")

	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if c.Who == "reviewer" {
			return sandbox.Fault{Status: http.StatusUnprocessableEntity}
		}
		return sandbox.Fault{}
	})
	wantAlike("reviewer", http.StatusBadGateway)
}

func TestAStreamEndsWhenAccessDoes(t *testing.T) {
	var door frontDoor
	w := newWorld(t, door.option(), withResync(), withFaults()) // the App is removed, perhaps during a reconcile
	door.leadTo(w)
	browser, _ := w.signIn("reviewer", "")
	const events = widgetsAPI + "/events"
	public, overview := w.visitor("").listen(events), w.visitor("").listen("/events")
	writer, admin, signedIn := w.visitor("writer").listen(events), w.visitor("admin").listen(events), browser.listen(events)
	w.open("a")
	w.wantHeard(public, "event: change", 2)

	w.makePrivate()
	w.wantHeard(public, "closed", 1)
	w.wantHeard(overview, "closed", 1)
	browser.want(http.StatusOK, "POST /auth/sign-out", browser.csrf())
	w.wantHeard(signedIn, "closed", 1)
	w.gh.AddUser("writer", sandbox.RoleNone)
	w.wantHeard(writer, "closed", 1)
	if strings.Contains(admin.String(), "closed") {
		t.Error("the admin's stream ended")
	}

	w.gh.Uninstall("acme")
	w.wantHeard(admin, "closed", 1)
	w.visitor("admin").want(http.StatusNotFound, "GET "+widgetsPage, "")
}

func TestASessionOutlivesARestartAndNeedsItsCSRFToken(t *testing.T) {
	var door frontDoor
	w := newWorld(t, door.option())
	door.leadTo(w)
	w.makePrivate()
	home := w.settings.PublicURL
	if _, landed := w.signIn("writer", w.gh.URL()+"/elsewhere"); landed != home+"/" {
		t.Errorf("from another site, signing in led to %s", landed)
	}
	admin, landed := w.signIn("admin", home+widgetsPage+"/history?kind=merged")
	if landed != home+widgetsPage+"/history?kind=merged" {
		t.Errorf("signing in led to %s", landed)
	}
	admin.want(http.StatusBadRequest, "GET /auth/callback?code=c&state=s", "", "did not start in this browser")

	stream := admin.listen(widgetsAPI + "/events")
	w.restart()
	w.wantHeard(stream, "closed", 1)
	door.leadTo(w)
	admin.shows(widgetsPage, "Freeze this branch")
	other, _ := w.signIn("admin", "")
	admin.want(http.StatusForbidden, "POST "+widgetsPage+"/freeze", "reason=x")
	admin.want(http.StatusForbidden, "POST "+widgetsPage+"/freeze", "reason=x&"+other.csrf())
	admin.want(http.StatusForbidden, "POST "+widgetsAPI+"/freeze", `{"reason": "x"}`)
	admin.want(http.StatusOK, "POST "+widgetsPage+"/freeze", "reason=audit&"+admin.csrf(), "frozen by <code>admin</code>", "Unfreeze")
	if writer, _ := w.signIn("writer", ""); strings.Contains(writer.shows(widgetsPage), "Unfreeze") {
		t.Error("a writer is offered what only a maintainer may do")
	}

	address, err := url.Parse(home)
	w.ok(err)
	copied := admin.http.Jar.Cookies(address)
	admin.want(http.StatusOK, "POST /auth/sign-out", admin.csrf(), "Sign in")
	admin.http.Jar.SetCookies(address, copied)
	admin.want(http.StatusNotFound, "GET "+widgetsPage, "")
}

func TestCookiesAreLockedToTheHostOverHTTPS(t *testing.T) {
	w := newWorld(t, withSettings(func(s *config.Server) { s.PublicURL = "https://127.0.0.1/queue" }))
	browser := w.visitor("")
	browser.http = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	cookie := browser.want(http.StatusFound, "GET /auth/sign-in", "").header.Get("Set-Cookie")
	if !containsAll(cookie, []string{"__Host-", "Secure", "HttpOnly", "SameSite=Lax"}) {
		t.Errorf("the cookie is %s", cookie)
	}
	browser.shows("/", `href="/queue/repos/acme/widgets"`, `href="/queue/static/`)
}

func TestReplicasShareSessionsAndUpdates(t *testing.T) {
	var door frontDoor
	first := newWorld(t, door.option(), func(w *world) { w.settings.Storage = storetest.Postgres(w.t) })
	door.leadTo(first)
	admin, _ := first.signIn("admin", "")
	second := first.in(widgets)
	second.settings.DataDir = t.TempDir()
	second.start()
	t.Cleanup(second.stop)
	stream := first.visitor("").listen(widgetsAPI + "/events")

	door.leadTo(second)
	admin.want(http.StatusOK, "POST "+widgetsPage+"/freeze", "reason=audit&"+admin.csrf(), "frozen by <code>admin</code>")
	first.wantHeard(stream, "event: change", 2)
}

func TestPagesOutlastAnOutageForThoseWhoseAccessWasConfirmed(t *testing.T) {
	for name, fault := range map[string]sandbox.Fault{"errors": {Status: http.StatusServiceUnavailable}, "a hang": {Hang: true}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, withResync())
			w.open("a").wantCheck("Not queued")
			w.makePrivate()
			known, unknown := w.visitor("reviewer"), w.visitor("writer")
			known.shows(widgetsPage)
			const doubt = "GitHub is not answering"

			end := w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
				if c.Who == "reviewer" || c.Who == "writer" {
					return fault
				}
				return sandbox.Fault{}
			})
			w.until("the page admits its doubt", func() bool { return strings.Contains(known.shows(widgetsPage, "Add a"), doubt) })
			known.shows("/", "widgets", doubt)
			if !fault.Hang {
				known.want(http.StatusBadGateway, "POST "+widgetsAPI+"/pulls/1/dequeue", "", "Nothing was changed")
			}
			if strings.Contains(unknown.shows("/", doubt), "widgets") {
				t.Error("the repository is shown to someone whose access was never confirmed")
			}

			w.gh.AddUser("reviewer", sandbox.RoleNone)
			end()
			w.until("their access has ended", func() bool {
				return known.send(known.request(http.MethodGet, widgetsPage, "")).status == http.StatusNotFound
			})
		})
	}
}
