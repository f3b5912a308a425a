package config

import (
	"slices"
	"strings"
	"testing"
)

func TestWhatAPublicationCovers(t *testing.T) {
	entries := mustParse(t, `publish:
- {path: a, to: acme/a}
- {path: b, to: acme/b, branches: "**", tags: {"v1.*": ["v0.*", "k-1.*"], "v*": "k-*"}}`).Publications()
	for _, c := range []struct {
		entry  int
		branch string
		want   bool
	}{
		{0, "trunk", true}, {0, "release-1", false}, {1, "team/x", true}, {1, "submit-queue/trunk/1", false}, {1, "submit-queue-proved/x", false},
	} {
		if got := entries[c.entry].Lists(c.branch, "trunk"); got != c.want {
			t.Errorf("%+v gives %t", c, got)
		}
	}
	if got := entries[1].TagNames("v1.2"); !slices.Equal(got, []string{"k-1.2", "v0.2"}) || entries[0].TagNames("v1.2") != nil {
		t.Errorf("v1.2 becomes %q", got)
	}
}

func TestAPublicationsMistakesAreNamed(t *testing.T) {
	const entry = "publish:\n- path: a\n  to: acme/a\n"
	for text, want := range map[string]string{
		"publish: {path: a}":                       `has no "to"`,
		"publish: [acme/a]":                        "must be a map of keys",
		"publish: {path: ., to: acme/a}":           "path must be a folder's path",
		"publish: {path: a/../.., to: acme/a}":     "path must be a folder's path",
		"publish: {path: a/**, to: acme/a}":        "path must be a folder's path",
		"publish: {path: [a, b], to: acme/a}":      "path must be one line of text",
		"publish: {path: a, to: a}":                "to must be a repository's full name",
		"publish: {path: a, to: acme/a.git}":       "to must be a repository's full name",
		entry + "- {path: b, to: ACME/a}":          `line 4: publish names "ACME/a" twice`,
		"publish: {path: a, to: acme/..}":          "to must be a repository's full name",
		entry + "  tags: {v1.*: v0..*}":            "must be a tag's name",
		entry + "  branch: main":                   `line 4: unknown key "branch"; did you mean "branches"?`,
		entry + "  branches: []":                   "names no branch",
		entry + "  trailer: 'Key:'":                "trailer must be a key",
		entry + "  tags: [v*]":                     "tags must be a map",
		entry + "  tags: {v*: latest}":             "with one * if and only if",
		entry + "  tags: {v*.*: v*}":               "a pattern with one *",
		entry + "  tags: {v*: }":                   "has no value",
		"overrides: {branches: a,\n  publish: []}": "line 2: publish cannot be in an override",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
