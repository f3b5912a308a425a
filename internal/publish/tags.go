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
	var copies map[string]queue.SHA
	var kept []string
	err := v.read(ctx, slices.AppendSeq(needs, maps.Values(v.tips)), func(o *git.Objects) error {
		missing, present, err := v.releases(o)
		if err == nil {
			kept, err = v.outdated(o, present)
		}
		if err == nil {
			copies, err = v.copyTags(ctx, o, missing)
		}
		return err
	})
	if err != nil {
		return err
	}
	// One at a time, since GitHub starts no workflow for a push of more than three tags.
	for _, name := range slices.Sorted(maps.Keys(copies)) {
		if err := v.goOn(v.push(ctx, git.TagRef(name), copies[name])); err != nil {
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

// copyTags gives the object to push for each tag that is on the first-parent line of a published branch.
func (v *visit) copyTags(ctx context.Context, o *git.Objects, missing []release) (map[string]queue.SHA, error) {
	copies := map[string]queue.SHA{}
	var pack git.Pack
	for _, branch := range v.branches {
		if len(missing) == 0 || !v.current(branch) || v.refs.Branches[branch] == "" {
			continue
		}
		line, err := v.line(ctx, o, v.tips[branch])
		if err != nil {
			return nil, err
		}
		targets := make([]queue.SHA, len(missing))
		for i, r := range missing {
			targets[i] = r.Target
		}
		commits, err := v.filter.Match(ctx, o, line, targets, v.refs.Branches[branch])
		if err != nil {
			return nil, err
		}
		for _, r := range missing {
			if commit := commits[r.Target]; commit != "" {
				if copies[r.name], err = r.copyTo(o, &pack, commit); err != nil {
					return nil, err
				}
			}
		}
		missing = slices.DeleteFunc(missing, func(r release) bool { return copies[r.name] != "" })
	}
	return copies, o.Write(ctx, &pack)
}

// copyTo gives the object that tags a published commit: the commit itself, unless the tag is annotated.
func (r release) copyTo(o *git.Objects, pack *git.Pack, commit queue.SHA) (object queue.SHA, err error) {
	if r.Object == r.Target {
		return commit, nil
	}
	err = o.Read(git.KindTag, []queue.SHA{r.Object}, func(_ int, original []byte) {
		object = pack.Add(split.CopyTag(original, r.name, commit))
	})
	return object, err
}
