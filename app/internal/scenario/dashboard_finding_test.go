package scenario

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/view"
)

func TestASearchIsInTheAddressAndKeepsEachPlace(t *testing.T) {
	var door frontDoor
	w := newWorld(t, door.option(), withRules("slots: 1\nmax_batch: 1\n"))
	door.leadTo(w)
	w.ci.pause()
	lexer, parser := w.open("lexer"), w.open("parser")
	w.propose(draft{files: files{"c": "1"}, title: "Test the parser", author: "admin"})
	w.approve(lexer)
	running := w.ci.await(1)
	w.ci.finish(running, verdicts{"ci": "pending"})
	w.approve(parser)
	parser.wantCheck("Queued")
	w.quiet()
	admin, _ := w.signIn("admin", "")

	for query, want := range map[string]string{
		"q=PARSER": "#2 queued; #3 waiting", "q=%231": "#1 testing; ", "q=adm": "; #3 waiting", "author=writer&q=parser": "#2 queued; ",
	} {
		if q := admin.queue("?" + query); lineOf(q.Entries)+"; "+lineOf(q.Waiting) != want || q.Depth != 2 {
			t.Errorf("%s finds %s; %s of %d, want %s", query, lineOf(q.Entries), lineOf(q.Waiting), q.Depth, want)
		}
	}
	admin.shows(widgetsPage, `#candidate-1">candidate 1</a>`, `href="https://ci.example/`+running.sha)
	admin.shows(widgetsPage+"?q=parser", `<span class="place">2</span>`, "1 of 2", `href="?author=admin&amp;q=parser" aria-current="false">Mine`)
	admin.shows(widgetsPage+"?author=admin", `aria-current="true">Mine`, `name="author" value="admin"`, "No queued pull request matches")
	admin.shows(widgetsPage+"?q=77", "#77 may have merged", widgetsPage+"/pulls/77")
	admin.want(http.StatusBadRequest, "GET "+widgetsPage+"?q="+strings.Repeat("x", 257), "", "at most 256 characters")
}

func TestInsightAgreesWithHistory(t *testing.T) {
	w := newWorld(t)
	p := w.open("bad")
	w.approve(p)
	p.wantCheck("Ejected")
	w.ci.pause()
	w.ci.decide(func(*candidate) verdicts { return passIf(true) })
	p.say("writer", "/retry")
	p.wantCheck("Queued")
	p.say("admin", "/dequeue")
	p.wantLabels()
	w.later()
	p.say("reviewer", "/queue")
	w.ci.resume()
	w.wantMerged(p)
	w.quiet()

	public := w.visitor("")
	count := func(kind string) int {
		return len(decoded[view.History](public, "GET "+widgetsAPI+"/history?kind="+kind, "").Events)
	}
	for _, days := range []int{1, 7} {
		period, asked := time.Duration(days)*24*time.Hour, time.Now()
		in := decoded[view.Insight](public, fmt.Sprint("GET ", widgetsAPI, "/insight?days=", days), "")
		all, runs := in.Total, 0
		for _, step := range in.Steps {
			runs += step.Runs
		}
		if all.Merged != count("merged") || all.Ejected != count("ejected") || all.Runs != count("run") || runs != all.Runs {
			t.Errorf("over %d days, history does not bear out %+v", days, in)
		}
		if len(in.Flakes) != 1 || in.Flakes[0].Count != count("flake") {
			t.Errorf("the runs that ejected it are not the flakes: %+v", in.Flakes)
		}
		if all.Start.Before(asked.Add(-period-time.Second)) || all.Start.After(time.Now().Add(-period)) || !in.Steps[0].Start.Equal(all.Start) {
			t.Errorf("%d days before %s is not %s", days, asked, all.Start)
		}
	}
	merged := decoded[view.History](public, "GET "+widgetsAPI+"/history?kind=merged", "").Events[0].At.UTC()
	public.shows(widgetsPage+"/history", merged.Format("Monday, 2 January 2006"), ">"+merged.Format("15:04")+"<",
		"Given another try by <code>writer</code>", "Taken out of the queue by <code>admin</code>")
	public.shows(widgetsPage+"/insight", "<dt>CI minutes</dt>", "Most CI time lost first", "From last joining the queue")
}

func TestAPickStaysListedWhileItLacksItsBranchOrIsClosed(t *testing.T) {
	w := newWorld(t)
	w.cut("release-1")
	p := w.open("a")
	p.mergeByHand("merge")

	p.say("writer", "/cherry-pick release-1 release-2")
	p.awaitPick("release-1").edit("state", "closed")

	w.quiet()
	w.wantPicksListed(`"state":"closed"`, "#2 was closed without merging", `"state":"no_branch"`)
	p.say("writer", "/cherry-pick cancel")
	w.quiet()
	w.wantPicksListed(`"branches":[]`)
}

func TestATrailingSlashOrAnOldNameLeadsToThePage(t *testing.T) {
	var door frontDoor
	w := newWorld(t, door.option(), withFaults()) // a pass may meet the rename
	door.leadTo(w)
	public := w.visitor("")
	wantLed := func(from, to string) {
		t.Helper()
		if got := public.want(http.StatusOK, "GET "+from, "").url; got != public.root+to {
			t.Errorf("%s leads to %s, want %s", from, got, to)
		}
	}
	wantLed(widgetsPage+"/", widgetsPage)
	wantLed(widgetsPage+"/history/?kind=merged", widgetsPage+"/history?kind=merged")

	w.api("admin", "PATCH", "", map[string]string{"name": "sprockets"}, nil)
	w.repo = "acme/sprockets"
	w.quiet()
	wantLed(widgetsPage+"/insight?days=7", "/repos/acme/sprockets/insight?days=7")
	public.shows(widgetsAPI+"/queue", "sprockets")

	w.api("admin", "PATCH", "", map[string]bool{"private": true}, nil)
	w.until("it is private", func() bool { return !strings.Contains(public.shows("/api/v1/repos"), "sprockets") })
	if r := public.want(http.StatusNotFound, "GET "+widgetsPage, ""); strings.Contains(r.url+r.body, "sprockets") {
		t.Error("the old name gives away the new one of a private repository")
	}
}
