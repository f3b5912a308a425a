package importer

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/submit-queue/submit-queue/config"
)

var update = flag.Bool("update", false, "rewrite the expected results in testdata")

var samples = []string{"bors.toml", "tide.yaml", "mergify.yml", "kodiak.toml", "bulldozer.yml", "ruleset.json"}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// importText gives no name, so the content alone must tell the format.
func importText(text string) (Result, error) {
	return Import(Source{Data: []byte(text), Repo: "acme/widgets"})
}

func mustImport(t *testing.T, text string) Result {
	t.Helper()
	result, err := importText(text)
	if err != nil {
		t.Fatalf("%v, for:\n%s", err, text)
	}
	return result
}

func TestSamples(t *testing.T) {
	for _, name := range samples {
		t.Run(name, func(t *testing.T) {
			text := sample(t, name)
			result := mustImport(t, text)
			got := result.Rules + result.Report()
			if *update {
				if err := os.WriteFile(filepath.Join("testdata", name+".want"), []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(sample(t, name+".want"), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(result, mustImport(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))); diff != "" {
				t.Errorf("as Windows saves it (-want +got):\n%s", diff)
			}
		})
	}
}

// mergifyRule is a file with one rule that merges, whose conditions are on line 2.
func mergifyRule(conditions string) string {
	return "pull_request_rules:\n- conditions: [" + conditions + "]\n  actions: {merge: {}}\n"
}

func TestWhatRestrictedMergingIsReportedWithItsLine(t *testing.T) {
	for _, text := range []string{
		"status = ['ci']\nnew_key = 1",
		"status = ['ci']\nrequired_approvals = 'two'",
		"status = ['ci']\nrequired_approvals = 11",
		"status = ['ci']\nuse-codeowners = true",
		"status = ['ci']\nblock_labels = [{name = 'x'}]",
		"pr_status = ['a']\npr-status = ['b']",
		"version = 1\nmerge.message.new_key = false",
		"version = 1\nmerge.do_not_merge = true",
		"version = 1\nmerge.blocking_labels = ['automerge']",
		"merge:\n  ignore: {branches: [main]}",
		"merge:\n  ignore: {new_key: [x]}",
		"merge:\n  trigger: {branch_patterns: ['v\\d+']}",
		"merge: {ignore: {labels: [a]},\n  blacklist: {labels: [b]}}",
		"tide: {queries: [{orgs: [acme], labels: [lgtm],\n  missinglabel: [x]}]}",
		"tide: {queries: [{orgs: [acme], labels: [lgtm],\n  reviewApprovedRequired: true}]}",
		"tide: {queries: [\n  {orgs: [acme], labels: [lgtm], excludedBranches: [main]}]}",
		"tide: {queries: [\n  {orgs: [acme], labels: [lgtm], author: robot}]}",
		"target: branch\nrules: [{type: merge_queue}, {type: new_rule}]",
		"target: branch\nrules: [{type: merge_queue, parameters: {grouping_strategy: ALLGREEN}}]",
		"queue_rules: []\nextends: shared",
		"queue_rules:\n- queue_conditions: [label=qa-passed]",
		"queue_rules:\n- queue_conditions: [{not: {or: [label=a]}}]",
		"queue_rules: []\npull_request_rules: [{actions: {queue: {name: b}}}]",
		"queue_rules: [{queue_conditions: [-label=big]}]\npull_request_rules: [{actions: {label: {add: [big]}}}]",
		"queue_rules: []\npull_request_rules: [{actions: {close: }}]",
		"queue_rules: []\nmerge_protections: [{if: [files~=api], success_conditions: [check-success=api]}]",
		mergifyRule("label=a, label=b"),
		mergifyRule("author=alice"),
		mergifyRule("author!=alice"),
		mergifyRule("base!=main"),
		mergifyRule(`'base~=^v\d+'`),
		mergifyRule(`'-label~=a.b'`),
		mergifyRule("-check-success=ci"),
		mergifyRule("approved-reviews-by=@core"),
		mergifyRule("'#approved-reviews-by<2'"),
		mergifyRule("schedule=Mon-Fri"),
		mergifyRule("label=hotfix, '#approved-reviews-by>=1'") + "- {conditions: [label=go, '#approved-reviews-by>=2'], actions: {merge: {}}}",
	} {
		result := mustImport(t, text)
		if !slices.ContainsFunc(result.Losses, func(l Loss) bool { return l.Restricting && l.Line == 2 }) {
			t.Errorf("nothing on line 2 is called looser in:\n%s\n%+v", text, result.Losses)
		}
	}
}

func TestABotSkipsReviewsOnlyIfAllElseThatItNeededHolds(t *testing.T) {
	for conditions, want := range map[string]bool{
		"'author=renovate[bot]'":                       true,
		"'author=renovate[bot]', check-success=ci":     true,
		"'author=renovate[bot]', check-success=safe":   false,
		"'author=renovate[bot]', title~=patch":         false,
		"'author=renovate[bot]', -label=major":         false,
		"'author=renovate[bot]', label=minor":          false,
		"'author=renovate[bot]', base=next":            false,
		"'author=renovate[bot]', 'author=other[bot]'":  false,
		"author~=renovate":                             false,
		"or: ['author=renovate[bot]', author=someone]": false,
	} {
		result := mustImport(t, mergifyRule(conditions)+"- {conditions: [check-success=ci, '#approved-reviews-by>=1'], actions: {merge: {}}}")
		if got := strings.Contains(result.Rules, "automatic"); got != want || result.Looser() {
			t.Errorf("%s gives:\n%s%+v", conditions, result.Rules, result.Losses)
		}
	}
}

func TestABotSkipsNoReviewOnABranchThatItsRuleLeftOut(t *testing.T) {
	for _, condition := range []string{"base!=release-1", "-base~=^release-", "-base*=*-1"} {
		result := mustImport(t, mergifyRule("'author=renovate[bot]', '"+condition+"'")+"- {conditions: ['#approved-reviews-by>=2'], actions: {merge: {}}}")
		file, err := config.Parse([]byte(result.Rules))
		if err != nil || len(result.Losses) > 0 {
			t.Fatal(err, result.Losses)
		}
		for branch, want := range map[string]int{"main": 1, "release-1": 0} {
			if got := file.For(branch).Admission; len(got.Automatic) != want || got.Reviews != 2 {
				t.Errorf("with %s, %s should have %d automatic requests and 2 reviews:\n%s", condition, branch, want, result.Rules)
			}
		}
	}
}

func TestABulldozerTriggerOfBranchesAloneGivesNoOtherAQueue(t *testing.T) {
	for trigger, onMain := range map[string]bool{
		"branches: [team/a]":                          false,
		"branch_patterns: [team/.*]":                  false,
		"branches: [dev], branch_patterns: [team/.*]": false,
		"branches: [team/a], labels: []":              false,
		"branches: [team/a], labels: [go]":            true,
	} {
		result := mustImport(t, "merge: {trigger: {"+trigger+"}}")
		file, err := config.Parse([]byte(result.Rules))
		if err != nil || result.Looser() || file.Serves("main", "main") != onMain || !onMain && !file.Serves("team/a", "main") {
			t.Errorf("%s gives %v:\n%s%+v", trigger, err, result.Rules, result.Losses)
		}
	}
}

func TestANamedBranchKeepsItsOwnNeedsUnderAPattern(t *testing.T) {
	rule := "- {conditions: [%s, '#approved-reviews-by>=%d'], actions: {merge: {}}}\n"
	result := mustImport(t, "pull_request_rules:\n"+fmt.Sprintf(rule, "base=main", 3)+
		fmt.Sprintf(rule, "base=release/2", 3)+fmt.Sprintf(rule, "base~=^release/", 2))
	file, err := config.Parse([]byte(result.Rules))
	if err != nil {
		t.Fatal(err)
	}
	for branch, want := range map[string]int{"main": 3, "release/2": 3, "release/1/fix": 2} {
		if got := file.For(branch).Admission.Reviews; got != want || !file.Serves(branch, "main") {
			t.Errorf("%s needs %d reviews, want %d:\n%s", branch, got, want, result.Rules)
		}
	}
}

func TestAlternativesThatDependOnTheBranchEachKeepTheirChecks(t *testing.T) {
	result := mustImport(t, mergifyRule("{or: [{and: [base=main, check-success=new]}, {and: [base=v1, check-success=old]}]}"))
	file, err := config.Parse([]byte(result.Rules))
	if err != nil || len(result.Losses) > 0 {
		t.Fatal(err, result.Losses)
	}
	for branch, want := range map[string]string{"main": "new", "v1": "old"} {
		if !slices.Equal(file.For(branch).Checks.Queue, []string{want}) || !file.Serves(branch, "main") {
			t.Errorf("%s does not need just %s:\n%s", branch, want, result.Rules)
		}
	}
}

func TestJSONAsScriptsWriteIt(t *testing.T) {
	text := strings.NewReplacer(`"unit"`, `"ci\/unit \ud83d\ude80"`, ": 2,", ": 2.0,", "  ", "\t").Replace(sample(t, "ruleset.json"))
	if result := mustImport(t, text); !strings.Contains(result.Rules, `["ci/unit 🚀"]`) || len(result.Losses) > 0 {
		t.Errorf("%s%+v", result.Rules, result.Losses)
	}
}

func TestWildcards(t *testing.T) {
	for expression, want := range map[string][]string{
		"wip": {"*wip*"}, "^a/.*$": {"a/*"}, "^(ab|ac)$": {"ab", "ac"}, `^v1\.[01]`: {"v1.0*", "v1.1*"}, ".*": {"*"},
		"a.b": nil, "a+": nil, `a\*`: nil, "a^b": nil, "[^a]": nil, "(?=a)": nil, "^$": nil,
	} {
		if got := wildcards(expression, "*"); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", expression, got, want)
		}
	}
}

func TestFilesThatCannotBeImported(t *testing.T) {
	for text, want := range map[string]string{
		"on: push\njobs: {}":                    "no configuration that import knows",
		"[package]\nversion = '1'":              "no configuration that import knows",
		"rules: {semi: off}":                    "no configuration that import knows",
		"checks: {queue: [ci]}":                 "a rules file of submit-queue already",
		"status = ['a']\nstatus = ['b']":        "not valid TOML",
		"status = ['a']\ntimeout_sec = = 1":     "line 2: this is not valid TOML",
		"tide:\n\tqueries: []":                  "line 2: this is not valid YAML",
		"remote: acme/shared":                   "only points to another",
		"target: branch\nrules: []":             "no merge_queue rule",
		"tide: {}":                              "names no repository",
		"tide: {queries: [{orgs: [other]}]}":    "no query of Tide's covers acme/widgets; choose one of these with --repo OWNER/REPO:\n  other/*",
		"PK\x03\x04\x00":                        "not UTF-8",
		strings.Repeat("#", MaxSize+1):          "larger than 8 MiB",
		mergifyRule("base=main, base=not-main"): "hold on no branch",
	} {
		if _, err := importText(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gives %v, want %q", text, err, want)
		}
	}
}

func TestAFileThatIsNoConfigurationAsItStandsIsToldWhy(t *testing.T) {
	for want, src := range map[string]Source{
		"the file is empty":              {Name: "bors.toml", Data: []byte("\r\n")},
		"Markdown fence":                 {Name: "bors.toml", Data: []byte("```toml\nstatus = [\"ci\"]\n```\n")},
		"line 2: this is not valid JSON": {Name: "queue.json", Data: []byte("\n// exported\n{\n\"rules\": []\n}")},
	} {
		if _, err := Import(src); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", src.Data, err, want)
		}
	}
}

func TestAProwFileMayHaveManyMoreKeysThanRules(t *testing.T) {
	var text strings.Builder
	text.WriteString("tide:\n  queries:\n")
	for i := range 3000 {
		fmt.Fprintf(&text, "  - {repos: [acme/r%d], labels: [lgtm]}\n", i)
	}
	text.WriteString("  - {repos: [Acme/Widgets], labels: [approved]}\n")
	if result := mustImport(t, text.String()); !strings.Contains(result.Rules, "required: [approved]") {
		t.Error(result.Rules)
	}
}

// fuzz holds that any file gives an error or valid rules, and that each loss has a line.
func fuzz(f *testing.F, name string) {
	f.Add(sample(f, name))
	f.Fuzz(func(t *testing.T, text string) {
		result, err := importText(text)
		if err != nil {
			return
		}
		if _, err := config.Parse([]byte(result.Rules)); err != nil {
			t.Errorf("%v in:\n%s", err, result.Rules)
		}
		for _, loss := range result.Losses {
			if loss.Line < 1 || loss.Why == "" {
				t.Errorf("a loss lacks its line or its reason: %+v", loss)
			}
		}
	})
}

func FuzzBors(f *testing.F)      { fuzz(f, "bors.toml") }
func FuzzTide(f *testing.F)      { fuzz(f, "tide.yaml") }
func FuzzMergify(f *testing.F)   { fuzz(f, "mergify.yml") }
func FuzzKodiak(f *testing.F)    { fuzz(f, "kodiak.toml") }
func FuzzBulldozer(f *testing.F) { fuzz(f, "bulldozer.yml") }
func FuzzRuleset(f *testing.F)   { fuzz(f, "ruleset.json") }
