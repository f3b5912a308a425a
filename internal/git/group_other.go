//go:build !unix

package git

import "os/exec"

// killAsGroup does nothing without process groups: git's children end when their pipes close.
func killAsGroup(*exec.Cmd) {}
