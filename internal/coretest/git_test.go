package coretest

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// files are the contents of a tree or, in an edit, the files to write. An empty one is removed.
type files map[string]string

// has reports whether the name of any file starts with a prefix.
func (f files) has(prefix string) bool {
	for name := range f {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

func (f files) with(edit files) files {
	all := make(files, len(f)+len(edit))
	maps.Copy(all, f)
	maps.Copy(all, edit)
	maps.DeleteFunc(all, func(_, text string) bool { return text == "" })
	return all
}

// since gives the edit that leads here from an older tree.
func (f files) since(old files) files {
	edit := files{}
	for name := range old {
		if f[name] == "" {
			edit[name] = ""
		}
	}
	for name, text := range f {
		if old[name] != text {
			edit[name] = text
		}
	}
	return edit
}

func (f files) names() []string { return slices.Sorted(maps.Keys(f)) }

func (f files) id() queue.SHA {
	var sum uint64
	for name, text := range f {
		h := fnv.New64()
		h.Write([]byte(name + "\x00" + text))
		sum += h.Sum64()
	}
	return queue.SHA(fmt.Sprintf("%x", sum))
}

type commit struct {
	sha   queue.SHA
	age   int // a parent's is lower
	files files
	// parent is the first parent, and merged the second.
	parent, merged *commit
	// adds is the head that it brings to its parent, by any method, and try says that it is for a /try.
	adds queue.Member
	try  bool
	// faithful says that it is an update of a head with nothing hidden in it.
	faithful bool
}

func (c *commit) String() string { return string(c.sha) }

// contains reports whether another commit is in its history.
func (c *commit) contains(other *commit) bool {
	return c != nil && c.age >= other.age && (c == other || c.parent.contains(other) || c.merged.contains(other))
}

// beyond gives its commits that a tip lacks, oldest first, and the commit that they stand on.
func (c *commit) beyond(tip *commit) (own []queue.SHA, fork *commit) {
	var mergedBase *commit
	for fork = c; !tip.contains(fork); fork = fork.parent {
		own = append(own, fork.sha)
		if mergedBase == nil && fork.merged != nil && tip.contains(fork.merged) {
			mergedBase = fork.merged
		}
	}
	slices.Reverse(own)
	return own, cmp.Or(mergedBase, fork)
}

// merge gives what a head edits, and where the tip has edited those files otherwise.
func merge(tip, head *commit) (edit files, conflicts []string) {
	_, fork := head.beyond(tip)
	edit = head.files.since(fork.files)
	for _, name := range edit.names() {
		if theirs := tip.files[name]; theirs != fork.files[name] && theirs != edit[name] {
			conflicts = append(conflicts, name)
		}
	}
	return edit, conflicts
}

// commits are all that there are. Server and GitHub share them.
type commits map[queue.SHA]*commit

// add makes a commit, whose name starts with a word that helps the reader of a history.
func (all commits) add(word string, parent *commit, edit files) *commit {
	c := &commit{sha: queue.SHA(fmt.Sprint(word, len(all))), age: len(all), parent: parent, files: edit}
	if parent != nil {
		c.files = parent.files.with(edit)
	}
	all[c.sha] = c
	return c
}

// join puts a head on a commit, or returns nil and the conflicts. Only a merge keeps the head in history.
func (all commits) join(word string, onto *commit, m queue.Member, keepHead bool) (*commit, []string) {
	edit, conflicts := merge(onto, all[m.Head])
	if len(conflicts) > 0 {
		return nil, conflicts
	}
	c := all.add(word, onto, edit)
	if c.adds = m; keepHead {
		c.merged = all[m.Head]
	}
	return c, nil
}
