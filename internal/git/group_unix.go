//go:build unix

package git

import (
	"os/exec"
	"syscall"
)

// killAsGroup makes cancellation reach git's own children, which hold the connections.
// It also keeps a terminal's Ctrl-C away from a landing that the server means to finish.
func killAsGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
