//go:build unix

package git

import (
	"os"
	"testing"
)

func TestADeletedWorkingFolderCostsNoMirror(t *testing.T) {
	o := newOrigin(t)
	root := o.add("root", files{"a": "a"})
	next := o.add("next", files{"b": "b"}, root)
	ok(t, o.Fetch(t.Context(), root))
	generation := o.clone.generation.Load()

	gone := t.TempDir()
	t.Chdir(gone)
	ok(t, os.Remove(gone))
	ok(t, o.Fetch(t.Context(), next))
	o.wantFiles(next, files{"a": "a", "b": "b"})
	equal(t, o.clone.generation.Load(), generation)
}
