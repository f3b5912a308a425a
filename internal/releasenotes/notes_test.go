package releasenotes

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

func block(note string) string { return "```release-note\n" + note + "\n```" }

func TestNoteAndLabel(t *testing.T) {
	for _, test := range []struct{ body, note, label string }{
		{"", "", LabelNeeded},
		{block(" "), "", LabelNeeded},
		{block("<!-- Write it here -->"), "", LabelNeeded},
		{"<!--\n" + block("An example") + "\n-->", "", LabelNeeded},
		{"```dev-release-note\nInternal\n```", "", LabelNeeded},
		{"> ```release-note\n> Quoted\n> ```", "", LabelNeeded},
		{block(`"None."`), `"None."`, LabelNone},
		{block("n/a"), "n/a", LabelNone},
		{"```release-note NONE```", "NONE", LabelNone},
		{block("None of the flags changed"), "None of the flags changed", LabelNote},
		{block("无 no 问题"), "无 no 问题", LabelNote},
		{"Why\r\n```Release-Note\r\nOne\r\nTwo\r\n```\r\n" + block("Later"), "One\nTwo", LabelNote},
		{"**Release note**:\n<!-- hint -->\n```\nPlain\n```", "Plain", LabelNote},
		{"````release-note\nRun:\n```\nx\n```\n````", "Run:\n```\nx\n```", LabelNote},
		{"**Release note**:\n```text\nNONE\n```", "NONE", LabelNone},
		{"**Release note**: ```markdown\nPlain\n```", "Plain", LabelNote},
		{"**Release note**:\n```text\n```", "", LabelNeeded},
		{"**Release note**:\n```NONE\n```", "NONE", LabelNone},
		{"**Release note**: ```None```", "None", LabelNone},
		{block("Run:\n```sh\nx\n```") + "\nMore", "Run:\n```sh\nx\n```", LabelNote},
		{block("Use ```x``` now"), "Use ```x``` now", LabelNote},
		{"````md\n" + block("An example") + "\n````\n" + block("Real"), "Real", LabelNote},
		{"```sh\nnever closed\n" + block("Real"), "Real", LabelNote},
		{"- Note:\n  ```release-note\n  One\n  Two\n  ```", "One\nTwo", LabelNote},
		{"<details>\n" + block("Folded"), "Folded", LabelNote},
		{"```release-note\nClosed early```\nMore", "Closed early", LabelNote},
		{"```release-note\nLeft open", "Left open", LabelNote},
		{block("ACTION REQUIRED: migrate"), "ACTION REQUIRED: migrate", LabelActionRequired},
		{block("Faster. No action required."), "Faster. No action required.", LabelNote},
	} {
		if note, label := Note(test.body), Label(test.body); note != test.note || label != test.label {
			t.Errorf("%q: got %q and %s, want %q and %s", test.body, note, label, test.note, test.label)
		}
	}
}

func TestEveryFormOfMessageIsRead(t *testing.T) {
	const (
		sentence = "Automatic merge from submit-queue"
		tail     = ". If you want to cherry-pick this change to another branch, please follow the instructions"
	)
	pr := queue.PullRequest{Number: 7, HeadOwner: "ann", HeadBranch: "x", Title: "Fix (#3)", Body: "```release-note\nFixed."}
	messages := []string{
		queue.Message{PR: pr, Batch: []queue.Number{7, 8}}.String(),
		queue.Message{PR: pr, Method: config.MethodSquash, CoAuthors: []string{"Bo <bo@example.com>"}}.String() + "\n",
	}
	for _, line := range []string{
		"", sentence, sentence + ".", sentence + " (batch tested with PRs 7, 8)" + tail + ` <a href="https://example.com">here</a>..`,
		sentence + tail + " here: https://example.com.",
	} {
		messages = append(messages, "Merge pull request #7 from ann/x\r\n\r\n"+line+"\r\n\r\nFix (#3)\r\n\r\n"+block("Fixed.")+"\n\nKubernetes-commit: abc\n")
	}
	for _, message := range messages {
		if got, ok := FromMessage("c", message); !ok || got != (Entry{Number: 7, Commit: "c", Title: "Fix (#3)", Note: "Fixed."}) {
			t.Errorf("%q: got %+v", message, got)
		}
	}
	if got, ok := FromMessage("c", "Fix #7\n\n"+block("Not a merge")); ok {
		t.Errorf("an ordinary commit gave %+v", got)
	}
}

func TestKubernetesHistoryIsRead(t *testing.T) {
	f, err := os.Open("../../../shared/data/merge-messages.jsonl")
	if err != nil {
		t.Skip("the real merge messages are no part of a clone: " + err.Error())
	}
	defer f.Close()
	labels := map[string]int{}
	for decoder := json.NewDecoder(f); decoder.More(); {
		var merge struct {
			Number               queue.Number
			Title, Body, Message string
		}
		if err := decoder.Decode(&merge); err != nil {
			t.Fatal(err)
		}
		label := Label(merge.Body)
		labels[label]++
		e, ok := FromMessage("c", merge.Message)
		hasNote := label == LabelNote || label == LabelActionRequired
		if !ok || e.Number != merge.Number || e.Title != merge.Title || hasNote != (e.Note != "") ||
			!strings.Contains(merge.Message, e.Note) || strings.Contains(e.Note, "```") {
			t.Errorf("%s earns %s, and was read as %+v", merge.Number, label, e)
		}
	}
	if labels[LabelNote] == 0 || labels[LabelNone] == 0 || labels[LabelNeeded] == 0 {
		t.Errorf("a kind of note was never found: %v", labels)
	}
	t.Log(labels)
}

func TestMarkdownPutsRequiredActionsFirst(t *testing.T) {
	got := Markdown(Arrange([]Entry{
		{Number: 1, Note: "* A bullet"},
		{Number: 2},
		{Number: 3, Note: "Run:\n\n```\nmigrate\n```", ActionRequired: true},
		{Number: 1, Commit: "again", Note: "* A bullet"},
		{Number: 4, Note: "Two\nlines"},
	}))
	want := "## Action required\n\n- Run:\n\n  ```\n  migrate\n  ```\n  (#3)\n\n## Changes\n\n- A bullet (#1)\n- Two\n  lines (#4)\n"
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAPicksNoteIsListedOnce(t *testing.T) {
	const picked = "\n\n(cherry picked from commit 5b6e6cd)\n"
	var entries []Entry
	for _, message := range []string{
		"Merge pull request #1 from ann/x\n\nFix\n\n" + block("Fixed.") + picked + "\n# Conflicts:\n#\tREADME.md\n",
		"Tune (#2)\n\n```release-note\nOnly the copy has this." + picked,
		"Merge pull request #3 from ann/y\n\n[release-1] Fix\n\n" + block("Fixed."),
	} {
		e, _ := FromMessage("c", message)
		entries = append(entries, e)
	}
	if diff := cmp.Diff("## Changes\n\n- Only the copy has this. (#2)\n- Fixed. (#3)\n", Markdown(Arrange(entries))); diff != "" {
		t.Error(diff)
	}
}

func FuzzFromMessage(f *testing.F) {
	f.Add("Title", block("Action required: x"), true)
	f.Add("(#1)", "**Release note**: ~~~\nx", false)
	f.Fuzz(func(t *testing.T, title, body string, squash bool) {
		m := queue.Message{PR: queue.PullRequest{Number: 7, Title: title, Body: body}}
		if squash {
			m.Method = config.MethodSquash
		}
		e, ok := FromMessage("c", m.String())
		if !ok || e.Number != 7 || e.Note != "" && !strings.Contains(Markdown([]Entry{e}), "(#7)") {
			t.Errorf("%q was read as %+v", m, e)
		}
	})
}
