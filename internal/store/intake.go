package store

import (
	"context"
	"errors"
	"slices"

	"github.com/submit-queue/submit-queue/queue"
)

var errClosed = errors.New("the store is closed")

// Receive stores a delivery and wakes its lane, durably, before it returns. A repeated delivery
// has no effect and gives 0.
//
// An event for a repository that is not served waits until it is. If the repository is unknown,
// LaneApp is woken to find out about it.
func (s *Store) Receive(ctx context.Context, d Delivery) (EventID, error) {
	a := &arrival{Delivery: d, done: make(chan struct{})}
	select {
	case s.intake.arrivals <- a:
	case <-s.intake.stopping:
		return 0, errClosed
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	select {
	case <-a.done:
		return a.event, a.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// arrival is a delivery whose sender waits for it to be stored.
type arrival struct {
	Delivery
	event EventID
	err   error
	done  chan struct{}
}

// intake commits deliveries in groups: those that arrive during one commit share the next.
type intake struct {
	store             *Store
	arrivals          chan *arrival
	stopping, stopped chan struct{}
	// known holds repositories that have a record. Records are never deleted.
	known map[queue.RepoID]bool
}

func startIntake(s *Store) *intake {
	in := &intake{
		store:    s,
		arrivals: make(chan *arrival),
		stopping: make(chan struct{}),
		stopped:  make(chan struct{}),
		known:    map[queue.RepoID]bool{},
	}
	go func() {
		defer close(in.stopped)
		for {
			select {
			case first := <-in.arrivals:
				in.commit(in.gather(first))
			case <-in.stopping:
				return
			}
		}
	}()
	return in
}

func (in *intake) stop() {
	close(in.stopping)
	<-in.stopped
}

// gather adds the arrivals that are waiting already.
func (in *intake) gather(first *arrival) []*arrival {
	group := []*arrival{first}
	for len(group) < rowsPerStatement {
		select {
		case next := <-in.arrivals:
			group = append(group, next)
		default:
			return group
		}
	}
	return group
}

func (in *intake) commit(group []*arrival) {
	deliveries := make([]Delivery, len(group))
	for i, a := range group {
		deliveries[i] = a.Delivery
	}
	var events []EventID
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	err := in.store.writeNow(ctx, "store a delivery", func(tx *tx) (err error) {
		events, err = in.receive(tx, deliveries)
		return err
	})
	for i, a := range group {
		if a.err = err; err == nil {
			a.event = events[i]
		}
		close(a.done)
	}
}

func (in *intake) receive(tx *tx, deliveries []Delivery) ([]EventID, error) {
	keys := keysOf(deliveries)
	strangers, err := in.strangers(tx, keys)
	if err != nil {
		return nil, err
	}
	if len(strangers) > 0 {
		keys = append(keys, appLane)
	}
	lanes, err := tx.lockAll(keys...)
	if err != nil {
		return nil, err
	}
	events, err := tx.deliver(deliveries, lanes)
	if err != nil {
		return nil, err
	}
	for i, d := range deliveries {
		if events[i] != 0 && slices.Contains(strangers, d.Repo) {
			return events, tx.wake(lanes[appLane])
		}
	}
	return events, nil
}

// strangers returns those of the lanes' repositories that have no record.
func (in *intake) strangers(tx *tx, keys []laneKey) ([]queue.RepoID, error) {
	var strangers []queue.RepoID
	for _, key := range keys {
		if key == appLane || in.known[key.Repo] || slices.Contains(strangers, key.Repo) {
			continue
		}
		known, err := exists(tx.ctx, tx, `SELECT 1 FROM repositories WHERE id = $1`, key.Repo)
		if err != nil {
			return nil, err
		}
		if known {
			in.known[key.Repo] = true
		} else {
			strangers = append(strangers, key.Repo)
		}
	}
	return strangers, nil
}
