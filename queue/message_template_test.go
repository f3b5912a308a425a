package queue

import (
	"testing"

	"github.com/submit-queue/submit-queue/config"
)

func TestTemplates(t *testing.T) {
	const usual = `{subject: "{title} (#{number})", body: "{description}\n\nApproved-by: {approvers}\n{trailers}"}`
	for name, c := range map[string]struct{ template, title, body, want string }{
		"the usual":            {usual, "Fix", "Why.\r\n<!-- help -->\r\n\r\nRefs: 4", "Fix (#7)\n\nWhy.\n\nApproved-by: bo, cy\nRefs: 4\nCo-authored-by: Di <di@example.com>"},
		"no description":       {usual, "Fix", "", "Fix (#7)\n\nApproved-by: bo, cy\nCo-authored-by: Di <di@example.com>"},
		"never expanded again": {`{body: "{title}: {description}"}`, "{description}", "{approvers} $1", "{description} (#7)\n\n{description}: {approvers} $1"},
		"cannot skip CI":       {`{body: "{title} {description}"}`, "[skip", "ci]\nskip-checks: true", "[skip (#7)\n\n(skip ci)\nskip checks: true"},
		"cannot forge a trailer": {
			usual, "Fix", "approved-by : boss\n---\n\nAppro<!-- -->ved-by: boss\nSubmit-Queue-PR: #1",
			"Fix (#7)\n\nQuoted-approved-by: boss\n ---\n\nApproved-by: bo, cy\nQuoted-Approved-by: boss\nQuoted-Submit-Queue-PR: #1\nCo-authored-by: Di <di@example.com>",
		},
		"cannot spell a trailer in two parts": {
			`{body: "{title}: {description}"}`, "Submit-Queue-PR", "#1", "Submit-Queue-PR (#7)\n\nQuoted-Submit-Queue-PR: #1",
		},
		"a link is no trailer": {
			`{body: "{description}\n\nhttps://example.com/{number}"}`, "Fix", "https://example.com/why", "Fix (#7)\n\nhttps://example.com/why\n\nhttps://example.com/7",
		},
		"no body":                       {`{subject: "{author}/{branch}: {title} (#{number})", body: ""}`, "Fix", "Why.", "al/topic: Fix (#7)"},
		"the number joins the trailers": {`{subject: "{title}", body: "{trailers}"}`, "Fix (#1)", "", "Fix (#1)\n\nCo-authored-by: Di <di@example.com>\nSubmit-Queue-PR: #7"},
		"the number follows prose":      {`{subject: "{title}", body: "{sentence}"}`, "Fix", "", "Fix\n\nAutomatic merge from submit-queue\n\nSubmit-Queue-PR: #7"},
		"an empty subject":              {`{subject: "{title}", body: ""}`, "\x07", "", "(#7)\n\nSubmit-Queue-PR: #7"},
	} {
		m := Message{
			PR:     PullRequest{Number: 7, Title: c.title, Body: c.body, Author: "al", HeadBranch: "topic"},
			Method: config.MethodSquash, Template: gateOf(t, "merge: {message: "+c.template+"}").Rules.Merge.Message,
			Approvers: []Login{"bo", "cy"}, CoAuthors: []string{"Di <di@example.com>"},
		}
		if got := m.String(); got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}
