package config

import (
	"testing"
	"time"
)

func TestServes(t *testing.T) {
	named, all := mustParse(t, "branches: [dev, 'team/**', 'v*']"), mustParse(t, "branches: '**'")
	for _, test := range []struct {
		file   File
		branch string
		want   bool
	}{
		{File{}, "trunk", true}, {File{}, "release-1.2", true}, {File{}, "release/1.2", true},
		{File{}, "main", false}, {File{}, "Trunk", false},
		{named, "trunk", false}, {named, "team/a/b", true}, {named, "v1", true}, {named, "v1/fix", false},
		{all, "a/b", true}, {all, "submit-queue/main/7", false},
	} {
		if got := test.file.Serves(test.branch, "trunk"); got != test.want {
			t.Errorf("%v serves %s: got %v", test.file.Branches(), test.branch, got)
		}
	}
}

func TestOverridesChangeOnlyTheirKeysAndTheLastWins(t *testing.T) {
	f := mustParse(t, contents(t, "testdata/everything.yaml"))
	if r := f.For("release-2.0"); r.Slots != 1 || r.Checks.PullRequest == nil || len(r.Checks.PullRequest) != 0 || r.Checks.Timeout != 90*time.Minute {
		t.Errorf("release-2.0: %+v", r)
	}
	if r := f.For("release-1.0"); r.Slots != 2 || r.Merge.CherryPickURL != "" || r.Merge.Method != MethodSquash {
		t.Errorf("release-1.0: %+v", r)
	}
	f.For("main").Labels.Required[0] = "changed"
	if got := f.For("main").Labels.Required[0]; got != "lgtm" {
		t.Errorf("a caller changed the file: %q", got)
	}
}

func TestBlockingLabels(t *testing.T) {
	labels := File{}.For("main").Labels
	labels.Blocking = append(labels.Blocking, "[wip]?", "a*b*b")
	for label, want := range map[string]bool{
		"Do-Not-Merge": true, "do-not-merge/hold": true, "do-not-merge/a/b": true, "needs-rebase": true, "[WIP]?": true, "abb": true,
		"do-not-merge-later": false, "lgtm": false, "w!": false, "ab": false,
	} {
		if got := labels.Blocks(label); got != want {
			t.Errorf("Blocks(%q) = %v", label, got)
		}
	}
}

func TestMilestones(t *testing.T) {
	titles := []string{"v1.*"}
	for _, test := range []struct {
		rule               Milestone
		none, named, other bool
	}{
		{Milestone{}, true, true, true},
		{Milestone{Required: true}, false, true, true},
		{Milestone{Titles: titles}, true, true, false},
		{Milestone{Required: true, Titles: titles}, false, true, false},
	} {
		if m := test.rule; m.Accepts("") != test.none || m.Accepts("V1.30") != test.named || m.Accepts("v2.0") != test.other {
			t.Errorf("%+v accepts none %v, named %v, other %v", m, m.Accepts(""), m.Accepts("V1.30"), m.Accepts("v2.0"))
		}
	}
}

func TestAPersonIsNotTheBotOfTheSameName(t *testing.T) {
	c := Commands{Bots: []string{"Renovate", "dependabot[bot]"}}
	for login, want := range map[string]bool{"renovate[bot]": true, "dependabot[bot]": true, "renovate": false, "other[bot]": false} {
		if got := c.TrustsBot(login); got != want {
			t.Errorf("TrustsBot(%q) = %v", login, got)
		}
	}
}
