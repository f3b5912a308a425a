package git

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

// CheckUpdate returns a [*ConflictError] with [MismatchUpdate] unless an updated head adds to parent
// just what the approved head does. Where its commits land too, as they do but in a squash, it may have
// gained only clean merges of the branch at tip, and copies of the approved commits.
func (m *Mirror) CheckUpdate(ctx context.Context, parent, tip, approved queue.SHA, update Addition) error {
	err := m.sameAddition(ctx, parent, approved, update)
	if err == nil && update.Method != config.MethodSquash {
		_, err = with(ctx, m, []queue.SHA{tip, approved, update.Head}, func() (struct{}, error) {
			return struct{}{}, m.sameCommits(ctx, tip, approved, update.Head)
		})
	}
	_, contained := errors.AsType[*ContainedError](err)
	if conflict, ok := errors.AsType[*ConflictError](err); ok {
		return &ConflictError{Files: conflict.Files, Mismatch: MismatchUpdate}
	}
	// A force-push may have taken the approved head away, and then nothing shows what it was.
	if missing, ok := errors.AsType[*MissingError](err); contained || ok && slices.Equal(missing.SHAs, []queue.SHA{approved}) {
		return &ConflictError{Mismatch: MismatchUpdate}
	}
	return err
}

func (m *Mirror) sameAddition(ctx context.Context, parent, approved queue.SHA, update Addition) error {
	var trees []queue.SHA
	for _, head := range []queue.SHA{update.Head, approved} {
		squash := Addition{Head: head, Method: config.MethodSquash, Copied: update.Copied, Base: update.Base}
		steps, err := m.Build(ctx, parent, []Addition{squash}, scaffold)
		if err != nil {
			return err
		}
		trees = append(trees, steps[0].Tree)
	}
	// If neither adds anything, the approved head has landed as a copy, and must not land again.
	if onto, err := m.Commit(ctx, parent); err != nil || onto.Tree == trees[0] {
		return cmp.Or[error](err, &ConflictError{})
	}
	return m.sameTree(ctx, trees[0], trees[1], MismatchUpdate)
}

// sameCommits looks for what the trees cannot show: a change that one new commit makes and another undoes.
func (m *Mirror) sameCommits(ctx context.Context, tip, approved, head queue.SHA) error {
	before, err := m.since(ctx, tip, approved)
	if err != nil {
		return err
	}
	after, err := m.since(ctx, tip, head)
	if err != nil {
		return err
	}
	seen, own := SHAs(before), SHAs(after)
	originals := slices.DeleteFunc(before, func(c Commit) bool { return len(c.Parents) != 1 || slices.Contains(own, c.SHA) })
	for _, c := range after {
		switch {
		case slices.Contains(seen, c.SHA):
		case len(c.Parents) == 1:
			originals, err = m.findOriginal(ctx, c, originals)
		case len(c.Parents) == 2 && (!slices.Contains(own, c.Parents[0]) || !slices.Contains(own, c.Parents[1])):
			err = m.cleanMerge(ctx, c)
		default:
			err = &ConflictError{}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findOriginal finds the first of the originals whose change, made again, gives a commit, and returns
// those after it. Unlike patch ids, this sees white space and binary files.
func (m *Mirror) findOriginal(ctx context.Context, c Commit, originals []Commit) (rest []Commit, err error) {
	for i, original := range originals {
		tree, err := m.apply(ctx, m.online, treeOf(c.Parents[0]), original.Parents[0], original.SHA)
		if _, conflicts := errors.AsType[*ConflictError](err); err != nil && !conflicts {
			return nil, err
		}
		if err == nil && tree == c.Tree {
			return originals[i+1:], nil
		}
	}
	return nil, &ConflictError{}
}

func (m *Mirror) cleanMerge(ctx context.Context, c Commit) error {
	tree, err := m.merge(ctx, m.online, c.Parents[0], c.Parents[1])
	if err != nil {
		return err
	}
	return m.sameTree(ctx, tree, c.Tree, MismatchUpdate)
}
