package setup

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

func TestParseLocation(t *testing.T) {
	for text, want := range map[string]Location{
		"acme/widgets.js":                               {"", "acme", "widgets.js"},
		"https://git.example/acme/widgets/":             {"git.example", "acme", "widgets"},
		"https://me:pw@git.example:8443/acme/.dots.git": {"git.example", "acme", ".dots"},
		"git@git.example:acme/widgets.git":              {"git.example", "acme", "widgets"},
		"ssh://git@git.example:22/acme/widgets.git":     {"git.example", "acme", "widgets"},
	} {
		if got, err := ParseLocation(text); got != want || err != nil {
			t.Errorf("%s: got %#v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "widgets", "a/b/c", "../widgets", "acme/wid gets", "https://me:hunter2@git.example/acme"} {
		if _, err := ParseLocation(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func passed(names ...string) []queue.Check {
	var checks []queue.Check
	for _, name := range names {
		checks = append(checks, queue.Check{Name: name, State: queue.CheckSucceeded})
	}
	return checks
}

func TestDraft(t *testing.T) {
	odd := []string{"*", "1.10", "a: \"b\" # c", "line\nslots: 1", "é 😀 \\"}
	for name, tc := range map[string]struct {
		survey        Survey
		queue, checks []string
		method        config.Method
	}{
		"nothing runs": {method: config.MethodMerge},
		"what runs everywhere": {
			survey: Survey{
				OnBranch: passed("deploy", "test", "docs", queue.CheckName),
				OnPulls:  [][]queue.Check{passed("cla", "test", "docs", queue.CheckName), append(passed("cla", "TEST"), queue.Check{Name: "docs", State: queue.CheckSkipped})},
			},
			queue: []string{"test"}, checks: []string{"test"}, method: config.MethodMerge,
		},
		"CI on pull requests only": {
			survey: Survey{OnBranch: passed("deploy"), OnPulls: [][]queue.Check{passed("test")}, Protection: queue.Protection{LinearHistory: true}},
			queue:  []string{"test"}, checks: []string{"test"}, method: config.MethodSquash,
		},
		"required checks stay with the branch": {
			survey: Survey{OnBranch: passed(odd...), Protection: queue.Protection{
				Checks:    []queue.RequiredCheck{{Name: "ci", App: 9}, {Name: queue.CheckName}},
				Forbidden: []config.Method{config.MethodMerge, config.MethodSquash},
			}},
			checks: []string{"ci"}, method: config.MethodRebase,
		},
		"names are data": {survey: Survey{OnBranch: passed(odd[:3]...)}, queue: odd[:3], checks: odd[:3], method: config.MethodMerge},
	} {
		t.Run(name, func(t *testing.T) {
			draft, err := tc.survey.Draft()
			if err != nil {
				t.Fatal(err)
			}
			file, err := config.Parse(draft.Text)
			want := config.File{}.For("main")
			want.Checks.Queue, want.Merge.Method = tc.queue, tc.method
			if diff := cmp.Diff(want, file.For("main")); err != nil || diff != "" || !slices.Equal(draft.Checks, tc.checks) {
				t.Errorf("checks %q, error %v, rules (-want +got):\n%s\n%s", draft.Checks, err, diff, draft.Text)
			}
		})
	}
}

func TestTheManualListsAllThatTheManifestAsksFor(t *testing.T) {
	manual, err := os.ReadFile("../../docs/setup.md")
	if err != nil {
		t.Fatal(err)
	}
	manifest, err := Manifest("")
	if err != nil {
		t.Fatal(err)
	}
	var wanted []string
	for _, text := range slices.Concat(manifest.Events, manifest.CallbackURLs, []string{manifest.Hook.URL}) {
		wanted = append(wanted, "`"+text+"`")
	}
	for name, access := range manifest.Permissions {
		wanted = append(wanted, fmt.Sprintf("| `%s` | %s |", name, access))
	}
	for _, text := range wanted {
		if !strings.Contains(string(manual), text) {
			t.Errorf("docs/setup.md lacks %s", text)
		}
	}
}

func FuzzParseLocation(f *testing.F) {
	f.Add("git@github.example:acme/widgets.git")
	f.Add("https://user:secret@github.example/acme/widgets/")
	f.Fuzz(func(t *testing.T, text string) {
		if l, err := ParseLocation(text); err == nil && (l.Owner == "" || l.Name == "" || strings.ContainsAny(string(l.Owner)+l.Name, "/?#% \n")) {
			t.Errorf("got %+v", l)
		}
	})
}
