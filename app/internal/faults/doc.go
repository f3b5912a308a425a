// Package faults holds the tests and benchmarks that run real "submit-queue serve" processes
// against the sandbox: a storm of faults with an auditor, replicas that die or hang, and load.
//
// They build the binary and need Linux, so only the auditor's own tests run by default.
// docs/testing.md gives the commands for the rest.
package faults
