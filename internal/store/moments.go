package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

const momentColumns = `at, kind, queue, pr, actor, subject, candidate_id, commit_sha, duration_ms`

// remember adds to a repository's history, whose times are to the millisecond.
func (t *tx) remember(repo queue.RepoID, moments []state.Moment) error {
	for _, m := range moments {
		err := t.exec(`INSERT INTO moments (repo_id, `+momentColumns+`) VALUES `+placeholders(1, 10),
			repo, millis(m.At), m.Kind, text(m.Queue), m.PR, text(m.Actor), text(m.Subject), m.Candidate, text(m.Commit), m.Duration.Milliseconds())
		if err != nil {
			return err
		}
	}
	return nil
}

// selectMoments returns the history that a clause such as "WHERE … ORDER BY at, id" selects.
func selectMoments(ctx context.Context, q querier, clause string, args ...any) ([]state.Moment, error) {
	found, err := collect(ctx, q, func(rows *sql.Rows) (m state.Moment, err error) {
		var at, duration int64
		err = rows.Scan(&at, &m.Kind, &m.Queue, &m.PR, &m.Actor, &m.Subject, &m.Candidate, &m.Commit, &duration)
		m.At, m.Duration = timeOf(at), time.Duration(duration)*time.Millisecond
		return m, err
	}, `SELECT `+momentColumns+` FROM moments `+clause, args...)
	if err != nil {
		return nil, fmt.Errorf("read history: %w", err)
	}
	return found, nil
}

// PullMoments returns what happened to a pull request, oldest first.
func (s *Store) PullMoments(ctx context.Context, repo queue.RepoID, pr queue.Number) ([]state.Moment, error) {
	return selectMoments(ctx, s.reader, `WHERE repo_id = $1 AND pr = $2 ORDER BY at, id`, repo, pr)
}

// PullCandidates returns the candidates that tested a pull request, settled or not, oldest first.
func (s *Store) PullCandidates(ctx context.Context, repo queue.RepoID, pr queue.Number) ([]*state.Candidate, error) {
	found, err := records[state.Candidate](ctx, s.reader, `SELECT c.record FROM candidate_pulls p
		JOIN candidates c ON c.repo_id = p.repo_id AND c.id = p.candidate_id
		WHERE p.repo_id = $1 AND p.pr = $2 ORDER BY p.candidate_id`, repo, pr)
	if err != nil {
		return nil, fmt.Errorf("read the candidates of %s: %w", pr, err)
	}
	return found, nil
}
