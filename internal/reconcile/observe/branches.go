package observe

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/landing"
	"github.com/submit-queue/submit-queue/internal/reconcile/inspect"
	"github.com/submit-queue/submit-queue/internal/reconcile/journal"
	"github.com/submit-queue/submit-queue/internal/state"
)

// branches reads what concerns whole queues: the rules, tips, protection, OWNERS, blockers and runs.
type branches struct {
	github    *github.Repo
	mirror    *git.Mirror
	inspector *inspect.Inspector
	repo      *state.Repo
	journal   *journal.Journal
	log       *slog.Logger
}

// readRules brings the rules up to the default branch's tip. If that cannot be done, the rules that
// were last read hold; it fails only when there are none.
func (s branches) readRules(ctx context.Context) error {
	home := s.repo.Default()
	err := s.readTip(ctx, home)
	if err == nil && s.repo.RulesDue() {
		err = s.loadRules(ctx, home)
	}
	if err != nil && s.repo.Ledger.Rules.Commit == "" {
		return fmt.Errorf("read the rules: %w", err)
	}
	s.journal.Note(err)
	return nil
}

func (s branches) loadRules(ctx context.Context, home *state.Branch) error {
	file, found, err := s.inspector.Rules(ctx, home.Tip)
	if err != nil {
		return err
	}
	if problem := s.repo.SetRules(home.Tip, file, found); problem != nil {
		s.log.Warn("the rules file is invalid, so the last good rules hold", "error", problem)
	}
	return nil
}

// read reads what is stale about each queue that is in use.
func (s branches) read(ctx context.Context) {
	for _, b := range s.repo.Branches() {
		mayHaveLanded := slices.DeleteFunc(slices.Clone(s.repo.Pulls), func(pr *state.Pull) bool {
			return !landing.MayHaveLanded(pr, b.Branch) || s.repo.IsLanding(pr)
		})
		if b.Busy() || len(mayHaveLanded) > 0 {
			s.journal.Note(s.readTip(ctx, b))
		}
		recalled, err := s.inspector.Recall(ctx, b, mayHaveLanded, s.journal.Effects())
		if err != nil {
			s.journal.Note(fmt.Errorf("search the history of %s: %w", b.Branch, err))
		}
		b.Known = false
		if b.Busy() && b.Tip != "" {
			s.journal.Note(s.readProtection(ctx, b))
			b.Known = recalled && b.ProtectionRead && s.journal.Note(s.inspector.Owners(ctx, b))
		}
	}
	s.journal.Note(s.readMergeBlockers(ctx))
}

func (s branches) readTip(ctx context.Context, b *state.Branch) error {
	if !b.TipStale() {
		return nil
	}
	tip, err := s.github.Tip(ctx, b.Branch)
	if errors.Is(err, github.ErrNotFound) {
		err = nil
	}
	if err == nil && tip != b.Tip && b.Tip != "" {
		// The API may lag behind our own push, and git does not.
		if tip, err = s.mirror.Tip(ctx, b.Branch); errors.Is(err, git.ErrNoBranch) {
			err = nil
		}
	}
	if err != nil {
		return fmt.Errorf("read the tip of %s: %w", b.Branch, err)
	}
	b.Stale.Tip = false
	b.Moved(tip)
	return nil
}

func (s branches) readProtection(ctx context.Context, b *state.Branch) error {
	if !b.Stale.Protection {
		return nil
	}
	protection, err := s.github.Protection(ctx, b.Branch)
	if err != nil {
		return fmt.Errorf("read the protection of %s: %w", b.Branch, err)
	}
	b.SetProtection(protection)
	return nil
}

func (s branches) blockerLabels() (labels []string) {
	for _, b := range s.repo.Branches() {
		labels = append(labels, b.Rules.Freeze.BlockerLabels...)
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}

func (s branches) readMergeBlockers(ctx context.Context) error {
	ledger := s.repo.Ledger
	if !ledger.Stale.MergeBlockers {
		return nil
	}
	var blockers []state.MergeBlocker
	for _, label := range s.blockerLabels() {
		issues, err := s.github.OpenIssues(ctx, label)
		// An App that may not read issues can still land, unless it has been told of a blocker.
		if _, refused := errors.AsType[*github.RefusedError](err); refused && !ledger.Stale.NewBlocker {
			s.log.Warn("GitHub refused to list the merge blockers, so they count as they last stood", "error", err)
			ledger.Stale.MergeBlockers = false
			return nil
		}
		if err != nil {
			return fmt.Errorf("read the merge blockers: %w", err)
		}
		for _, issue := range issues {
			blockers = append(blockers, state.MergeBlocker{Issue: issue.Number, Title: issue.Title, By: issue.Author, Label: label})
		}
	}
	ledger.MergeBlockers, ledger.Stale.MergeBlockers, ledger.Stale.NewBlocker = blockers, false, false
	return nil
}

func (s branches) readRuns(ctx context.Context) {
	for _, b := range s.repo.Branches() {
		for c := range b.Candidates() {
			if !b.Known || !candidate.ReadDue(c, s.journal.Effects()) {
				continue
			}
			c.Stale = true
			checks, err := s.github.Checks(ctx, c.Commit)
			if err != nil {
				s.journal.Note(fmt.Errorf("read the checks of candidate %d: %w", c.ID, err))
				break
			}
			candidate.Judge(b, c, checks, s.journal.Effects())
		}
	}
}
