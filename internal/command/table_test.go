package command

import (
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

func rulesFrom(t *testing.T, text string) config.Rules {
	t.Helper()
	file, err := config.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file.For("main")
}

func TestWhoMayUseEachCommand(t *testing.T) {
	people := []struct {
		name string
		Actor
	}{
		{"outsider", Actor{}},
		{"triager", Actor{Role: queue.RoleTriage, OwnsHold: true}},
		{"author", Actor{Role: queue.RoleRead, IsAuthor: true}},
		{"holder", Actor{Role: queue.RoleRead, IsAuthor: true, OwnsHold: true}},
		{"writing-author", Actor{Role: queue.RoleWrite, IsAuthor: true}},
		{"writer", Actor{Role: queue.RoleWrite}},
		{"maintainer", Actor{Role: queue.RoleMaintain}},
	}
	for _, test := range []struct{ rules, lines, want string }{
		{"", "/lgtm", "writer maintainer"},
		{"allow_self_approval: true", "/lgtm", "writing-author writer maintainer"},
		{"labels: {required: approved}", "/approve", "writer maintainer"},
		{"", "/approve\n/approve cancel\n/queue\n/try\n/priority critical\n/cherry-pick v1\n/cherry-pick cancel\n/revert\n/milestone v1\n/milestone clear\n/override cancel", "writing-author writer maintainer"},
		{"", "/lgtm cancel\n/dequeue\n/hold\n/retry\n/retest\n/release-note-none", "author holder writing-author writer maintainer"},
		{"", "/unhold", "holder writing-author writer maintainer"},
		{"", "/freeze why\n/unfreeze", "maintainer"},
		{"", "/assign\n/unassign\n/cc\n/uncc\n/status\n/help", "outsider triager author holder writing-author writer maintainer"},
		{"commands: {disabled: hold}", "/hold\n/unhold", ""},
		{"", "/override ci", ""},
		{"", "/lgtm soon\n/hold!", ""},
	} {
		for line := range strings.Lines(test.lines) {
			var allowed []string
			for _, person := range people {
				if Authorize(Parse(line)[0], person.Actor, rulesFrom(t, test.rules)) == "" {
					allowed = append(allowed, person.name)
				}
			}
			if got := strings.Join(allowed, " "); got != test.want {
				t.Errorf("%q with rules %q: allowed %q, want %q", line, test.rules, got, test.want)
			}
		}
	}
}

func TestRefusalsNameTheCauseAndWhoCan(t *testing.T) {
	for _, test := range []struct {
		text string
		who  Actor
		want string
	}{
		{"/try", Actor{}, "`/try` was refused because you do not have write access here. It is for anyone with write access."},
		{"/unhold", Actor{IsAuthor: true}, "`/hold cancel` was refused because the hold is not yours."},
		{"/unfreeze", Actor{Role: queue.RoleWrite}, "It is for a maintainer or admin."},
		{"/lgtm", Actor{Role: queue.RoleAdmin, IsAuthor: true}, "set `allow_self_approval: true`"},
		{strings.Repeat("/help\n", 99), Actor{}, "more than 50 commands"},
	} {
		if got := Authorize(Parse(test.text)[0], test.who, rulesFrom(t, "")); !strings.Contains(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestRulesCanSwitchOffEveryCommand(t *testing.T) {
	for _, row := range Rows(rulesFrom(t, "")) {
		if help := Help(rulesFrom(t, "commands: {disabled: "+string(row.Name)+"}")); strings.Contains(help, "| `"+row.Usage[0]) {
			t.Errorf("the help still offers %s", row.Usage[0])
		}
		for _, usage := range row.Usage {
			word := strings.Fields(usage)[0]
			if _, err := config.Parse([]byte("commands: {disabled: " + word + "}")); err != nil && !strings.Contains(err.Error(), `list "`+string(row.Name)+`"`) {
				t.Errorf("switching off %s does not lead to %s: %v", word, row.Name, err)
			}
		}
	}
}
