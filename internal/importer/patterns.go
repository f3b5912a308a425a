package importer

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/wildcard"
)

// matches reports whether a branch, or all that a pattern stands for, fits one of the patterns.
func matches(patterns []string, branch string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		// Match takes any letter case, and branches do not.
		otherCase := func(part string) bool { return !strings.Contains(branch, part) }
		return wildcard.Match(pattern, branch) && !slices.ContainsFunc(strings.Split(pattern, "*"), otherCase)
	})
}

// maxSpellings bounds the patterns that one regular expression may become.
const maxSpellings = 20

// The marks for ^ and $ while a regular expression is spelled out.
const start, end = "\x02", "\x03"

var stars = regexp.MustCompile(`\*+`)

// wildcards returns patterns that together match what a search for the regular expression
// does, or nil if there are none. Star is how they write "any text".
func wildcards(expression, star string) (patterns []string) {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil
	}
	for _, s := range spell(tree) {
		s = strings.TrimSuffix(strings.TrimPrefix("*"+s+"*", "*"+start), end+"*")
		if s == "" || strings.ContainsAny(s, start+end) {
			return nil
		}
		patterns = append(patterns, stars.ReplaceAllString(s, star))
	}
	return patterns
}

// spell lists the texts that an expression matches, with * for ".*". It is nil if they are too many.
func spell(re *syntax.Regexp) (texts []string) {
	switch re.Op {
	case syntax.OpEmptyMatch:
		return []string{""}
	case syntax.OpBeginText:
		return []string{start}
	case syntax.OpEndText:
		return []string{end}
	case syntax.OpCapture:
		return spell(re.Sub[0])
	case syntax.OpLiteral:
		if !slices.Contains(re.Rune, '*') {
			return []string{string(re.Rune)}
		}
	case syntax.OpStar, syntax.OpPlus: // for .+ that adds the bare stem, such as "release-"
		if re.Sub[0].Op == syntax.OpAnyCharNotNL {
			return []string{"*"}
		}
	case syntax.OpCharClass:
		for span := range slices.Chunk(re.Rune, 2) {
			for r := span[0]; r <= span[1] && len(texts) <= maxSpellings; r++ {
				texts = append(texts, string(r))
			}
		}
		if slices.Contains(texts, "*") {
			return nil
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			more := spell(sub)
			if more == nil {
				return nil
			}
			texts = append(texts, more...)
		}
	case syntax.OpConcat:
		texts = []string{""}
		for _, sub := range re.Sub {
			texts = join(texts, spell(sub))
		}
	}
	if len(texts) > maxSpellings {
		return nil
	}
	return texts
}

func join(heads, tails []string) (texts []string) {
	if len(heads)*len(tails) > maxSpellings {
		return nil
	}
	for _, head := range heads {
		for _, tail := range tails {
			texts = append(texts, head+tail)
		}
	}
	return texts
}

// The subject that GitHub gives a squash, and a body that is the description.
const (
	numberedTitle = "{title} (#{number})"
	describedBody = "{description}\n\n{trailers}"
)

var (
	// variable matches one of Jinja's, or of Go's templates.
	variable     = regexp.MustCompile(`\{\{\s*\.?([\w.]+)\s*\}\}`)
	placeholders = map[string]string{
		"title": "{title}", "number": "{number}", "body": "{description}",
		"author": "{author}", "author.login": "{author}", "head": "{branch}", "headrefname": "{branch}",
	}
)

// setTemplate translates a template for a part of the message, if it only fills in variables.
func (s settings) setTemplate(part, template string, from *value) bool {
	known := true
	text := variable.ReplaceAllStringFunc(template, func(match string) string {
		placeholder := placeholders[strings.ToLower(variable.FindStringSubmatch(match)[1])]
		known = known && placeholder != ""
		return placeholder
	})
	if !known || strings.Contains(variable.ReplaceAllString(template, ""), "{") {
		return false
	}
	s.set("merge.message."+part, quote(strings.TrimSpace(text)), from)
	return true
}

// Reasons that several formats share.
const (
	whyTemplate = "merge.message only fills in placeholders"
	whyUpdate   = "the queue tests each pull request on the branch's tip, and does not update its branch"
	whyPriority = "priority comes from /priority and the labels queue/critical-fix, queue/high and queue/low"
	whyUnasked  = "a writer must ask for the queue, unless admission.automatic lists the author"
	whyNoKey    = "the rules have no such setting"
	whyNoGate   = "the rules have no such condition; have a required check test it"
	whyRemote   = "import does not read the file that this names; copy its keys into this one"
)
