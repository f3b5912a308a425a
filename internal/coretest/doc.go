// Package coretest tests the pure core as a whole, with no HTTP, git or database, and with time as an input.
//
// A world is a small model of GitHub, its people and its CI, and a server that carries facts from the
// model to the core and effects back, in the order that internal/reconcile does. Stories play one rule
// each. Random histories play everything at once, while an auditor that sees only the model checks the
// product's promises.
//
//	go test ./internal/coretest -run Random -histories 10000   # a longer search
//	go test ./internal/coretest -run Random -seed 42 -v        # one history, told in full
package coretest
