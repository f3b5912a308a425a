package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// MomentID places a moment in history. Later ones have greater ids.
type MomentID int64

// Series selects one kind of moment on one branch, from some time on.
type Series struct {
	Repo   queue.RepoID
	Branch queue.Branch
	Kind   state.MomentKind
	Since  time.Time
}

const inSeries = `WHERE repo_id = $1 AND queue = $2 AND kind = $3 AND at >= $4`

func (s Series) args(more ...any) []any {
	return append([]any{s.Repo, text(s.Branch), s.Kind, millis(s.Since)}, more...)
}

// Latest returns the last moments of a series, newest first.
func (s *Store) Latest(ctx context.Context, series Series, limit int) ([]state.Moment, error) {
	return selectMoments(ctx, s.reader, inSeries+` ORDER BY at DESC, id DESC LIMIT $5`, series.args(limit)...)
}

// Span is a moment's time and duration.
type Span struct {
	At       time.Time
	Duration time.Duration
}

// Spans returns every span of a series, in no order. It reads only an index.
func (s *Store) Spans(ctx context.Context, series Series) ([]Span, error) {
	spans, err := collect(ctx, s.reader, func(rows *sql.Rows) (Span, error) {
		var at, duration int64
		err := rows.Scan(&at, &duration)
		return Span{timeOf(at), time.Duration(duration) * time.Millisecond}, err
	}, `SELECT at, duration_ms FROM moments `+inSeries, series.args()...)
	if err != nil {
		return nil, fmt.Errorf("read history: %w", err)
	}
	return spans, nil
}

// Total sums the moments of a series that share a subject.
type Total struct {
	Subject  string
	Count    int
	Duration time.Duration
	Last     time.Time
}

// Totals returns a total for each subject of a series, in no order.
func (s *Store) Totals(ctx context.Context, series Series) ([]Total, error) {
	totals, err := collect(ctx, s.reader, func(rows *sql.Rows) (t Total, err error) {
		var duration, last int64
		err = rows.Scan(&t.Subject, &t.Count, &duration, &last)
		t.Duration, t.Last = time.Duration(duration)*time.Millisecond, timeOf(last)
		return t, err
	}, `SELECT subject, COUNT(*), CAST(SUM(duration_ms) AS BIGINT), MAX(at) FROM moments `+inSeries+` GROUP BY subject`, series.args()...)
	if err != nil {
		return nil, fmt.Errorf("sum history: %w", err)
	}
	return totals, nil
}

// Excerpt selects a page of a branch's history.
type Excerpt struct {
	Repo   queue.RepoID
	Branch queue.Branch
	// Kinds must not be empty.
	Kinds []state.MomentKind
	// Before leaves out that moment and later ones, unless it is zero.
	Before MomentID
	Limit  int
}

// History returns a page of moments, newest first, and the Before of the next page, or zero.
func (s *Store) History(ctx context.Context, e Excerpt) (moments []state.Moment, next MomentID, err error) {
	var args []any
	for _, kind := range e.Kinds {
		args = append(args, kind)
	}
	n := len(args)
	// Joining the kind to nothing keeps SQLite from sorting every moment of those kinds.
	clause := fmt.Sprintf(`WHERE kind || '' IN %s AND repo_id = $%d AND queue = $%d AND id < $%d ORDER BY id DESC LIMIT $%d`,
		placeholders(1, n), n+1, n+2, n+3, n+4)
	args = append(args, e.Repo, text(e.Branch), cmp.Or(e.Before, math.MaxInt64))
	err = s.view(ctx, func(q querier) error {
		ids, err := collect(ctx, q, func(rows *sql.Rows) (id MomentID, err error) {
			err = rows.Scan(&id)
			return id, err
		}, `SELECT id FROM moments `+clause, append(args, e.Limit+1)...)
		if err != nil {
			return fmt.Errorf("read history: %w", err)
		}
		if len(ids) > e.Limit {
			next = ids[e.Limit-1]
		}
		moments, err = selectMoments(ctx, q, clause, append(args, e.Limit)...)
		return err
	})
	return moments, next, err
}
