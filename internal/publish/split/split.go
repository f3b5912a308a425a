// Package split gives one folder of a repository a history of its own.
//
// Each commit of a first-parent line that changes the folder has one copy, whose tree is that folder
// and whose only parent is the copy before it. A copy depends on nothing but its original and that parent,
// so a history has the same SHAs wherever it is made, and in however many steps.
package split

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/queue"
)

// batchSize is how many commits are read at a time.
const batchSize = 2000

// noFiles is the tree that stands for a folder which was removed.
var noFiles = git.Object{Kind: git.KindTree}

// Filter says what to split off.
type Filter struct {
	// Path is the folder, as naming.Folder gives it.
	Path string
	// Trailer is the key of the line that names a copy's original.
	Trailer string
	// Progress, if set, hears how far a history of more than one batch has been read.
	Progress func(done, total int)
}

// A Point is a commit of the source, with the published commit that stands for it. The zero Point lies
// before the first commit.
type Point struct{ Source, Published queue.SHA }

// RewrittenError means that a history was published from a commit that the source's branch does not have.
type RewrittenError struct {
	Source queue.SHA
	// Back is the newest published commit from which that branch can go on, if there is one.
	Back queue.SHA
}

func (e *RewrittenError) Error() string {
	return fmt.Sprintf("the history was published from %s, which the branch does not have", e.Source)
}

// Extend copies the commits that change the folder after a point, up to tip. It returns the copies,
// oldest first. If tip does not descend from the point, it returns a [*RewrittenError].
func (f Filter) Extend(ctx context.Context, o *git.Objects, from Point, tip queue.SHA) ([]queue.SHA, error) {
	if from.Source == "" {
		line, err := o.Line(ctx, tip)
		if err != nil {
			return nil, err
		}
		return f.copyLine(ctx, o, from, line)
	}
	line, err := o.LineAfter(ctx, from.Source, tip)
	if errors.Is(err, git.ErrNotFastForward) {
		return nil, f.rewritten(ctx, o, from, tip)
	} else if err != nil {
		return nil, err
	}
	return f.copyLine(ctx, o, from, line)
}

func (f Filter) rewritten(ctx context.Context, o *git.Objects, from Point, tip queue.SHA) error {
	fork, err := f.Fork(ctx, o, tip, from.Published)
	if err != nil {
		return err
	}
	return &RewrittenError{Source: from.Source, Back: fork.Published}
}

// copyLine is [Filter.Extend] for a line of commits that follows the point.
func (f Filter) copyLine(ctx context.Context, o *git.Objects, from Point, line []queue.SHA) ([]queue.SHA, error) {
	if len(line) == 0 {
		return nil, nil
	}
	c := copier{Filter: f, objects: o, parent: from.Published}
	if from.Source != "" {
		var err error
		if c.folder, err = f.folderAt(o, from); err != nil {
			return nil, err
		}
	}
	done := 0
	for batch := range slices.Chunk(line, batchSize) {
		if err := c.add(batch); err != nil {
			return nil, err
		}
		if done += len(batch); f.Progress != nil && len(line) > batchSize {
			f.Progress(done, len(line))
		}
	}
	return c.copies, o.Write(ctx, &c.pack)
}

// folderAt gives the tree that the next change is told from. That is the source's, since another tool may
// have altered what it published. But a folder that moved before its path was changed has been published
// as removed, and must come back.
func (f Filter) folderAt(o *git.Objects, at Point) (queue.SHA, error) {
	var tree queue.SHA
	err := o.Read(git.KindCommit, []queue.SHA{at.Published}, func(_ int, data []byte) { tree = queue.SHA(git.Header(data, "tree")) })
	if err != nil || tree == noFiles.SHA() {
		return "", err
	}
	return f.Folder(o, at.Source)
}

// Folder gives the folder's tree in a commit, or "" if it has none.
func (f Filter) Folder(o *git.Objects, commit queue.SHA) (queue.SHA, error) {
	folders, err := o.Folders([]queue.SHA{commit}, f.Path)
	if err != nil {
		return "", err
	}
	return folders[0], nil
}

// A copier goes along a line.
type copier struct {
	Filter
	objects *git.Objects
	// folder is as the last commit left it, and parent is the last copy.
	folder, parent queue.SHA
	// emptyTree is set once the pack holds it.
	emptyTree queue.SHA
	pack      git.Pack
	copies    []queue.SHA
}

func (c *copier) add(commits []queue.SHA) error {
	folders, err := c.objects.Folders(commits, c.Path)
	if err != nil {
		return err
	}
	var changes, trees []queue.SHA
	for i, folder := range folders {
		if folder != c.folder {
			changes, trees, c.folder = append(changes, commits[i]), append(trees, c.treeOf(folder)), folder
		}
	}
	return c.objects.Read(git.KindCommit, changes, func(i int, original []byte) {
		c.parent = c.pack.Add(c.copyCommit(changes[i], original, trees[i], c.parent))
		c.copies = append(c.copies, c.parent)
	})
}

// treeOf gives the tree to publish, which is empty for a folder that was removed.
func (c *copier) treeOf(folder queue.SHA) queue.SHA {
	if folder != "" {
		return folder
	}
	if c.emptyTree == "" {
		c.emptyTree = c.pack.Add(noFiles)
	}
	return c.emptyTree
}
