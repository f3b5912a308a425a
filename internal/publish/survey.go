package publish

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// A survey is the source at one moment. Visits use it at once.
type survey struct {
	at     time.Time
	log    *slog.Logger
	mirror *git.Mirror
	source Source
	goals  []goal
	// err says why the source could not be read. The goals then hold only the last known rules.
	err error

	// reading bounds the visits that read history, which takes a core and waits for no destination.
	reading *semaphore.Weighted
	// prefetches holds a *sync.Once for each move of a branch.
	prefetches sync.Map
	// ancestries holds what [survey.ancestry] has read, by tip.
	ancestries map[queue.SHA]map[queue.SHA]queue.SHA
	mu         sync.Mutex
}

func (p *pass) takeSurvey(ctx context.Context) (*survey, error) {
	repository, _, err := p.Store.Repository(ctx, p.lease.Repo)
	if err != nil {
		return nil, err
	}
	s := &survey{
		at: time.Now(), log: p.Log.With("repository", repository.FullName()),
		mirror:  p.Mirrors.Open(git.PublishingNameOf(repository.ID), git.RemoteOf(p.GitHub.Repo(repository.Repository))),
		reading: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))), ancestries: map[queue.SHA]map[queue.SHA]queue.SHA{},
	}
	rules, _ := config.Parse(repository.Ledger.Rules.Text) // should this version refuse them, nothing is published
	var refs git.Refs
	if s.source, s.err = ReadSource(ctx, p.GitHub, repository.Repository); s.err == nil {
		refs, s.err = s.mirror.Refs(ctx)
	}
	if s.err == nil {
		rules, s.err = s.rulesAt(ctx, refs.Branches[s.source.DefaultBranch], rules)
	}
	if s.err != nil {
		refs = git.Refs{}
	}
	for _, rule := range rules.Publications() {
		s.goals = append(s.goals, newGoal(rule, refs, s.source.DefaultBranch))
	}
	return s, ctx.Err()
}

// stale reports whether a long pass should look again, though it has heard no news.
func (s *survey) stale(period time.Duration) bool {
	const afterFailure = 5 * time.Second
	age := time.Since(s.at)
	return age > period || s.err != nil && age > afterFailure
}

// rulesAt reads the rules at the default branch's tip, or gives the last good ones. The queue's copy may
// be older than the tip, and a commit that ends a publication must not be published itself.
func (s *survey) rulesAt(ctx context.Context, tip queue.SHA, last config.File) (config.File, error) {
	if tip == "" {
		return last, fmt.Errorf("%w: %s", git.ErrNoBranch, s.source.DefaultBranch)
	}
	file, _, err := s.mirror.ReadFirst(ctx, tip, config.RulesPaths, config.MaxRulesSize)
	if err != nil {
		return last, fmt.Errorf("read the rules: %w", err)
	}
	rules, problem := state.ParseRules(file)
	if problem != nil {
		rules = last
	}
	return rules, nil
}

// read calls use with the mirror's objects, which include the source's that it needs.
func (s *survey) read(ctx context.Context, needs []queue.SHA, use func(*git.Objects) error) error {
	if err := s.reading.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.reading.Release(1)
	return s.mirror.Objects(ctx, needs, use)
}

// prefetch fetches the files that a move of a branch brings to all destinations, in one request.
func (s *survey) prefetch(ctx context.Context, from, to queue.SHA) {
	once, _ := s.prefetches.LoadOrStore(from+to, new(sync.Once))
	once.(*sync.Once).Do(func() {
		var folders []string
		for _, g := range s.goals {
			folders = append(folders, g.rule.Path)
		}
		_ = s.mirror.FetchFiles(ctx, from, to, folders...) // each push fetches what it still lacks
	})
}

// ancestry is [git.Objects.FirstParents], read once for all destinations.
func (s *survey) ancestry(ctx context.Context, o *git.Objects, tip queue.SHA) (map[queue.SHA]queue.SHA, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ancestries[tip] == nil {
		parents, err := o.FirstParents(ctx, tip)
		if err != nil {
			return nil, err
		}
		s.ancestries[tip] = parents
	}
	return s.ancestries[tip], nil
}

// A goal is what one rule asks for.
type goal struct {
	rule config.Publication
	// branches start with the default one, since GitHub makes the first that a repository gets its default.
	branches []queue.Branch
	tips     map[queue.Branch]queue.SHA
	// tags are the source's, by their names in the destination.
	tags map[string]git.Tag
}

func newGoal(rule config.Publication, refs git.Refs, defaultBranch queue.Branch) goal {
	g := goal{rule: rule, tips: map[queue.Branch]queue.SHA{}, tags: map[string]git.Tag{}}
	for _, branch := range slices.Sorted(maps.Keys(refs.Branches)) {
		if !rule.Lists(string(branch), string(defaultBranch)) {
			continue
		}
		g.tips[branch] = refs.Branches[branch]
		if branch == defaultBranch {
			g.branches = slices.Insert(g.branches, 0, branch)
		} else {
			g.branches = append(g.branches, branch)
		}
	}
	for _, tag := range slices.Sorted(maps.Keys(refs.Tags)) {
		for _, name := range rule.TagNames(tag) {
			g.tags[name] = cmp.Or(g.tags[name], refs.Tags[tag])
		}
	}
	return g
}

func (g goal) digest() string {
	sum := sha256.Sum256(fmt.Append(nil, g.rule, g.tips, g.tags)) // maps are printed in order
	return hex.EncodeToString(sum[:16])
}
