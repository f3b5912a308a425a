package odb

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// The modes of tree entries.
const (
	ModeFile = "100644"
	ModeDir  = "40000"
)

// Entry is a file or folder in a tree. The zero Entry is an absent one.
type Entry struct {
	Name, Mode string
	SHA        SHA
}

// IsDir reports whether the entry is a folder.
func (e Entry) IsDir() bool { return e.Mode == ModeDir }

// split returns the entry as a subtree or as a file, and the zero value for the other.
func (e Entry) split() (tree SHA, file Entry) {
	if e.IsDir() {
		return e.SHA, Entry{}
	}
	return "", e
}

// Tree returns a tree's entries. The empty SHA is the empty tree.
func (s *Store) Tree(sha SHA) []Entry {
	if entries, ok := s.trees[sha]; ok {
		return entries
	}
	kind, data := s.Read(sha)
	if kind != "tree" {
		return nil
	}
	const hashSize = 20
	var entries []Entry
	for {
		header, rest, _ := bytes.Cut(data, []byte{0})
		if len(rest) < hashSize {
			break
		}
		mode, name, _ := strings.Cut(string(header), " ")
		entries = append(entries, Entry{name, mode, SHA(hex.EncodeToString(rest[:hashSize]))})
		data = rest[hashSize:]
	}
	s.trees[sha] = entries
	return entries
}

func (s *Store) byName(tree SHA) map[string]Entry {
	entries := map[string]Entry{}
	for _, e := range s.Tree(tree) {
		entries[e.Name] = e
	}
	return entries
}

func sortedNames(trees ...map[string]Entry) []string {
	var names []string
	for _, tree := range trees {
		names = slices.AppendSeq(names, maps.Keys(tree))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Lookup returns the entry at a path below tree. The empty path is tree itself.
func (s *Store) Lookup(tree SHA, file string) Entry {
	entry := Entry{Mode: ModeDir, SHA: tree}
	for name := range strings.FieldsFuncSeq(file, func(r rune) bool { return r == '/' }) {
		entries := s.Tree(entry.SHA)
		i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == name })
		if i < 0 {
			return Entry{}
		}
		entry = entries[i]
	}
	return entry
}

const emptyTree SHA = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// writeTree leaves out absent entries and empty folders.
func (s *Store) writeTree(entries map[string]Entry) (SHA, error) {
	sortKey := func(name string) string {
		if entries[name].IsDir() {
			return name + "/"
		}
		return name
	}
	var data []byte
	for _, name := range slices.SortedFunc(maps.Keys(entries), func(a, b string) int { return strings.Compare(sortKey(a), sortKey(b)) }) {
		if e := entries[name]; e.SHA != "" && e.SHA != emptyTree {
			var err error
			if data, err = hex.AppendDecode(fmt.Appendf(data, "%s %s\x00", e.Mode, name), []byte(e.SHA)); err != nil {
				return "", err
			}
		}
	}
	return s.Write("tree", data)
}

// Edit returns tree with the given paths replaced. A zero Entry removes its path.
func (s *Store) Edit(tree SHA, edits map[string]Entry) (SHA, error) {
	entries, below := s.byName(tree), map[string]map[string]Entry{}
	for file, entry := range edits {
		name, rest, nested := strings.Cut(file, "/")
		switch {
		case name == "" || name == "." || name == ".." || strings.EqualFold(name, ".git") || strings.Contains(name, "\x00"):
			return "", fmt.Errorf("path contains a malformed path component %q", name)
		case !nested:
			entries[name] = entry
		case below[name] == nil:
			below[name] = map[string]Entry{rest: entry}
		default:
			below[name][rest] = entry
		}
	}
	for name, edits := range below {
		subtree, _ := entries[name].split()
		sha, err := s.Edit(subtree, edits)
		if err != nil {
			return "", err
		}
		entries[name] = Entry{name, ModeDir, sha}
	}
	return s.writeTree(entries)
}

// Change is a file that differs between two trees.
type Change struct {
	Path     string
	Old, New SHA // empty on the side that lacks the file
	// RenamedFrom, Added and Deleted are set by Stat only.
	RenamedFrom    string
	Added, Deleted int
}

// Diff lists the files that differ between two trees.
func (s *Store) Diff(from, to SHA) []Change { return s.diff(nil, "", from, to) }

func (s *Store) diff(changes []Change, dir string, from, to SHA) []Change {
	if from == to {
		return changes
	}
	before, after := s.byName(from), s.byName(to)
	for _, name := range sortedNames(before, after) {
		oldTree, oldFile := before[name].split()
		newTree, newFile := after[name].split()
		if oldFile != newFile {
			changes = append(changes, Change{Path: path.Join(dir, name), Old: oldFile.SHA, New: newFile.SHA})
		}
		if oldTree != newTree {
			changes = s.diff(changes, path.Join(dir, name), oldTree, newTree)
		}
	}
	return changes
}

// Stat is Diff with renames and line counts. A line that only moved is not counted.
func (s *Store) Stat(from, to SHA) []Change {
	const renameLimit = 400 // pairing is quadratic
	changes := s.Diff(from, to)
	var removed []Change
	for _, c := range changes {
		if c.New == "" && len(removed) < renameLimit {
			removed = append(removed, c)
		}
	}
	renamed := map[string]bool{}
	for i := range changes {
		c := &changes[i]
		c.Added, c.Deleted, _ = s.countLines(c.Old, c.New)
		for _, source := range removed {
			if c.Old != "" || renamed[source.Path] {
				continue
			}
			if added, deleted, kept := s.countLines(source.Old, c.New); kept >= max(added, deleted) {
				*c = Change{c.Path, source.Old, c.New, source.Path, added, deleted}
				renamed[source.Path] = true
			}
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return renamed[c.Path] })
}

func (s *Store) countLines(from, to SHA) (added, deleted, kept int) {
	_, before := s.Read(from)
	_, after := s.Read(to)
	spare := map[string]int{}
	for line := range strings.Lines(string(before)) {
		spare[line]++
		deleted++
	}
	for line := range strings.Lines(string(after)) {
		if spare[line]--; spare[line] >= 0 {
			kept++
		} else {
			added++
		}
	}
	return added, deleted - kept, kept
}
