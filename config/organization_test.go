package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

func mustParseOrganization(t testing.TB, text string) Organization {
	t.Helper()
	o, err := ParseOrganization([]byte(text))
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return o
}

func TestLaterLayersWinKeyByKey(t *testing.T) {
	text := contents(t, "testdata/organization.yaml")
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		o := mustParseOrganization(t, saved)
		for _, c := range []struct {
			repository, branch, own string
			slots                   int
		}{
			{"", "", "", 8},
			{"api", "main", "", 8},
			{"api", "release-1", "", 2},
			{"Docs-Site", "main", "", 1},
			{"docs-site", "release-1", "", 1},
			{"docs-big", "main", "", 8},
			{"web", "main", "", 8},
			{"web", "release-1", "", 3},
			{"web", "release-1", "slots: 5", 5},
			{"web", "release-1", "slots: 5\noverrides: {branches: release-*, slots: 6}", 6},
			{"web", "main", "overrides: {branches: release-*, slots: 6}", 8},
		} {
			rules := o.Under(c.repository, mustParse(t, c.own)).For(c.branch)
			if rules.Slots != c.slots || !slices.Equal(rules.Checks.Queue, []string{"ci"}) || rules.MaxBatch != defaults().MaxBatch {
				t.Errorf("%+v gives %+v", c, rules)
			}
		}
	}
}

func TestARepositorysBranchesReplaceTheOrganizations(t *testing.T) {
	o := mustParseOrganization(t, "branches: [trunk]")
	if f := o.Under("api", File{}); !f.Serves("trunk", "main") || f.Serves("main", "main") {
		t.Errorf("it inherits %q", f.Branches())
	}
	if f := o.Under("api", mustParse(t, "branches: [main]")); f.Serves("trunk", "main") || !f.Serves("main", "main") {
		t.Errorf("it has %q", f.Branches())
	}
}

func TestWhichRepositoriesAreListed(t *testing.T) {
	for _, c := range []struct {
		text        string
		optIn, want bool
	}{
		{"", false, true},
		{"", true, false},
		{"repositories: []", false, false},
		{"repositories: [web]", false, false},
		{"repositories: API", true, true},
		{`repositories: ["*", "!a*"]`, true, false},
		{`repositories: ["*", "!a*", api]`, true, true},
	} {
		if got := mustParseOrganization(t, c.text).Lists("api", c.optIn); got != c.want {
			t.Errorf("%+v gives %t", c, got)
		}
	}
}

func TestAnOrganizationsMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"repositories: [acme/api]":                         "line 1: an item of repositories must be a repository's name without its owner",
		"repositories:":                                    "line 1: repositories has no value; list some, or write [] for none",
		"repositories: a, b":                               "write a list",
		`repositories: ["!old"]`:                           `put "*" before it`,
		"repositories: [\"*\", !old]":                      "line 1",
		"repositorys: [a]":                                 `did you mean "repositories"?`,
		"slots: 1\npublish: []":                            "line 2: publish is valid only in a repository's own rules",
		"overrides: {repositories: a,\n  publish: []}":     "line 2: publish is valid only",
		"overrides: {slots: 1}":                            "names no repositories or branches",
		"overrides: {repositories: [], slots: 1}":          "names no repository",
		"overrides: {repositories: a,\n  slots: 0}":        "line 2: slots must be",
		"labels: {blocking: lgtm}":                         "both required and blocking",
		"overrides: {branches: a, labels: {blocking: l*}}": "both required and blocking",
		"labels: {blocking: x}\noverrides: {repositories: a*, labels: {required: x}}": `line 2: the label "x" is both`,
	} {
		if _, err := ParseOrganization([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
	if _, err := ParseOrganization([]byte("zzz: 1")); err == nil || strings.Contains(err.Error(), "publish") {
		t.Errorf("an unknown key gives %v, want only keys that the file takes", err)
	}
	if _, err := Parse([]byte("repositories: [a]")); err == nil || !strings.Contains(err.Error(), OrganizationPaths[0]) {
		t.Errorf("a repository's file gives %v", err)
	}
}

func TestTwoValidFilesCanContradict(t *testing.T) {
	o := mustParseOrganization(t, "labels: {blocking: wip}")
	if err := o.Under("api", mustParse(t, "overrides: {branches: a, labels: {required: wip}}")).Contradiction(); err == nil {
		t.Error("none was found")
	}
	if err := o.Under("api", mustParse(t, "labels: {required: wip, blocking: []}")).Contradiction(); err != nil {
		t.Error(err)
	}
}

const secretive = `
slots: 2
commands: {bots: [secret-bot]}
freeze:
  windows: [{from: Sat, to: Sun, reason: secret launch}]
`

func printed(t *testing.T, f File) string {
	t.Helper()
	text, err := f.YAML("main", func(o Origin) string { return fmt.Sprint(o.Organization, o.Line) })
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestPrintedRulesSayWhereEachKeyIsFrom(t *testing.T) {
	f := mustParseOrganization(t, secretive).Under("api", mustParse(t, "slots: 3"))
	text := printed(t, f)
	for _, want := range []string{"slots: 3 # false 1\n", `bots: ["secret-bot"] # true 3` + "\n", "windows: # true 5\n", "max_batch: 40\n"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
	if again := printed(t, mustParse(t, text)); !strings.Contains(again, "secret launch") {
		t.Errorf("read again, it gives:\n%s", again)
	}
}

func TestPrivateRulesHoldAndAreNotShown(t *testing.T) {
	o := mustParseOrganization(t, secretive)
	o.Private = true
	f := o.Under("api", mustParse(t, "slots: 3"))
	if text := printed(t, f); strings.Contains(text, "secret") || !strings.Contains(text, "slots: 3") || !strings.Contains(text, "are private") {
		t.Error(text)
	}
	if rules := f.For("main"); len(rules.Commands.Bots) != 1 || len(rules.Freeze.Windows) != 1 || rules.Freeze.Windows[0].Reason != "" {
		t.Errorf("%+v", rules)
	}
}

func TestTheOrganizationsSchemaAgreesWithTheParser(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile("../deploy/submit-queue-org.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	want := slices.Sorted(slices.Values(append(keysIn(""), "repositories", "branches")))
	want = slices.DeleteFunc(slices.Compact(want), func(key string) bool { return key == "publish" })
	top := maps.Clone(schema.Properties)
	delete(top, "overrides")
	for _, got := range []map[string]*jsonschema.Schema{top, schema.Properties["overrides"].AnyOf[0].Ref.Properties} {
		if diff := cmp.Diff(want, slices.Sorted(maps.Keys(got))); diff != "" {
			t.Errorf("the keys of deploy/submit-queue-org.schema.json (-want +got):\n%s", diff)
		}
	}
	texts := []string{
		contents(t, "testdata/organization.yaml"), "repositories: []", "repositories: a", "repositories: [a/b]", "publish: []", "slots: 0",
		"overrides: {slots: 1}", "overrides: {repositories: []}", "overrides: {repositories: a}", "overrides: [{branches: a}]",
	}
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(contents(t, "../docs/organization.md"), -1) {
		mustParseOrganization(t, block[1])
		texts = append(texts, block[1])
	}
	for _, text := range texts {
		_, parsed := ParseOrganization([]byte(text))
		if validated := validate(t, schema, text); (parsed == nil) != (validated == nil) {
			t.Errorf("%q\nparser: %v\nschema: %v", text, parsed, validated)
		}
	}
}

func FuzzParseOrganization(f *testing.F) {
	f.Add(contents(f, "testdata/organization.yaml"), "docs-site", "release-1")
	f.Add(secretive, "api", "main")
	f.Add("labels: &l {blocking: x}\noverrides: {repositories: ['*', '!a'], labels: *l}", "a", "")
	f.Fuzz(func(t *testing.T, text, repository, branch string) {
		o, err := ParseOrganization([]byte(text))
		if err != nil {
			return
		}
		o.Lists(repository, true)
		rules := o.Under(repository, mustParse(t, "slots: 77")).For(branch)
		if rules.Slots != 77 || len(rules.Labels.Required) == 0 || rules.MaxBatch < 1 {
			t.Fatalf("unusable rules: %+v", rules)
		}
		if file := o.Under(repository, File{}); contradictions(file.For("main")) == nil {
			mustParse(t, printed(t, file))
		}
	})
}
