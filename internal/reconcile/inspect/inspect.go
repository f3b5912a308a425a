// Package inspect asks git what commits hold: what a head would bring to its branch, and the rules
// and OWNERS files of a tree. It changes nothing but the records that it is handed.
package inspect

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/stack"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	// refetchAfter is the wait for a head that GitHub has announced but git cannot fetch yet.
	refetchAfter = 3 * time.Second
	// maxIdle is how many unapproved heads one pass tries again on a new tip.
	maxIdle = 20
)

// Inspector inspects for one pass over one repository.
type Inspector struct {
	mirror *git.Mirror
	repo   *state.Repo
	facts  *state.Facts
	cache  Cache
	log    *slog.Logger

	moves map[[2]queue.SHA]move
	idle  int
}

// New returns an Inspector.
func New(mirror *git.Mirror, repo *state.Repo, facts *state.Facts, cache Cache, log *slog.Logger) *Inspector {
	return &Inspector{mirror: mirror, repo: repo, facts: facts, cache: cache, log: log, moves: map[[2]queue.SHA]move{}}
}

// Prefetch gets all new heads in one request. Update meets any failure again, one by one.
func (in *Inspector) Prefetch(ctx context.Context, pulls []*state.Pull) {
	var heads []queue.SHA
	for _, pr := range pulls {
		if pr.Live() && pr.Queue != "" && pr.Change.Head != pr.Head {
			heads = append(heads, pr.Head)
		}
	}
	if len(heads) > 1 {
		if err := in.mirror.Fetch(ctx, heads...); err != nil {
			in.log.Debug("could not fetch all new heads", "error", err)
		}
	}
}

// Update works out what a head would bring to the branch. After the branch moves, only heads that
// the move may have disturbed cost any git commands.
func (in *Inspector) Update(ctx context.Context, b *state.Branch, pr *state.Pull, fx *state.Effects) error {
	if stands, err := in.stands(ctx, b, pr, fx); stands || err != nil {
		return err
	}
	if err := in.noteRewind(ctx, b, pr, fx); err != nil {
		return err
	}
	change, err := in.Change(ctx, b, pr)
	if git.IsMissing(err) {
		if fx.Now.Sub(pr.UpdatedAt) < in.facts.Period {
			fx.WakeAt(fx.Now.Add(refetchAfter))
		}
		return nil
	}
	if err == nil {
		approval.Of(pr, b, fx).SetChange(change)
	}
	return err
}

// stands reports whether what is known of a pull request's change will do for now.
func (in *Inspector) stands(ctx context.Context, b *state.Branch, pr *state.Pull, fx *state.Effects) (bool, error) {
	was, idle := pr.Change, len(pr.Approvals) == 0 && pr.Try == nil && len(pr.Unheard) == 0
	switch {
	case pr.Stale.Change || was.Head != pr.Head:
		return false, nil
	case was.Tip == b.Tip:
		return true, nil
	case idle && was.Conflicted() && !in.facts.Resync:
		return true, nil // a conflict seldom goes by itself, and stale pull requests may have hundreds
	}
	m, err := in.move(ctx, was.Tip, b.Tip)
	if err != nil {
		return false, err
	}
	// Its files do not show where it has undone what a copied commit did.
	if !m.disturbs(was) && len(pr.Copies) == 0 {
		pr.Change.Tip, pr.Change.Behind = b.Tip, true
		return true, nil
	}
	// Hundreds may touch one busy file, and those with no approval must not delay the queue.
	if idle {
		in.idle++
	}
	if idle && in.idle > maxIdle && !was.Conflicted() {
		fx.WakeAt(fx.Now)
	}
	return idle && in.idle > maxIdle, nil
}

// Change gives what a pull request's head would bring to the branch's tip.
func (in *Inspector) Change(ctx context.Context, b *state.Branch, pr *state.Pull) (queue.Change, error) {
	change := queue.Change{Head: pr.Head, Tip: b.Tip, Behind: true}
	commits, err := in.mirror.Range(ctx, b.Tip, pr.Head)
	if err != nil || len(commits) == 0 {
		return change, err
	}
	for _, c := range commits {
		change.Commits = append(change.Commits, c.SHA)
		change.Behind = change.Behind && !slices.Contains(c.Parents, b.Tip)
	}
	if err := in.dropCopies(ctx, pr); err != nil {
		return change, err
	}
	copied, landedWith := stack.CopiedIn(pr, change.Commits)
	merged := pr.Head
	if change.Behind {
		merged, err = in.mirror.MergeTree(ctx, b.Tip, pr.Head, copied...)
	}
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		change.Conflicts, change.Unrelated = conflict.Files, conflict.Unrelated
		if conflict.Mismatch == git.MismatchCopies {
			change.Repeats = landedWith
		}
		if change.Unrelated {
			return change, nil
		}
		change.Files, err = in.mirror.Changed(ctx, b.Tip, pr.Head)
		return change, err
	}
	if err != nil {
		return change, err
	}
	// The merged tree shows what would really change, also where the branch has renamed a file since.
	if change.Files, err = in.mirror.Diff(ctx, b.Tip, merged); err != nil {
		return change, err
	}
	if change.RulesError, _, err = in.rulesProblem(ctx, b, change.Files, merged); err != nil {
		return change, err
	}
	_, change.OwnersError, err = in.ownersProblem(ctx, b, b.Owners, change.Files, merged)
	return change, err
}

// dropCopies forgets the copies that a head has taken in, by a rebase or a merge of the branch.
func (in *Inspector) dropCopies(ctx context.Context, pr *state.Pull) error {
	var kept []state.Copy
	for _, c := range pr.Copies {
		switch taken, err := in.mirror.IsAncestor(ctx, c.As, pr.Head); {
		case git.IsMissing(err): // from the branch too, then
		case err != nil:
			return err
		case !taken:
			kept = append(kept, c)
		}
	}
	pr.Copies = kept
	return nil
}

// NoteRange reads which commits a stacked pull request shows, once it has been approved. It may
// return a [state.Need].
func (in *Inspector) NoteRange(ctx context.Context, pr *state.Pull) error {
	parent := in.repo.Pull(pr.Parent)
	if !stack.NeedsRange(pr) || parent == nil {
		return nil
	}
	log, err := in.facts.Log(parent.Number)
	if err != nil {
		return err
	}
	commits, err := in.mirror.Range(ctx, parent.Head, pr.Head)
	if err == nil {
		stack.NoteRange(pr, git.SHAs(commits), log)
	}
	return err
}
