package split

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/queue"
)

// ErrNoTrailer means that no commit of a history says where it was published from.
var ErrNoTrailer = errors.New("no commit ends in the trailer")

// ErrUnpublished means that a history is the source's own, in which someone has typed the trailer.
var ErrUnpublished = errors.New("the history holds the commit that its trailer names")

// DivergedError means that a history which we published ends in commits that we did not.
type DivergedError struct {
	// Back is the newest commit that is as we would publish it, if there is one.
	Back queue.SHA
}

func (e *DivergedError) Error() string {
	return "the history has commits that were not published from the folder"
}

// An entry is a published commit that has the trailer.
type entry struct {
	Point
	tree, parent queue.SHA
	// copied says that all but its tree is just as we copy its source. Ours says that its tree is right too.
	copied, ours bool
	// lost says that we do not have its source, so that neither can be told.
	lost bool
}

// Onto finds the point from which to continue any history, whoever published it: its tip, and the newest
// trailer. It may return [ErrNoTrailer] or [ErrUnpublished].
func (f Filter) Onto(ctx context.Context, o *git.Objects, tip queue.SHA) (Point, error) {
	entries, err := f.history(ctx, o, tip)
	if err != nil {
		return Point{}, err
	}
	return onto(ctx, o, entries, tip)
}

func onto(ctx context.Context, o *git.Objects, entries []entry, tip queue.SHA) (Point, error) {
	if len(entries) == 0 {
		return Point{}, ErrNoTrailer
	}
	source := entries[len(entries)-1].Source
	_, err := o.LineAfter(ctx, source, tip)
	if errors.Is(err, git.ErrNotFastForward) {
		return Point{Source: source, Published: tip}, nil
	}
	return Point{}, cmp.Or(err, ErrUnpublished)
}

// Resume is [Filter.Onto] for a history that nobody has vouched for. One that is all another tool's is
// taken at its word. Once we have published to it, its tip must be ours, or it gives a [*DivergedError].
func (f Filter) Resume(ctx context.Context, o *git.Objects, tip queue.SHA) (Point, error) {
	entries, err := f.entries(o, []queue.SHA{tip})
	if err != nil {
		return Point{}, err
	}
	// [Filter.Extend] refuses a source that is lost, and says why.
	if len(entries) == 1 && (entries[0].ours || entries[0].lost) {
		return entries[0].Point, nil
	}
	if entries, err = f.history(ctx, o, tip); err != nil {
		return Point{}, err
	}
	believed, foreign := believe(entries)
	switch {
	case foreign:
		return onto(ctx, o, believed, tip)
	case len(believed) == 0:
		return Point{}, &DivergedError{}
	default:
		return Point{}, &DivergedError{Back: believed[len(believed)-1].Published}
	}
}

// believe drops what others have put on top of our commits. Foreign says that there are none of ours.
func believe(entries []entry) (believed []entry, foreign bool) {
	if !slices.ContainsFunc(entries, func(e entry) bool { return e.copied }) {
		return entries, true
	}
	for len(entries) > 0 && !entries[len(entries)-1].ours {
		entries = entries[:len(entries)-1]
	}
	return entries, false
}

// Fork finds the newest commit of tip's first-parent line that one of the histories has published. That
// is where a new branch starts. If there is none, it gives the zero Point.
func (f Filter) Fork(ctx context.Context, o *git.Objects, tip queue.SHA, histories ...queue.SHA) (Point, error) {
	if len(histories) == 0 {
		return Point{}, nil
	}
	line, err := o.Line(ctx, tip)
	if err != nil {
		return Point{}, err
	}
	published, err := f.published(ctx, o, histories...)
	if err != nil {
		return Point{}, err
	}
	for _, commit := range slices.Backward(line) {
		if published[commit] != "" {
			return Point{commit, published[commit]}, nil
		}
	}
	return Point{}, nil
}

// published gives, for commits of the source, those of the histories that were made from them.
func (f Filter) published(ctx context.Context, o *git.Objects, histories ...queue.SHA) (map[queue.SHA]queue.SHA, error) {
	published := map[queue.SHA]queue.SHA{}
	for _, tip := range slices.Backward(histories) { // so that the first has the last word
		entries, err := f.history(ctx, o, tip)
		if err != nil {
			return nil, err
		}
		believed, _ := believe(entries)
		for _, e := range believed {
			published[e.Source] = e.Published
		}
	}
	return published, nil
}

// history reads the entries of a published first-parent line, oldest first.
func (f Filter) history(ctx context.Context, o *git.Objects, tip queue.SHA) ([]entry, error) {
	line, err := o.Line(ctx, tip)
	if err != nil {
		return nil, err
	}
	return f.entries(o, line)
}

// entries reads published commits, and tells ours from others' by copying their sources again.
func (f Filter) entries(o *git.Objects, commits []queue.SHA) (entries []entry, err error) {
	var sources []queue.SHA
	err = o.Read(git.KindCommit, commits, func(i int, data []byte) {
		if source := f.sourceOf(data); source != "" {
			sources = append(sources, source)
			entries = append(entries, entry{
				Point: Point{source, commits[i]}, tree: queue.SHA(git.Header(data, "tree")), parent: queue.SHA(git.Header(data, "parent")),
			})
		}
	})
	if err != nil {
		return nil, err
	}
	var copies []*entry
	var originals []queue.SHA
	err = o.Find(sources, func(i int, original git.Object) {
		e := &entries[i]
		e.lost = original.Kind == ""
		e.copied = original.Kind == git.KindCommit && f.copyCommit(e.Source, original.Data, e.tree, e.parent).SHA() == e.Published
		if e.copied {
			copies, originals = append(copies, e), append(originals, e.Source)
		}
	})
	if err != nil {
		return nil, err
	}
	folders, err := o.Folders(originals, f.Path)
	for i, folder := range folders {
		// If either side has no files, the folder had been removed, or was published under another path.
		copies[i].ours = folder == copies[i].tree || folder == "" || copies[i].tree == noFiles.SHA()
	}
	return entries, err
}
