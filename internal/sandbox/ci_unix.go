//go:build unix

package sandbox

import (
	"os/exec"
	"syscall"
)

// killWithChildren makes cancelling cmd end whatever it started too.
func killWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
