package config

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// Message holds the templates for the message of a merge commit or a squash. A part that is not
// set has the standard form.
type Message struct {
	Subject string `yaml:"subject,omitempty"`
	// Body is nil when it is not set, and may be empty.
	Body *string `yaml:"body,omitempty"`
}

var (
	// A subject is one line, so it may not hold those that take several.
	linePlaceholders = []string{"title", "number", "sentence", "author", "branch", "approvers"}
	placeholders     = append([]string{"description", "trailers"}, linePlaceholders...)
	// braces matches a placeholder, or a brace that is not part of one.
	braces = regexp.MustCompile(`\{([^{}\n]*)\}|[{}]`)
)

func readSubject(v value) string {
	text := readTemplate(v, linePlaceholders)
	if v.Kind == yamlfile.Scalar && (text == "" || strings.Contains(text, "\n")) {
		v.want("one line of text")
	}
	return text
}

func messageBody(v value) func(*Rules) {
	text := readTemplate(v, placeholders)
	return func(r *Rules) { r.Merge.Message.Body = new(text) }
}

func readTemplate(v value, allowed []string) string {
	control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if v.Kind != yamlfile.Scalar || strings.ContainsFunc(v.Text, control) {
		v.want(`text in quotes, such as "{title}"`)
		return ""
	}
	for _, match := range braces.FindAllStringSubmatch(v.Text, -1) {
		name := match[1]
		near := yamlfile.Nearest(strings.ToLower(strings.TrimSpace(name)), allowed)
		switch {
		case slices.Contains(allowed, name):
		case len(match[0]) == 1:
			v.problem("%s has a stray brace; write each placeholder in one pair, as {title}", v.name)
		case slices.Contains(placeholders, name):
			v.problem("%s is one line, so it cannot hold {%s}; move that to the body", v.name, name)
		case near != "":
			v.problem("%s has the unknown placeholder %s; did you mean {%s}?", v.name, yamlfile.Quote(match[0]), near)
		default:
			v.problem("%s has the unknown placeholder %s; it may hold {%s}", v.name, yamlfile.Quote(match[0]), strings.Join(allowed, "}, {"))
		}
	}
	// Only double quotes make YAML read \n as a line end.
	if strings.Contains(v.Text, `\n`) {
		v.problem(`%s has a literal \n; for a line end, put the text in double quotes`, v.name)
	}
	return strings.TrimSpace(v.Text)
}
