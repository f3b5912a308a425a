package app

import (
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestDoctorDoesNotMissAnEventThatGitHubNeverLists(t *testing.T) {
	if out := newPatient(t, "").run("doctor acme/widgets", exitOK, "subscribed to all"); strings.Contains(out, "installation_target") {
		t.Error(out)
	}
}

func TestDoctorExplainsTheApp(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*newcomer)
		code   int
		says   []string
	}{
		"no event for line comments": {
			func(n *newcomer) {
				n.SetEvents(slices.DeleteFunc(sandbox.DefaultEvents(), func(e string) bool { return e == "pull_request_review_comment" })...)
			},
			exitOK, []string{"warn  events", "without pull_request_review_comment", "Permissions & events"},
		},
		"public":       {func(n *newcomer) { n.SetPublic(true) }, exitOK, []string{"anyone can sign in"}},
		"private":      {func(n *newcomer) { n.SetPublic(false) }, exitOK, []string{"only acme and its members can sign in", "outside collaborators", "Advanced"}},
		"private mode": {func(n *newcomer) { n.SetQuirks(sandbox.Quirks{PrivateMode: true}) }, exitOK, []string{"does not say whether the App is private"}},
		"an enterprise's": {
			func(n *newcomer) { n.GiveAppToEnterprise("megacorp") },
			exitFailed, []string{"owned by the enterprise megacorp", "FAIL  installation", "Add acme to SUBMIT_QUEUE_ALLOW_ACCOUNTS"},
		},
		"an enterprise's, with the account allowed": {
			func(n *newcomer) {
				n.GiveAppToEnterprise("megacorp")
				n.t.Setenv("SUBMIT_QUEUE_ALLOW_ACCOUNTS", "acme")
			},
			exitOK, []string{"acme/widgets is ready"},
		},
		"repository policies": {func(n *newcomer) { n.SetQuirks(sandbox.Quirks{RepositoryPolicies: true}) }, exitOK, []string{"by fast-forward"}},
		"no word on the bypass": {
			func(n *newcomer) {
				n.SetQuirks(sandbox.Quirks{SilentBypass: true})
				n.addRuleset("~ALL", map[string]any{"type": "creation"})
			},
			exitOK, []string{"warn  branch", `may bypass the rulesets ["guard"]`, "warn  candidates"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newPatient(t, "")
			tc.change(n)
			n.must(n.Drain(t.Context()))
			n.run("doctor acme/widgets", tc.code, tc.says...)
		})
	}
}
