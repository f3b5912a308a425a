package workflow

import (
	"regexp"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// A filter is a list of patterns for branches or paths. The last that matches decides, and "!" negates.
type filter []pattern

type pattern struct {
	*regexp.Regexp
	negated bool
}

func filterOf(list *yamlfile.Node) (f filter) {
	for _, written := range texts(list) {
		written, negated := strings.CutPrefix(written, "!")
		if compiled, err := regexp.Compile("^" + translate(written) + "$"); err == nil { // a broken pattern matches nothing
			f = append(f, pattern{compiled, negated})
		}
	}
	return f
}

func (f filter) selects(name string) bool {
	for _, p := range slices.Backward(f) {
		if p.MatchString(name) {
			return !p.negated
		}
	}
	return false
}

var filterToken = regexp.MustCompile(`\*\*/|\*\*|\[[^\]]+\]|\\.|.`)

// translate follows Actions' own patterns, in which ? and + repeat as in a regular expression.
func translate(written string) string {
	return filterToken.ReplaceAllStringFunc(written, func(token string) string {
		switch {
		case token == "**/":
			return "(.*/)?"
		case token == "**":
			return ".*"
		case token == "*":
			return "[^/]*"
		case token == "?", token == "+", len(token) > 1 && token[0] == '[':
			return token
		}
		return regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
	})
}
