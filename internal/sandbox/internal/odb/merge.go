package odb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"
)

// ErrConflict says that two commits cannot be merged.
var ErrConflict = errors.New("merge conflict")

var errOverlap = errors.New("both sides changed one file")

// Merge returns the tree that merging two commits gives.
func (s *Store) Merge(ours, theirs *Commit) (SHA, error) {
	_, bases := theirs.Since(ours)
	if len(bases) == 0 {
		return "", ErrConflict
	}
	if len(bases) == 1 {
		if tree, err := s.mergeDisjoint(bases[0].Tree, ours.Tree, theirs.Tree); !errors.Is(err, errOverlap) {
			return tree, err
		}
	}
	out, err := Git(context.Background(), s.dir, "merge-tree", "--write-tree", string(ours.SHA), string(theirs.SHA)).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", ErrConflict
	}
	if err != nil {
		return "", fmt.Errorf("git merge-tree: %w", err)
	}
	return SHA(bytes.TrimSpace(out)), nil
}

// MergeWithoutRenames is Merge as GitHub does it. To GitHub a renamed file is one that is deleted
// and another that is added, so it conflicts with an edit under either name.
func (s *Store) MergeWithoutRenames(ours, theirs *Commit) (SHA, error) {
	if _, bases := theirs.Since(ours); len(bases) == 1 {
		ourFiles := map[string]SHA{}
		for _, change := range s.Diff(bases[0].Tree, ours.Tree) {
			ourFiles[change.Path] = change.New
		}
		for _, change := range s.Diff(bases[0].Tree, theirs.Tree) {
			ourFile, both := ourFiles[change.Path]
			if both && ourFile != change.New && (change.Old == "" || change.New == "" || ourFile == "") {
				return "", ErrConflict
			}
		}
	}
	return s.Merge(ours, theirs)
}

// Pick returns the tree that applying c's change to onto gives.
func (s *Store) Pick(onto SHA, c *Commit) (SHA, error) {
	// Git 2.39 cannot be told the merge base, so give our side the parent that c has.
	nobody := Person{"sandbox", "sandbox@localhost", time.Unix(0, 0)}
	ours, err := s.WriteCommit(Commit{Tree: onto, Parents: c.Parents, Author: nobody, Committer: nobody})
	if err != nil {
		return "", err
	}
	return s.Merge(ours, c)
}

// mergeDisjoint merges trees in which no file was changed by both sides.
func (s *Store) mergeDisjoint(base, ours, theirs SHA) (SHA, error) {
	if base == ours {
		return theirs, nil
	}
	was, merged, other := s.byName(base), s.byName(ours), s.byName(theirs)
	for _, name := range sortedNames(was, other) {
		switch b, o, t := was[name], merged[name], other[name]; {
		case t == b:
		case o == b:
			merged[name] = t
		case o.IsDir() && t.IsDir() && (b.IsDir() || b.SHA == ""):
			sha, err := s.mergeDisjoint(b.SHA, o.SHA, t.SHA)
			if err != nil {
				return "", err
			}
			merged[name] = Entry{name, ModeDir, sha}
		default:
			return "", errOverlap
		}
	}
	return s.writeTree(merged)
}
