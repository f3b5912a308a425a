package releasenotes

import (
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

func TestTheNumberAndTheNoteSurviveAnyTemplate(t *testing.T) {
	subjects := []string{"", "{title}", "{title} (#{number})", "Merge pull request #{number} from {branch}: {title}"}
	bodies := []*string{nil, new(""), new("{description}"), new("{title}"), new("Why: {description}\n{trailers}"), new("```\n{description}\n```")}
	titles := []string{"Fix", "Fix (#1)", "Merge pull request #1 from x/y", "Submit-Queue-PR: #1"}
	notes := map[string]string{
		"Nothing.\n\nSubmit-Queue-PR: #1":              "",
		"```release-note\nNONE\n```":                   "",
		"```release-note\nGzip.\n```":                  "Gzip.",
		"**Release note**:\n```\nGzip.\n```":           "Gzip.",
		"Why.\n\n```release-note\nLeft open":           "Left open",
		"````release-note\nRun:\n```\nup\n```\n````\n": "Run:\n```\nup\n```",
	}
	for _, method := range []config.Method{config.MethodMerge, config.MethodSquash} {
		for _, subject := range subjects {
			for _, body := range bodies {
				for _, title := range titles {
					for description, note := range notes {
						message := Keep(queue.Message{
							PR:     queue.PullRequest{Number: 7, Title: title, Body: description, Author: "al", HeadBranch: "topic"},
							Method: method, Template: config.Message{Subject: subject, Body: body},
						}).String()
						if e, _ := FromMessage("", message); e.Number != 7 || e.Note != note {
							t.Errorf("read %s and %q from:\n%s", e.Number, e.Note, message)
						}
					}
				}
			}
		}
	}
}
