// Package queue makes the merge queue's decisions. It does no I/O and reads no clock, so equal
// inputs give equal answers.
//
// # Vocabulary
//
// A queue belongs to one branch, whose newest commit is its tip. A pull request's newest commit is
// its head. An [Approval] binds a required label to one head and one base. A [Gate] turns the
// [Record] of each pull request into its [Blocker] list; one that has none is an [Entry].
//
// A [Candidate] is a parent (the tip, or another candidate) plus a batch of entries. It has one CI
// run, which [Gate.Judge] reads. A candidate that passed and descends from the tip lands, with its
// ancestors. A head that the failed runs convict is ejected. A probe is a candidate with no batch,
// which shows whether the branch itself is green.
//
// # An example
//
// Pull requests 1, 2 and 3 are entries, and 2 breaks the build. [Plan] starts a candidate with all
// three, which fails. All are now suspects, so it starts smaller ones: 1 and 3 pass and land, while
// 2 keeps failing on a tip that is known to be green. Plan ejects 2, and names those runs.
package queue
