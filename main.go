// Command submit-queue is a merge queue for GitHub: it tests approved pull requests in batches
// and moves a branch only to commits that have passed.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/submit-queue/submit-queue/app"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean shutdown; a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(app.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
