package queue_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

func TestMessageMatchesTheOriginalQueue(t *testing.T) {
	f, err := os.Open("../../shared/data/merge-messages.jsonl")
	if err != nil {
		t.Skip("the real merge messages are no part of a clone: " + err.Error())
	}
	defer f.Close()
	count := 0
	for decoder := json.NewDecoder(f); decoder.More(); count++ {
		var original struct {
			Number               queue.Number
			Owner                queue.Login  `json:"head_owner"`
			Branch               queue.Branch `json:"head_ref"`
			URL                  string       `json:"cherry_pick_url"`
			Batch                []queue.Number
			Title, Body, Message string
		}
		if err := decoder.Decode(&original); err != nil {
			t.Fatal(err)
		}
		m := queue.Message{
			PR: queue.PullRequest{
				Number: original.Number, HeadOwner: original.Owner, HeadBranch: original.Branch,
				Title: original.Title, Body: original.Body,
			},
			Batch: original.Batch, CherryPickURL: original.URL, DefaultBranch: true,
		}
		if diff := cmp.Diff(original.Message, m.String()); diff != "" {
			t.Errorf("%s: %s", original.Number, diff)
		}
	}
	if count == 0 {
		t.Fatal("the file holds no messages")
	}
	t.Logf("%d messages", count)
}

func TestMessageForms(t *testing.T) {
	const (
		subject  = "Merge pull request #7 from ann/gzip\n\n"
		sentence = "Automatic merge from submit-queue"
	)
	for _, test := range []struct {
		name   string
		change func(*queue.Message)
		want   string
	}{
		{"alone, without a link or a body", func(*queue.Message) {}, subject + sentence + "\n\nAccept gzip"},
		{"batched, with the link", func(m *queue.Message) {
			m.Batch, m.CherryPickURL, m.DefaultBranch = []queue.Number{9, 7}, "https://example.com/picks", true
		}, subject + sentence + " (batch tested with PRs 9, 7). If you want to cherry-pick this change to another branch, " +
			"please follow the instructions <a href=\"https://example.com/picks\">here</a>.\n\nAccept gzip"},
		{"off the default branch", func(m *queue.Message) { m.CherryPickURL = "https://example.com/picks" },
			subject + sentence + ".\n\nAccept gzip"},
		{"a squash", func(m *queue.Message) {
			m.Method, m.PR.Body = config.MethodSquash, "Why."
			m.CoAuthors = []string{"Bo <bo@example.com>", "B. O. <BO@example.com>", "Cy\nFixes: x <cy@example.com>", ""}
		}, "Accept gzip (#7)\n\n" + sentence + "\n\nWhy.\n\nCo-authored-by: Bo <bo@example.com>\nCo-authored-by: Cy Fixes: x <cy@example.com>"},
		{"a template's leftovers", func(m *queue.Message) {
			m.PR.Body = "<!-- Say <why>\r\nhere -->\r\nOne.\r\n\r\n# Two\r\n<!-- Reviewable:start -->\r\nbutton\r\n<!-- Reviewable:end -->\r\n"
		}, subject + sentence + "\n\nAccept gzip\n\nOne.\n\n# Two"},
		{"bytes that git refuses", func(m *queue.Message) { m.PR.Title, m.PR.Body = "Two\r\nlines\x00", "caf\xe9 \x1b[2J" },
			subject + sentence + "\n\nTwo lines\n\ncaf\uFFFD [2J"},
		{"skip markers everywhere", func(m *queue.Message) {
			m.PR.HeadBranch, m.PR.Title = "x[skip-ci]", "[CI Skip] docs"
			m.PR.Body = "[no ci] [skip actions] [ski<!-- -->p c\x00i] ***NO_CI*** [skip this](link)\n\n\nskip-checks: true"
		}, "Merge pull request #7 from ann/x(skip-ci)\n\n" + sentence + "\n\n(CI Skip) docs\n\n" +
			"(no ci) (skip actions) (skip ci) ***NO CI*** [skip this](link)\n\n\nskip checks: true"},
		{"a deleted fork", func(m *queue.Message) { m.PR.HeadOwner, m.PR.Author = "", "ann" }, subject + sentence + "\n\nAccept gzip"},
	} {
		m := queue.Message{
			PR:    queue.PullRequest{Number: 7, HeadOwner: "ann", HeadBranch: "gzip", Title: "Accept gzip"},
			Batch: []queue.Number{7},
		}
		test.change(&m)
		if diff := cmp.Diff(test.want, m.String()); diff != "" {
			t.Errorf("%s: %s", test.name, diff)
		}
	}
}

func FuzzMessage(f *testing.F) {
	f.Add("[skip\nci]", "[[ci skip]]\r\nSKIP-CHECKS:true", true)
	f.Add("\xff[no", "ci]<!--", false)
	skips := regexp.MustCompile(`(?im)\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true`)
	f.Fuzz(func(t *testing.T, title, body string, squash bool) {
		m := queue.Message{PR: queue.PullRequest{Number: 1, Title: title, Body: body, HeadBranch: queue.Branch(title)}, CoAuthors: []string{body}}
		if squash {
			m.Method = config.MethodSquash
		}
		if text := m.String(); !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\r") || skips.MatchString(text) {
			t.Errorf("unfit for a commit: %q", text)
		}
		if strings.Contains(m.Subject(), "\n") {
			t.Errorf("a subject of several lines: %q", m.Subject())
		}
	})
}

func TestRulesRefuseOurOwnCheck(t *testing.T) {
	if _, err := config.Parse([]byte("checks: {queue: " + queue.CheckName + "}")); err == nil {
		t.Error("the rules accept our own check, which would wait for itself")
	}
}
