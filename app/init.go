package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/setup"
	"github.com/submit-queue/submit-queue/queue"
)

// repositoryArgs name a repository and the way to reach it.
type repositoryArgs struct {
	Repository         string `arg:"" optional:"" name:"OWNER/REPO" help:"The repository. Default: the one that this clone's remote points at."`
	config.Credentials `embed:""`
	dataDirFlag        `embed:""`
}

// locate needs resolved credentials. A remote alone never decides where a token is sent.
func (a *repositoryArgs) locate(ctx context.Context, clone string) (location setup.Location, err error) {
	if a.Repository == "" {
		location, err = setup.RemoteLocation(ctx, clone)
	} else {
		location, err = setup.ParseLocation(a.Repository)
	}
	if err == nil && !location.On(a.GitHubURL) {
		err = fmt.Errorf("%s is on %s and not on %s; pass its server's address as --github-url, or name it as OWNER/REPO", location, location.Host, a.GitHubURL)
	}
	return location, err
}

func (a *repositoryArgs) app() (*github.App, error) {
	return github.NewApp(github.Options{URL: a.GitHubURL, AppID: queue.AppID(a.AppID), PrivateKey: []byte(a.PrivateKey)})
}

// open reads as the person if there is a token, else as the App if there is one, else as anybody.
func (a *repositoryArgs) open(ctx context.Context, clone string) (*github.Repo, error) {
	dataDir, err := a.dataDir()
	if err != nil {
		return nil, err
	}
	hasApp := a.Resolve(dataDir) == nil
	a.GitHubURL = cmp.Or(a.GitHubURL, "https://github.com")
	location, err := a.locate(ctx, clone)
	if err != nil {
		return nil, err
	}
	token := cmp.Or(os.Getenv("GH_TOKEN"), os.Getenv("GITHUB_TOKEN"))
	if token == "" && hasApp {
		app, err := a.app()
		if err != nil {
			return nil, err
		}
		if repository, err := app.FindRepository(ctx, location.Owner, location.Name); err == nil {
			return app.Repo(repository), nil
		}
	}
	user, err := github.NewUser(a.GitHubURL, token)
	if err != nil {
		return nil, err
	}
	repo, err := user.FindRepo(ctx, location.Owner, location.Name)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", location, err)
	}
	return repo, nil
}

type initCmd struct {
	Output         string           `short:"o" placeholder:"FILE" help:"Where to write, or - for standard output. Default: .github/submit-queue.yaml at the top of this clone."`
	Force          bool             `help:"Replace a rules file that exists."`
	Diff           bool             `help:"Print only the change to the CI trigger, for git apply, and write nothing."`
	Admission      *config.Approver `enum:"labels,reviews" help:"What approves a pull request: labels or reviews. Default: labels where Prow's are in use, else reviews."`
	repositoryArgs `embed:""`
}

// Run drafts a rules file from what the repository already does.
func (c *initCmd) Run(ctx context.Context, out streams) error {
	path, err := c.destination(ctx)
	if err != nil {
		return err
	}
	repo, err := c.open(ctx, ".")
	if err != nil {
		return withTokenAdvice(err)
	}
	var clone fs.FS
	if c.Repository == "" {
		clone = os.DirFS(setup.CloneRoot(ctx))
	}
	survey, err := setup.TakeSurvey(ctx, repo, clone)
	if err != nil {
		return withTokenAdvice(err)
	}
	if c.Admission != nil {
		survey.Admission = *c.Admission
	}
	draft, err := survey.Draft()
	if err != nil {
		return err
	}
	if path == "-" {
		return c.print(out, draft)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path, draft.Text, 0o644); err != nil {
		return err
	}
	explainDraft(out.Out, path, survey, draft, repo.Repository().FullName())
	return nil
}

// print leaves standard output to the rules, or to the diff.
func (c *initCmd) print(out streams, draft setup.Draft) error {
	for _, note := range draft.Notes {
		fmt.Fprintln(out.Err, note)
	}
	wanted, aside := string(draft.Text), draft.Diff
	if c.Diff {
		wanted, aside = draft.Diff, ""
	}
	if wanted == "" {
		aside = "There is no change to make to a workflow.\n"
	}
	_, err := io.WriteString(out.Out, wanted)
	fmt.Fprint(out.Err, aside)
	return err
}

// explainDraft says what was written, and what is left to do.
func explainDraft(out io.Writer, path string, survey setup.Survey, draft setup.Draft, name string) {
	if len(draft.Checks) == 0 {
		fmt.Fprintf(out, "Wrote %s, but found no check that %s always runs. Name one under checks.queue.\n", path, name)
	} else {
		fmt.Fprintf(out, "Wrote %s. Candidates must pass %q.\n", path, draft.Checks)
	}
	if survey.Admission == config.ByReviews {
		fmt.Fprintln(out, "Reviews approve a pull request, and the auto-merge button or /queue asks for the queue.")
	} else {
		fmt.Fprintln(out, "The labels lgtm and approved queue a pull request. For reviews in their place, pass --admission=reviews.")
	}
	steps := draft.Notes
	if draft.Diff != "" {
		steps = append(steps, "Make CI run on candidates with the diff below. Every job of those workflows will run there,\n"+
			"     so first guard any that deploys. At the top of the clone: submit-queue init --diff | git apply --allow-empty")
	}
	steps = append(steps, fmt.Sprintf("Merge the changes into %s by hand.", survey.Branch))
	fmt.Fprintln(out, "\nNext:")
	for i, step := range slices.Concat(steps, draft.Settings, []string{"Run: submit-queue doctor --build " + name}) {
		fmt.Fprintf(out, "  %d. %s\n", i+1, step)
	}
	if draft.Diff != "" {
		fmt.Fprint(out, "\n", draft.Diff)
	}
}

// destination keeps the spelling of a rules file that exists, so that a clone never has two.
func (c *initCmd) destination(ctx context.Context) (string, error) {
	paths := []string{c.Output}
	switch {
	case c.Output == "-", c.Diff:
		return "-", nil
	case c.Output == "":
		root := setup.CloneRoot(ctx)
		paths = nil
		for _, path := range config.RulesPaths {
			paths = append(paths, filepath.Join(root, path))
		}
	}
	for _, path := range paths {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if !c.Force {
			return "", fmt.Errorf("%s exists; pass --force to replace it, or --output=- to see the draft", path)
		}
		return path, nil
	}
	return paths[0], nil
}

func withTokenAdvice(err error) error {
	_, limited := errors.AsType[*github.RateLimitError](err)
	_, refused := errors.AsType[*github.RefusedError](err)
	switch {
	case errors.Is(err, github.ErrMoved):
		return fmt.Errorf("%w; name it by its new OWNER/REPO", err)
	case limited, refused, errors.Is(err, github.ErrNotFound):
		return fmt.Errorf("%w; check the name, and set GH_TOKEN to a token that can read it", err)
	}
	return err
}
