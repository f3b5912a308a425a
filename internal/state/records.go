// Package state holds the records that the store keeps, and the decisions that need nothing but
// them and the time. It does no I/O and reads no clock.
package state

// Records are all that is live in one repository.
type Records struct {
	Repository Repository
	// Queues are in order of branch.
	Queues []*Queue
	// Pulls and Candidates are those that are not Settled, by number and by id.
	Pulls      []*Pull
	Candidates []*Candidate
}
