package state

import (
	"cmp"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// Effects carries the time into decisions, and carries out of them all that is not a change to a
// record. Writes to a pull request are in its record's Outbox.
type Effects struct {
	Now time.Time

	// These are stored together with the records.
	Moments  []Moment
	Consumed []EventID
	Picks    []PickRequest

	// Reread is what to read before deciding again.
	Reread Reread
	// Wake is when to decide again if nothing happens, or zero.
	Wake time.Time
	// Wait is set once a call has had to wait for GitHub's rate limits.
	Wait *Wait
}

// Reread asks for facts to be read again.
type Reread struct {
	// News is the inbox, and all that follows from it or from a new tip.
	News bool
	// Landing is a candidate that is about to land: all that the gate needs for it.
	Landing queue.CandidateID
	Pulls   []queue.Number
}

// Any reports whether there is anything to read.
func (r Reread) Any() bool { return r.News || r.Landing != 0 || len(r.Pulls) > 0 }

// Partial reports whether it leaves the news of other pull requests for later, as a landing does.
func (r Reread) Partial() bool { return r.Landing != 0 && !r.News }

// Record adds a moment to the history.
func (fx *Effects) Record(m Moment) {
	m.At = fx.Now
	fx.Moments = append(fx.Moments, m)
}

// RecordOf adds a moment to a pull request's history.
func (fx *Effects) RecordOf(pr *Pull, m Moment) {
	m.Queue, m.PR = cmp.Or(pr.Queue, pr.Base), pr.Number
	fx.Record(m)
}

// WakeAt asks for another pass at t, unless t is zero or an earlier one is due.
func (fx *Effects) WakeAt(t time.Time) {
	if !t.IsZero() && (fx.Wake.IsZero() || t.Before(fx.Wake)) {
		fx.Wake = t
	}
}

// Due reports whether t has come, and otherwise asks for a pass then.
func (fx *Effects) Due(t time.Time) bool {
	if fx.Now.Before(t) {
		fx.WakeAt(t)
		return false
	}
	return true
}
