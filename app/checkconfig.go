package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/setup"
)

type checkConfigCmd struct {
	File               string `arg:"" optional:"" help:"The rules file, or - for standard input. Default: .github/submit-queue.yaml, then .yml."`
	Branch             string `placeholder:"NAME" help:"Print only the rules of this branch."`
	Repo               string `placeholder:"OWNER/REPO" help:"Print the rules that hold in this repository, and which file sets each. Reads GitHub, unless --org is given."`
	Org                string `placeholder:"FILE" help:"An organization's rules file, or -, to put beneath the repository's."`
	config.Credentials `embed:"" group:"To read GitHub as the App, without GH_TOKEN:"`
	dataDirFlag        `embed:"" group:"To read GitHub as the App, without GH_TOKEN:"`
}

// rulesFiles are the two files that make a repository's rules. One that is absent has no path.
type rulesFiles struct {
	// repository is its name without the owner, or "" for any.
	repository        string
	own, organization setup.RulesFile
}

// Validate makes a usage error of flags that cannot go together.
func (c *checkConfigCmd) Validate() error {
	if c.File == "-" && c.Org == "-" {
		return errors.New("only one file can come from standard input; name the other")
	}
	return nil
}

// Run validates the files as the server does, and prints the rules that would hold.
func (c *checkConfigCmd) Run(ctx context.Context, out streams) error {
	files, err := c.gather(ctx, out)
	if err != nil {
		return err
	}
	organization, organizationErr := config.ParseOrganization(files.organization.Text)
	own, ownErr := config.Parse(files.own.Text)
	file := organization.Under(files.repository, own)
	if organizationErr == nil && ownErr == nil {
		ownErr = file.Contradiction()
	}
	if files.own.Path == "" && ownErr != nil { // then its overrides contradict each other in this repository
		organizationErr, ownErr = ownErr, nil
	}
	if err := errors.Join(judge(out.Err, files.organization, organizationErr), judge(out.Err, files.own, ownErr)); err != nil {
		return err
	}
	files.printScope(out.Out, organization, file)
	branches := []string{c.Branch}
	if c.Branch == "" {
		branches = append(branches, file.Overridden()...)
	}
	for i, branch := range branches {
		if i > 0 {
			fmt.Fprintln(out.Out, "---")
		}
		if err := files.printRules(out.Out, file, branch); err != nil {
			return err
		}
	}
	return nil
}

// judge says that a file is valid, or returns its problems under its name.
func judge(w io.Writer, file setup.RulesFile, problems error) error {
	if problems != nil {
		return fmt.Errorf("%s is not valid:\n  %s", file.Path, strings.ReplaceAll(problems.Error(), "\n", "\n  "))
	}
	if file.Path != "" {
		fmt.Fprintf(w, "%s is valid.\n", file.Path)
	}
	return nil
}

// printScope says which repositories and branches have a queue.
func (f rulesFiles) printScope(w io.Writer, organization config.Organization, file config.File) {
	switch patterns := organization.Repositories(); {
	case f.own.Path != "":
	case f.repository == "" && patterns == nil:
		fmt.Fprintln(w, "# Repositories with a queue: those with a rules file and, unless SUBMIT_QUEUE_OPT_IN is on, all others")
	case f.repository == "":
		fmt.Fprintf(w, "# Repositories with a queue: those with a rules file, and %q\n", patterns)
	case !organization.Lists(f.repository, false):
		fmt.Fprintf(w, "# %s has no queue: it has no rules file, and the organization's does not list it.\n", f.repository)
	case !organization.Lists(f.repository, true):
		fmt.Fprintf(w, "# %s has no rules file and is not listed, so it has a queue only if SUBMIT_QUEUE_OPT_IN is off.\n", f.repository)
	}
	if f.repository == "" && f.organization.Path != "" {
		fmt.Fprintln(w, "# Overrides that name repositories are left out; --repo NAME shows them.")
	}
	served := "the default branch, release-*, release/*"
	if patterns := file.Branches(); patterns != nil {
		served = strings.Join(patterns, ", ")
	}
	fmt.Fprintf(w, "# Branches with a queue: %s\n", served)
}

func (f rulesFiles) printRules(w io.Writer, file config.File, branch string) error {
	text, err := file.YAML(branch, f.origin)
	if err != nil {
		return err
	}
	if branch != "" {
		fmt.Fprintf(w, "# Rules of %q\n", branch)
	}
	if file.For(branch).Checks.Queue == nil {
		fmt.Fprintln(w, "# checks.queue is not set, so the branch's required checks apply. With none, nothing merges.")
	}
	_, err = w.Write(text)
	return err
}

// origin names the place that sets a key, where a repository was asked about.
func (f rulesFiles) origin(o config.Origin) string {
	switch {
	case f.repository == "":
		return ""
	case o.Organization:
		return fmt.Sprint(f.organization.Path, ":", o.Line)
	default:
		return fmt.Sprint(f.own.Path, ":", o.Line)
	}
}

// gather reads the files that the flags name, and looks for the others here or on GitHub.
func (c *checkConfigCmd) gather(ctx context.Context, out streams) (f rulesFiles, err error) {
	own, organization := c.File, c.Org
	if organization == "" && isOrganizationFile(own) {
		own, organization = "", own
	} else if own == "" && (c.Repo == "" || organization != "") {
		own = firstPresent(config.RulesPaths)
	}
	f.repository = c.Repo[strings.LastIndex(c.Repo, "/")+1:]
	if c.File == "" && c.Org == "" && c.Repo == "" {
		if organization = firstPresent(config.OrganizationPaths); own != "" && organization != "" {
			f.repository = config.OrganizationRepository
		} else if own == "" && organization == "" {
			return f, fmt.Errorf("there is no %s here; run this at the top of a repository, or name the file", config.RulesPaths[0])
		}
	}
	if f.own, err = readRules(own, out.In); err != nil {
		return f, err
	}
	if f.organization, err = readRules(organization, out.In); err != nil || c.Repo == "" || organization != "" {
		return f, err
	}
	return c.fetch(ctx, f, out.Err)
}

// fetch adds what GitHub has: the organization's file and, unless one was given, the repository's.
func (c *checkConfigCmd) fetch(ctx context.Context, f rulesFiles, notes io.Writer) (rulesFiles, error) {
	args := repositoryArgs{Repository: c.Repo, Credentials: c.Credentials, dataDirFlag: c.dataDirFlag}
	repo, err := args.open(ctx, ".")
	if err == nil && f.own.Path == "" {
		f.own, err = fetchRules(ctx, repo, config.RulesPaths)
	}
	if err != nil {
		return f, withTokenAdvice(err)
	}
	f.repository, args.Repository = repo.Repository().Name, string(repo.Repository().Owner)+"/"+config.OrganizationRepository
	source, err := args.open(ctx, ".")
	if errors.Is(err, github.ErrNotFound) || errors.Is(err, github.ErrMoved) {
		fmt.Fprintf(notes, "There is no %s that you can read, so no rules of the organization's are included.\n", args.Repository)
		return f, nil
	} else if err == nil {
		f.organization, err = fetchRules(ctx, source, config.OrganizationPaths)
	}
	return f, withTokenAdvice(err)
}

func fetchRules(ctx context.Context, repo *github.Repo, paths []string) (setup.RulesFile, error) {
	found, err := setup.FetchRules(ctx, repo, paths)
	if len(found) == 0 {
		return setup.RulesFile{}, err
	}
	return setup.RulesFile{Path: repo.Repository().FullName() + "/" + found[0].Path, Text: found[0].Text}, nil
}

func isOrganizationFile(name string) bool {
	return slices.ContainsFunc(config.OrganizationPaths, func(path string) bool { return filepath.Base(path) == filepath.Base(name) })
}

// firstPresent gives the first of the paths that this folder has, or "".
func firstPresent(paths []string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return path
		}
	}
	return ""
}

// readRules reads enough of a file for the parser to accept or refuse it. The name "" is no file.
func readRules(name string, stdin io.Reader) (setup.RulesFile, error) {
	from := stdin
	switch name {
	case "":
		return setup.RulesFile{}, nil
	case "-":
		name = "standard input"
	default:
		f, err := os.Open(name)
		if err != nil {
			return setup.RulesFile{}, err
		}
		defer f.Close()
		from = f
	}
	text, err := io.ReadAll(io.LimitReader(from, config.MaxRulesSize+1))
	return setup.RulesFile{Path: name, Text: text}, err
}
