package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/queue"
)

// readQueue reads what is stale about a branch. What cannot be read stays as it was, which is safe
// for all but landing, and a landing reads it again.
func (p *pass) readQueue(ctx context.Context, q *branch) {
	if !p.busy(q) {
		q.known = false
		return
	}
	p.note(p.readTip(ctx, q))
	if q.Tip != "" {
		p.note(p.readProtection(ctx, q))
	}
	q.known = q.Tip != "" && q.ProtectionRead && p.note(p.readOwners(ctx, q))
}

func (p *pass) busy(q *branch) bool {
	for range p.pullsOf(q) {
		return true
	}
	for range p.candidatesOf(q) {
		return true
	}
	return q.InDoubt() && p.serves(q.Branch)
}

func (p *pass) readTip(ctx context.Context, q *branch) error {
	if !q.Stale.Tip {
		return nil
	}
	tip, err := p.repo.Tip(ctx, q.Branch)
	if errors.Is(err, github.ErrNotFound) {
		err = nil
	}
	if err == nil && tip != q.Tip && q.Tip != "" {
		// The API may lag behind our own push, and git does not.
		if tip, err = p.mirror.Tip(ctx, q.Branch); errors.Is(err, git.ErrNoBranch) {
			err = nil
		}
	}
	if err != nil {
		return fmt.Errorf("read the tip of %s: %w", q.Branch, err)
	}
	q.Stale.Tip = false
	p.moved(q, tip)
	return nil
}

// moved records a tip that no landing of ours is known to have made. It may mend the set-up.
func (p *pass) moved(q *branch, tip queue.SHA) {
	if tip == q.Tip {
		return
	}
	q.MovedFrom, q.Tip = cmp.Or(q.MovedFrom, q.Tip), tip
	if q.Unverified != "" {
		q.Unverified = tip
	}
	p.forgiveFaults(q)
}

func (p *pass) readProtection(ctx context.Context, q *branch) error {
	if !q.Stale.Protection {
		return nil
	}
	protection, err := p.repo.Protection(ctx, q.Branch)
	if err != nil {
		return fmt.Errorf("read the protection of %s: %w", q.Branch, err)
	}
	if !reflect.DeepEqual(protection, q.Protection) {
		q.Protection = protection
		p.conditionsChanged(q)
	}
	q.Stale.Protection, q.ProtectionRead = false, true
	return nil
}

type ownersKey struct {
	repo   queue.RepoID
	branch queue.Branch
}

type ownersAt struct {
	tip  queue.SHA
	tree *owners.Tree
}

func (p *pass) readOwners(ctx context.Context, q *branch) error {
	key := ownersKey{p.lease.Repo, q.Branch}
	cached, valid := p.owners.Get(key)
	if valid && cached.tip != q.Tip {
		m, err := p.move(ctx, cached.tip, q.Tip)
		if err != nil {
			return err
		}
		valid = !m.rewritten && !cached.tree.EditedBy(m.files)
	}
	if !valid {
		tree, err := p.ownersOf(ctx, q.Tip)
		if err != nil {
			return fmt.Errorf("read the OWNERS of %s: %w", q.Branch, err)
		}
		cached.tree = tree
	}
	q.owners = cached.tree
	p.owners.Add(key, ownersAt{q.Tip, cached.tree})
	return nil
}

// A move is what changed between two tips of a branch.
type move struct {
	files   []string // sorted
	commits map[queue.SHA]bool
	// rewritten says that the new tip does not descend from the old, so anything may have changed.
	rewritten bool
}

func (p *pass) move(ctx context.Context, from, to queue.SHA) (move, error) {
	key := [2]queue.SHA{from, to}
	if m, ok := p.moves[key]; ok {
		return m, nil
	}
	m := move{commits: map[queue.SHA]bool{}, rewritten: true}
	commits, err := p.mirror.Range(ctx, from, to)
	if _, gone := errors.AsType[*git.MissingError](err); err != nil && !gone {
		return move{}, err
	}
	for _, c := range commits {
		m.commits[c.SHA] = true
		m.rewritten = m.rewritten && !slices.Contains(c.Parents, from)
	}
	if !m.rewritten {
		if m.files, err = p.mirror.Diff(ctx, from, to); err != nil {
			return move{}, err
		}
		slices.Sort(m.files)
	}
	p.moves[key] = m
	return m, nil
}

// disturbs reports whether the move may have changed how a head merges.
func (m move) disturbs(c queue.Change) bool {
	return m.rewritten || c.Conflicted() || c.RulesError != "" || c.OwnersError != "" ||
		slices.ContainsFunc(c.Commits, func(sha queue.SHA) bool { return m.commits[sha] }) ||
		slices.ContainsFunc(c.Files, func(file string) bool {
			_, changed := slices.BinarySearch(m.files, file)
			return changed
		})
}
