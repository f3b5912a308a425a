//go:build !unix

package sandbox

import "os/exec"

// killWithChildren does nothing where there are no process groups: cancelling ends only cmd.
func killWithChildren(*exec.Cmd) {}
