package git

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// MergeTree gives the tree that merging head into base would have, or a [*ConflictError].
// copied is as in [Addition].
func (m *Mirror) MergeTree(ctx context.Context, base, head queue.SHA, copied ...queue.SHA) (queue.SHA, error) {
	return with(ctx, m, append([]queue.SHA{base, head}, copied...), func() (queue.SHA, error) {
		return m.mergeOwn(ctx, m.online, base, head, copied)
	})
}

// merge gives a tree also with a conflict in files, and that tree has conflict markers.
func (m *Mirror) merge(ctx context.Context, run runner, ours, theirs queue.SHA, flags ...string) (queue.SHA, error) {
	args := append([]string{"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"}, flags...)
	out, err := m.ask(ctx, run, append(args, string(ours), string(theirs))...)
	fields := splitNUL(out)
	// merge-tree exits 1 for an unknown commit too, but only a conflict prints a tree.
	merged := len(fields) > 0 && fullSHA.MatchString(fields[0])
	switch {
	case merged && err == nil:
		m.see(queue.SHA(fields[0]))
		return queue.SHA(fields[0]), nil
	case merged && saidNo(err):
		return queue.SHA(fields[0]), &ConflictError{Files: fields[1:]}
	case strings.Contains(stderrOf(err), "refusing to merge unrelated histories") && !damaged(err):
		return "", &ConflictError{Unrelated: true}
	case err == nil:
		return "", fmt.Errorf("git merge-tree: unexpected output %q", out)
	default:
		return "", err
	}
}

// apply gives tree with the change from base to its child added. An empty base suits a root commit.
// git 2.39 cannot be told a merge base, so tree is committed as another child of base.
func (m *Mirror) apply(ctx context.Context, run runner, tree, base, child queue.SHA) (queue.SHA, error) {
	sibling := Commit{Tree: tree}
	if base != "" {
		sibling.Parents = []queue.SHA{base}
	}
	ours, err := m.write(ctx, sibling, scaffold)
	if err != nil {
		return "", err
	}
	return m.merge(ctx, run, ours, child, "--allow-unrelated-histories")
}

// Pick commits onto onto the change that commit made, keeping its author, and its message if
// message is empty. For a merge commit, mainline is the parent to compare with, counting from 1;
// otherwise it is 0 or 1. Pick may return a [*ConflictError] or [ErrNoChange].
func (m *Mirror) Pick(ctx context.Context, onto, commit queue.SHA, mainline int, message string, stamp Stamp) (queue.SHA, error) {
	return with(ctx, m, []queue.SHA{onto, commit}, func() (queue.SHA, error) {
		original, err := m.commit(ctx, commit)
		if err != nil {
			return "", err
		}
		base, err := original.parent(mainline)
		if err != nil {
			return "", err
		}
		tree, err := m.changeTree(ctx, onto, base, commit)
		if _, ok := errors.AsType[*ConflictError](err); ok {
			// A commit conflicts with later edits to its own lines.
			if there, err := m.isAncestor(ctx, commit, onto); err != nil {
				return "", err
			} else if there {
				return "", ErrNoChange
			}
		}
		if err != nil {
			return "", err
		}
		return m.write(ctx, copyOf(original, tree, onto, message), stamp)
	})
}

// parent gives the parent that mainline selects, or nothing for a root commit.
func (c Commit) parent(mainline int) (queue.SHA, error) {
	switch n := len(c.Parents); {
	case mainline < 0, mainline > max(n, 1), mainline == 0 && n > 1:
		return "", fmt.Errorf("%w: %s has %d parents, so the mainline cannot be %d", ErrInvalid, c.SHA.Short(), n, mainline)
	case n == 0:
		return "", nil
	default:
		return c.Parents[max(mainline, 1)-1], nil
	}
}

// Revert makes one commit on onto that undoes a change: from is the commit before it, and to the
// commit after. It may return a [*ConflictError] or [ErrNoChange].
func (m *Mirror) Revert(ctx context.Context, onto, from, to queue.SHA, message string, stamp Stamp) (queue.SHA, error) {
	return with(ctx, m, []queue.SHA{onto, from, to}, func() (queue.SHA, error) {
		undo, err := m.write(ctx, Commit{Tree: treeOf(from), Parents: []queue.SHA{to}}, scaffold)
		if err != nil {
			return "", err
		}
		tree, err := m.changeTree(ctx, onto, to, undo)
		if err != nil {
			return "", err
		}
		return m.write(ctx, Commit{Tree: tree, Parents: []queue.SHA{onto}, Message: message}, stamp)
	})
}

// changeTree applies the change from base to child to onto's tree, which it must alter.
func (m *Mirror) changeTree(ctx context.Context, onto, base, child queue.SHA) (queue.SHA, error) {
	target, err := m.commit(ctx, onto)
	if err != nil {
		return "", err
	}
	tree, err := m.apply(ctx, m.online, target.Tree, base, child)
	if err == nil && tree == target.Tree {
		return "", ErrNoChange
	}
	return tree, err
}
