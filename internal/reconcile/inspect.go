package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	// refetchAfter is the wait for a head that GitHub has announced but git cannot fetch yet.
	refetchAfter = 3 * time.Second
	// maxIdleInspections is how many unapproved heads one pass tries again on a new tip.
	maxIdleInspections = 20
)

// fetchHeads gets all new heads in one request. Inspect meets any failure again, one by one.
func (p *pass) fetchHeads(ctx context.Context, pulls []*pull) {
	var heads []queue.SHA
	for _, pr := range pulls {
		if pr.Live() && pr.Queue != "" && pr.Change.Head != pr.Head {
			heads = append(heads, pr.Head)
		}
	}
	if len(heads) > 1 {
		if err := p.mirror.Fetch(ctx, heads...); err != nil {
			p.log.Debug("could not fetch all new heads", "error", err)
		}
	}
}

// inspect works out what a head would bring to the branch. After the branch moves, only heads
// that the move may have disturbed cost any git commands.
func (p *pass) inspect(ctx context.Context, q *branch, pr *pull) error {
	was := pr.Change
	if !pr.Stale.Change && was.Head == pr.Head {
		if was.Tip == q.Tip {
			return nil
		}
		m, err := p.move(ctx, was.Tip, q.Tip)
		if err != nil {
			return err
		}
		if !m.disturbs(was) {
			pr.Change.Tip, pr.Change.Behind = q.Tip, true
			return nil
		}
		// Hundreds may touch one busy file, and those with no approval must not hold up the queue.
		if len(pr.Approvals) == 0 {
			if p.idleInspections++; p.idleInspections > maxIdleInspections {
				p.wakeAt(time.Now())
				return nil
			}
		}
	}
	change, err := p.change(ctx, q, pr.Head)
	if _, missing := errors.AsType[*git.MissingError](err); missing {
		if time.Since(pr.UpdatedAt) < p.Settings.Resync {
			p.wakeAt(time.Now().Add(refetchAfter))
		}
		return nil
	}
	if err != nil {
		return err
	}
	pr.Change, pr.Stale.Change = change, false
	if !change.Conflicted() && was.Head != "" && was.Head != pr.Head {
		setLabel(pr, queue.LabelNeedsRebase, false)
	}
	return nil
}

func (p *pass) change(ctx context.Context, q *branch, head queue.SHA) (queue.Change, error) {
	change := queue.Change{Head: head, Tip: q.Tip, Behind: true}
	commits, err := p.mirror.Range(ctx, q.Tip, head)
	if err != nil || len(commits) == 0 {
		return change, err
	}
	for _, c := range commits {
		change.Commits = append(change.Commits, c.SHA)
		change.Behind = change.Behind && !slices.Contains(c.Parents, q.Tip)
	}
	merged := head
	if change.Behind {
		merged, err = p.mirror.MergeTree(ctx, q.Tip, head)
	}
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		change.Conflicts, change.Unrelated = conflict.Files, conflict.Unrelated
		if change.Unrelated {
			return change, nil
		}
		change.Files, err = p.mirror.Changed(ctx, q.Tip, head)
		return change, err
	}
	if err != nil {
		return change, err
	}
	// The merged tree shows what would really change, also where the branch has renamed a file since.
	if change.Files, err = p.mirror.Diff(ctx, q.Tip, merged); err != nil {
		return change, err
	}
	if p.editsRules(q, change.Files) {
		if change.RulesError, err = p.rulesProblem(ctx, merged); err != nil {
			return change, err
		}
	}
	if q.owners.EditedBy(change.Files) {
		after, err := p.ownersOf(ctx, merged)
		if err != nil {
			return change, err
		}
		change.OwnersError = q.owners.Breakage(after, change.Files)
	}
	return change, nil
}

// cover works out which changed files still lack an owner's approval.
func cover(q *branch, pr *pull) { pr.Coverage = pr.Cover(q.owners) }
