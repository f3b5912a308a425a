package config

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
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
		{all, "a/b", true}, {all, "submit-queue/main/7", false}, {all, "submit-queue-proved/main/7", false},
	} {
		if got := test.file.Serves(test.branch, "trunk"); got != test.want {
			t.Errorf("%v serves %s: got %v", test.file.Branches(), test.branch, got)
		}
	}
}

// Every short pattern is held against a regular expression that says what the manual does.
func TestTwoStarsCrossSlashesWhereverTheyStand(t *testing.T) {
	words := func(parts ...string) []string {
		all := []string{""}
		for i := 0; len(all) < 700; i++ {
			for _, part := range parts {
				all = append(all, all[i]+part)
			}
		}
		return all[1:]
	}
	branches := slices.DeleteFunc(words("a", "b", "/"), func(name string) bool { return !fs.ValidPath(name) })
	meaning := strings.NewReplacer("**", ".*", "*", "[^/]*", "?", "[^/]", "{a,b/}", "(a|b/)")
	for _, pattern := range words("a", "/", "**", "?", "{a,b/}") {
		want := regexp.MustCompile("^" + meaning.Replace(pattern) + "$")
		// A whole segment may also stand for no folder at all, and takes its slash along.
		exact := !strings.Contains(pattern, "**/") && !strings.Contains(pattern, "/**") && !strings.Contains(pattern, "/}**")
		for _, branch := range branches {
			if got := matchesBranch([]string{pattern}, branch); got != want.MatchString(branch) && (!got || exact) {
				t.Fatalf("%s matches %s: got %v", pattern, branch, got)
			}
		}
	}

	f := mustParse(t, "branches: ['release**', 'a[**]']\noverrides: {branches: 'release**', slots: 1}")
	if !f.Serves("release/1.2", "main") || f.For("release/1.2").Slots != 1 || f.Serves("a/b", "main") {
		t.Errorf("release/1.2 has the rules %+v", f.For("release/1.2"))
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
