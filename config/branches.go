package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

func matchesBranch(patterns []string, branch string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return pattern == branch || doublestar.MatchUnvalidated(pattern, branch) ||
			strings.Contains(pattern, "**") && doublestar.MatchUnvalidated(spanSlashes(pattern), branch)
	})
}

// stars finds each **, and the escapes and classes within which a star is only a star.
var stars = regexp.MustCompile(`\\.|\[(?:\\.|[^\]\\])*\]|\*{2,}`)

// spanSlashes rewrites a pattern so that ** stands for any text wherever it is. The library lets it
// cross slashes only as a whole segment, and reads the one in release** as a single star.
func spanSlashes(pattern string) string {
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
