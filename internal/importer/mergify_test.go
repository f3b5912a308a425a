package importer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/config"
)

// pull is all that the random conditions ask about. Marks are its labels and its passing checks.
type pull struct {
	base, author string
	reviews      int
	marks        []string
}

func (p pull) has(mark string) bool { return slices.Contains(p.marks, mark) }

// knownCondition is one of Mergify's, with what it means there.
type knownCondition struct {
	text  string
	holds func(pull) bool
}

var knownConditions = []knownCondition{
	{"base=main", func(p pull) bool { return p.base == "main" }},
	{"base!=main", func(p pull) bool { return p.base != "main" }},
	{"base=release-1", func(p pull) bool { return p.base == "release-1" }},
	{"base!=release-1", func(p pull) bool { return p.base != "release-1" }},
	{"base~=^release-", func(p pull) bool { return strings.HasPrefix(p.base, "release-") }},
	{"-base~=^release-", func(p pull) bool { return !strings.HasPrefix(p.base, "release-") }},
	{"base~=-1$", func(p pull) bool { return strings.HasSuffix(p.base, "-1") }},
	{"author=bump[bot]", func(p pull) bool { return p.author == "bump[bot]" }},
	{"#approved-reviews-by>=1", func(p pull) bool { return p.reviews >= 1 }},
	{"#approved-reviews-by>1", func(p pull) bool { return p.reviews > 1 }},
	{"label=go", func(p pull) bool { return p.has("go") }},
	{"-label=stop", func(p pull) bool { return !p.has("stop") }},
	{"check-success=unit", func(p pull) bool { return p.has("unit") }},
	{"check-success=lint", func(p pull) bool { return p.has("lint") }},
}

// randomRule gives a rule that merges, and whether it merges a pull request.
func randomRule(random *rand.Rand) (text string, merges func(pull) bool) {
	var texts []string
	var all [][]knownCondition // any one of each
	for range 1 + random.IntN(3) {
		a, b := knownConditions[random.IntN(len(knownConditions))], knownConditions[random.IntN(len(knownConditions))]
		if random.IntN(5) == 0 {
			texts, all = append(texts, fmt.Sprintf("{or: [%q, %q]}", a.text, b.text)), append(all, []knownCondition{a, b})
		} else {
			texts, all = append(texts, fmt.Sprintf("%q", a.text)), append(all, []knownCondition{a})
		}
	}
	return "- {conditions: [" + strings.Join(texts, ", ") + "], actions: {merge: {}}}\n", func(p pull) bool {
		return !slices.ContainsFunc(all, func(choice []knownCondition) bool {
			return !slices.ContainsFunc(choice, func(c knownCondition) bool { return c.holds(p) })
		})
	}
}

// admits reports whether rules let a pull request in, where people ask by the label if there is one.
func admits(rules config.Rules, p pull) bool {
	reviews, asked := rules.Admission.Reviews, len(rules.Admission.Labels) == 0 || slices.ContainsFunc(rules.Admission.Labels, p.has)
	for _, entry := range slices.Backward(rules.Admission.Automatic) {
		if slices.Contains(entry.Authors, p.author) {
			reviews, asked = *entry.Reviews, true
		}
	}
	failed := slices.ContainsFunc(slices.Concat(rules.Checks.Queue, rules.Checks.PullRequest), func(check string) bool { return !p.has(check) })
	return asked && p.reviews >= reviews && !failed && !slices.ContainsFunc(p.marks, rules.Labels.Blocks)
}

func allPulls(base string) (pulls []pull) {
	sets := [][]string{nil}
	for _, mark := range []string{"go", "stop", "unit", "lint"} {
		for _, set := range sets {
			sets = append(sets, append(slices.Clone(set), mark))
		}
	}
	for _, marks := range sets {
		for reviews := range 3 {
			pulls = append(pulls, pull{base, "alice", reviews, marks}, pull{base, "bump[bot]", reviews, marks})
		}
	}
	return pulls
}

func TestRulesThatAreNotCalledLooserAdmitOnlyWhatMergifyMerged(t *testing.T) {
	random, judged := rand.New(rand.NewPCG(1, 1)), 0
	const files = 500
	for range files {
		text := "pull_request_rules:\n"
		var old []func(pull) bool
		for range 1 + random.IntN(3) {
			rule, merges := randomRule(random)
			text, old = text+rule, append(old, merges)
		}
		result, err := importText(text)
		if err != nil || result.Looser() {
			continue
		}
		judged++
		file, err := config.Parse([]byte(result.Rules))
		if err != nil {
			t.Fatal(err)
		}
		for _, base := range []string{"main", "release-1", "release-2", "dev-1"} {
			if !file.Serves(base, "main") {
				continue
			}
			rules := file.For(base)
			for _, p := range allPulls(base) {
				if admits(rules, p) && !slices.ContainsFunc(old, func(merges func(pull) bool) bool { return merges(p) }) {
					t.Fatalf("%+v is refused by\n%sand admitted by\n%s", p, text, result.Rules)
				}
			}
		}
	}
	if judged < files/2 {
		t.Errorf("only %d of %d files import without being called looser", judged, files)
	}
}
