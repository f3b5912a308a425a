// Package store keeps the server's state in SQLite or PostgreSQL, and hands out its work.
//
// Work is divided into lanes: two for each repository and one for the App. A lane's row in the
// database says whether it needs a run and who is running it. Between runs it has at most one
// River job, due at the earliest of its wake-up, timer, retry and resync:
//
//	wake     mark the lane dirty and, unless it is leased, make its job due now
//	claim    the job takes the lease, raises the epoch and clears the mark
//	release  give up the lease and schedule the next job: at once if the lane is dirty again
//
// Each step is one transaction that holds the row's lock, so no wake-up falls between two runs.
// (River's unique jobs would drop one that arrives during a run.) A lease that is not renewed
// expires, and the epoch then keeps its former holder from saving.
//
// # Adding a query
//
// One SQL text serves both databases, with $1 placeholders. Read from Store.reader with collect
// or records, and write inside Store.write. Pass times through millis, and users' text through
// text. A migration is a file of one name in both folders under migrations.
package store
