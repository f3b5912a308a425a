package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// ServedRepositories returns the repositories that are served and not excluded, by name and with no
// ledgers. Where a deleted one has not yet been noticed, its successor comes first.
func (s *Store) ServedRepositories(ctx context.Context) ([]*state.Repository, error) {
	found, err := records[state.Repository](ctx, s.reader, `SELECT record FROM repositories WHERE served AND NOT excluded`)
	if err != nil {
		return nil, fmt.Errorf("read repositories: %w", err)
	}
	slices.SortFunc(found, func(a, b *state.Repository) int {
		return cmp.Or(strings.Compare(strings.ToLower(a.FullName()), strings.ToLower(b.FullName())), cmp.Compare(b.ID, a.ID))
	})
	return found, nil
}

// Outline is a repository's State without its pull requests, which cost the most to read.
type Outline struct {
	Repository state.Repository
	Queues     []*state.Queue
	Candidates []*state.Candidate
	// Open counts the open pull requests of each queue at each stage.
	Open map[queue.Branch]map[state.Stage]int
}

// Outline returns a repository's outline as of one moment.
func (s *Store) Outline(ctx context.Context, repo queue.RepoID) (Outline, error) {
	o := Outline{Open: map[queue.Branch]map[state.Stage]int{}}
	type tally struct {
		branch queue.Branch
		stage  state.Stage
		count  int
	}
	var tallies []tally
	err := s.view(ctx, func(q querier) (err error) {
		if o.Repository, _, err = repository(ctx, q, repo); err != nil {
			return err
		}
		if o.Queues, err = records[state.Queue](ctx, q, `SELECT record FROM queues WHERE repo_id = $1`, repo); err != nil {
			return err
		}
		if o.Candidates, err = records[state.Candidate](ctx, q, liveCandidates, repo); err != nil {
			return err
		}
		tallies, err = collect(ctx, q, func(rows *sql.Rows) (t tally, err error) {
			err = rows.Scan(&t.branch, &t.stage, &t.count)
			return t, err
		}, `SELECT queue, stage, COUNT(*) FROM pulls WHERE repo_id = $1 AND NOT settled AND state = 'open' GROUP BY queue, stage`, repo)
		return err
	})
	if err != nil {
		return Outline{}, fmt.Errorf("outline repository %d: %w", repo, err)
	}
	for _, t := range tallies {
		if o.Open[t.branch] == nil {
			o.Open[t.branch] = map[state.Stage]int{}
		}
		o.Open[t.branch][t.stage] = t.count
	}
	slices.SortFunc(o.Queues, func(a, b *state.Queue) int { return cmp.Compare(a.Branch, b.Branch) })
	return o, nil
}

// Decoded remembers pull requests' records by their stored text. Decoding them is most of the cost
// of showing a long queue, and few change between two views. It is safe for concurrent use.
type Decoded struct {
	pulls *lru.Cache[digest, *state.Pull]
}

// NewDecoded returns a Decoded that keeps the 5,000 records last used.
func NewDecoded() Decoded {
	pulls, _ := lru.New[digest, *state.Pull](5000) // only a size below 1 fails
	return Decoded{pulls}
}

func (d Decoded) scan(rows *sql.Rows) (*state.Pull, error) {
	var stored sql.RawBytes
	if err := rows.Scan(&stored); err != nil {
		return nil, err
	}
	key := digest(sha256.Sum256(stored))
	if p, ok := d.pulls.Get(key); ok {
		return p, nil
	}
	p := new(state.Pull)
	if err := json.Unmarshal(stored, p); err != nil {
		return nil, err
	}
	d.pulls.Add(key, p)
	return p, nil
}

// Browse is Read for one branch. The pull requests are shared with other callers, and must not be changed.
func (s *Store) Browse(ctx context.Context, repo queue.RepoID, branch queue.Branch, decoded Decoded) (state.Records, error) {
	var live state.Records
	err := s.view(ctx, func(q querier) (err error) {
		if live.Repository, _, err = repository(ctx, q, repo); err != nil {
			return err
		}
		if live.Queues, err = records[state.Queue](ctx, q, `SELECT record FROM queues WHERE repo_id = $1 AND branch = $2`, repo, text(branch)); err != nil {
			return err
		}
		const unsettled = ` WHERE repo_id = $1 AND queue = $2 AND NOT settled ORDER BY `
		if live.Pulls, err = collect(ctx, q, decoded.scan, `SELECT record FROM pulls`+unsettled+`number`, repo, text(branch)); err != nil {
			return err
		}
		live.Candidates, err = records[state.Candidate](ctx, q, `SELECT record FROM candidates`+unsettled+`id`, repo, text(branch))
		return err
	})
	if err != nil {
		return state.Records{}, fmt.Errorf("read a queue of repository %d: %w", repo, err)
	}
	return live, nil
}

// Pulls returns the records of those pull requests that have one, settled or not.
func (s *Store) Pulls(ctx context.Context, repo queue.RepoID, numbers ...queue.Number) (map[queue.Number]*state.Pull, error) {
	pulls := map[queue.Number]*state.Pull{}
	for some := range slices.Chunk(numbers, rowsPerStatement) {
		args := make([]any, 0, len(some)+1)
		for _, n := range some {
			args = append(args, n)
		}
		query := fmt.Sprintf(`SELECT record FROM pulls WHERE number IN %s AND repo_id = $%d`, placeholders(1, len(some)), len(some)+1)
		found, err := records[state.Pull](ctx, s.reader, query, append(args, repo)...)
		if err != nil {
			return nil, fmt.Errorf("read pull requests: %w", err)
		}
		for _, p := range found {
			pulls[p.Number] = p
		}
	}
	return pulls, nil
}

// Version is a short text that changes when a repository's live records do, whichever server
// saved them. It decodes nothing, so it is cheap enough to poll.
func (s *Store) Version(ctx context.Context, repo queue.RepoID) (string, error) {
	// Saving a row changes the sum of the times, and settling it the count.
	const saves = `SELECT COUNT(*) || ' ' || COALESCE(SUM(saved_at), 0) FROM `
	parts, err := collect(ctx, s.reader, func(rows *sql.Rows) (part string, err error) {
		err = rows.Scan(&part)
		return part, err
	}, `SELECT record || ledger FROM repositories WHERE id = $1 AND served
		UNION ALL SELECT record FROM queues WHERE repo_id = $1
		UNION ALL SELECT record FROM publishing WHERE repo_id = $1
		UNION ALL `+saves+`pulls WHERE repo_id = $1 AND NOT settled
		UNION ALL `+saves+`picks WHERE repo_id = $1 AND NOT settled
		UNION ALL `+saves+`candidates WHERE repo_id = $1 AND NOT settled`, repo)
	if err != nil {
		return "", fmt.Errorf("read the version of repository %d: %w", repo, err)
	}
	slices.Sort(parts)
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return hex.EncodeToString(sum[:8]), nil
}
