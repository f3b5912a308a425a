package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/publish/naming"
	"github.com/submit-queue/submit-queue/internal/publish/split"
	"github.com/submit-queue/submit-queue/queue"
)

type splitCmd struct {
	Revision string `arg:"" name:"REV" help:"The branch, tag or commit whose history to read."`
	Path     string `required:"" placeholder:"DIR" help:"The folder, from the repository's root."`
	Trailer  string `default:"Source-commit" placeholder:"KEY" help:"The trailer that names each commit's original. Default: Source-commit."`
	Onto     string `placeholder:"COMMIT" help:"Continue this published history, after the commit that its newest trailer names."`
	Dir      string `short:"C" default:"." placeholder:"CLONE" help:"The folder of the clone."`
}

// Validate makes a bad name a usage error.
func (c splitCmd) Validate() error {
	if _, ok := naming.Folder(c.Path); !ok {
		return fmt.Errorf("--path must be %s, not %q", naming.WantFolder, c.Path)
	}
	if !naming.IsTrailer(c.Trailer) {
		return fmt.Errorf("--trailer must be %s, not %q", naming.WantTrailer, c.Trailer)
	}
	return nil
}

// Run adds the folder's commits to the clone, and prints the last. It moves no branch.
func (c splitCmd) Run(ctx context.Context, out streams) error {
	clone, err := git.OpenLocal(ctx, c.Dir)
	if err != nil {
		return err
	}
	tip, err := c.resolve(ctx, clone, c.Revision)
	if err != nil {
		return err
	}
	var onto queue.SHA
	if c.Onto != "" {
		if onto, err = c.resolve(ctx, clone, c.Onto); err != nil {
			return err
		}
	}
	filter := split.Filter{Trailer: c.Trailer, Progress: func(done, total int) {
		fmt.Fprintf(out.Err, "Read %d of %d commits (%d%%).\n", done, total, 100*done/total)
	}}
	filter.Path, _ = naming.Folder(c.Path)
	var copies []queue.SHA
	var folder queue.SHA
	err = clone.Objects(ctx, func(o *git.Objects) (err error) {
		var from split.Point
		if onto != "" {
			if from, err = filter.Onto(ctx, o, onto); err != nil {
				return err
			}
		}
		if copies, err = filter.Extend(ctx, o, from, tip); err != nil {
			return err
		}
		folder, err = filter.Folder(o, tip)
		return err
	})
	result := onto
	if len(copies) > 0 {
		result = copies[len(copies)-1]
	}
	switch {
	case err != nil:
		return c.explain(err)
	case result == "":
		return fmt.Errorf("%s has never had a folder %q; --path is from the repository's root, and its letter case matters", c.Revision, filter.Path)
	case folder == "":
		fmt.Fprintf(out.Err, "%s has no folder %q.\n", c.Revision, filter.Path)
	}
	fmt.Fprintf(out.Err, "Commits that change %s: %d.\n", filter.Path, len(copies))
	_, err = fmt.Fprintln(out.Out, result)
	return err
}

func (c splitCmd) resolve(ctx context.Context, clone git.Local, revision string) (queue.SHA, error) {
	commit, err := clone.Resolve(ctx, revision)
	if err == nil && commit == "" {
		err = fmt.Errorf("%q names no commit in %s; check its spelling, or fetch it first", revision, c.Dir)
	}
	return commit, err
}

// explain adds the fix to an error about --onto.
func (c splitCmd) explain(err error) error {
	rewritten, ok := errors.AsType[*split.RewrittenError](err)
	switch {
	case errors.Is(err, split.ErrNoTrailer):
		return fmt.Errorf("no commit of %s ends in the trailer %s; name the key that it was published with in --trailer", c.Onto, c.Trailer)
	case errors.Is(err, split.ErrUnpublished):
		return fmt.Errorf("%s is a commit of the source, with the files outside the folder; give --onto a commit of the published repository", c.Onto)
	case ok && rewritten.Back != "":
		return fmt.Errorf("%s was published from %s, which is not in the history of %s; to start where the two part, use --onto %s",
			c.Onto, rewritten.Source, c.Revision, rewritten.Back)
	case ok:
		return fmt.Errorf("%s was published from %s, which is not in the history of %s; name the branch that it was published from, or leave out --onto",
			c.Onto, rewritten.Source, c.Revision)
	default:
		return err
	}
}
