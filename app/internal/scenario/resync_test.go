package scenario

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func isPulse(c sandbox.Call) bool { return c.Query.Get("sort") == "updated" }

func listsPulls(c sandbox.Call) bool { return strings.HasSuffix(c.Path, "/pulls") && !isPulse(c) }

func only(calls []sandbox.Call, keep func(sandbox.Call) bool) []sandbox.Call {
	return slices.DeleteFunc(slices.Clone(calls), func(c sandbox.Call) bool { return !keep(c) })
}

// callsSince gives the server's calls about the repository, from a place in the sandbox's log on.
func (w *world) callsSince(from int) []sandbox.Call {
	return only(ofInstallation(w.gh.Calls()[from:]), func(c sandbox.Call) bool { return strings.HasPrefix(c.Path, "/repos/"+w.repo+"/") })
}

// awaitQuietResync waits until a resync has read the pulse and nothing else.
func (w *world) awaitQuietResync() {
	w.t.Helper()
	from := len(w.gh.Calls())
	w.until("a resync makes one call", func() bool {
		calls := w.callsSince(from)
		return len(calls) >= 2 && isPulse(calls[len(calls)-1]) && isPulse(calls[len(calls)-2])
	})
}

func TestAQuietRepositoryIsResyncedSeldomAndForFree(t *testing.T) {
	w := newWorld(t, withResync())
	p, held := w.open("a"), w.open("b")
	held.say("reviewer", "/hold")
	w.approve(held)
	held.wantCheck("Not queued: on hold")
	w.awaitQuietResync()

	from := len(w.gh.Calls())
	periods := func() int {
		return len(only(w.gh.Calls()[from:], func(c sandbox.Call) bool { return c.Path == "/app/installations" }))
	}
	w.until("twenty periods have passed", func() bool { return periods() >= 20 })
	calls := w.callsSince(from)
	if w.wantAtMost(0, "idling", paid(calls)); len(calls) == 0 || len(only(calls, isPulse)) != len(calls) || 2*len(calls) > periods() {
		t.Errorf("in %d periods it made these calls: %v", periods(), calls)
	}

	// With no delivery at all, it still finds a push that brings a conflict, and an approval.
	w.gh.Tamper(func(sandbox.Delivery) sandbox.Fate { return sandbox.Fate{Drop: true} })
	w.commit("main", files{"b": "theirs\n"})
	held.wantCheck("needs a rebase")
	w.approve(p)
	w.wantMerged(p)
}

func TestAnUnreadablePullRequestIsNoTroubleForTheOthers(t *testing.T) {
	w := newWorld(t, withFaults())
	broken := w.openEach("a", "b", "c", "d")
	w.quiet()
	mend := w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if c.App && slices.ContainsFunc(broken, func(p *pr) bool { return strings.HasSuffix(c.Path, p.pull("")) }) {
			return sandbox.Fault{Status: http.StatusInternalServerError}
		}
		return sandbox.Fault{}
	})
	w.approve(broken...)
	w.restart() // so that a resync is due
	for _, p := range broken {
		p.wantCheck("cannot be read")
	}

	from := len(w.gh.Calls())
	good := w.open("e")
	w.approve(good)
	w.wantMerged(good)

	w.wantAtMost(0, "listing the pull requests again", only(w.callsSince(from), listsPulls))
	w.until("the repository has no trouble", func() bool {
		found, err := w.server.Store.Repositories(w.t.Context())
		return err == nil && found[0].Ledger.Trouble == nil
	})
	mend()
	w.wantMerged(broken...)
}

func TestAnOutsiderCannotSpendOurCallsButCanAlwaysHold(t *testing.T) {
	w := newWorld(t)
	p := w.propose(draft{files: files{"a": "1"}, author: "outsider", fork: true})
	for range 20 {
		p.say("outsider", "/retest")
	}

	w.wantAtMost(0, "commands past the limit", w.callsDuring(func() {
		for _, text := range []string{"/retest", "/status", "/assign", "/lgtm", "/unhold"} {
			p.say("outsider", text)
		}
	}))
	w.wantAtMost(2, "holding, which is one label and one check", paid(w.callsDuring(func() {
		for range 5 {
			p.say("outsider", "/hold\n/retest")
			w.quiet()
			p.say("outsider", "/unhold")
		}
	})))

	w.approve(p)
	p.wantCheck("on hold", "`outsider`")
	p.say("reviewer", "/unhold")
	w.wantMerged(p)
}
