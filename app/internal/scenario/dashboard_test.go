package scenario

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/view"
)

func (p *pr) page() string    { return fmt.Sprint(widgetsPage, "/pulls/", p.number) }
func (p *pr) apiPath() string { return "/api/v1" + p.page() }

func lineOf(entries []view.Entry) string {
	var words []string
	for _, e := range entries {
		words = append(words, fmt.Sprint(e.Number, " ", e.Stage))
	}
	return strings.Join(words, ", ")
}

func TestTheQueueShowsWhatRunsWhatWaitsAndWhatIsNotReady(t *testing.T) {
	w := newWorld(t, withRules("slots: 2\nmax_batch: 1\n"))
	public := w.visitor("")
	public.shows(widgetsPage, "The queue is empty", "Nothing is being tested")
	public.shows(widgetsAPI+"/queue", `"entries":[]`, `"state":"idle"`)
	public.shows(widgetsPage+"/history", "Nothing here yet")
	public.shows(widgetsPage+"/insight", "No runs in this time")

	w.ci.pause()
	prs := w.openEach("a", "b", "c", "d", "e")
	for _, p := range prs[:4] {
		w.approve(p)
		p.wantCheck("Queued")
	}
	prs[3].say("reviewer", "/priority high")
	w.quiet()

	q := public.queue("")
	if got := lineOf(q.Entries); !strings.HasPrefix(got, "#4 ") || !strings.HasSuffix(got, "#3 queued") || q.Depth != 4 || q.Testing != 2 {
		t.Errorf("the queue is %s, with %+v", got, q.Summary)
	}
	if len(q.Candidates) != 2 || q.Candidates[1].Parent != q.Candidates[0].ID || q.Candidates[0].Parent != 0 || q.Candidates[1].Outdated {
		t.Errorf("want one candidate stacked on another: %+v", q.Candidates)
	}
	if slices.ContainsFunc(q.Entries, func(e view.Entry) bool { return !e.Estimate.After(q.Now) }) {
		t.Errorf("an entry has no estimate: %+v", q.Entries)
	}
	if lineOf(q.Waiting) != "#5 waiting" || strings.ReplaceAll(q.Waiting[0].Headline, "`", "") != prs[4].check().Output.Title {
		t.Errorf("not ready: %+v, while the check says %q", q.Waiting, prs[4].check().Output.Title)
	}
	first, second := public.queue("?per_page=3"), public.queue("?per_page=3&page=2")
	if first.NextPage != 2 || second.NextPage != 0 || lineOf(slices.Concat(first.Entries, second.Entries)) != lineOf(q.Entries) {
		t.Errorf("the pages are %s and %s", lineOf(first.Entries), lineOf(second.Entries))
	}
	public.shows("/", "widgets", "<b>4</b> queued")
	public.shows("/repos/ACME/Widgets", "Candidate 1", "Add c", "needs <code>lgtm</code>")
	public.shows(prs[2].page(), "4 of 4")
	public.shows(widgetsPage+"/badge.svg", "4 queued")
	public.shows(widgetsPage+"/help", "/freeze [DURATION] REASON", "max_batch: 1", "<code>ci</code>")
}

func TestHistoryKeepsReceiptsEvidenceAndFlakes(t *testing.T) {
	w := newWorld(t)
	public := w.visitor("")
	flaked := false
	w.ci.decide(func(c *candidate) verdicts {
		passes := flaked && !c.has("bad")
		flaked = true
		return passIf(passes)
	})
	good, bad := w.open("good"), w.open("bad")
	w.approve(good)
	w.wantMerged(good)
	w.approve(bad)
	bad.wantCheck("Ejected")
	w.quiet()

	merged := decoded[view.Pull](public, "GET "+good.apiPath(), "")
	if r := merged.Receipt; r == nil || string(r.After) != w.tip("main") || string(r.Head) != good.head || r.Approvals[0].By != "reviewer" {
		t.Errorf("the receipt is %+v", r)
	}
	if merged.Timeline[0].Kind != state.MomentMerged || !merged.Runs[len(merged.Runs)-1].Flaked {
		t.Errorf("the timeline is %+v, and the runs are %+v", merged.Timeline, merged.Runs)
	}
	public.shows(good.page(), "Receipt", "flaked", "Joined the queue.")
	public.shows(bad.page(), "Evidence", "https://ci.example/", "Ejected: <code>ci</code> failed")

	var kinds []string
	for before := ""; ; {
		page := decoded[view.History](public, "GET "+widgetsAPI+"/history?per_page=2&before="+before, "")
		for _, e := range page.Events {
			kinds = append(kinds, fmt.Sprint(e.Kind, ":", e.Title))
		}
		if before = fmt.Sprint(page.Next); page.Next == 0 {
			break
		}
	}
	if slices.Sort(kinds[1:]); !slices.Equal(kinds, []string{"ejected:Add bad", "flake:", "merged:Add good"}) {
		t.Errorf("history is %q", kinds)
	}
	insight := decoded[view.Insight](public, "GET "+widgetsAPI+"/insight?days=7", "")
	if all := insight.Total; all.Merged != 1 || all.Ejected != 1 || all.Runs < 4 || len(insight.Steps) != 8 ||
		len(insight.Flakes) != 1 || insight.Flakes[0].Check != "ci" {
		t.Errorf("the insight is %+v", insight)
	}
	public.shows(widgetsPage+"/insight?days=1", "Merges per hour", "1 merged")
	public.shows(widgetsPage+"/history?kind=ejected", "Add bad")
}

func TestWhatDelaysAQueueIsABanner(t *testing.T) {
	w := newWorld(t, withFaults(), withResync())
	public, writer := w.visitor(""), w.visitor("writer")
	wantBanner := func(kind string) {
		t.Helper()
		w.until("there is a banner of the kind "+kind, func() bool {
			return slices.ContainsFunc(public.queue("").Banners, func(r message.Reason) bool { return r.Kind == kind })
		})
	}
	w.commit("main", files{rulesPath: "slots: many\n", "bad": "x"})
	wantBanner("invalid_rules")
	w.approve(w.open("a"))
	wantBanner("broken")
	public.shows(widgetsPage, "The rules file is invalid", "The branch is broken", "paused")
	public.shows(widgetsPage, "Its last commit is <code>"+w.tip("main")[:7])
	public.shows(widgetsPage+"/badge.svg", "broken")

	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if c.App && strings.HasSuffix(c.Path, "/pulls") {
			return sandbox.Fault{Status: http.StatusForbidden, Message: "for insiders"}
		}
		return sandbox.Fault{}
	})
	wantBanner("trouble")
	writer.shows(widgetsPage, "GitHub or git is out of reach", "for insiders")
	if strings.Contains(public.shows(widgetsPage), "for insiders") {
		t.Error("the public is shown the cause")
	}
}

func TestADryRunSaysSoAndTakesNoAction(t *testing.T) {
	w := newWorld(t, withSettings(func(s *config.Server) { s.DryRun = true }))
	admin := w.visitor("admin")
	admin.shows("/", "This server is a dry run")
	admin.shows(widgetsPage, "This server is a dry run")
	admin.want(http.StatusConflict, "POST "+widgetsAPI+"/freeze", `{"reason": "x"}`, "dry run")
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = "<img src=x>`<b>"
	w := newWorld(t)
	w.ci.pause()
	branch := "release-<i>&1"
	w.commit(branch, files{"x": "x"})
	p := w.propose(draft{files: files{"a": "a"}, title: markup, base: branch})
	w.approve(p)
	w.ci.await(1)
	admin, query := w.visitor("admin"), "?branch=release-%3Ci%3E%261"
	admin.want(http.StatusOK, "POST "+widgetsAPI+"/freeze"+query, `{"reason": "`+markup+`"}`)
	for _, path := range []string{"/", widgetsPage + query, widgetsPage + "/history" + query, widgetsPage + "/help" + query, p.page()} {
		r := admin.want(http.StatusOK, "GET "+path, "", "release-&lt;i&gt;&amp;1")
		if strings.Contains(r.body, "<img src=x") || strings.Contains(r.body, "<i>") {
			t.Errorf("%s has users' markup", path)
		}
		if policy := r.header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
	}
}

func TestHelpSaysWhetherAnApprovalOutlivesAnUpdate(t *testing.T) {
	w := newWorld(t, withRules("overrides: [{branches: [release-1], admission: {keep_approval: true}}]"))
	w.open("a").wantCheck("Not queued")
	public := w.visitor("")
	public.shows(widgetsPage+"/help", "A push needs a new approval.")
	public.shows(widgetsPage+"/help?branch=release-1", "A push needs a new approval, unless")
}

func TestABadRequestNamesItsFault(t *testing.T) {
	w := newWorld(t)
	public := w.visitor("")
	public.want(http.StatusNotFound, "GET "+widgetsAPI+"/queue?branch=topic", "", "`topic` has no queue")
	public.want(http.StatusNotFound, "GET "+widgetsAPI+"/pulls/7", "", "no record of #7")
	public.want(http.StatusBadRequest, "GET "+widgetsAPI+"/queue?per_page=0", "", "from 1 to 1000")
	public.want(http.StatusBadRequest, "GET "+widgetsPage+"/insight?days=x", "", "<code>days</code>")
	public.want(http.StatusBadRequest, "GET "+widgetsAPI+"/history?kind=merge", "", "`merged`", "`repaired`", "`interrupted`", "`overridden`", "`run`")
	public.want(http.StatusNotFound, "GET /api/v1/queues", "", `{"message"`)
	public.want(http.StatusMethodNotAllowed, "GET "+widgetsAPI+"/freeze", "", "takes POST")
	public.want(http.StatusNotFound, "GET /auth/sign-in", "", "SUBMIT_QUEUE_PUBLIC_URL")
}
