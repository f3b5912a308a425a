package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/internal/repofile"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Cache keeps the OWNERS files of recent branches from one pass to the next.
type Cache struct {
	owners *lru.Cache[branchKey, ownersAt]
}

type branchKey struct {
	repo   queue.RepoID
	branch queue.Branch
}

type ownersAt struct {
	tip  queue.SHA
	tree *owners.Tree
}

// NewCache returns an empty cache.
func NewCache() Cache {
	cache, _ := lru.New[branchKey, ownersAt](512) // it fails only for a size below one
	return Cache{cache}
}

// Rules reads the rules file of a commit or a tree. It asks git, since the API's "not found" cannot
// tell a missing file from a lagging replica or a lost permission.
func (in *Inspector) Rules(ctx context.Context, at queue.SHA) (file repofile.File, found bool, err error) {
	return in.mirror.ReadFirst(ctx, at, config.RulesPaths, config.MaxRulesSize)
}

// rulesFile is a file of rules that pull requests must leave valid.
type rulesFile struct {
	// paths are where it may be, and via the links that lead to it now.
	paths, via []string
	problem    func(repofile.File) error
}

func (in *Inspector) rulesFiles() []rulesFile {
	files := []rulesFile{{config.RulesPaths, in.repo.Ledger.Rules.Via, in.repo.RulesProblem}}
	if state.HoldsOrganization(in.repo.Repository.Repository) {
		files = append(files, rulesFile{config.OrganizationPaths, in.repo.Ledger.Inherited.Via, func(file repofile.File) error {
			_, problem := state.ParseOrganization(file)
			return problem
		}})
	}
	return files
}

// rulesProblem says what is wrong with the rules of a tree in which these files have changed, or "",
// and gives the paths that bear on it.
func (in *Inspector) rulesProblem(ctx context.Context, b *state.Branch, changed []string, tree queue.SHA) (string, []string, error) {
	for _, rules := range in.rulesFiles() {
		paths := slices.Concat(rules.paths, rules.via)
		if !b.IsDefault() || !slices.ContainsFunc(changed, func(file string) bool { return slices.Contains(paths, file) }) {
			continue
		}
		file, _, err := in.mirror.ReadFirst(ctx, tree, rules.paths, config.MaxRulesSize)
		if err != nil {
			return "", nil, err
		}
		if problem := rules.problem(file); problem != nil {
			return fmt.Sprintf("%s: %v", paths[0], problem), paths, nil
		}
	}
	return "", nil, nil
}

// Owners gives a branch the OWNERS files of its tip, unless its rules ignore them.
func (in *Inspector) Owners(ctx context.Context, b *state.Branch) error {
	if !b.Rules.Owners.Enabled {
		b.Owners = nil
		return nil
	}
	key := branchKey{in.repo.Repository.ID, b.Branch}
	cached, valid := in.cache.owners.Get(key)
	if valid && cached.tip != b.Tip {
		m, err := in.move(ctx, cached.tip, b.Tip)
		if err != nil {
			return err
		}
		valid = !m.rewritten && !cached.tree.EditedBy(m.files)
	}
	if !valid {
		var err error
		if cached.tree, err = in.ownersOf(ctx, b.Tip); err != nil {
			return fmt.Errorf("read the OWNERS of %s: %w", b.Branch, err)
		}
	}
	b.Owners = cached.tree
	in.cache.owners.Add(key, ownersAt{b.Tip, cached.tree})
	return nil
}

func (in *Inspector) ownersOf(ctx context.Context, at queue.SHA) (*owners.Tree, error) {
	files, err := in.mirror.ReadFiles(ctx, at, owners.IsOwnersFile, owners.MaxFileSize)
	if err != nil {
		return nil, err
	}
	return owners.Load(files), nil
}

// ownersProblem gives the OWNERS of a tree in which these files have changed, and what that has broken.
func (in *Inspector) ownersProblem(ctx context.Context, b *state.Branch, before *owners.Tree, changed []string, tree queue.SHA) (after *owners.Tree, problem string, err error) {
	if !b.Rules.Owners.Enabled || !before.EditedBy(changed) {
		return before, "", nil
	}
	if after, err = in.ownersOf(ctx, tree); err != nil {
		return nil, "", err
	}
	return after, before.Breakage(after, changed), nil
}

// EarlierHeads finds out which files each owner approved, where a push has come since.
func (in *Inspector) EarlierHeads(ctx context.Context, b *state.Branch, pr *state.Pull) error {
	if b.Owners.Empty() {
		return nil
	}
	known, unknown := approval.EarlierHeads(pr)
	for _, head := range unknown {
		files, err := in.mirror.Changed(ctx, b.Tip, head)
		if _, unrelated := errors.AsType[*git.ConflictError](err); err != nil && !unrelated && !git.IsMissing(err) {
			return err
		}
		known = append(known, state.EarlierHead{Head: head, Queue: b.Branch, Files: files})
	}
	pr.EarlierHeads = known
	return nil
}

// CheckFiles returns a [*git.ConflictError] for the first step of a batch that leaves the rules or an
// OWNERS file invalid, since two edits may each be valid alone.
func (in *Inspector) CheckFiles(ctx context.Context, b *state.Branch, c *state.Candidate) (err error) {
	var changed []string // by all members so far
	for _, n := range c.PRs[:len(c.PRs)-len(c.Batch)] {
		changed = append(changed, b.Pull(n).Change.Files...)
	}
	before, _, err := in.ownersProblem(ctx, b, b.Owners, changed, c.Steps[0].Before)
	if err != nil {
		return err
	}
	for i, step := range c.Steps {
		files := b.Pull(step.PR).Change.Files
		// An earlier member may have linked the rules to a file that this one edits.
		changed = append(changed, files...)
		problem, paths, err := in.rulesProblem(ctx, b, changed, step.Tree)
		if err != nil {
			return err
		}
		if problem != "" {
			return &git.ConflictError{Index: i, Files: paths}
		}
		if before, problem, err = in.ownersProblem(ctx, b, before, files, step.Tree); err != nil {
			return err
		}
		if problem != "" {
			return &git.ConflictError{Index: i, Files: files}
		}
	}
	return nil
}
