package metrics

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"
)

// submatches returns the first group of each match.
func submatches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// served gives the sorted labels of each metric that a busy server has.
func served(t *testing.T) map[string][]string {
	page := scrape(t, busyMetrics(), busyStore(t))
	all := map[string][]string{}
	for _, name := range submatches(`(?m)^# TYPE (`+prefix+`\w+)`, page) {
		all[name] = submatches(`(\w+)="`, submatches(`(?m)^`+name+`(?:_count)?([{ ].*)`, page)[0])
	}
	return all
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheManualListsEveryMetricWithItsLabels(t *testing.T) {
	listed := map[string][]string{}
	for _, row := range submatches("(?m)^\\| (`"+prefix+`[^|]*\|[^|]*)`, read(t, "docs/monitoring.md")) {
		words := submatches("`(\\w+)`", row)
		listed[words[0]] = slices.Sorted(slices.Values(words[1:]))
	}
	if diff := cmp.Diff(served(t), listed); diff != "" {
		t.Errorf("docs/monitoring.md (-served +listed):\n%s", diff)
	}
}

func TestAlertsUseRealMetricsAndAreExplained(t *testing.T) {
	var file struct {
		Groups []struct {
			Name  string
			Rules []struct {
				Alert, Expr, For    string
				Labels, Annotations map[string]string
			}
		}
	}
	if err := yaml.Load([]byte(read(t, "deploy/alerts.yaml")), &file, yaml.WithKnownFields()); err != nil {
		t.Fatal(err)
	}
	metrics := served(t)
	var alerts []string
	for _, rule := range file.Groups[0].Rules {
		alerts = append(alerts, rule.Alert)
		used := strings.FieldsFunc(strings.Join(slices.Concat(
			submatches(`(?:by|on) \(([^)]*)\)`, rule.Expr), submatches(`\$labels\.(\w+)`, rule.Annotations["summary"]),
		), ","), func(r rune) bool { return r == ',' || r == ' ' })
		names := submatches(`(`+prefix+`\w+)`, rule.Expr)
		if len(names) == 0 {
			t.Errorf("%s uses none of our metrics", rule.Alert)
		}
		for _, name := range names {
			labels, ok := metrics[name]
			if !ok {
				t.Errorf("%s uses %s, which is not among %v", rule.Alert, name, slices.Sorted(maps.Keys(metrics)))
			}
			for _, label := range slices.Concat(used, submatches(name+`\{(\w+)`, rule.Expr)) {
				if label != "instance" && !slices.Contains(labels, label) {
					t.Errorf("%s uses the label %s, which %s lacks", rule.Alert, label, name)
				}
			}
		}
	}
	if diff := cmp.Diff(alerts, submatches("(?m)^\\| `(SubmitQueue\\w+)`", read(t, "docs/monitoring.md"))); diff != "" {
		t.Errorf("docs/monitoring.md (-alerts +explained):\n%s", diff)
	}
}
