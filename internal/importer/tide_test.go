package importer

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/submit-queue/submit-queue/config"
)

func importOrganization(text string) (Result, error) {
	return Import(Source{Data: []byte(text), Org: "acme"})
}

func TestTideGivesAnOrganizationsRules(t *testing.T) {
	result, err := Import(Source{Data: []byte(sample(t, "tide-organization.yaml"))})
	if err != nil {
		t.Fatal(err)
	}
	got := result.Rules + result.Report()
	if *update {
		if err := os.WriteFile("testdata/tide-organization.yaml.want", []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(sample(t, "tide-organization.yaml.want"), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// wantSameAsAlone holds an organization's rules to giving each repository that they list what
// importing it alone does, and to reporting all that restricted merging there.
func wantSameAsAlone(t *testing.T, text string, result Result) {
	t.Helper()
	o, err := config.ParseOrganization([]byte(result.Rules))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, result.Rules)
	}
	for _, name := range []string{"widgets", "api", "docs", "site", "attic", "bumps", "unnamed"} {
		if !o.Lists(name, true) {
			continue
		}
		alone, err := Import(Source{Data: []byte(text), Repo: "acme/" + name})
		if err != nil {
			t.Fatalf("%s is listed, and alone gives: %v", name, err)
		}
		want, err := config.Parse([]byte(alone.Rules))
		if err != nil {
			t.Fatal(err)
		}
		got := o.Under(name, config.File{})
		for _, branch := range slices.Concat([]string{"main"}, got.Overridden(), want.Overridden()) {
			if diff := cmp.Diff(printedRules(t, want, branch), printedRules(t, got, branch)); diff != "" {
				t.Errorf("%s on %s (-alone +organization):\n%s", name, branch, diff)
			}
		}
		reported := slices.ContainsFunc(result.Losses, func(l Loss) bool { return strings.Contains(l.Why, "the same branches") })
		if !reflect.DeepEqual(got.Branches(), want.Branches()) && !reported {
			t.Errorf("%s silently gets the branches %q for %q", name, got.Branches(), want.Branches())
		}
		for _, loss := range alone.Losses {
			if loss.Restricting && !slices.Contains(result.Losses, loss) {
				t.Errorf("%s loses in silence: %+v", name, loss)
			}
		}
	}
}

func printedRules(t *testing.T, file config.File, branch string) string {
	t.Helper()
	text, err := file.For(branch).YAML()
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func tideOrganizations(t testing.TB) []string {
	return []string{
		sample(t, "tide.yaml"),
		sample(t, "tide-organization.yaml"),
		`tide: {queries: [{repos: [acme/api, acme/docs], labels: [lgtm]}, {repos: [acme/site], labels: [ok], includedBranches: [live]}],
			context_options: {orgs: {acme: {repos: {api: {required-contexts: [e2e]}}}}}}`,
		`tide: {queries: [{orgs: [acme], labels: [lgtm], includedBranches: [main]}, {repos: [acme/api], labels: [approved]}],
			merge_commit_template: {acme: {title: "{{ .Title }}"}, acme/docs: {body: "{{ .Body }}"}}}`,
		`tide: {queries: [{orgs: [acme], excludedRepos: [acme/api]}, {repos: [ACME/API], labels: [lgtm], newKey: 1}],
			merge_method: {acme: {"*": {"^release-.*$": rebase}, docs: squash}}}`,
	}
}

func TestAnOrganizationsRulesGiveEachRepositoryItsOwn(t *testing.T) {
	for _, text := range tideOrganizations(t) {
		result, err := importOrganization(strings.ReplaceAll(text, "\t", " "))
		if err != nil {
			t.Fatalf("%v, for:\n%s", err, text)
		}
		wantSameAsAlone(t, strings.ReplaceAll(text, "\t", " "), result)
	}
}

func TestOrganizationsThatCannotBeImported(t *testing.T) {
	many := func(n int) string {
		var names []string
		for i := range n {
			names = append(names, fmt.Sprint("acme/r", i))
		}
		return "tide: {queries: [{labels: [lgtm], repos: [" + strings.Join(names, ", ") + "]}]}"
	}
	for text, want := range map[string]string{
		"tide: {}":                           "names no repository",
		"tide: {queries: [{orgs: [other]}]}": "covers \"acme\"; choose one of these with --org:\n  other",
		"tide: {queries: [{orgs: [acme], author: robot}]}": "only for some authors",
		"status = ['ci']":         "--org is for Tide",
		many(maxNames + 1):        "one file cannot hold",
		many(maxRepositories + 1): "more than 500 repositories",
	} {
		if _, err := importOrganization(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gives %v, want %q", text, err, want)
		}
	}
}

func TestTideAloneLeavesCommandsAndOwnersToProw(t *testing.T) {
	result, err := Import(Source{Data: []byte(sample(t, "tide.yaml")), Repo: "acme/widgets", KeepPlugins: true})
	if err != nil {
		t.Fatal(err)
	}
	file, err := config.Parse([]byte(result.Rules))
	if err != nil {
		t.Fatal(err)
	}
	for branch, sticky := range map[string][]string{"main": {"approved", "cla: yes"}, "release-2": {"approved", "cla: yes", "backport-ok"}} {
		rules := file.For(branch)
		if rules.Owners.Enabled || !slices.Equal(rules.Labels.Sticky, sticky) || !slices.Equal(rules.Commands.Disabled, prowCommands) {
			t.Errorf("on %s:\n%s", branch, result.Rules)
		}
	}
}

func FuzzTideOrganization(f *testing.F) {
	for _, text := range tideOrganizations(f) {
		f.Add(strings.ReplaceAll(text, "\t", " "))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if result, err := importOrganization(text); err == nil {
			wantSameAsAlone(t, text, result)
		}
	})
}
