package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

const liveCandidates = `SELECT record FROM candidates WHERE repo_id = $1 AND NOT settled ORDER BY id`

// Read returns a repository's state as of one moment. It is empty if the repository is unknown.
func (s *Store) Read(ctx context.Context, repo queue.RepoID) (state.Records, error) {
	var live state.Records
	err := s.view(ctx, func(q querier) (err error) {
		if live.Repository, _, err = repository(ctx, q, repo); err != nil {
			return err
		}
		if live.Queues, err = records[state.Queue](ctx, q, `SELECT record FROM queues WHERE repo_id = $1`, repo); err != nil {
			return err
		}
		if live.Pulls, err = records[state.Pull](ctx, q, `SELECT record FROM pulls WHERE repo_id = $1 AND NOT settled ORDER BY number`, repo); err != nil {
			return err
		}
		live.Candidates, err = records[state.Candidate](ctx, q, liveCandidates, repo)
		return err
	})
	if err != nil {
		return state.Records{}, fmt.Errorf("load repository %d: %w", repo, err)
	}
	// The databases do not agree on the order of text.
	slices.SortFunc(live.Queues, func(a, b *state.Queue) int { return cmp.Compare(a.Branch, b.Branch) })
	return live, nil
}

// Load returns the repository's state, and notes it so that Save can skip what has not changed.
func (l *Lease) Load(ctx context.Context) (state.Records, error) {
	live, err := l.store.Read(ctx, l.Repo)
	if err != nil {
		return state.Records{}, err
	}
	return live, l.note(Change{Ledger: &live.Repository.Ledger, Queues: live.Queues, Pulls: live.Pulls, Candidates: live.Candidates})
}

// Pull returns the record of a pull request, settled or not, or nil if there is none.
func (l *Lease) Pull(ctx context.Context, number queue.Number) (*state.Pull, error) {
	pull, err := record[state.Pull](ctx, l.store.reader, `SELECT record FROM pulls WHERE repo_id = $1 AND number = $2`, l.Repo, number)
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", number, err)
	}
	if pull == nil {
		return nil, nil
	}
	return pull, l.note(Change{Pulls: []*state.Pull{pull}})
}

// Built reports whether some candidate of the repository, settled or not, has this commit.
func (l *Lease) Built(ctx context.Context, commit queue.SHA) (bool, error) {
	built, err := exists(ctx, l.store.reader, `SELECT 1 FROM candidates WHERE repo_id = $1 AND commit_sha = $2`, l.Repo, text(commit))
	if err != nil {
		return false, fmt.Errorf("look for a candidate at %s: %w", commit.Short(), err)
	}
	return built, nil
}
