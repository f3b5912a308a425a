package wildcard

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Globs are patterns for paths or branches, in which * stops at a slash and ** does not.
type Globs struct{ written, patterns []string }

// Compile prepares valid patterns for matching.
func Compile(written []string) Globs {
	g := Globs{written, slices.Clone(written)}
	for _, pattern := range written {
		if spanning := SpanSlashes(pattern); spanning != pattern {
			g.patterns = append(g.patterns, spanning)
		}
	}
	return g
}

// Match reports whether a name fits any of the patterns, or is one as written.
func (g Globs) Match(name string) bool {
	return slices.Contains(g.written, name) ||
		slices.ContainsFunc(g.patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

// stars finds each **, and the escapes and classes within which a star is only a star.
var stars = regexp.MustCompile(`\\.|\[(?:\\.|[^\]\\])*\]|\*{2,}`)

// SpanSlashes rewrites a pattern so that ** stands for any text wherever it is. The library lets it
// cross slashes only as a whole segment, and reads the one in release** as a single star.
func SpanSlashes(pattern string) string {
	if !strings.Contains(pattern, "**") {
		return pattern
	}
	var spanning strings.Builder
	copied := 0
	for _, at := range stars.FindAllStringIndex(pattern, -1) {
		before, found, after := pattern[:at[0]], pattern[at[0]:at[1]], pattern[at[1]:]
		isSegment := found == "**" && (before == "" || strings.HasSuffix(before, "/")) && (after == "" || after[0] == '/')
		if found[0] == '*' && !isSegment {
			spanning.WriteString(before[copied:] + "{*,*/**/*}")
			copied = at[1]
		}
	}
	return spanning.String() + pattern[copied:]
}
