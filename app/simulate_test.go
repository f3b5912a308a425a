package app_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/app"
)

func simulateWith(t *testing.T, wantCode int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	if code := app.Run(t.Context(), append([]string{"simulate"}, args...), nil, &out, &errs); code != wantCode {
		t.Fatalf("simulate %v: exit %d, want %d\n%s", args, code, wantCode, errs.String())
	}
	return out.String(), errs.String()
}

func TestSimulatePrintsEveryStrategyAsJSON(t *testing.T) {
	out, _ := simulateWith(t, 0, "--json", "--rate", "6", "--bad", "0", "--flake", "0", "--slots", "2", "--prs", "30", "--seeds", "2")
	var rows []map[string]any
	if err := json.Unmarshal([]byte(out), &rows); err != nil || len(rows) != 5 {
		t.Fatalf("%v in %s", err, out)
	}
	for i, strategy := range []string{"tide", "bors", "train", "tuned", "planner"} {
		row := rows[i]
		if row["strategy"] != strategy || row["workload"] != "custom" || row["wrong_ejection_percent"] != 0.0 || row["verdict_minutes"] != 0.0 {
			t.Errorf("row %d is %v", i, row)
		}
		for _, key := range []string{"mean_wait_minutes", "p95_wait_minutes", "ci_minutes_per_pr"} {
			if minutes, _ := row[key].(float64); minutes <= 0 {
				t.Errorf("%s of %s is %v", key, strategy, row[key])
			}
		}
	}
}

func TestSimulateWritesASelfContainedReport(t *testing.T) {
	small := []string{"--workload", "quiet", "--prs", "20", "--seeds", "1"}
	path := filepath.Join(t.TempDir(), "report.html")
	table, _ := simulateWith(t, 0, append(small, "--html", path)...)
	saved, err := os.ReadFile(path)
	if err != nil || !strings.Contains(table, "planner/tuned") {
		t.Fatalf("%v, with the table:\n%s", err, table)
	}
	page, _ := simulateWith(t, 0, append([]string{"--html"}, small...)...)
	if page != string(saved) || strings.Count(page, "<svg") != 4 || strings.Contains(page, "http") || strings.Contains(page, "ZgotmplZ") {
		t.Errorf("the page:\n%s", page)
	}
}

// gitAt runs git with its clock at an hour.
func gitAt(t *testing.T, dir string, hour int, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir, "-c", "user.name=A", "-c", "user.email=a@example.com"}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, fmt.Sprintf("GIT_COMMITTER_DATE=%d +0000", 1_700_000_000+hour*3600))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

func TestSimulateReplaysAHistory(t *testing.T) {
	dir := t.TempDir()
	git := func(hour int, args ...string) { gitAt(t, dir, hour, args...) }
	git(0, "init")
	if _, stderr := simulateWith(t, 1, "--history", dir); !strings.Contains(stderr, "give a git repository with commits") {
		t.Errorf("with no commits: %s", stderr)
	}
	// The two at hour 1 are one rebased pull request.
	for _, hour := range []int{0, 1, 1, 2, 48} {
		git(hour, "commit", "--allow-empty", "-m", "Change")
	}
	out, _ := simulateWith(t, 0, "--history", dir, "--speedup", "2", "--ci-minutes", "45", "--flake", "0.1", "--seeds", "2")
	for _, want := range []string{"4 PRs over 1.0 days", "10% flakes, runs of 45 min", "1 slot ", "16 slots"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
}

func TestSimulateMeasuresHowManyHeadsWereFresh(t *testing.T) {
	dir := t.TempDir()
	git := func(args ...string) { gitAt(t, dir, 0, args...) }
	git("init", "-b", "main")
	git("commit", "--allow-empty", "-m", "Start")
	for _, branch := range []string{"first", "behind", "updated", "far-behind"} {
		git("switch", "-c", branch, "main")
		git("commit", "--allow-empty", "-m", branch)
	}
	for _, branch := range []string{"first", "behind", "updated", "far-behind"} {
		if branch == "updated" {
			git("switch", branch)
			git("merge", "--no-edit", "main")
		}
		git("switch", "main")
		git("merge", "--no-ff", "--no-edit", branch)
	}
	out, _ := simulateWith(t, 0, "--history", dir, "--slots", "2", "--seeds", "1")
	if !strings.Contains(out, "50% fresh") || !strings.Contains(out, "lanes") {
		t.Errorf("got:\n%s", out)
	}
}

func TestSimulateExplainsBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"--workload bussy":        "choose from quiet, busy",
		"--flake 5":               "such as 0.05",
		"--rate NaN":              "--rate is NaN",
		"--fresh 45":              "such as 0.45",
		"--slots 0":               "--slots is 0",
		"--seeds 0":               "--seeds is 0",
		"--speedup 2":             "needs --history",
		"--history . --rate 3":    "can't be used together",
		"--history=":              "--history is empty",
		"--html=.":                "give a file",
		"--ci-minutes 1e30":       "over a year",
		"--json --html":           "give --html a file",
		"--html=missing/out.html": "a folder that exists",
	} {
		if _, stderr := simulateWith(t, 2, strings.Fields(args)...); !strings.Contains(stderr, want) {
			t.Errorf("simulate %s: %s", args, stderr)
		}
	}
}
