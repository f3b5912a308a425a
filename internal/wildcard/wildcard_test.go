package wildcard

import "testing"

func TestMatchAndOverlap(t *testing.T) {
	for _, c := range []struct {
		a, b           string
		match, overlap bool
	}{
		{"build (*)", "Build (linux, 1.26)", true, true},
		{"build (*)", "build", false, false},
		{"ci/*", "ci/a/b", true, true},
		{"a*a", "a", false, false},
		{"test [?]", "test [1]", false, false},
		{"build (linux)", "build (*)", false, true},
		{"build (linux, *)", "build (*)", false, true},
		{"* (linux)", "build (*)", false, true},
		{"*-test", "build (*)", false, false},
		{"lint*", "build*", false, false},
	} {
		if match, overlap := Match(c.a, c.b), Overlap(c.a, c.b); match != c.match || overlap != c.overlap || overlap != Overlap(c.b, c.a) {
			t.Errorf("%q and %q: match %v, overlap %v", c.a, c.b, match, overlap)
		}
	}
}
