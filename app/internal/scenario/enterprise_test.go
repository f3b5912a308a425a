package scenario

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func withQuirks(quirks sandbox.Quirks) option { return func(w *world) { w.gh.SetQuirks(quirks) } }

func TestRepositoryPoliciesStopNoMerge(t *testing.T) {
	w := newWorld(t, withQuirks(sandbox.Quirks{RepositoryPolicies: true}))
	p := w.open("a")

	w.approve(p)

	p.wantComment("by fast-forward")
}

func TestARuleThatOnlyGitHubCanEvaluateIsLeftToIt(t *testing.T) {
	w := newWorld(t)
	w.ruleset("main", "", `{"type": "required_deployments", "parameters": {"required_deployment_environments": ["staging"]}}`)
	p := w.open("a")

	w.approve(p)

	w.wantMerged(p)
}

func TestLandingWhenGitHubDoesNotSpeakOfTheBypass(t *testing.T) {
	pulls := pullRequestRule(0, false, false)
	for name, tc := range map[string]struct{ landing, bypass, rule, want string }{
		"no bypass":          {"auto", "", pulls, "through the merge API"},
		"a push is tried":    {"fast-forward", "always", pulls, "by fast-forward"},
		"restricted updates": {"auto", "always", `{"type": "update"}`, "by fast-forward"},
		"only by merging":    {"auto", "pull_request", `{"type": "update"}`, "through the merge API"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, withQuirks(sandbox.Quirks{SilentBypass: true}), withRules("merge: {landing: "+tc.landing+"}"))
			w.ruleset("main", tc.bypass, tc.rule)
			p := w.open("a")

			w.approve(p)

			w.wantMerged(p)
			p.wantComment(tc.want)
		})
	}
}

func TestARefusalNamesTheRuleWhenGitHubDoesNotSpeakOfTheBypass(t *testing.T) {
	w := newWorld(t, withQuirks(sandbox.Quirks{SilentBypass: true}))
	w.ruleset("main", "", `{"type": "update"}`)
	p := w.open("a")

	w.approve(p)

	p.wantCheck("GitHub refused the App", "protected ref")
	p.wantComments(0)
}

func TestAStaleNotMergeableEjectsNobody(t *testing.T) {
	w := newWorld(t, withFaults(), withRules("merge: {method: squash}"))
	p := w.open("a")
	refusals := make(chan sandbox.Fault, 2)
	for range cap(refusals) {
		refusals <- sandbox.Fault{Status: http.StatusMethodNotAllowed, Message: "Pull Request is not mergeable"}
	}
	close(refusals)
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if c.App && strings.HasSuffix(c.Path, "/merge") {
			return <-refusals
		}
		return sandbox.Fault{}
	})

	w.approve(p)

	w.wantMerged(p)
	p.wantComments(1)
}

func TestPrivateModeHidesPublicRepositoriesFromStrangers(t *testing.T) {
	var door frontDoor
	w := newWorld(t, door.option(), withResync())
	door.leadTo(w)
	w.open("a").wantCheck("Not queued")
	stranger := w.visitor("")
	stream, overview := stranger.listen(widgetsAPI+"/events"), stranger.listen("/events")
	w.wantHeard(stream, "event: change", 1)
	w.wantHeard(overview, "event: change", 1)

	w.gh.SetQuirks(sandbox.Quirks{PrivateMode: true})

	w.wantHeard(stream, "closed", 1)
	w.wantHeard(overview, "closed", 1)
	for _, path := range []string{"", "/history", "/insight", "/picks", "/help", "/badge.svg", "/pulls/1"} {
		stranger.want(http.StatusNotFound, "GET "+widgetsPage+path, "")
	}
	for _, path := range []string{"/queue", "/history", "/insight", "/picks", "/help", "/events", "/pulls/1"} {
		stranger.want(http.StatusNotFound, "GET "+widgetsAPI+path, "")
	}
	signedIn, _ := w.signIn("outsider", "")
	for _, path := range []string{"/", "/api/v1/repos"} {
		if strings.Contains(stranger.shows(path), "widgets") {
			t.Errorf("%s names the repository to a stranger", path)
		}
		signedIn.shows(path, "widgets")
	}
	w.visitor("outsider").shows(widgetsAPI+"/pulls/1", "Add a")

	w.gh.SetQuirks(sandbox.Quirks{})
	w.until("it is public again", func() bool { return strings.Contains(stranger.shows("/api/v1/repos"), "widgets") })
}

func TestAnEnterprisesAppServesTheAllowedAccounts(t *testing.T) {
	w := newWorld(t, withSettings(func(s *config.Server) { s.AllowAccounts = []string{"acme"} }),
		func(w *world) { w.gh.GiveAppToEnterprise("megacorp") }, withQuirks(sandbox.Quirks{PrivateMode: true}))
	p := w.open("a")

	w.approve(p)

	w.wantMerged(p)
	w.visitor("").want(http.StatusNotFound, "GET "+widgetsPage, "")
}

func TestOnlyMembersSignInThroughAPrivateApp(t *testing.T) {
	var door frontDoor
	w := newWorld(t, door.option(), func(w *world) { w.gh.SetPublic(false) })
	door.leadTo(w)

	member, _ := w.signIn("writer", "")
	member.shows("/", "Sign out")

	query := url.Values{"login": {"outsider"}, "client_id": {w.gh.ClientID()}, "redirect_uri": {w.settings.PublicURL + "/auth/callback"}}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, w.gh.URL()+"/login/oauth/authorize?"+query.Encode(), nil)
	w.ok(err)
	resp, err := http.DefaultClient.Do(request)
	w.ok(err)
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusNotFound {
		t.Errorf("an outsider's sign-in answered %d", resp.StatusCode)
	}
	w.visitor("outsider").shows(widgetsAPI + "/queue")
}
