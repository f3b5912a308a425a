package app

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

type sandboxCmd struct {
	Listen  string `default:"127.0.0.1:8081" placeholder:"ADDR" help:"Loopback address to serve on. Default: 127.0.0.1:8081."`
	Dir     string `required:"" placeholder:"DIR" help:"Folder for the repositories, the App's key and the file env."`
	Webhook string `default:"http://127.0.0.1:8080/webhook" placeholder:"URL" help:"Loopback URL that gets the App's deliveries. Default: http://127.0.0.1:8080/webhook."`
	CI      string `name:"ci" placeholder:"COMMAND" help:"Shell command to run in a checkout of each pushed commit, reported as the check ci."`
}

func (c *sandboxCmd) Run(ctx context.Context, out streams) error {
	s, err := sandbox.Start(ctx, sandbox.Options{Listen: c.Listen, Dir: c.Dir, Webhook: c.Webhook, CI: c.CI})
	if err != nil {
		return err
	}
	fmt.Fprintf(out.Out, "A local GitHub is at %s, with the repository acme/widgets.\n", s.URL())
	fmt.Fprintf(out.Out, "Point a server at it with: env $(cat %s) submit-queue serve\n", filepath.Join(c.Dir, "env"))
	<-ctx.Done()
	return s.Close()
}
