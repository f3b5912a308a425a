// Package repofile describes a file that is read from a repository's tree, and follows symbolic
// links to it as a checkout would.
package repofile

import (
	"fmt"
	"path"
	"strings"
)

// MaxTarget is the length in bytes of the longest path that a link may hold, as on Linux.
const MaxTarget = 4095

// maxSteps is how many folders and links may lie on the way to one file.
const maxSteps = 255

// File is what a path leads to.
type File struct {
	Content []byte
	// Via lists the paths that were looked up, if any of them is a link. A change to one of them
	// changes this file.
	Via []string
	// Err says why a link leads to no file, and what to do about it.
	Err error
}

// Tree is what following a link needs to know of a commit.
type Tree struct {
	// Links holds the target of each symbolic link.
	Links map[string]string
	// IsFile reports whether a path is that of a regular file.
	IsFile func(path string) bool
}

// Follow finds the regular file that a path leads to, and gives its Via and Err. The target is
// empty if there is none, which is an error only if the path ends in a link.
func (t Tree) Follow(name string) (target string, f File) {
	var (
		visited []string
		linked  bool // whether any part of name is a link
		isLink  bool // whether its last part is
	)
	broken := func(why string, args ...any) (string, File) {
		return "", File{Via: visited, Err: fmt.Errorf("its symbolic link %s; point it at a file in this repository", fmt.Sprintf(why, args...))}
	}
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(target, part)
		if next == ".." {
			return broken("leads out of the repository")
		}
		visited = append(visited, next)
		if linked && len(visited) > maxSteps {
			return broken("leads round in a circle, or too far")
		}
		to, found := t.Links[next]
		if !found {
			target = next
			continue
		}
		switch {
		case len(to) > MaxTarget:
			return broken("is too long")
		case path.IsAbs(to):
			return broken("leads out of the repository")
		}
		linked, isLink = true, isLink || rest == ""
		rest = strings.TrimSuffix(to+"/"+rest, "/")
	}
	if linked {
		f.Via = visited
	}
	switch {
	case t.IsFile(target):
		return target, f
	case isLink:
		return broken("leads to %.200q, which is not a file", target)
	default:
		return "", f
	}
}
