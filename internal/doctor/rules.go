package doctor

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/setup"
	"github.com/submit-queue/submit-queue/queue"
)

const mendFix = `Mend it until "submit-queue check-config" passes, and merge that by hand.`

// fetchRules returns the file that the server would read, or nil if there is none.
func fetchRules(ctx context.Context, r *reporter, repo *github.Repo, paths []string) (*setup.RulesFile, error) {
	found, err := setup.FetchRules(ctx, repo, paths)
	if len(found) == 0 {
		return nil, err
	}
	for _, ignored := range found[1:] {
		r.add(Warn, "Delete it.", "%s is ignored, because %s comes first", ignored.Path, found[0].Path)
	}
	return &found[0], nil
}

// sharedRules are an organization's.
type sharedRules struct {
	config.Organization
	// source is the repository that would hold them, or nil if the App reaches none.
	source *github.Repo
}

// checkOrganization reads the organization's rules, of which it says nothing if there are none.
func checkOrganization(ctx context.Context, r *reporter, app *github.App, owner queue.Login) (sharedRules, error) {
	r.begin("organization")
	var shared sharedRules
	repository, err := app.FindRepository(ctx, owner, config.OrganizationRepository)
	if errors.Is(err, github.ErrNotFound) || errors.Is(err, github.ErrMoved) {
		return shared, nil
	} else if err != nil {
		return shared, err
	}
	shared.source = app.Repo(repository)
	file, err := fetchRules(ctx, r, shared.source, config.OrganizationPaths)
	if err != nil {
		return shared, err
	} else if file == nil {
		return shared, checkMisplaced(ctx, r, shared.source)
	}
	if shared.Organization, err = config.ParseOrganization(file.Text); err != nil {
		return shared, r.stop(mendFix, "%s in %s is not valid:\n%v", file.Path, repository.FullName(), err)
	}
	r.pass("%s in %s is valid", file.Path, repository.FullName())
	return shared, nil
}

// checkMisplaced looks at the root of .github, which is how the file's path is easily read.
func checkMisplaced(ctx context.Context, r *reporter, repo *github.Repo) error {
	source := repo.Repository()
	files, err := repo.Files(ctx, "", string(source.DefaultBranch))
	for _, right := range config.OrganizationPaths {
		if wrong := path.Base(right); slices.Contains(files, wrong) {
			r.add(Fail, "Move it to "+right+" in that repository.", "%s at the root of %s is not read, so its rules do not hold", wrong, source.FullName())
		}
	}
	return err
}

// checkSource makes sure that not every writer of .github can set the rules of all repositories.
func checkSource(ctx context.Context, r *reporter, repo *github.Repo, owner queue.Login) error {
	r.begin(".github")
	if repo == nil {
		r.pass("the App reaches no %s/%s, so only each repository's own rules are examined; a server that once reached it keeps its last rules", owner, config.OrganizationRepository)
		return nil
	}
	source := repo.Repository()
	p, err := repo.Protection(ctx, source.DefaultBranch)
	if err != nil && !errors.Is(err, github.ErrNotFound) { // an empty one has no branch to protect
		return err
	}
	if !p.PullRequest && !p.Locked && len(p.Checks)+len(p.Barred) == 0 && !source.Archived {
		r.add(Fail, "Require pull requests on that branch.",
			"%s of %s is unprotected, so anyone who can push there sets every repository's rules", source.DefaultBranch, source.FullName())
	}
	r.pass("%s of %s is protected", source.DefaultBranch, source.FullName())
	return nil
}

// checkRules reads the rules of a repository, and returns the branch to examine under them.
func checkRules(ctx context.Context, r *reporter, repo *github.Repo, shared sharedRules, opts Options) (target, error) {
	r.begin("rules")
	repository := repo.Repository()
	main := repository.DefaultBranch
	t := target{repo: repo, branch: cmp.Or(opts.Branch, main)}
	found, err := fetchRules(ctx, r, repo, config.RulesPaths)
	if err != nil {
		return t, err
	}
	var own config.File
	if found != nil {
		if own, err = config.Parse(found.Text); err != nil {
			return t, r.stop(mendFix, "%s is not valid:\n%v", found.Path, err)
		}
	}
	if t.excluded = found == nil && !shared.Lists(repository.Name, opts.OptIn); t.excluded {
		r.add(Fail, `Add `+config.RulesPaths[0]+`, or list it under "repositories" in the organization's rules.`,
			"%s has not opted in, so the server leaves it alone", repository.FullName())
	}
	file := shared.Under(repository.Name, own)
	if err := file.Contradiction(); err != nil {
		r.add(Fail, `Run "submit-queue check-config --repo" to see which file sets each key.`, "%v", err)
	}
	if !file.Serves(string(t.branch), string(main)) {
		r.add(Fail, `Add it under "branches" in the rules file, or examine another with --branch.`, "%s has no queue", t.branch)
	}
	t.gate = queue.Gate{Rules: file.For(string(t.branch)), DefaultBranch: t.branch == main}
	switch {
	case found != nil:
		r.pass("%s is valid", found.Path)
	case shared.source != nil:
		r.pass("%s has no %s, so the organization's rules and the defaults apply", main, config.RulesPaths[0])
	default:
		r.pass("%s has no %s, so the defaults apply", main, config.RulesPaths[0])
	}
	return t, nil
}
