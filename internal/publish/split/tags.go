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

// Match gives the published commit that stands for each of some commits: the newest in a history that is
// not after it, if that was made from the same files. It leaves out those that are not on the line.
func (f Filter) Match(ctx context.Context, o *git.Objects, line, commits []queue.SHA, history queue.SHA) (map[queue.SHA]queue.SHA, error) {
	wanted := setOf(commits)
	if !slices.ContainsFunc(line, func(commit queue.SHA) bool { return wanted[commit] }) {
		return nil, nil
	}
	points, err := f.locate(ctx, o, line, commits, history)
	if err != nil {
		return nil, err
	}
	var both []queue.SHA
	for commit, point := range points {
		both = append(both, commit, point.Source)
	}
	folders, err := f.Folders(o, both)
	matches := map[queue.SHA]queue.SHA{}
	for commit, point := range points {
		if folders[commit] == folders[point.Source] {
			matches[commit] = point.Published
		}
	}
	return matches, err
}

func setOf(commits []queue.SHA) map[queue.SHA]bool {
	set := make(map[queue.SHA]bool, len(commits))
	for _, commit := range commits {
		set[commit] = true
	}
	return set
}
