package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Edits are what one Save writes. A record that it leaves out stays as it is.
type Edits struct {
	Ledger     *state.Ledger
	Queues     []*state.Queue
	Pulls      []*state.Pull
	Candidates []*state.Candidate
	Picks      []*state.Picks
	Publishing *state.Publishing
	Consumed   []EventID
	Moments    []state.Moment
	// Send holds events for other lanes, which are woken.
	Send []Delivery
	// Veto, if set, is shown the lane's waiting events inside the transaction, while no other can
	// arrive. If it returns true, nothing is written.
	Veto func(waiting []Event) bool
}

// ErrVetoed says that a change was not saved because of an event that waits in the lane.
var ErrVetoed = errors.New("a waiting event vetoed the change")

// Save writes a change in one transaction, or returns ErrLeaseLost. It skips the records that are
// as they were loaded or last saved, and with nothing to write it does not touch the database.
func (l *Lease) Save(ctx context.Context, c Edits) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	changed, err := encode(c)
	if err != nil {
		return err
	}
	changed = slices.DeleteFunc(changed, func(r encoded) bool { return l.stored[r.key()] == r.digest })
	if len(changed)+len(c.Consumed)+len(c.Moments)+len(c.Send) == 0 && c.Veto == nil {
		return nil
	}
	// A commit that reports failure may have happened all the same.
	for _, r := range changed {
		delete(l.stored, r.key())
	}
	err = l.write(ctx, "save", keysOf(c.Send), func(tx *tx, lanes map[laneKey]*laneRow) error {
		if c.Veto != nil {
			if waiting, err := l.events(tx.ctx, tx); err != nil {
				return err
			} else if c.Veto(waiting) {
				return ErrVetoed
			}
		}
		for _, r := range changed {
			if err := r.put(tx, l.Repo, string(r.json)); err != nil {
				return err
			}
		}
		if err := tx.consume(c.Consumed); err != nil {
			return err
		}
		if err := tx.remember(l.Repo, c.Moments); err != nil {
			return err
		}
		_, err := tx.deliver(c.Send, lanes)
		return err
	})
	if err != nil {
		return err
	}
	for _, r := range changed {
		l.stored[r.key()] = r.digest
	}
	return nil
}

// SaveTrouble adds a trouble to the ledger as it is stored, and leaves the rest for the next Save.
func (l *Lease) SaveTrouble(ctx context.Context, trouble state.Trouble) error {
	stored, _, err := repository(ctx, l.store.reader, l.Repo)
	if err != nil {
		return err
	}
	stored.Ledger.Trouble, stored.Ledger.Rest = &trouble, nil
	return l.Save(ctx, Edits{Ledger: &stored.Ledger})
}

// MarkFlaked sets Flaked on a settled candidate and returns it, or nil if it has been pruned.
func (l *Lease) MarkFlaked(ctx context.Context, id queue.CandidateID) (*state.Candidate, error) {
	c, err := record[state.Candidate](ctx, l.store.reader, `SELECT record FROM candidates WHERE repo_id = $1 AND id = $2`, l.Repo, id)
	if err != nil {
		return nil, fmt.Errorf("load candidate %d: %w", id, err)
	}
	if c == nil {
		return nil, nil
	}
	c.Flaked = true
	if err := l.Save(ctx, Edits{Candidates: []*state.Candidate{c}}); err != nil {
		return nil, err
	}
	return c, nil
}

// note remembers records as being what the database holds.
func (l *Lease) note(c Edits) error {
	loaded, err := encode(c)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range loaded {
		l.stored[r.key()] = r.digest
	}
	return err
}

// storable is a record that Save can write.
type storable interface {
	key() recordKey
	// put stores the record's JSON, beside the columns that it is looked up by.
	put(tx *tx, repo queue.RepoID, record string) error
}

// recordKey tells the records of one repository apart. The ledger's is the zero value.
type recordKey struct {
	queue      queue.Branch
	pull       queue.Number
	candidate  queue.CandidateID
	picks      queue.Number
	publishing bool
}

type digest [sha256.Size]byte

type encoded struct {
	storable
	json   []byte
	digest digest
}

func encode(c Edits) ([]encoded, error) {
	all := make([]encoded, 0, 1+len(c.Queues)+len(c.Pulls)+len(c.Candidates)+len(c.Picks))
	if c.Ledger != nil {
		all = append(all, encoded{storable: (*ledgerRow)(c.Ledger)})
	}
	for _, q := range c.Queues {
		all = append(all, encoded{storable: (*queueRow)(q)})
	}
	for _, p := range c.Pulls {
		all = append(all, encoded{storable: (*pullRow)(p)})
	}
	for _, candidate := range c.Candidates {
		all = append(all, encoded{storable: (*candidateRow)(candidate)})
	}
	for _, p := range c.Picks {
		all = append(all, encoded{storable: (*picksRow)(p)})
	}
	if c.Publishing != nil {
		all = append(all, encoded{storable: (*publishingRow)(c.Publishing)})
	}
	for i, r := range all {
		data, err := json.Marshal(r.storable)
		if err != nil {
			return nil, fmt.Errorf("encode a %T: %w", r.storable, err)
		}
		all[i].json, all[i].digest = data, sha256.Sum256(data)
	}
	return all, nil
}

// The records, as rows of their tables.
type (
	ledgerRow    state.Ledger
	queueRow     state.Queue
	pullRow      state.Pull
	candidateRow state.Candidate
	picksRow     state.Picks
)

func (*ledgerRow) key() recordKey      { return recordKey{} }
func (q *queueRow) key() recordKey     { return recordKey{queue: q.Branch} }
func (p *pullRow) key() recordKey      { return recordKey{pull: p.Number} }
func (c *candidateRow) key() recordKey { return recordKey{candidate: c.ID} }

func (l *ledgerRow) put(tx *tx, repo queue.RepoID, record string) error {
	return tx.exec(`UPDATE repositories SET ledger = $2, excluded = $3 WHERE id = $1`, repo, record, l.Excluded)
}

func (q *queueRow) put(tx *tx, repo queue.RepoID, record string) error {
	return tx.exec(`INSERT INTO queues (repo_id, branch, record) VALUES ($1, $2, $3)
		ON CONFLICT (repo_id, branch) DO UPDATE SET record = excluded.record`, repo, text(q.Branch), record)
}

func (p *pullRow) put(tx *tx, repo queue.RepoID, record string) error {
	return tx.exec(`INSERT INTO pulls (repo_id, number, queue, stage, state, settled, saved_at, record)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (repo_id, number) DO UPDATE SET queue = excluded.queue, stage = excluded.stage, state = excluded.state,
			settled = excluded.settled, saved_at = excluded.saved_at, record = excluded.record`,
		repo, p.Number, text(p.Queue), p.Stage, p.State, p.Settled, millis(time.Now()), record)
}

func (c *candidateRow) put(tx *tx, repo queue.RepoID, record string) error {
	err := tx.exec(`INSERT INTO candidates (repo_id, id, queue, commit_sha, settled, saved_at, record)
		VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (repo_id, id) DO UPDATE SET commit_sha = excluded.commit_sha,
			settled = excluded.settled, saved_at = excluded.saved_at, record = excluded.record`,
		repo, c.ID, text(c.Queue), c.Commit, c.Settled, millis(time.Now()), record)
	if err != nil {
		return err
	}
	prs := slices.Clone(c.PRs)
	for _, member := range c.Batch {
		prs = append(prs, member.PR)
	}
	slices.Sort(prs)
	for some := range slices.Chunk(slices.Compact(prs), rowsPerStatement) {
		var args []any
		for _, pr := range some {
			args = append(args, repo, c.ID, pr)
		}
		err := tx.exec(`INSERT INTO candidate_pulls (repo_id, candidate_id, pr)
			VALUES `+placeholders(len(some), 3)+` ON CONFLICT DO NOTHING`, args...)
		if err != nil {
			return err
		}
	}
	return nil
}
