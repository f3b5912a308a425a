// Package wildcard matches the names of labels, milestones and checks, in any letter case. Only * is
// special, and it spans slashes: such names are not paths, and may hold ? or [.
package wildcard

import "strings"

// In reports whether a name has a wildcard.
func In(name string) bool { return strings.Contains(name, "*") }

// Match reports whether the text fits the pattern.
func Match(pattern, text string) bool {
	parts := split(pattern)
	rest, ok := strings.CutPrefix(strings.ToLower(text), parts[0])
	if !ok || len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, rest, ok = strings.Cut(rest, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}

// Overlap reports whether some text fits both patterns.
func Overlap(a, b string) bool {
	if !In(a) || !In(b) {
		return Match(a, b) || Match(b, a)
	}
	// Each one's wildcard can take in the other's middle, so only their ends must agree.
	as, bs := split(a), split(b)
	agree := func(has func(s, end string) bool, x, y string) bool { return has(x, y) || has(y, x) }
	return agree(strings.HasPrefix, as[0], bs[0]) && agree(strings.HasSuffix, as[len(as)-1], bs[len(bs)-1])
}

func split(pattern string) []string { return strings.Split(strings.ToLower(pattern), "*") }
