// Package store keeps the server's state in SQLite or PostgreSQL, and hands out its work.
//
// Work is divided into lanes: a few for each repository and one for the App. A lane's row in the
// database says whether it needs a run, when its timer is due, and who is running it. River hands
// each run to a replica that has room for it:
//
//	wake     mark the lane dirty and, unless it is leased, insert a job
//	claim    the job takes the lease, raises the epoch and clears the mark
//	release  give up the lease, and insert a job if the lane is dirty again, or else set its timer
//
// Each step is one transaction that holds the row's lock, so no wake-up falls between two runs.
// A timer that is due wakes its lane. A lease that is not renewed expires, and the epoch then
// keeps its former holder from saving.
//
// The row keeps what River cannot: its unique jobs drop an insert that arrives during a run, its
// scheduled jobs start seconds late, and it does not notice that a job's worker has died.
//
// # Adding a query
//
// One SQL text serves both databases, with $1 placeholders. Read from Store.reader with collect
// or records, and write inside Store.write. Pass times through millis, and users' text through
// text. A migration is a file of one name in both folders under migrations.
package store
