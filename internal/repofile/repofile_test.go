package repofile

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestFollow(t *testing.T) {
	tree := Tree{
		IsFile: func(path string) bool { return path == "a/b/file" || path == "a/file" },
		Links: map[string]string{
			"near": "./a//file", "x/up": "../a/file", "chain": "x/up", "folder": "a/b/", "through": "folder/../file",
			"dangling": "a/none", "out": "../a/file", "absolute": "/a/file", "loop": "loop", "growing": "growing/x",
			"root": ".", "long": strings.Repeat("a", MaxTarget+1),
		},
	}
	for _, test := range []struct{ name, target, via, err string }{
		{name: "a/file", target: "a/file"},
		{name: "none"},
		{name: "near", target: "a/file", via: "near a/file"},
		{name: "chain", target: "a/file", via: "chain x/up a/file"},
		{name: "folder/file", target: "a/b/file", via: "folder a/b/file"},
		{name: "folder/none", via: "folder"},
		{name: "through", target: "a/file", via: "through folder a/file"}, // .. leaves the folder that the link led to
		{name: "dangling", via: "a/none", err: `leads to "a/none", which is not a file`},
		{name: "folder", via: "folder", err: "not a file"},
		{name: "root", via: "root", err: "not a file"},
		{name: "out", via: "out", err: "out of the repository"},
		{name: "absolute", via: "absolute", err: "out of the repository"},
		{name: "loop", via: "loop", err: "circle"},
		{name: "growing", via: "growing", err: "circle"},
		{name: "long", via: "long", err: "too long"},
	} {
		target, f := tree.Follow(test.name)
		missed := slices.ContainsFunc(strings.Fields(test.via), func(path string) bool { return !slices.Contains(f.Via, path) })
		if target != test.target || missed || (f.Via == nil) != (test.via == "") ||
			(f.Err == nil) != (test.err == "") || !strings.Contains(fmt.Sprint(f.Err), test.err) {
			t.Errorf("%s leads to %q via %.80q, with the error %v", test.name, target, f.Via, f.Err)
		}
	}
}
