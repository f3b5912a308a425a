package app

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

type sandboxCmd struct {
	Listen  string `default:"127.0.0.1:8081" placeholder:"ADDR" help:"Loopback address to serve on. Default: 127.0.0.1:8081."`
	Dir     string `required:"" placeholder:"DIR" help:"Folder for the repositories, the App's key and the file env."`
	Webhook string `default:"http://127.0.0.1:8080/webhook" placeholder:"URL" help:"Loopback URL that gets the App's deliveries. Default: http://127.0.0.1:8080/webhook."`
	CI      string `name:"ci" placeholder:"COMMAND" help:"Shell command to run in a checkout of each pushed commit, reported as the check ci."`

	Hard            bool          `group:"Hardships" help:"Have github.com's limits, its ETags and its lag for new tokens. The flags below override each."`
	CallsPerHour    int           `group:"Hardships" placeholder:"N" help:"Primary limit, for REST and again for GraphQL."`
	WritesPerMinute int           `group:"Hardships" placeholder:"N" help:"Secondary limit on writes in a minute."`
	WritesPerHour   int           `group:"Hardships" placeholder:"N" help:"Secondary limit on writes in an hour."`
	PointsPerMinute int           `group:"Hardships" placeholder:"N" help:"Secondary limit on REST's points: one for a read, five for a write."`
	Concurrent      int           `group:"Hardships" placeholder:"N" help:"Secondary limit on calls in flight."`
	TokenETags      bool          `group:"Hardships" name:"token-etags" help:"Honour an ETag only with the token that it was given to."`
	TokenLag        time.Duration `group:"Hardships" placeholder:"DURATION" help:"Refuse a new token for this long."`
	TokenLife       time.Duration `group:"Hardships" placeholder:"DURATION" help:"How long a token lasts. Default: 1h."`
	Latency         time.Duration `group:"Hardships" placeholder:"DURATION" help:"Add this to each of the App's requests, git's too."`
	FailRate        float64       `group:"Hardships" placeholder:"SHARE" help:"Fail this share of the App's requests, such as 0.05."`
	Seed            uint64        `group:"Hardships" placeholder:"N" help:"Chooses which requests fail."`
}

func (c *sandboxCmd) hardships() sandbox.Hardships {
	h := sandbox.Hardships{
		CallsPerHour: c.CallsPerHour, WritesPerMinute: c.WritesPerMinute, WritesPerHour: c.WritesPerHour,
		PointsPerMinute: c.PointsPerMinute, Concurrent: c.Concurrent,
		TokenETags: c.TokenETags, TokenLag: c.TokenLag, TokenLife: c.TokenLife,
		Latency: c.Latency, FailRate: c.FailRate, Seed: c.Seed,
	}
	if c.Hard {
		return h.LikeGitHub()
	}
	return h
}

func (c *sandboxCmd) Run(ctx context.Context, out streams) error {
	s, err := sandbox.Start(ctx, sandbox.Options{Listen: c.Listen, Dir: c.Dir, Webhook: c.Webhook, CI: c.CI, Hardships: c.hardships()})
	if err != nil {
		return err
	}
	fmt.Fprintf(out.Out, "A local GitHub is at %s, with the repository acme/widgets.\n", s.URL())
	fmt.Fprintf(out.Out, "Point a server at it with: env $(cat %s) submit-queue serve\n", filepath.Join(c.Dir, "env"))
	<-ctx.Done()
	return s.Close()
}
