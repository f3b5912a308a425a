package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

type (
	// DeliveryID is GitHub's id for a delivery.
	DeliveryID = state.DeliveryID
	// EventID is the place of an event in the inbox.
	EventID = state.EventID
)

// Delivery is an event on its way to a lane.
type Delivery struct {
	// ID tells a repeated delivery from a new one. Without one, it is always new.
	ID      DeliveryID
	Lane    Lane
	Repo    queue.RepoID
	Payload []byte
}

// Event is a stored delivery.
type Event struct {
	ID       EventID
	Delivery DeliveryID
	Received time.Time
	Payload  []byte
}

// unconsumedEvents selects the events that wait in lane $1 of repository $2.
const unconsumedEvents = `FROM events WHERE lane = $1 AND repo_id = $2 AND NOT consumed`

// Events returns the lane's unconsumed events, oldest first.
func (l *Lease) Events(ctx context.Context) ([]Event, error) { return l.events(ctx, l.store.reader) }

func (l *Lease) events(ctx context.Context, q querier) ([]Event, error) {
	events, err := collect(ctx, q, func(rows *sql.Rows) (e Event, err error) {
		var received int64
		err = rows.Scan(&e.ID, &e.Delivery, &received, &e.Payload)
		e.Received = timeOf(received)
		return e, err
	}, `SELECT id, delivery, received_at, payload `+unconsumedEvents+` ORDER BY id`, l.key.Lane, l.Repo)
	if err != nil {
		return nil, fmt.Errorf("read events: %w", err)
	}
	return events, nil
}

// Decode reads the events of LaneQueue. One that cannot be read comes out with no kind, beside an error.
func Decode(stored []Event) ([]state.Event, error) {
	events := make([]state.Event, len(stored))
	var errs []error
	for i, row := range stored {
		e := &events[i]
		if err := json.Unmarshal(row.Payload, e); err != nil {
			*e, errs = state.Event{}, append(errs, fmt.Errorf("delivery %s: %w", row.Delivery, err))
		}
		e.ID, e.Delivery, e.Received = row.ID, row.Delivery, row.Received
	}
	return events, errors.Join(errs...)
}

// Consumed reports whether an event no longer waits for a worker.
func (s *Store) Consumed(ctx context.Context, id EventID) (bool, error) {
	waits, err := exists(ctx, s.reader, `SELECT 1 FROM events WHERE id = $1 AND NOT consumed`, id)
	if err != nil {
		return false, fmt.Errorf("read event %d: %w", id, err)
	}
	return !waits, nil
}

// Delivered is what is still known of a delivery once its payload may be gone.
type Delivered struct {
	Received time.Time
	Consumed bool
}

// Delivered looks a delivery up. It returns nil for one that never came, or has been pruned.
func (s *Store) Delivered(ctx context.Context, id DeliveryID) (*Delivered, error) {
	var d Delivered
	var received int64
	err := s.reader.QueryRowContext(ctx, `SELECT received_at, consumed FROM events WHERE delivery = $1`, text(id)).Scan(&received, &d.Consumed)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read a delivery: %w", err)
	}
	d.Received = timeOf(received)
	return &d, nil
}

func (d Delivery) key() laneKey { return keyOf(d.Lane, d.Repo) }

func keysOf(deliveries []Delivery) []laneKey {
	keys := make([]laneKey, len(deliveries))
	for i, d := range deliveries {
		keys[i] = d.key()
	}
	return keys
}

// deliver stores deliveries and wakes their lanes, which must be among those locked.
// It returns the id of each one's event, or 0 for a repeat.
func (t *tx) deliver(deliveries []Delivery, lanes map[laneKey]*laneRow) ([]EventID, error) {
	var ids []EventID
	for some := range slices.Chunk(deliveries, rowsPerStatement) {
		more, err := t.insertEvents(some)
		if err != nil {
			return nil, err
		}
		ids = append(ids, more...)
	}
	for i, d := range deliveries {
		if ids[i] == 0 {
			continue
		}
		if err := t.wake(lanes[d.key()]); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

func (t *tx) insertEvents(deliveries []Delivery) ([]EventID, error) {
	const columns = 5
	now := millis(time.Now())
	args := make([]any, 0, columns*len(deliveries))
	// first holds the place of each id's first delivery: the others repeat it.
	first := make(map[string]int, len(deliveries))
	for i, d := range deliveries {
		id := text(d.ID)
		if id == "" {
			id = rand.Text()
		}
		if _, repeated := first[id]; !repeated {
			first[id] = i
			args = append(args, id, string(d.Lane), int64(d.key().Repo), now, d.Payload)
		}
	}
	rows, err := t.QueryContext(t.ctx, `INSERT INTO events (delivery, lane, repo_id, received_at, payload)
		VALUES `+placeholders(len(first), columns)+` ON CONFLICT (delivery) DO NOTHING RETURNING id, delivery`, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	ids := make([]EventID, len(deliveries))
	for rows.Next() {
		var event EventID
		var delivery string
		if err := rows.Scan(&event, &delivery); err != nil {
			return nil, err
		}
		ids[first[delivery]] = event
	}
	return ids, rows.Err()
}

func (t *tx) consume(ids []EventID) error {
	for some := range slices.Chunk(ids, rowsPerStatement) {
		args := make([]any, len(some))
		for i, id := range some {
			args[i] = id
		}
		if err := t.exec(`UPDATE events SET consumed = TRUE, payload = NULL WHERE id IN `+placeholders(1, len(some)), args...); err != nil {
			return err
		}
	}
	return nil
}
