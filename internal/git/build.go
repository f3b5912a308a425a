package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

// Addition is a pull request to add to a candidate.
type Addition struct {
	Head    queue.SHA
	Method  config.Method
	Message string // of a merge commit or a squash
	Author  string // of a squash, as "Name <email>"; default: the first commit's author
	// Rewrite, if set, edits the message of each commit that a rebase replays.
	Rewrite func(message string) string
	// Copied are those of the head's commits whose changes are there already, squashed or rebased.
	Copied []queue.SHA
	// Base is the branch's tip, if the parent holds its content without descending from it.
	Base queue.SHA
}

// Step is a candidate up to and including one change.
type Step struct {
	Commit, Tree queue.SHA
}

// Build adds changes to parent in order, and returns a step for each. Every step is a new commit
// with the stamp as its committer, and has the same tree whatever the method. If a change does not
// apply, or would add something else than its diff, Build returns the steps before it
// and a [*ConflictError] or a [*ContainedError].
func (m *Mirror) Build(ctx context.Context, parent queue.SHA, changes []Addition, stamp Stamp) ([]Step, error) {
	var heads []queue.SHA
	needs := []queue.SHA{parent}
	for _, change := range changes {
		if !slices.Contains([]config.Method{config.MethodMerge, config.MethodSquash, config.MethodRebase}, change.Method) {
			return nil, fmt.Errorf("%w: %q is not a merge method", ErrInvalid, change.Method)
		}
		heads, needs = append(heads, change.Head), append(needs, change.Copied...)
		if change.Base != "" {
			needs = append(needs, change.Base)
		}
	}
	return with(ctx, m, append(needs, heads...), func() ([]Step, error) {
		commits, err := m.since(ctx, parent, heads...)
		if err != nil {
			return nil, err
		}
		b := builder{Mirror: m, parent: parent, heads: heads, stamp: stamp, pending: commits}
		return b.build(ctx, changes)
	})
}

// builder is the state of one Build.
type builder struct {
	*Mirror
	parent     queue.SHA
	heads      []queue.SHA
	stamp      Stamp
	pending    []Commit // what the remaining changes bring, parents first
	prefetched bool
}

func (b *builder) build(ctx context.Context, changes []Addition) ([]Step, error) {
	var steps []Step
	tip := Step{Commit: b.parent}
	for i, change := range changes {
		commits := b.take(change.Head)
		if len(commits) == 0 {
			return steps, &ContainedError{Index: i, Head: change.Head}
		}
		var err error
		if tip, err = b.add(ctx, tip, change, commits); err != nil {
			if conflict, ok := errors.AsType[*ConflictError](err); ok {
				conflict.Index = i
			} else if contained, ok := errors.AsType[*ContainedError](err); ok {
				contained.Index = i
			}
			return steps, err
		}
		steps = append(steps, tip)
	}
	return steps, nil
}

// take removes head and its ancestors from the pending commits, and returns them parents first.
func (b *builder) take(head queue.SHA) []Commit {
	reached := map[queue.SHA]bool{head: true}
	var taken []Commit
	for _, c := range slices.Backward(b.pending) {
		if reached[c.SHA] {
			taken = append(taken, c)
			for _, parent := range c.Parents {
				reached[parent] = true
			}
		}
	}
	b.pending = slices.DeleteFunc(b.pending, func(c Commit) bool { return reached[c.SHA] })
	slices.Reverse(taken)
	return taken
}

func (b *builder) add(ctx context.Context, tip Step, change Addition, commits []Commit) (Step, error) {
	ours, commits, err := b.onBase(ctx, tip.Commit, change, commits)
	if err != nil {
		return Step{}, err
	}
	// A rebase merges too: that tells a real conflict from one that only replaying causes, and gives
	// the tree that it must end at.
	tree, err := b.mergeOwn(ctx, b.run, ours, change.Head, change.Copied)
	if err == nil && slices.ContainsFunc(commits, Commit.isMerge) { // without one, there is one merge base
		err = b.checkBases(ctx, b.run, ours, change.Head, tree)
	}
	if err != nil {
		return Step{}, err
	}
	next := Commit{Tree: tree, Parents: []queue.SHA{tip.Commit}, Message: change.Message}
	switch change.Method {
	case config.MethodMerge:
		next.Parents = append(next.Parents, change.Head)
	case config.MethodSquash:
		next.Author = cmp.Or(change.Author, commits[0].Author)
	case config.MethodRebase:
		return b.rebaseTo(ctx, tip, change, commits, tree)
	}
	return b.step(ctx, next)
}

// onBase gives the commit to merge a change into, and the commits that it brings. They differ from
// tip and commits where the head has commits of the branch that tip holds only the content of.
func (b *builder) onBase(ctx context.Context, tip queue.SHA, change Addition, commits []Commit) (queue.SHA, []Commit, error) {
	if change.Base == "" {
		return tip, commits, nil
	}
	unlanded, err := b.since(ctx, change.Base, change.Head)
	if err != nil {
		return "", nil, err
	}
	shas := SHAs(unlanded)
	own := slices.DeleteFunc(slices.Clone(commits), func(c Commit) bool { return !slices.Contains(shas, c.SHA) })
	switch len(own) {
	case len(commits):
		return tip, commits, nil
	case 0:
		return "", nil, &ContainedError{Head: change.Head}
	default:
		ours, err := b.graft(ctx, tip, change.Base)
		return ours, own, err
	}
}

// rebaseTo rebases, and holds the result to the tree that a merge gives.
func (b *builder) rebaseTo(ctx context.Context, tip Step, change Addition, commits []Commit, merged queue.SHA) (Step, error) {
	if tip.Tree == "" {
		parent, err := b.commit(ctx, tip.Commit)
		if err != nil {
			return Step{}, err
		}
		tip.Tree = parent.Tree
	}
	step, err := b.rebase(ctx, tip, change, commits)
	if err == nil {
		err = b.sameTree(ctx, step.Tree, merged, MismatchRebase)
	}
	if conflict, ok := errors.AsType[*ConflictError](err); ok && merged == tip.Tree {
		conflict.Rebase, conflict.Mismatch = false, MismatchLanded
	}
	return step, err
}

// rebase replays commits on tip. It leaves out merge commits and those that change nothing,
// but keeps the last if no other is left, so that the step has a commit of its own.
func (b *builder) rebase(ctx context.Context, tip Step, change Addition, commits []Commit) (Step, error) {
	commits = slices.DeleteFunc(commits, Commit.isMerge)
	if len(commits) == 0 {
		return Step{}, &ConflictError{Mismatch: MismatchRebase}
	}
	start := tip
	for i, c := range commits {
		base, err := c.parent(0)
		if err != nil {
			return Step{}, err
		}
		tree, err := b.apply(ctx, b.run, tip.Tree, base, c.SHA)
		if err != nil {
			if conflict, ok := errors.AsType[*ConflictError](err); ok {
				conflict.Rebase = true
			}
			return Step{}, err
		}
		if onlyOneLeft := tip == start && i == len(commits)-1; tree == tip.Tree && !onlyOneLeft {
			continue
		}
		if change.Rewrite != nil {
			c.Message = change.Rewrite(c.Message)
		}
		if tip, err = b.step(ctx, copyOf(c, tree, tip.Commit, "")); err != nil {
			return Step{}, err
		}
	}
	return tip, nil
}

func (b *builder) step(ctx context.Context, c Commit) (Step, error) {
	sha, err := b.write(ctx, c, b.stamp)
	return Step{Commit: sha, Tree: c.Tree}, err
}

// run runs a merge. Most need no blob. The first that does has the blobs of the whole batch
// fetched at once, where git would make a request for each merge.
func (b *builder) run(ctx context.Context, c command) (string, error) {
	if !b.prefetched {
		out, err := b.offline(ctx, c)
		if !damaged(err) { // offline, a blob that was never fetched looks like one that was lost
			return out, err
		}
		b.prefetched = true
		if err := b.prefetch(ctx, b.parent, b.heads); err != nil {
			return "", err
		}
	}
	return b.online(ctx, c)
}
