package app

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/submit-queue/submit-queue/app/internal/demo"
)

type demoCmd struct {
	Reviews bool   `xor:"story" help:"Show a team that uses reviews and the auto-merge button in place of labels."`
	Watch   bool   `xor:"story" help:"Keep pull requests coming until interrupted, and print the dashboard's address."`
	Listen  string `placeholder:"ADDR" help:"Loopback address for the dashboard of --watch. Default: a free port."`
}

// Validate refuses an address for a demo that ends before anyone could visit it.
func (c *demoCmd) Validate() error {
	if c.Listen != "" && !c.Watch {
		return errors.New("--listen needs --watch")
	}
	return nil
}

// Run plays the demo.
func (c *demoCmd) Run(ctx context.Context, out streams) error {
	// A reader that leaves early, such as head, must not kill the demo before it has cleaned up.
	broken := make(chan os.Signal, 1)
	signal.Notify(broken, syscall.SIGPIPE)
	defer signal.Stop(broken)
	options := demo.Options{Out: out.Out, Err: out.Err, Color: wantsColor(out.Out), Listen: c.Listen, Reviews: c.Reviews}
	play := demo.Run
	if c.Watch {
		play = demo.Watch
	}
	if err := play(ctx, options); !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

func wantsColor(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&fs.ModeCharDevice != 0
}
