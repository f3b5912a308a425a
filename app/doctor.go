package app

import (
	"context"
	"fmt"
	"strings"

	"github.com/submit-queue/submit-queue/internal/doctor"
	"github.com/submit-queue/submit-queue/queue"
)

type doctorCmd struct {
	Branch         string   `placeholder:"NAME" help:"The branch to examine. Default: the default branch."`
	Build          bool     `help:"Push an empty commit to a candidate's branch, wait for CI, then delete the branch."`
	PublicURL      string   `env:"SUBMIT_QUEUE_PUBLIC_URL" placeholder:"URL" help:"The server's address, to compare with the App's webhook."`
	AllowAccounts  []string `env:"SUBMIT_QUEUE_ALLOW_ACCOUNTS" placeholder:"LOGIN" help:"The accounts that the server serves beside the App's owner."`
	repositoryArgs `embed:""`
}

// Run prints each finding as it is made, and fails if any would stop the queue.
func (c *doctorCmd) Run(ctx context.Context, out streams) error {
	dataDir, err := c.dataDir()
	if err != nil {
		return err
	}
	if err := c.Resolve(dataDir); err != nil {
		return err
	}
	location, err := c.locate(ctx, ".")
	if err != nil {
		return err
	}
	app, err := c.app()
	if err != nil {
		return err
	}
	counts := map[doctor.Level]int{}
	err = doctor.Examine(ctx, app, doctor.Options{
		Owner: location.Owner, Name: location.Name, Branch: queue.Branch(c.Branch), Build: c.Build,
		HasSecret: c.WebhookSecret != "", PublicURL: c.PublicURL, AllowAccounts: c.AllowAccounts,
	}, func(f doctor.Finding) {
		counts[f.Level]++
		indent := "\n" + strings.Repeat(" ", 19)
		fmt.Fprintf(out.Out, "%-5s %-12s %s\n", f.Level, f.Topic, strings.ReplaceAll(f.Text, "\n", indent))
		if f.Fix != "" {
			fmt.Fprintf(out.Out, "%18s %s\n", "fix:", f.Fix)
		}
	})
	switch {
	case err != nil:
		return err
	case counts[doctor.Fail] > 0:
		return fmt.Errorf("%s is not ready: mend what is marked %s and run this again", location, doctor.Fail)
	case counts[doctor.Warn] > 0:
		fmt.Fprintf(out.Out, "\nFound nothing that stops the queue of %s, but read the warnings.\n", location)
	default:
		fmt.Fprintf(out.Out, "\n%s is ready.\n", location)
	}
	return nil
}
