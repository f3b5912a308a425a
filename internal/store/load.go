package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	livePulls      = `SELECT record FROM pulls WHERE repo_id = $1 AND NOT settled ORDER BY number`
	liveCandidates = `SELECT record FROM candidates WHERE repo_id = $1 AND NOT settled ORDER BY id`
)

// Read returns a repository's records as of one moment. They are empty if the repository is unknown.
func (s *Store) Read(ctx context.Context, repo queue.RepoID) (state.Records, error) {
	var live state.Records
	err := s.view(ctx, func(q querier) (err error) {
		if live, err = readQueues(ctx, q, repo); err == nil {
			live.Pulls, err = records[state.Pull](ctx, q, livePulls, repo)
		}
		return err
	})
	if err != nil {
		return state.Records{}, fmt.Errorf("load repository %d: %w", repo, err)
	}
	return live, nil
}

// readQueues reads all of a repository's records but its pull requests.
func readQueues(ctx context.Context, q querier, repo queue.RepoID) (live state.Records, err error) {
	if live.Repository, _, err = repository(ctx, q, repo); err != nil {
		return live, err
	}
	if live.Queues, err = records[state.Queue](ctx, q, `SELECT record FROM queues WHERE repo_id = $1`, repo); err != nil {
		return live, err
	}
	// The databases do not agree on the order of text.
	slices.SortFunc(live.Queues, func(a, b *state.Queue) int { return cmp.Compare(a.Branch, b.Branch) })
	live.Candidates, err = records[state.Candidate](ctx, q, liveCandidates, repo)
	return live, err
}

// LoadQueues returns the repository's records but for its pull requests, and notes them so that Save
// can skip what has not changed.
func (l *Lease) LoadQueues(ctx context.Context) (state.Records, error) {
	live, err := readQueues(ctx, l.store.reader, l.Repo)
	if err != nil {
		return state.Records{}, fmt.Errorf("load repository %d: %w", l.Repo, err)
	}
	return live, l.note(Edits{Ledger: &live.Repository.Ledger, Queues: live.Queues, Candidates: live.Candidates})
}

// LoadPulls does the same for the pull requests that are not settled.
func (l *Lease) LoadPulls(ctx context.Context) ([]*state.Pull, error) {
	pulls, err := records[state.Pull](ctx, l.store.reader, livePulls, l.Repo)
	if err != nil {
		return nil, fmt.Errorf("load the pull requests of repository %d: %w", l.Repo, err)
	}
	return pulls, l.note(Edits{Pulls: pulls})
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
	return pull, l.note(Edits{Pulls: []*state.Pull{pull}})
}

// Built reports whether some candidate of the repository, settled or not, has this commit.
func (l *Lease) Built(ctx context.Context, commit queue.SHA) (bool, error) {
	built, err := exists(ctx, l.store.reader, `SELECT 1 FROM candidates WHERE repo_id = $1 AND commit_sha = $2`, l.Repo, text(commit))
	if err != nil {
		return false, fmt.Errorf("look for a candidate at %s: %w", commit.Short(), err)
	}
	return built, nil
}
