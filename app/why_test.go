package app

import (
	"strings"
	"testing"
)

func FuzzParsePullArgument(f *testing.F) {
	f.Add("#12")
	f.Add("https://github.com/acme/widgets/pull/12/files?w=1")
	f.Fuzz(func(t *testing.T, text string) {
		repo, n, err := parsePullArgument(text)
		if err != nil {
			return
		}
		if _, again, err := parsePullArgument(n.String()); err != nil || again != n || repo != "" && strings.Count(repo, "/") != 1 {
			t.Errorf("%q is %s of %q", text, n, repo)
		}
	})
}
