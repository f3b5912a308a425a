package scenario

import (
	"net/http"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

func TestABrowserSignsInWatchesAMergeAndFreezes(t *testing.T) {
	w, b := newBrowsedWorld(t, &frontDoor{})
	w.makePrivate()
	w.ci.pause()
	p := w.open("a")
	b.signIn("admin", widgetsPage)
	b.wantText("#not-ready #pr-1")
	b.run(`window.loadedOnce = true`)

	// A refusal is shown in the form, and what is being typed survives the updates.
	b.click("#freeze summary")
	b.press("\t \r")
	b.wantText("#freeze output", "needs a reason")
	b.press("release ")
	w.approve(p)
	b.wantText("#entries #pr-1", "candidate 1")
	b.wantText("#in-flight .candidate.running")
	w.ci.resume()
	b.wantText("#merged", "Add a")
	b.wantText("#entries .empty")

	b.press("day\r")

	b.wantText("#outcome", "Done", "main is frozen")
	b.wantText(".banner.frozen", "admin", "release day")
	b.wantText("#unfreeze")
	b.wantTrue(`window.loadedOnce && document.activeElement.id === "outcome"`)
}

func TestAnAuthorFindsRetriesAndDequeuesInABrowser(t *testing.T) {
	w, b := newBrowsedWorld(t, &frontDoor{})
	p := w.open("bad")
	w.propose(draft{files: files{"a": "1"}, title: "Not so bad", author: "admin"})
	w.approve(p)
	p.wantCheck("Ejected")
	w.ci.pause()
	b.signIn("writer", widgetsPage)

	b.click("#search [name=q]")
	b.press("bad\r")
	b.wantText("#not-ready", "2 of 2")
	b.click(`#search a[href*="author=writer"]`)
	b.wantText("#not-ready", "1 of 2", "ejected")
	b.click("#pr-1 .title")

	b.click("#retry button")
	b.wantText("#outcome", "Done", "another try")
	b.wantText("#status", "Queued")
	b.click("#dequeue summary")
	b.click("#dequeue button")
	b.wantText("#outcome", "Done", "out of the queue")
	p.wantLabels()
}

func TestABrowserKeepsFocusSelectionAndScrollWhileRowsMove(t *testing.T) {
	w, b := newBrowsedWorld(t, &frontDoor{}, withRules("slots: 1\nmax_batch: 1\n"))
	w.ci.pause()
	prs := w.openEach("a", "b", "c", "d")
	for _, p := range prs[:3] {
		w.approve(p)
		p.wantCheck("Queued")
	}
	b.do(chromedp.EmulateViewport(1000, 300))
	b.open(widgetsPage)
	const focused = `document.activeElement.matches("#pr-4 .title")`

	// However long the queue, what is not ready is a few presses away.
	for presses := 0; !evaluate[bool](b, `document.activeElement.hash === "#not-ready"`); presses++ {
		if presses == 20 {
			t.Fatal("20 presses of Tab do not reach the link to what is not ready")
		}
		b.press("\t")
	}
	b.press("\r\t")
	b.wantTrue(focused)

	b.run(`getSelection().selectAllChildren(document.querySelector("#pr-3 .title")); window.scrolled = scrollY`)
	prs[2].say("reviewer", "/priority high")
	b.wantText("#entries li:first-child", "Add c")
	b.wantTrue(focused + ` && String(getSelection()) === "Add c" && scrolled > 0 && Math.abs(scrollY - scrolled) < 50`)

	w.approve(prs[3])
	b.wantText("#entries #pr-4")
	b.wantTrue(focused)

	// The focus of a row that has gone does not pass to another pull request.
	b.run(`document.querySelector("#pr-2 .title").focus()`)
	prs[1].edit("state", "closed")
	b.wantTrue(`!document.getElementById("pr-2") && document.activeElement === document.body`)
}

func TestABrowserOnABadDay(t *testing.T) {
	var door frontDoor
	w, b := newBrowsedWorld(t, &door)
	p := w.open("a")
	b.signIn("admin", widgetsPage)
	b.wantText(".live", "Live")

	end := door.hang(w)
	b.wantText("#stale", "not up to date", "The server is not answering", " s old")
	b.wantTrue(`!document.querySelector(".live").checkVisibility()`)
	b.photograph("hung")
	end()
	b.wantText(".live", "Live")

	// A freeze that the queue is too busy for is pending, and then too late, with no reload.
	release := w.stallAt(pushesMain, func() { w.approve(p) })
	b.click("#freeze summary")
	b.press("\taudit\r")
	b.wantText("#outcome", "Pending", "is stored")
	b.photograph("pending")
	release()
	b.wantText("#outcome", "Too late", "#1")

	// A form stays open when another tab overtakes it, and sending it says what happened.
	b.click("#unfreeze button")
	b.wantText("#outcome", "Done", "no longer frozen")
	b.click("#freeze summary")
	b.press("\tlunch")
	w.visitor("admin").want(http.StatusOK, "POST "+widgetsAPI+"/freeze", `{"reason": "incident"}`)
	b.wantText(".banner.frozen", "incident")
	b.press("\r")
	b.wantText("#freeze output", "has meanwhile been frozen", "incident")
	b.wantTrue(`!document.getElementById("outcome")`)
	b.photograph("overtaken")

	// A server that is gone leaves no doubt either.
	w.stop()
	b.wantText("#stale", "not up to date")
	b.press("\r")
	b.wantText("#freeze output", "No answer came")
}

func TestSigningOutClearsABrowsersOtherTabs(t *testing.T) {
	w, first := newBrowsedWorld(t, &frontDoor{})
	w.makePrivate()
	w.open("a")
	first.signIn("admin", widgetsPage+"/insight")
	first.wantText("h1", "Insight")
	const cleared = `document.readyState === "complete" && !(document.title + document.body.innerText).includes("widgets")`

	second := first.another()
	second.open("/")
	second.click(".account button")

	second.wantText("#sign-in")
	first.wantTrue(cleared)

	// So does a session that ends unseen, as by running out.
	_, err := chromedp.Call(first.ctx, page.BringToFront, cdp.Empty{})
	w.ok(err)
	first.signIn("admin", widgetsPage)
	first.wantText("#pr-1")
	first.run(`fetch("/auth/sign-out", {method: "POST", body: new URLSearchParams(new FormData(document.querySelector(".account")))})`)
	first.wantTrue(cleared)
	first.wantText("#signed-out", "no longer signed in")
}
