package publish

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/outbox"
	"github.com/submit-queue/submit-queue/internal/publish/split"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	// commitsPerPush keeps a long history within GitHub's limits on a push, and saves its progress.
	commitsPerPush = 1000
	// maxProblems bounds what is kept, since every tag may have the same one.
	maxProblems = 20
)

// A visit brings one destination up to its goal.
type visit struct {
	*survey
	goal
	lease  *store.Lease
	dryRun bool
	filter split.Filter

	// These are set once the destination is admitted. Its refs follow our pushes.
	destination *github.Repo
	outbox      *outbox.Outbox
	refs        git.Refs

	result state.Visit
}

func (p *pass) newVisit(g goal, d *state.Destination) *visit {
	return &visit{
		survey: p.survey, goal: g, lease: p.lease, dryRun: p.DryRun,
		filter: split.Filter{Path: g.rule.Path, Trailer: g.rule.Trailer},
		result: state.Visit{Goal: d.Goal, Began: time.Now(), Branches: slices.Clone(d.Branches)},
	}
}

func (v *visit) run(ctx context.Context) state.Visit {
	err := v.publish(ctx)
	if problem, ok := errors.AsType[*state.PublishProblem](err); ok {
		v.result.Problems = append(v.result.Problems, *problem)
	} else if err != nil {
		v.result.Problems = append(v.result.Problems, state.PublishProblem{Kind: state.PublishFault, Detail: err.Error()})
	}
	if wait, only := github.WaitOf(err); only {
		v.result.NotBefore = wait.Until
	}
	v.result.Ended = time.Now()
	return v.result
}

func (v *visit) publish(ctx context.Context) (err error) {
	// The lane's own recovery does not reach this goroutine.
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	if v.err != nil {
		return v.err
	}
	v.result.Branches = slices.DeleteFunc(v.result.Branches, func(b state.PublishedBranch) bool { return v.tips[b.Branch] == "" })
	if err := v.arrive(ctx); err != nil {
		return err
	}
	for _, branch := range v.branches {
		if err := v.goOn(v.publishBranch(ctx, branch)); err != nil {
			return err
		}
	}
	return v.publishTags(ctx)
}

// goOn notes a problem that concerns only one branch or tag, and returns any other error.
func (v *visit) goOn(err error) error {
	problem, ok := errors.AsType[*state.PublishProblem](err)
	if !ok || problem.Ref == "" {
		return err
	}
	v.note(*problem)
	return nil
}

func (v *visit) note(problem state.PublishProblem) {
	if len(v.result.Problems) < maxProblems {
		v.result.Problems = append(v.result.Problems, problem)
	}
}

// arrive reads what the destination has, once it has consented.
func (v *visit) arrive(ctx context.Context) (err error) {
	if v.destination, err = v.source.Admit(ctx, v.rule); err != nil {
		return err
	}
	remote := v.mirror.Beside(v.destination.Repository().ID, git.RemoteOf(v.destination))
	v.outbox = outbox.New(v.lease, v.destination, remote, v.log, v.dryRun)
	if v.refs, err = remote.Refs(ctx); err != nil {
		return err
	}
	return remote.Fetch(ctx, v.histories()...)
}

// histories gives the destination's tips that a new branch may start from.
func (v *visit) histories() (tips []queue.SHA) {
	for _, branch := range append([]queue.Branch{v.source.DefaultBranch}, v.branches...) {
		if tip := v.refs.Branches[branch]; tip != "" && !slices.Contains(tips, tip) {
			tips = append(tips, tip)
		}
	}
	return tips
}

// current reports whether the destination's branch is known to stand for the source's.
func (v *visit) current(branch queue.Branch) bool {
	return slices.ContainsFunc(v.result.Branches, func(b state.PublishedBranch) bool {
		return b.Branch == branch && b.Source == v.tips[branch] && b.Published == v.refs.Branches[branch]
	})
}

func (v *visit) publishBranch(ctx context.Context, branch queue.Branch) error {
	if v.current(branch) {
		return nil
	}
	p, err := v.plan(ctx, branch)
	if err != nil {
		return explain(branch, err)
	}
	base, commits := p.base, p.commits
	if v.dryRun && len(commits) > 0 {
		commits = commits[len(commits)-1:] // to tell where it would end
	}
	isBranch := func(b state.PublishedBranch) bool { return b.Branch == branch }
	if last := slices.IndexFunc(v.result.Branches, isBranch); last >= 0 && len(commits) > 0 {
		v.prefetch(ctx, v.result.Branches[last].Source, v.tips[branch])
	}
	for some := range slices.Chunk(commits, commitsPerPush) {
		tip := some[len(some)-1]
		if err := v.push(ctx, git.BranchRef(branch), base, tip); err != nil {
			return err
		}
		base, v.refs.Branches[branch] = tip, tip
	}
	v.result.Branches = slices.DeleteFunc(v.result.Branches, isBranch)
	v.result.Branches = append(v.result.Branches, state.PublishedBranch{
		Branch: branch, Source: v.tips[branch], Published: v.refs.Branches[branch], NoFolder: p.folder == "",
	})
	return nil
}

// A plan says how a branch of the destination gets up to date.
type plan struct {
	// commits are those that it must pass through, and base is the one that it has before them.
	base    queue.SHA
	commits []queue.SHA
	// folder is the tree that the source's tip has at the path, if any.
	folder queue.SHA
}

func (v *visit) plan(ctx context.Context, branch queue.Branch) (p plan, err error) {
	tip, published := v.tips[branch], v.refs.Branches[branch]
	err = v.read(ctx, []queue.SHA{tip}, func(o *git.Objects) (err error) {
		var from split.Point
		if published != "" {
			from, err = v.filter.Resume(ctx, o, published)
		} else {
			from, err = v.filter.Fork(ctx, o, tip, v.histories()...)
		}
		if err != nil {
			return err
		}
		p.base = from.Published
		if p.commits, err = v.filter.Extend(ctx, o, from, tip); err != nil {
			return err
		}
		p.folder, err = v.filter.Folder(o, tip)
		return err
	})
	if len(p.commits) == 0 && p.base != published { // a new branch, with nothing of its own yet
		p.commits = []queue.SHA{p.base}
	}
	return p, err
}

// explain turns what keeps a history from being continued into a problem.
func explain(branch queue.Branch, err error) error {
	if diverged, ok := errors.AsType[*split.DivergedError](err); ok {
		return &state.PublishProblem{Kind: state.PublishDiverged, Ref: string(branch), Commit: diverged.Back}
	}
	if rewritten, ok := errors.AsType[*split.RewrittenError](err); ok {
		return &state.PublishProblem{Kind: state.PublishRewritten, Ref: string(branch), Commit: rewritten.Back, Detail: string(rewritten.Source)}
	}
	if errors.Is(err, split.ErrUnpublished) {
		return &state.PublishProblem{Kind: state.PublishDiverged, Ref: string(branch)}
	}
	if errors.Is(err, split.ErrNoTrailer) {
		return &state.PublishProblem{Kind: state.PublishUnrelated, Ref: string(branch)}
	}
	return err
}

// push sends one ref, whose history the destination has up to base. Consent and visibility are the last
// things that it reads before.
func (v *visit) push(ctx context.Context, ref git.Ref, base, object queue.SHA) error {
	if v.dryRun {
		return &state.PublishProblem{Kind: state.PublishDryRun, Ref: ref.Short(), Commit: object}
	}
	if err := v.mirror.FetchFiles(ctx, base, object); err != nil {
		return err
	}
	source, err := ReadSource(ctx, v.source.app, v.source.Repository)
	if err == nil {
		_, err = source.Admit(ctx, v.rule)
	}
	if err == nil {
		err = v.outbox.Send(ctx, ref, object)
	}
	if refused, ok := errors.AsType[*git.RefusedError](err); ok {
		v.destination.TokenDenied(ctx)
		if refused.Workflows {
			return &state.PublishProblem{Kind: state.PublishWorkflows, Ref: ref.Short()}
		}
		return &state.PublishProblem{Kind: state.PublishRefused, Ref: ref.Short(), Detail: refused.Reason}
	}
	if err != nil {
		return err
	}
	v.result.Pushed = true
	v.log.Info("published", "destination", v.rule.To, "ref", string(ref), "commit", object.Short())
	return nil
}
