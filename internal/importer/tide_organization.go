package importer

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// maxRepositories bounds the work, since the file is read once for each.
const maxRepositories = 500

// anyOther is a name that no repository can have, and so no setting is for.
const anyOther = "(any other)"

var errNoQueries = errors.New("tide.queries names no repository, so Tide merges nothing by this file; give the file that has the queries")

// importTideOrganization reads the file once for each repository that it names, and once for all
// others. So a repository gets the very rules that importing it alone would give.
func importTideOrganization(tree *yamlfile.Node, src Source) (Result, error) {
	tide := newDraft(tree, src).root.get("tide")
	queries := tide.get("queries").items()
	org, err := chooseOrganization(queries, src.Org)
	if err != nil {
		return Result{}, err
	}
	names := namedRepositories(tide, org)
	if len(names) > maxRepositories {
		return Result{}, fmt.Errorf("the file names more than %d repositories of %s; import each with --repo OWNER/REPO", maxRepositories, org)
	}
	var o organization
	for _, name := range append([]string{everyOther}, names...) {
		repo := tideRepo{org, name, org + "/" + name}
		if name == everyOther {
			repo = tideRepo{org, anyOther, org + "/" + anyOther}
		}
		covering := slices.DeleteFunc(slices.Clone(queries), func(query *value) bool { return !repo.in(query) })
		if !slices.ContainsFunc(covering, func(query *value) bool { return query.get("author").empty() }) {
			for _, query := range covering {
				o.losses = append(o.losses, query.loss("a repository where Tide merges only for some authors gets no queue", false))
			}
			o.unserved = append(o.unserved, name)
			continue
		}
		src.Repo = repo.full
		d := newDraft(tree, src)
		if err := readTide(d.root, d); err != nil {
			return Result{}, fmt.Errorf("%s: %w", repo.full, err)
		}
		d.root.loseUnread()
		if err := o.add(name, d); err != nil {
			return Result{}, fmt.Errorf("%s: %w", repo.full, err)
		}
	}
	if o.members == nil {
		return Result{}, fmt.Errorf("in %s Tide merges only for some authors; write the rules by hand", org)
	}
	rules, err := o.finish()
	if err != nil {
		return Result{}, err
	}
	header := fmt.Sprintf("# Imported from Tide, for %s in %s/%s.\n", config.OrganizationPaths[0], org, config.OrganizationRepository)
	const note = "Every repository under \"repositories\" gets a queue once this is merged. To move one at a time, start that list empty."
	return Result{"Tide", header + rules, inOrder(o.losses), append([]string{note}, o.notes...)}, nil
}

// githubName matches the name of an account or a repository.
var githubName = regexp.MustCompile(`^[\w.-]+$`)

// chooseOrganization gives the one that was asked for, or else the only one that the queries name.
func chooseOrganization(queries []*value, asked string) (string, error) {
	var named []string
	for _, query := range queries {
		for _, name := range slices.Concat(query.get("orgs").texts(), query.get("repos").texts()) {
			org, _, _ := strings.Cut(name, "/")
			named = append(named, org)
		}
	}
	orgs := distinctNames(named)
	i := slices.IndexFunc(orgs, func(org string) bool { return strings.EqualFold(org, asked) })
	switch {
	case len(orgs) == 0:
		return "", errNoQueries
	case i >= 0:
		return orgs[i], nil
	case asked != "":
		return "", fmt.Errorf("no query of Tide's covers %s; choose one of these with --org:\n  %s", strconv.Quote(asked), strings.Join(orgs, "\n  "))
	case len(orgs) > 1:
		return "", fmt.Errorf("the file serves several organizations; choose one of these with --org, or a repository with --repo:\n  %s", strings.Join(orgs, "\n  "))
	default:
		return orgs[0], nil
	}
}

// namedRepositories lists those of an organization for which the file may have settings of their own.
func namedRepositories(tide *value, org string) []string {
	var full, names []string
	for _, query := range tide.get("queries").items() {
		full = append(append(full, query.get("repos").texts()...), query.get("excludedRepos").texts()...)
	}
	for _, section := range []string{"merge_method", "batch_size_limit", "merge_commit_template"} {
		for _, entry := range tide.get(section).entries() {
			repo, _, _ := strings.Cut(entry.key, "@")
			full = append(full, repo)
		}
	}
	for _, repo := range full {
		if owner, name, _ := strings.Cut(repo, "/"); strings.EqualFold(owner, org) {
			names = append(names, name)
		}
	}
	contexts := pick(tide.get("context_options").get("orgs"), org).get("repos")
	for _, entry := range slices.Concat(pick(tide.get("merge_method"), org).entries(), contexts.entries()) {
		names = append(names, entry.key)
	}
	return distinctNames(names)
}

// distinctNames sorts names, without repeats in any letter case, and without those that GitHub would refuse.
func distinctNames(names []string) (distinct []string) {
	spelling := map[string]string{}
	for _, name := range slices.Backward(names) {
		if githubName.MatchString(name) {
			spelling[strings.ToLower(name)] = name
		}
	}
	for _, key := range slices.Sorted(maps.Keys(spelling)) {
		distinct = append(distinct, spelling[key])
	}
	return distinct
}
