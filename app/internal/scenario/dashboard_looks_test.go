package scenario

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/testenv"
)

// unbroken gives a name of that length with no place to break a line.
func unbroken(name string, length int) string { return name + strings.Repeat("W", length-len(name)) }

// crowd gives a world something of each kind to show, with names as long as GitHub allows or
// nearly, and returns the pages that are not among the tabs.
func (w *world) crowd() (pages map[string]string) {
	author, branch, check := unbroken("author", 39), unbroken("release-", 120), unbroken("check", 100)
	published, stopped := unbroken("published", 100), unbroken("stopped", 100)
	w.destination(published)
	w.commit("main", files{
		published + "/a": "a", stopped + "/a": "a",
		rulesPath: fmt.Sprintf("checks: {queue: [%s], pull_request: [ci]}\nslots: 4\nmax_batch: 1\n", check) + publishing("", published, stopped),
	})
	w.wantDestination(published, state.PublishCurrent)
	w.wantDestination(stopped, state.PublishStopped)
	w.gh.AddUser(author, sandbox.RoleWrite)
	w.cut(branch)
	flaked := false
	w.ci.decide(func(c *candidate) verdicts {
		passes := flaked && !c.has("bad")
		flaked = true
		return verdicts{check: passIf(passes)["ci"]}
	})
	open := func(file string) *pr {
		return w.propose(draft{files: files{file: file}, title: unbroken(file, 200), author: author})
	}
	merged, ejected := open("good"), open("bad")
	merged.status("ci", "failure")
	w.later()
	merged.say("admin", "/override ci\n/queue\n/cherry-pick "+branch+" "+unbroken("uncut", 100))
	w.wantMerged(merged)
	w.approve(ejected)
	ejected.wantCheck("Ejected")
	w.ci.pause()
	running, waiting := open("testing"), open("waiting")
	for _, p := range []*pr{running, open("second"), open("third"), open("fourth"), open("queued")} {
		p.say("reviewer", "/priority high\n/queue")
		p.wantCheck("Queued")
	}
	waiting.say("reviewer", "/hold "+unbroken("because", 100))
	query := "?branch=" + url.QueryEscape(branch)
	w.visitor("admin").want(http.StatusOK, "POST "+widgetsAPI+"/freeze"+query, `{"reason": "`+unbroken("audit", 200)+`"}`)
	w.quiet()
	name := unbroken("widgets", 100)
	w.api("admin", "PATCH", "", map[string]any{"name": name, "private": true}, nil)
	w.repo = "acme/" + name
	w.quiet()
	return map[string]string{
		"overview": "/", "frozen": widgetsPage + query, "search": widgetsPage + "?q=99&author=" + author,
		"merged": merged.page(), "ejected": ejected.page(), "testing": running.page(), "waiting": waiting.page(),
		"picks-help": "/help/cherry-picks", "problem": widgetsPage + "?branch=" + unbroken("unknown", 100),
	}
}

// flawsScript lists axe-core's serious findings, all that reaches past the window's sides with
// every menu open, a link to a log that looks like text, a branch's name that is cut to a few
// letters, and all that came from another host.
const flawsScript = `(async () => {
	for (const details of document.querySelectorAll("details")) details.open = true;
	const {violations} = await axe.run({resultTypes: ["violations"]});
	const flaws = violations.filter(v => v.impact === "serious" || v.impact === "critical")
		.flatMap(v => v.nodes.slice(0, 3).map(n => v.id + " at " + n.target + ": " + n.failureSummary));
	const width = document.documentElement.clientWidth;
	if (document.documentElement.scrollWidth > width) flaws.push("the page scrolls sideways");
	const contained = e => e.parentElement.closest("svg, .clip, .crumb, .hidden, .scroll" + (width > 720 ? ", .flight" : ""));
	const outside = box => box.left < -1 || box.right > width + 1;
	flaws.push(...[...document.querySelectorAll("body *")].filter(e => e.checkVisibility() && !contained(e) && outside(e.getBoundingClientRect()))
		.slice(0, 3).map(e => "overflows: " + e.outerHTML.slice(0, 100)));
	const plain = a => getComputedStyle(a).textDecorationLine === "none";
	if ([...document.querySelectorAll("a[rel=nofollow]")].some(plain)) flaws.push("a link to a log is not underlined");
	const branch = document.querySelector("#branches .clip");
	if (branch && branch.clientWidth < Math.min(branch.scrollWidth, 150)) flaws.push("the branch menu hides the branch");
	return flaws.concat(performance.getEntriesByType("resource").map(r => r.name).filter(name => !name.startsWith(location.origin)));
})()`

func TestEveryPageIsAccessibleAndFitsAPhone(t *testing.T) {
	axe, err := os.ReadFile(filepath.Join(os.Getenv("SUBMIT_QUEUE_TEST_NODE_MODULES"), "axe-core/axe.min.js"))
	if err != nil {
		testenv.Missing(t, "SUBMIT_QUEUE_TEST_NODE_MODULES does not hold axe-core")
	}
	var door frontDoor
	w, b := newBrowsedWorld(t, &door, withOrganization(basicRules+"repositories: [\"*\"]\n"), withFaults()) // a pass may meet the rename
	pages := w.crowd()
	b.signIn("admin", widgetsPage)
	maps.Copy(pages, evaluate[map[string]string](b,
		`Object.fromEntries([...document.querySelectorAll(".tabs > nav a")].map(a => [a.text.toLowerCase(), a.pathname]))`))
	inspect := func(name string) {
		b.run(string(axe))
		for _, look := range []struct {
			scheme string
			width  int64
		}{{"light", 1280}, {"dark", 320}} {
			b.do(chromedp.EmulateViewport(look.width, 800))
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
			})
			w.ok(err)
			b.run(`for (const details of document.querySelectorAll("details")) details.open = false`)
			b.photograph(name + "-" + look.scheme)
			for _, flaw := range evaluate[[]string](b, flawsScript) {
				t.Errorf("%s, %s at %d px: %s", name, look.scheme, look.width, flaw)
			}
		}
	}
	for name, page := range pages {
		b.open(page)
		inspect(name)
	}

	w.commit("main", files{rulesPath: unbroken("slots", 100) + ": many\n"})
	w.setOrganization(unbroken("slots", 100) + ": many\n")
	b.open(widgetsPage)
	b.wantText("#banners", "submit-queue.yaml", "submit-queue-org.yaml")
	b.click("#freeze summary")
	b.press("\t \r")
	b.wantText("#freeze output", "needs a reason")
	inspect("refusal")

	b.open(pages["frozen"])
	b.click("#unfreeze button")
	b.wantText("#outcome", "Done")
	door.hang(w)
	b.wantText("#stale", "not up to date")
	inspect("outcome-and-hang")
}
