package config

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

var asWritten = cmpopts.IgnoreUnexported(Window{})

func mustParse(t testing.TB, text string) File {
	t.Helper()
	f, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return f
}

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryKeyIsReadHoweverTheFileWasSaved(t *testing.T) {
	want := Rules{
		Admission: Admission{ByReviews, 2, []string{"automerge"}, new(false), []Automatic{
			{[]string{"dependabot[bot]"}, []string{"go.mod", "**/go.sum"}, new(0)},
			{Authors: []string{"renovate[bot]"}},
		}},
		Labels:            Labels{[]string{"lgtm", "approved", "cla: yes"}, []string{"do-not-merge/*", "größe/xxl"}, []string{"cla: yes"}},
		AllowSelfApproval: true,
		Checks: Checks{
			[]string{"build", "test (ubuntu, 1.26)"}, []string{"lint"}, 90 * time.Minute, time.Second,
			true, 12 * time.Hour, map[string][]string{"build": {"src/**", "go.mod"}}, []string{"docs/**"},
		},
		Slots:    8,
		MaxBatch: 10,
		Merge: Merge{MethodSquash, LandingAPI, "https://queue.example.com/help/cherry-picks", true, Message{
			"{title} (#{number})", new("{description}\n\nApproved-by: {approvers}\n{trailers}"),
		}},
		Milestone: Milestone{true, []string{"1.10", "v2.*"}},
		Commands:  Commands{[]string{"assign", "cc"}, []string{"renovate[bot]"}, true},
		Freeze: Freeze{
			[]Window{{From: "Fri 16:00", To: "Mon 08:00", Timezone: "Europe/Berlin", Reason: "Nobody is on call"}},
			[]string{"outage"},
		},
		CherryPicks:  CherryPicks{true},
		ReleaseNotes: true,
		Notify:       Notify{"payments", true},
		Publish: []Publication{
			{"staging/client", "acme/client", []string{"main", "release-*"}, "Kubernetes-commit", map[string][]string{"v1.*": {"v0.*"}}, true},
		},
	}
	text := contents(t, "testdata/everything.yaml")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, saved := range map[string]string{
		"plain":            text,
		"BOM":              "\uFEFF" + text,
		"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
		"no-break spaces":  strings.ReplaceAll(text, " ", "\u00a0"),
		"UTF-16LE":         little,
		"UTF-16BE":         big,
		"document markers": "%YAML 1.2\n---\n" + text + "...\n",
		"tight comments":   strings.ReplaceAll(text, "]\n", "]#größe\n"),
		"trailing dashes":  text + "---\n",
		"doubled dashes":   "---\n---\n" + text,
	} {
		if diff := cmp.Diff(want, mustParse(t, saved).For("main"), asWritten); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestFilesThatSayNothingGiveTheDefaults(t *testing.T) {
	for _, text := range []string{"", "\n", "\uFEFF", "# later\n", "---\n", "{}", "checks:\n  # queue: [ci]\n"} {
		if diff := cmp.Diff(File{}.For("main"), mustParse(t, text).For("main"), asWritten); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestMistakesNameTheLineTheCauseAndTheFix(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	for _, test := range []struct{ text, want string }{
		{"maxbatch: 3", `line 1: unknown key "maxbatch"; did you mean "max_batch"?`},
		{"# a\r\n# b\r\nslot: 3", `line 3: unknown key "slot"; did you mean "slots"?`},
		{"timeout: 1h", `did you mean "timeout" indented under "checks"?`},
		{"merge.method: squash", `did you mean "method" indented under "merge"?`},
		{"merge:\n  slots: 1", `line 2: unknown key "slots"; did you mean "slots" at the top level?`},
		{"merge:\n  colour: red", "the keys here are method, landing, cherry_pick_url, delete_branch"},
		{"slots: 1.9", `slots must be a whole number from 1 to 100, not "1.9"`},
		{"slots: 0", "from 1 to 100"},
		{"slots:", "not an empty value"},
		{"slots: 1\nslots: 2", `line 2: "slots" is already set on line 1`},
		{"slots: 1\n---\nslots: 2", "line 3: a second YAML document"},
		{"slots: 1\n---\n---\nslots: 2", "a second YAML document"},
		{"checks: [ci]", `checks must be a map of keys such as "queue: …", not a list`},
		{"checks: {timeout: 30}", "such as 90s, 45m or 1h30m"},
		{"checks: {timeout: 500ms}", "from 1s"},
		{"checks: {queue: [ci, submit queue]}", "the queue's own check"},
		{"checks: {queue: []}", "nothing would test a candidate"},
		{"checks:\n  pull_request:", "line 2: checks.pull_request has no value"},
		{"checks:\n  queue: build, test", "write a list as [a, b]"},
		{"checks:\n\tqueue: ci", "indent with spaces, not tabs"},
		{"labels: {required: []}", "unreviewed code would run"},
		{"labels:\n  required:\n    - cla: yes", "line 3: an item of labels.required must be text (in quotes, if it holds a colon)"},
		{"labels:\n  blocking: LGTM", `line 2: the label "lgtm" is both required and blocking`},
		{"labels: {required: do-not-merge/a/b}", "both required and blocking"},
		{"overrides:\n- {branches: r-*, labels: {required: x}}\n- {branches: r-1, labels: {blocking: x}}", `line 3: the label "x" is both`},
		{"admission: {by: review}", `did you mean "reviews"?`},
		{"admission: {reviews: 11}", "from 0 to 10"},
		{"admission: {by: reviews, labels: do-not-merge}", "both asks for the queue and blocks it"},
		{"admission: {automatic: {paths: go.mod}}", "names no authors"},
		{"admission: {automatic: {authors: dependabot}}", `write "dependabot[bot]"`},
		{"admission: {automatic: {authors: a, paths: /go.mod}}", "from the repository's root"},
		{"admission: {automatic: {authors: a, paths: []}}", "names no file"},
		{"admission: {automatic: {authors: a, path: go.mod}}", `did you mean "paths"?`},
		{"merge: {method: sqash}", `did you mean "squash"?`},
		{"merge: {landing: direct}", "one of auto, fast-forward, api"},
		{`merge: {cherry_pick_url: 'https://x/"><b>'}`, "without spaces, quotes or angle brackets"},
		{"release_notes: maybe", "true or false"},
		{"branches: [*-stable]", "put quotes around text that starts with *"},
		{"branches: ['release-[']", "a pattern such as release-*"},
		{"slots: 1\n# \x1b[0m", "line 2: this is not valid YAML (control characters"},
		{"branches: a**b**c**d", "at most two **"},
		{"branches: [main, **]", `YAML reads "**" as an alias`},
		{"slots: 1\nbranches: [main, !dev]", "line 2: YAML reads"},
		{"slots: 1\nbranches: [main\nmax_batch: 2\n", "line 2: this is not valid YAML"},
		{"slots: 1\nbranches: 'main\nmax_batch: 2\n", "line 2: this is not valid YAML"},
		{"<<<<<<< HEAD\nslots: 1\n=======\nslots: 2\n>>>>>>> b\n", "resolve the merge conflict"},
		{"branches: &a [*a]", "inside its own anchor"},
		{"branches:\n-\nslots: 1", "line 2: an item of branches must be one line of text, not an empty value"},
		{"branches: refs/heads/main", `without "refs/heads/"`},
		{"branches:\n- !main", "put quotes around text that starts with !"},
		{"commands: {disabled: [aprove]}", `did you mean "approve"?`},
		{"commands: {disabled: /merge}", `list "queue"`},
		{"commands: {bots: ['my bot']}", "a bot's login"},
		{"overrides:\n- slots: 1", "line 2: this override names no branches"},
		{"branches: main\noverrides:\n- branches: dev", `line 3: the branch "dev" has an override but no queue`},
		{"freeze: {windows: {from: Fri}}", "needs both ends"},
		{"freeze: {windows: {from: Fri, to: 2027-01-01}}", "mixes a weekday with a date"},
		{"freeze: {windows: {from: Mon, to: Sun}}", "the whole week"},
		{"freeze: {windows: {from: 2027-01-05, to: 2027-01-01}}", "does not end after it starts"},
		{"freeze: {windows: {from: 01/02/2027, to: Mon}}", `such as "Fri 16:00" or "2026-12-24"`},
		{"freeze: {windows: {from: Sat, to: Sun, timezone: EST}}", "such as Europe/Berlin"},
		{"```yaml\nslots: 1\n```", "remove the Markdown fence"},
		{"just words", "the file must be a map"},
		{"slots: 1\n# gr\xf6\xdfe", "line 2: this line is not UTF-8"},
		{"slots: " + strings.Repeat("[", 5000), "nested more than 32 deep"},
		{bomb, "aliases expand to more than 1 MiB"},
		{strings.Repeat("#", MaxRulesSize+1), "larger than the limit of 64 KiB"},
	} {
		_, err := Parse([]byte(test.text))
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.80q:\n got %v\nwant one problem with: %s", test.text, err, test.want)
		}
	}
}

func TestAllProblemsComeAtOnceInOrder(t *testing.T) {
	_, err := Parse([]byte("slots: none\nlabel: {}\nmax_batch: 1\nmax_batch: 2\n"))
	want := `line 1: slots must be a whole number from 1 to 100, not "none"
line 2: unknown key "label"; did you mean "labels"?
line 4: "max_batch" is already set on line 3; keep one of the two`
	if fmt.Sprint(err) != want {
		t.Errorf("got:\n%v", err)
	}
}

func TestAnchorsAndMergeKeysShareSettings(t *testing.T) {
	f := mustParse(t, "checks: &c {queue: ci, timeout: 1h}\noverrides:\n- branches: dev\n  checks:\n    timeout: 2m\n    <<: *c\n")
	if got := f.For("dev").Checks; got.Timeout != 2*time.Minute || !cmp.Equal(got.Queue, []string{"ci"}) {
		t.Errorf("got %+v", got)
	}
}

// FuzzParse also holds Rules.YAML to its promise: what it prints means the same.
func FuzzParse(f *testing.F) {
	f.Add(contents(f, "testdata/everything.yaml"))
	f.Add("checks: {pull_request: [], queue: ['a: b', '*', 'null', '#', \"it's\", 'x\\y']}\nmerge: {cherry_pick_url: }")
	f.Add("labels: &l\n  blocking: |\n    x\noverrides: {branches: a, labels: *l}")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse([]byte(text))
		if err != nil {
			return
		}
		rules := file.For("")
		if len(rules.Labels.Required) == 0 || rules.Slots < 1 || rules.MaxBatch < 1 || rules.Checks.Timeout < time.Second {
			t.Fatalf("unusable rules: %+v", rules)
		}
		printed, err := rules.YAML()
		if err != nil {
			t.Fatal(err)
		}
		again := mustParse(t, string(printed)).For("")
		if diff := cmp.Diff(rules, again, asWritten, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
		if (rules.Checks.PullRequest == nil) != (again.Checks.PullRequest == nil) {
			t.Fatalf("printing confused no checks with the default:\n%s", printed)
		}
	})
}
