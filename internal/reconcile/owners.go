package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// ownersOf reads the OWNERS files of a commit or a tree.
func (p *pass) ownersOf(ctx context.Context, at queue.SHA) (*owners.Tree, error) {
	files, err := p.mirror.ReadFiles(ctx, at, owners.IsOwnersFile, owners.MaxFileSize)
	if err != nil {
		return nil, err
	}
	return owners.Load(files), nil
}

// readEarlierHeads finds out which files each owner approved, where a push has come since.
func (p *pass) readEarlierHeads(ctx context.Context, q *branch, pr *pull) error {
	if q.owners.Empty() {
		return nil
	}
	known, unknown := pr.ApprovedEarlier()
	for _, head := range unknown {
		files, err := p.mirror.Changed(ctx, q.Tip, head)
		_, gone := errors.AsType[*git.MissingError](err)
		_, unrelated := errors.AsType[*git.ConflictError](err)
		if err != nil && !gone && !unrelated {
			return err
		}
		known = append(known, state.EarlierHead{Head: head, Queue: q.Branch, Files: files})
	}
	pr.EarlierHeads = known
	return nil
}

// breakingStep finds the first step of a batch that leaves the rules or an OWNERS file invalid,
// since two edits may each be valid alone. Below are the members that the batch is built on.
// It gives nil if there is no such step.
func (p *pass) breakingStep(ctx context.Context, q *branch, below []queue.Member, steps []state.Step) (*git.ConflictError, error) {
	var changed []string // by all members so far
	for _, m := range below {
		changed = append(changed, p.pulls[m.PR].Change.Files...)
	}
	before := q.owners
	if len(steps) > 0 && before.EditedBy(changed) {
		var err error
		if before, err = p.ownersOf(ctx, steps[0].Before); err != nil {
			return nil, err
		}
	}
	for i, step := range steps {
		files := p.pulls[step.PR].Change.Files
		changed = append(changed, files...)
		// An earlier member may have linked the rules to a file that this one edits.
		if p.editsRules(q, changed) {
			problem, err := p.rulesProblem(ctx, step.Tree)
			if err != nil {
				return nil, err
			}
			if problem != "" {
				return &git.ConflictError{Index: i, Files: slices.Concat(config.RulesPaths, p.ledger.Rules.Via)}, nil
			}
		}
		if before.EditedBy(files) {
			after, err := p.ownersOf(ctx, step.Tree)
			if err != nil {
				return nil, err
			}
			if before.Breakage(after, files) != "" {
				return &git.ConflictError{Index: i, Files: files}, nil
			}
			before = after
		}
	}
	return nil, nil
}
