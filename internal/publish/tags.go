package publish

import (
	"context"
	"maps"
	"slices"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/publish/split"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// A release is a tag of the source whose commit has the folder.
type release struct {
	git.Tag
	// name is the one that it has in the destination.
	name   string
	folder queue.SHA
	// place and copy, the object to push, are set once it is known to be on a published branch.
	place split.Place
	copy  queue.SHA
}

// publishTags adds the tags that the destination lacks. It never moves one.
func (v *visit) publishTags(ctx context.Context) error {
	var needs []queue.SHA
	for _, tag := range v.tags {
		needs = append(needs, tag.Object)
	}
	if needs == nil {
		return nil
	}
	var ready []release
	var kept []string
	err := v.read(ctx, slices.AppendSeq(needs, maps.Values(v.tips)), func(o *git.Objects) error {
		missing, present, err := v.releases(o)
		if err == nil {
			kept, err = v.outdated(o, present)
		}
		if err == nil {
			ready, err = v.copyTags(ctx, o, missing)
		}
		return err
	})
	if err != nil {
		return err
	}
	// One at a time, since GitHub starts no workflow for a push of more than three tags.
	for _, r := range ready {
		if err := v.goOn(v.push(ctx, git.TagRef(r.name), r.place.Base, r.copy)); err != nil {
			return err
		}
	}
	for _, name := range kept {
		v.note(state.PublishProblem{Kind: state.PublishTagKept, Ref: name})
	}
	return nil
}

// releases sorts the goal's tags by whether the destination has them.
func (v *visit) releases(o *git.Objects) (missing, present []release, err error) {
	names := slices.Sorted(maps.Keys(v.tags))
	targets := make([]queue.SHA, len(names))
	for i, name := range names {
		targets[i] = v.tags[name].Target
	}
	folders, err := v.filter.Folders(o, targets)
	for _, name := range names {
		r := release{Tag: v.tags[name], name: name, folder: folders[v.tags[name].Target]}
		if _, there := v.refs.Tags[name]; r.folder != "" && there {
			present = append(present, r)
		} else if r.folder != "" {
			missing = append(missing, r)
		}
	}
	return missing, present, err
}

// outdated names the destination's tags that are on a commit of ours with other files than the source's tag.
func (v *visit) outdated(o *git.Objects, present []release) (names []string, err error) {
	targets := make([]queue.SHA, len(present))
	for i, r := range present {
		targets[i] = v.refs.Tags[r.name].Target
	}
	trees, err := v.filter.Trees(o, targets)
	for i, r := range present {
		if tree, ours := trees[targets[i]]; ours && tree != r.folder {
			names = append(names, r.name)
		}
	}
	return names, err
}

// copyTags prepares the tags whose commits a published branch has.
func (v *visit) copyTags(ctx context.Context, o *git.Objects, missing []release) (ready []release, err error) {
	var pack git.Pack
	for _, branch := range v.branches {
		if len(missing) == 0 || !v.current(branch) || v.refs.Branches[branch] == "" {
			continue
		}
		var placed []release
		if placed, missing, err = v.place(ctx, o, branch, missing); err != nil {
			return nil, err
		}
		ready = append(ready, placed...)
	}
	for i := range ready {
		if err := ready[i].addTo(o, &pack); err != nil {
			return nil, err
		}
	}
	return ready, o.Write(ctx, &pack)
}

// place finds the places of the tags whose commits a branch has.
func (v *visit) place(ctx context.Context, o *git.Objects, branch queue.Branch, all []release) (placed, others []release, err error) {
	parents, err := v.ancestry(ctx, o, v.tips[branch])
	var targets []queue.SHA
	for _, r := range all {
		if _, has := parents[r.Target]; has {
			placed, targets = append(placed, r), append(targets, r.Target)
		} else {
			others = append(others, r)
		}
	}
	if placed == nil {
		return nil, others, err
	}
	places, err := v.filter.Places(ctx, o, targets, parents, v.refs.Branches[branch])
	for i, place := range places {
		placed[i].place = place
	}
	return placed, others, err
}

// addTo makes the copy. That of a tag which is not annotated is just its commit.
func (r *release) addTo(o *git.Objects, pack *git.Pack) error {
	if r.Object == r.Target {
		r.copy = r.place.Commit
		return nil
	}
	return o.Read(git.KindTag, []queue.SHA{r.Object}, func(_ int, original []byte) {
		r.copy = pack.Add(split.CopyTag(original, r.name, r.place.Commit))
	})
}
