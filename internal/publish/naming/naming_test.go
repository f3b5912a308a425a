package naming

import "testing"

func TestFolder(t *testing.T) {
	for text, want := range map[string]string{
		"a/b": "a/b", "./a//b/": "a/b", "a b/..c": "a b/..c", "": "", ".": "", "/a": "", "../a": "", "a/../b": "", "a\nb": "",
	} {
		if got, ok := Folder(text); ok != (want != "") || ok && got != want {
			t.Errorf("Folder(%q) = %q, %v", text, got, ok)
		}
	}
}

func TestTag(t *testing.T) {
	for _, tc := range []struct{ tag, from, to, want string }{
		{"v1.34.0", "v1.*", "v0.*", "v0.34.0"},
		{"client/v2-rc", "client/*-rc", "*", "v2"},
		{"stable", "stable", "latest", "latest"},
		{"stable2", "stable", "latest", ""},
		{"V1.2", "v1.*", "v0.*", ""},
		{"aba", "ab*ba", "x*", ""},
	} {
		if got, fits := Tag(tc.tag, tc.from, tc.to); got != tc.want || fits != (tc.want != "") {
			t.Errorf("%+v: got %q, %v", tc, got, fits)
		}
	}
}
