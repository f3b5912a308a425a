package config

import (
	"strings"
	"testing"
)

func TestMistakesInATemplate(t *testing.T) {
	for line, want := range map[string]string{
		`subject: "{titel}"`:           `unknown placeholder "{titel}"; did you mean {title}?`,
		`subject: "{ Title }"`:         "did you mean {title}?",
		`body: "{reviewers_list}"`:     "it may hold {description}, {trailers}, {title}",
		`subject: "{description}"`:     "move that to the body",
		`subject: "{{title}}"`:         "stray brace",
		`subject: {title}`:             "text in quotes",
		`subject: {title} (#{number})`: "put quotes",
		`subject: ""`:                  "one line of text",
		`body:`:                        "text in quotes",
		`body: '{title}\n{author}'`:    "double quotes",
	} {
		if _, err := Parse([]byte("merge:\n  message:\n    " + line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
