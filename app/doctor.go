package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/submit-queue/submit-queue/internal/doctor"
	"github.com/submit-queue/submit-queue/queue"
)

type doctorCmd struct {
	Branch         string   `placeholder:"NAME" help:"The branch to examine. Default: the default branch."`
	Build          bool     `help:"Push an empty commit to a candidate's branch, wait for CI, then delete the branch."`
	Org            string   `placeholder:"LOGIN" help:"Examine every repository of this organization that the App is installed on."`
	JSON           bool     `name:"json" help:"With --org, print JSON, which has the fixes too."`
	PublicURL      string   `env:"SUBMIT_QUEUE_PUBLIC_URL" placeholder:"URL" help:"The server's address, to compare with the App's webhook."`
	AllowAccounts  []string `env:"SUBMIT_QUEUE_ALLOW_ACCOUNTS" placeholder:"LOGIN" help:"The accounts that the server serves beside the App's owner."`
	repositoryArgs `embed:""`
}

// Validate makes a usage error of flags that cannot go together.
func (c *doctorCmd) Validate() error {
	switch {
	case c.Org != "" && (c.Repository != "" || c.Branch != "" || c.Build):
		return errors.New("OWNER/REPO, --branch and --build are for one repository, and --org is for all; keep one or the other")
	case c.Org == "" && c.JSON:
		return errors.New("--json needs --org")
	default:
		return nil
	}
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
	app, err := c.app()
	if err != nil {
		return err
	}
	opts := doctor.Options{
		Owner: queue.Login(c.Org), Branch: queue.Branch(c.Branch), Build: c.Build,
		HasSecret: c.WebhookSecret != "", OptIn: c.OptsIn(), PublicURL: c.PublicURL, AllowAccounts: c.AllowAccounts,
	}
	if c.Org != "" {
		return c.examineOrganization(ctx, app, opts, out)
	}
	location, err := c.locate(ctx, ".")
	if err != nil {
		return err
	}
	opts.Owner, opts.Name = location.Owner, location.Name
	counts := map[doctor.Level]int{}
	err = doctor.Examine(ctx, app, opts, func(f doctor.Finding) {
		counts[f.Level]++
		printFinding(out.Out, f)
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

func printFinding(w io.Writer, f doctor.Finding) {
	indent := "\n" + strings.Repeat(" ", 19)
	fmt.Fprintf(w, "%-5s %-12s %s\n", f.Level, f.Topic, strings.ReplaceAll(f.Text, "\n", indent))
	if f.Fix != "" {
		fmt.Fprintf(w, "%18s %s\n", "fix:", f.Fix)
	}
}
