package split

import (
	"context"
	"slices"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/queue"
)

// Folders is [Filter.Folder] for what tags point at, which need not be commits.
func (f Filter) Folders(o *git.Objects, targets []queue.SHA) (map[queue.SHA]queue.SHA, error) {
	commits, err := commitsAmong(o, targets)
	if err != nil {
		return nil, err
	}
	trees, err := o.Folders(commits, f.Path)
	folders := make(map[queue.SHA]queue.SHA, len(trees))
	for i, tree := range trees {
		folders[commits[i]] = tree
	}
	return folders, err
}

// Trees gives the tree of each of the objects that is a commit which we published.
func (f Filter) Trees(o *git.Objects, objects []queue.SHA) (map[queue.SHA]queue.SHA, error) {
	commits, err := commitsAmong(o, objects)
	if err != nil {
		return nil, err
	}
	entries, err := f.entries(o, commits)
	trees := map[queue.SHA]queue.SHA{}
	for _, e := range entries {
		if e.ours {
			trees[e.Published] = e.tree
		}
	}
	return trees, err
}

func commitsAmong(o *git.Objects, objects []queue.SHA) (commits []queue.SHA, err error) {
	err = o.Find(objects, func(i int, object git.Object) {
		if object.Kind == git.KindCommit {
			commits = append(commits, objects[i])
		}
	})
	return commits, err
}

// A Place is where a tag goes.
type Place struct {
	// Commit stands for the tagged one. Base is the newest of its ancestors that the history has, if any.
	Commit, Base queue.SHA
}

// Places does [Filter.Fork] and [Filter.Extend] for many commits, and reads the history only once. A commit
// that was merged into the published line may need copies of its own. Parents are from [git.Objects.FirstParents].
func (f Filter) Places(ctx context.Context, o *git.Objects, commits []queue.SHA, parents map[queue.SHA]queue.SHA, history queue.SHA) ([]Place, error) {
	published, err := f.published(ctx, o, history)
	if err != nil {
		return nil, err
	}
	places := make([]Place, len(commits))
	for i, at := range commits {
		var line []queue.SHA
		for ; at != "" && published[at] == ""; at = parents[at] {
			line = append(line, at)
		}
		slices.Reverse(line)
		copies, err := f.copyLine(ctx, o, Point{at, published[at]}, line)
		if err != nil {
			return nil, err
		}
		places[i] = Place{Commit: published[at], Base: published[at]}
		if len(copies) > 0 {
			places[i].Commit = copies[len(copies)-1]
		}
	}
	return places, nil
}
