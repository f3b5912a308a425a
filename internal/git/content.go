package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// This file finds the clean merges that would not add what a pull request's diff shows.

// graft stands in for a commit in a merge, which then takes the ancestors as part of its history.
func (m *Mirror) graft(ctx context.Context, commit queue.SHA, ancestors ...queue.SHA) (queue.SHA, error) {
	return m.write(ctx, Commit{Tree: treeOf(commit), Parents: append([]queue.SHA{commit}, ancestors...)}, scaffold)
}

// mergeOwn merges a head, some of whose commits ours holds as copies: squashed or rebased. git does
// not know that, so it may drop what the head did to their work, or bring back what ours has undone.
// The merge stands only if it gives what the head's other commits give.
func (m *Mirror) mergeOwn(ctx context.Context, run runner, ours, head queue.SHA, copied []queue.SHA) (queue.SHA, error) {
	tree, err := m.merge(ctx, run, ours, head)
	conflict, conflicted := errors.AsType[*ConflictError](err)
	if len(copied) == 0 || err != nil && !conflicted {
		return tree, err
	}
	knowing, err := m.graft(ctx, ours, copied...)
	if err != nil {
		return "", err
	}
	own, err := m.merge(ctx, run, knowing, head)
	if hidden, ok := errors.AsType[*ConflictError](err); ok && !conflicted {
		return "", &ConflictError{Files: hidden.Files, Mismatch: MismatchCopies}
	}
	switch {
	case err != nil:
		return "", err
	case conflicted:
		return "", &ConflictError{Files: conflict.Files, Mismatch: MismatchCopies}
	default:
		return tree, m.sameTree(ctx, tree, own, MismatchCopies)
	}
}

// sameTree reports the paths in which two trees differ as a mismatch.
func (m *Mirror) sameTree(ctx context.Context, a, b queue.SHA, otherwise Mismatch) error {
	if a == b {
		return nil
	}
	files, err := m.diff(ctx, a, b)
	if err != nil {
		return err
	}
	return &ConflictError{Files: files, Mismatch: otherwise}
}

// checkBases looks at a merge with several merge bases. git merges from a blend of them, but GitHub
// shows the diff from one, so the merged tree may hold a change that nobody was shown.
func (m *Mirror) checkBases(ctx context.Context, run runner, ours, head, merged queue.SHA) error {
	bases, err := m.mergeBases(ctx, head, ours)
	if err != nil || len(bases) == 1 {
		return err
	}
	changed, err := m.diff(ctx, ours, merged)
	if err != nil {
		return err
	}
	for _, base := range bases {
		shown, err := m.apply(ctx, run, treeOf(ours), base, head)
		var inConflict []string // the diff from this base shows these, though it cannot be applied
		if conflict, ok := errors.AsType[*ConflictError](err); ok {
			inConflict = conflict.Files
		} else if err != nil {
			return err
		}
		differing, err := m.diff(ctx, shown, merged)
		if err != nil {
			return err
		}
		unseen := slices.DeleteFunc(differing, func(path string) bool {
			return !slices.Contains(changed, path) || slices.Contains(inConflict, path)
		})
		if len(unseen) > 0 {
			return &ConflictError{Files: unseen, Mismatch: MismatchBases}
		}
	}
	return nil
}

// NeedsRenames lists the paths in which a clean merge of head into onto would conflict if renames
// were not detected, as in GitHub's merge. base is as in [Addition]. git 2.39 cannot be told to merge
// that way, so the two sides' changes are compared.
func (m *Mirror) NeedsRenames(ctx context.Context, onto, head, base queue.SHA) ([]string, error) {
	ours := []queue.SHA{onto}
	if base != "" {
		ours = append(ours, base)
	}
	return with(ctx, m, append(ours, head), func() ([]string, error) {
		forks, err := m.mergeBases(ctx, head, ours...)
		if err != nil || slices.Contains(forks, onto) {
			return nil, err
		}
		// A merge starts from all of its bases, so a clash counts only if each of them shows it.
		var paths []string
		seen := map[string]int{}
		for _, fork := range forks {
			ourEdits, err := m.edits(ctx, fork, onto)
			if err != nil {
				return nil, err
			}
			theirEdits, err := m.edits(ctx, fork, head)
			if err != nil {
				return nil, err
			}
			for path, theirs := range theirEdits {
				if edit, ok := ourEdits[path]; ok && edit.clashes(theirs) {
					if seen[path]++; seen[path] == len(forks) {
						paths = append(paths, path)
					}
				}
			}
		}
		slices.Sort(paths)
		return paths, nil
	})
}

// An edit takes a path from one blob to another. noCommit stands for no file.
type edit struct{ from, to queue.SHA }

const emptyBlob queue.SHA = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"

// clashes reports whether two edits of a path conflict whatever their lines are: one deletes what
// the other changes, or each adds a file of its own.
func (e edit) clashes(other edit) bool {
	switch {
	case e.to == other.to:
		return false
	case e.from == noCommit:
		return e.to != emptyBlob && other.to != emptyBlob
	default:
		return e.to == noCommit || other.to == noCommit
	}
}

func (m *Mirror) edits(ctx context.Context, from, to queue.SHA) (map[string]edit, error) {
	out, err := m.ask(ctx, m.offline, "diff-tree", "-r", "-z", "--no-renames", string(from), string(to), "--")
	if err != nil {
		return nil, err
	}
	edits := map[string]edit{}
	for entry := range slices.Chunk(splitNUL(out), 2) {
		words := strings.Fields(entry[0]) // two modes, two blobs and a status
		if len(entry) != 2 || len(words) != 5 {
			return nil, fmt.Errorf("git diff-tree: unexpected output %q", entry)
		}
		edits[entry[1]] = edit{queue.SHA(words[2]), queue.SHA(words[3])}
	}
	return edits, nil
}
