package app

import (
	"context"
	"fmt"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/setup"
	"github.com/submit-queue/submit-queue/queue"
)

// dataDirFlag is for commands that use the saved credentials and no database.
type dataDirFlag struct {
	DataDir string `env:"SUBMIT_QUEUE_DATA_DIR" placeholder:"DIR" help:"Folder of the saved credentials. Default: the user's state folder."`
}

func (f dataDirFlag) dataDir() (string, error) {
	storage := config.Storage{DataDir: f.DataDir}
	err := storage.Resolve()
	return storage.DataDir, err
}

type setupCmd struct {
	PublicURL   string `env:"SUBMIT_QUEUE_PUBLIC_URL" placeholder:"URL" help:"Where GitHub and people will reach the server. Required."`
	Org         string `placeholder:"LOGIN" help:"The organization that will own the App. Default: your own account."`
	Name        string `placeholder:"NAME" help:"The App's name, unique on GitHub. Default: submit-queue with a random ending."`
	Public      bool   `help:"Let outside collaborators sign in to the dashboard, and other accounts install the App. The server serves only those that it allows."`
	GitHubURL   string `env:"SUBMIT_QUEUE_GITHUB_URL" name:"github-url" default:"https://github.com" help:"Address of GitHub."`
	Listen      string `default:"127.0.0.1:0" placeholder:"ADDR" help:"Address of the page that you open in your browser. Default: a free local port."`
	Force       bool   `help:"Replace credentials that are already saved."`
	dataDirFlag `embed:""`
}

// Run creates the App and says what to do next.
func (c setupCmd) Run(ctx context.Context, out streams) error {
	dataDir, err := c.dataDir()
	if err != nil {
		return err
	}
	app, err := setup.Register(ctx, setup.Options{
		GitHubURL: c.GitHubURL, PublicURL: c.PublicURL, Organization: queue.Login(c.Org), Name: c.Name,
		Public: c.Public, DataDir: dataDir, Force: c.Force, Listen: c.Listen,
	}, func(address string) {
		fmt.Fprintf(out.Out, "Open this address in a browser that is signed in to GitHub:\n\n  %s\n\n", address)
	})
	if err != nil {
		return err
	}
	folder := ""
	if c.DataDir != "" {
		folder = fmt.Sprintf(" --data-dir %q", c.DataDir)
	}
	fmt.Fprintf(out.Out, `Created the App %[1]q (id %[2]d) and saved its credentials in %[3]s.

Next:
  1. Install it:        %[4]s
  2. Start the server:  submit-queue serve%[5]s --public-url %[6]s
  3. Write the rules:   submit-queue init%[5]s
  4. Check it all:      submit-queue doctor%[5]s OWNER/REPO

The server leaves a repository alone until it has rules. SUBMIT_QUEUE_OPT_IN=false serves them all.
`, app.Name, app.ID, config.CredentialsFile(dataDir), github.InstallURL(app.URL), folder, strings.TrimRight(c.PublicURL, "/"))
	if !c.Public {
		fmt.Fprintln(out.Out, `
The App is private, so only its owner and that organization's members can sign in to the dashboard.
For outside collaborators, make it public under "Advanced" in its settings.`)
	}
	if app.WebhookSecret == "" {
		fmt.Fprintln(out.Err, "GitHub gave the App no webhook secret. Set one in its settings, and as SUBMIT_QUEUE_WEBHOOK_SECRET.")
	}
	return nil
}
