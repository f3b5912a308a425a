package doctor

import (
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
func (e *exam) fetchRules(ctx context.Context, repo *github.Repo, paths []string) (*setup.RulesFile, error) {
	found, err := setup.FetchRules(ctx, repo, paths)
	if len(found) == 0 {
		return nil, err
	}
	for _, ignored := range found[1:] {
		e.add(Warn, "Delete it.", "%s is ignored, because %s comes first", ignored.Path, found[0].Path)
	}
	return &found[0], nil
}

// checkOrganization reads the organization's rules, of which it says nothing if there are none.
func (e *exam) checkOrganization(ctx context.Context) error {
	repository, err := e.app.FindRepository(ctx, e.Owner, config.OrganizationRepository)
	if errors.Is(err, github.ErrNotFound) || errors.Is(err, github.ErrMoved) {
		return nil
	} else if err != nil {
		return err
	}
	e.source = e.app.Repo(repository)
	file, err := e.fetchRules(ctx, e.source, config.OrganizationPaths)
	if err != nil {
		return err
	} else if file == nil {
		return e.checkMisplaced(ctx)
	}
	if e.organization, err = config.ParseOrganization(file.Text); err != nil {
		return e.stop(mendFix, "%s in %s is not valid:\n%v", file.Path, repository.FullName(), err)
	}
	e.pass("%s in %s is valid", file.Path, repository.FullName())
	return nil
}

// checkMisplaced looks at the root of .github, which is how the file's path is easily read.
func (e *exam) checkMisplaced(ctx context.Context) error {
	source := e.source.Repository()
	files, err := e.source.Files(ctx, "", string(source.DefaultBranch))
	for _, right := range config.OrganizationPaths {
		if wrong := path.Base(right); slices.Contains(files, wrong) {
			e.add(Fail, "Move it to "+right+" in that repository.", "%s at the root of %s is not read, so its rules do not hold", wrong, source.FullName())
		}
	}
	return err
}

// checkSource makes sure that not every writer of .github can set the rules of all repositories.
func (e *exam) checkSource(ctx context.Context) error {
	if e.source == nil {
		e.pass("the App reaches no %s/%s, so only each repository's own rules are examined; a server that once reached it keeps its last rules", e.Owner, config.OrganizationRepository)
		return nil
	}
	source := e.source.Repository()
	p, err := e.source.Protection(ctx, source.DefaultBranch)
	if err != nil && !errors.Is(err, github.ErrNotFound) { // an empty one has no branch to protect
		return err
	}
	if !p.PullRequest && !p.Locked && len(p.Checks)+len(p.Barred) == 0 && !source.Archived {
		e.add(Fail, "Require pull requests on that branch.",
			"%s of %s is unprotected, so anyone who can push there sets every repository's rules", source.DefaultBranch, source.FullName())
	}
	e.pass("%s of %s is protected", source.DefaultBranch, source.FullName())
	return nil
}

func (e *exam) checkRules(ctx context.Context) error {
	repository := e.repo.Repository()
	main := repository.DefaultBranch
	found, err := e.fetchRules(ctx, e.repo, config.RulesPaths)
	if err != nil {
		return err
	}
	var own config.File
	if found != nil {
		if own, err = config.Parse(found.Text); err != nil {
			return e.stop(mendFix, "%s is not valid:\n%v", found.Path, err)
		}
	}
	if e.excluded = found == nil && !e.organization.Lists(repository.Name, e.OptIn); e.excluded {
		e.add(Fail, `Add `+config.RulesPaths[0]+`, or list it under "repositories" in the organization's rules.`,
			"%s has not opted in, so the server leaves it alone", repository.FullName())
	}
	file := e.organization.Under(repository.Name, own)
	if err := file.Contradiction(); err != nil {
		e.add(Fail, `Run "submit-queue check-config --repo" to see which file sets each key.`, "%v", err)
	}
	if !file.Serves(string(e.branch()), string(main)) {
		e.add(Fail, `Add it under "branches" in the rules file, or examine another with --branch.`, "%s has no queue", e.branch())
	}
	e.gate = queue.Gate{Rules: file.For(string(e.branch())), DefaultBranch: e.branch() == main}
	switch {
	case found != nil:
		e.pass("%s is valid", found.Path)
	case e.source != nil:
		e.pass("%s has no %s, so the organization's rules and the defaults apply", main, config.RulesPaths[0])
	default:
		e.pass("%s has no %s, so the defaults apply", main, config.RulesPaths[0])
	}
	return nil
}
