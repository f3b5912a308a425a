package scenario

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// These stories send forms as a browser without JavaScript does.

// stallAt keeps the queue busy with the first call that fits, which do causes, until it is released.
func (w *world) stallAt(fits func(sandbox.Call) bool, do func()) (release func()) {
	w.t.Helper()
	reached, released := make(chan struct{}), make(chan struct{})
	reach, release := sync.OnceFunc(func() { close(reached) }), sync.OnceFunc(func() { close(released) })
	w.t.Cleanup(release)
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if fits(c) {
			reach()
			<-released
		}
		return sandbox.Fault{}
	})
	do()
	w.until("the queue is stuck", func() bool {
		select {
		case <-reached:
			return true
		default:
			return false
		}
	})
	return release
}

func pushesMain(c sandbox.Call) bool { return c.App && slices.Contains(c.Refs, "refs/heads/main") }

var (
	hiddenField = regexp.MustCompile(`type="hidden" name="(csrf|shown)" value="([^"]*)"`)
	outcomeBox  = regexp.MustCompile(`id="outcome".*`)
)

// form gives the hidden fields of a page's forms, as they are now.
func (v *visitor) form(path string) string {
	v.w.t.Helper()
	fields := url.Values{}
	for _, m := range hiddenField.FindAllStringSubmatch(v.shows(path), -1) {
		fields.Set(m[1], m[2])
	}
	return fields.Encode()
}

// outcomeOf reads again the page that a form led to, until its action is no longer pending.
func (v *visitor) outcomeOf(r reply) (outcome string) {
	v.w.t.Helper()
	v.w.until("the action has an outcome", func() bool {
		outcome = outcomeBox.FindString(v.shows(strings.TrimPrefix(r.url, v.root), `id="outcome"`))
		return !strings.Contains(outcome, "Pending")
	})
	return outcome
}

// twoWhoMayFreeze gives a world in which an admin and a maintainer are signed in.
func twoWhoMayFreeze(t *testing.T) (w *world, admin, maintainer *visitor) {
	t.Helper()
	var door frontDoor
	w = newWorld(t, door.option())
	door.leadTo(w)
	w.gh.AddUser("maintainer", sandbox.RoleMaintain)
	admin, _ = w.signIn("admin", "")
	maintainer, _ = w.signIn("maintainer", "")
	return w, admin, maintainer
}

func TestActionsThatWaitArePendingAndThenSayWhatBecameOfThem(t *testing.T) {
	w, admin, maintainer := twoWhoMayFreeze(t)
	p := w.open("a")
	release := w.stallAt(pushesMain, func() { w.approve(p) })

	var dequeue, freeze, rival reply
	var sending sync.WaitGroup
	post := func(to *reply, v *visitor, page, action string) {
		request := v.request(http.MethodPost, page+action, "reason=audit&"+v.form(page))
		sending.Go(func() { *to = v.send(request) })
	}
	post(&dequeue, admin, p.page(), "/dequeue")
	post(&freeze, admin, widgetsPage, "/freeze")
	post(&rival, maintainer, widgetsPage, "/freeze")
	sending.Wait()
	for _, r := range []reply{dequeue, freeze, rival} {
		if !containsAll(r.body, []string{"<strong>Pending</strong>", "is stored", "Reload this page"}) {
			t.Errorf("%s says %q", r.url, outcomeBox.FindString(r.body))
		}
	}
	if page := maintainer.shows(strings.TrimPrefix(freeze.url, admin.root)); outcomeBox.MatchString(page) {
		t.Error("one person's address tells another of an action as theirs")
	}

	release()

	if got := admin.outcomeOf(dequeue); !strings.Contains(got, "<strong>Too late</strong>") {
		t.Errorf("the dequeue ended in %q", got)
	}
	first, second := admin.outcomeOf(freeze), maintainer.outcomeOf(rival)
	holder := w.visitor("").queue("").Freeze.By
	if holder != "admin" {
		first, second = second, first
	}
	if !containsAll(first, []string{"Too late", ">#1<"}) || !containsAll(second, []string{"Refused", "frozen by <code>" + string(holder)}) {
		t.Errorf("the freeze of %s ended in %q, and the other in %q", holder, first, second)
	}
}

func TestAStaleFormTouchesNoFreezeThatItDidNotShow(t *testing.T) {
	_, admin, maintainer := twoWhoMayFreeze(t)
	const freeze, unfreeze = "POST " + widgetsPage + "/freeze", "POST " + widgetsPage + "/unfreeze"

	unfrozen := admin.form(widgetsPage)
	done := maintainer.want(http.StatusOK, freeze+"?q=parser", "reason=incident&"+maintainer.form(widgetsPage), "<strong>Done</strong>", `value="parser"`)
	admin.want(http.StatusConflict, freeze, "reason=lunch&duration=30m&"+unfrozen, "Refused", "frozen by <code>maintainer</code>: <code>incident</code>")

	frozenByMaintainer := maintainer.form(widgetsPage)
	admin.want(http.StatusOK, unfreeze, admin.form(widgetsPage), "<strong>Done</strong>", "no longer frozen")
	maintainer.want(http.StatusConflict, unfreeze, frozenByMaintainer, "Refused", "no <code>/freeze</code> is in force")
	admin.want(http.StatusOK, freeze, "reason=audit&"+unfrozen, "<strong>Done</strong>")
	maintainer.want(http.StatusConflict, unfreeze, frozenByMaintainer, "Refused", "frozen by <code>admin</code>: <code>audit</code>")

	if got := maintainer.outcomeOf(done); !containsAll(got, []string{"Done", "has since ended"}) {
		t.Errorf("the first freeze is now said to have ended in %q", got)
	}
}

func TestAFormFromAnEndedSessionLeadsThroughSignInBackToItsPage(t *testing.T) {
	var door frontDoor
	w := newWorld(t, door.option())
	door.leadTo(w)
	w.makePrivate()
	admin, _ := w.signIn("admin", "")
	form := admin.form(widgetsPage)
	admin.want(http.StatusOK, "POST /auth/sign-out", admin.csrf())

	request := admin.request(http.MethodPost, widgetsPage+"/freeze", "reason=audit&"+form)
	request.Header.Set("Referer", admin.root+widgetsPage+"?q=a")
	r := admin.send(request)

	back := "/auth/sign-in?page=" + url.QueryEscape(widgetsPage+"?q=a")
	if r.status != http.StatusUnauthorized || !containsAll(r.body, []string{"session has ended", "nothing was changed", back}) || strings.Contains(r.body, "Bearer") {
		t.Fatalf("got %d:\n%s", r.status, r.body)
	}
	// Two tabs start to sign in, and the first ends last.
	first, second := admin.want(http.StatusOK, "GET "+back, ""), admin.want(http.StatusOK, "GET /auth/sign-in", "")
	finish := func(choice reply) reply {
		end, err := http.NewRequest(http.MethodGet, choice.url+"&login=admin", nil)
		w.ok(err)
		return admin.send(end)
	}
	finish(second)
	form = admin.form(widgetsPage)
	if r := finish(first); r.status != http.StatusOK || r.url != admin.root+widgetsPage+"?q=a" {
		t.Errorf("the first tab ended at %s with %d", r.url, r.status)
	}
	admin.want(http.StatusOK, "POST "+widgetsPage+"/freeze", "reason=audit&"+form, "<strong>Done</strong>")
}
