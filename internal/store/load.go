package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/queue"
)

// State is all that is live in one repository.
type State struct {
	Repository Repository
	// Queues are in order of branch.
	Queues []*Queue
	// Pulls and Candidates are those that are not Settled, by number and by id.
	Pulls      []*Pull
	Candidates []*Candidate
}

const liveCandidates = `SELECT record FROM candidates WHERE repo_id = $1 AND NOT settled ORDER BY id`

// Read returns a repository's state as of one moment. It is empty if the repository is unknown.
func (s *Store) Read(ctx context.Context, repo queue.RepoID) (State, error) {
	var state State
	err := s.view(ctx, func(q querier) (err error) {
		if state.Repository, _, err = repository(ctx, q, repo); err != nil {
			return err
		}
		if state.Queues, err = records[Queue](ctx, q, `SELECT record FROM queues WHERE repo_id = $1`, repo); err != nil {
			return err
		}
		if state.Pulls, err = records[Pull](ctx, q, `SELECT record FROM pulls WHERE repo_id = $1 AND NOT settled ORDER BY number`, repo); err != nil {
			return err
		}
		state.Candidates, err = records[Candidate](ctx, q, liveCandidates, repo)
		return err
	})
	if err != nil {
		return State{}, fmt.Errorf("load repository %d: %w", repo, err)
	}
	// The databases do not agree on the order of text.
	slices.SortFunc(state.Queues, func(a, b *Queue) int { return cmp.Compare(a.Branch, b.Branch) })
	return state, nil
}

// Load returns the repository's state, and notes it so that Save can skip what has not changed.
func (l *Lease) Load(ctx context.Context) (State, error) {
	state, err := l.store.Read(ctx, l.Repo)
	if err != nil {
		return State{}, err
	}
	return state, l.note(Change{Ledger: &state.Repository.Ledger, Queues: state.Queues, Pulls: state.Pulls, Candidates: state.Candidates})
}

// Pull returns the record of a pull request, settled or not, or nil if there is none.
func (l *Lease) Pull(ctx context.Context, number queue.Number) (*Pull, error) {
	pull, err := record[Pull](ctx, l.store.reader, `SELECT record FROM pulls WHERE repo_id = $1 AND number = $2`, l.Repo, number)
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", number, err)
	}
	if pull == nil {
		return nil, nil
	}
	return pull, l.note(Change{Pulls: []*Pull{pull}})
}

// Built reports whether some candidate of the repository, settled or not, has this commit.
func (l *Lease) Built(ctx context.Context, commit queue.SHA) (bool, error) {
	built, err := exists(ctx, l.store.reader, `SELECT 1 FROM candidates WHERE repo_id = $1 AND commit_sha = $2`, l.Repo, text(commit))
	if err != nil {
		return false, fmt.Errorf("look for a candidate at %s: %w", commit.Short(), err)
	}
	return built, nil
}
