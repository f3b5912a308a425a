package queue_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

func TestGitReadsEveryTrailerOfASquash(t *testing.T) {
	const (
		ann, bo, cy = "Ann <ann@example.com>", "Bo <bo@example.com>", "Cy <cy@example.com>"
		signed, co  = "Signed-off-by: ", "Co-authored-by: "
	)
	byAnn := func(message string) []queue.Commit { return []queue.Commit{{Author: ann, Message: message}} }
	pair := []queue.Commit{{Author: ann, Message: "One\n\n" + signed + ann}, {Author: bo, Message: "Two\n\n" + signed + bo + "\n" + signed + ann}}
	for name, test := range map[string]struct {
		body    string
		commits []queue.Commit
		way     config.Landing
		prose   string
		want    []string
	}{
		"none": {body: "Why.\n\n---", commits: byAnn("One"), way: config.LandingAPI, prose: "Why.\n\n---"},
		"each once": {
			body: "Why.\r\n\r\nco-authored-by:B. <BO@example.com>", commits: pair, prose: "Why.",
			want: []string{co + "B. <BO@example.com>", signed + ann, signed + bo},
		},
		"GitHub chooses the author": {commits: pair, way: config.LandingAPI, want: []string{co + ann, signed + ann, co + bo, signed + bo}},
		"the description's own": {
			body: "Why.\n\nRefs: #1,\n #2\n" + co + cy, commits: byAnn("One\n\nChange-Id: I1\n" + signed + ann), prose: "Why.",
			want: []string{"Refs: #1, #2", co + cy, signed + ann},
		},
		"above a rule and a note": {
			body: "Why.\n" + co + cy + "\n\n---\n```release-note\nNONE\n```", prose: "Why.\n\n ---\n```release-note\nNONE\n```",
			want: []string{co + cy},
		},
		"examples": {
			body: "```\n" + signed + bo + "\n\nkey: value", commits: byAnn("One\n\n" + co + cy), prose: "```\n" + signed + bo + "\n\nkey: value",
			want: []string{co + cy},
		},
		"breaking changes": {
			commits: byAnn("One\n\nBREAKING CHANGE: the flag\nis gone\nRefs: #1\n\nBREAKING CHANGE:\n\nSo is the key\n\nMore."),
			want:    []string{"BREAKING-CHANGE: the flag is gone", "BREAKING-CHANGE: So is the key"},
		},
		"a defused trailer": {body: "Why.\n\nskip-checks: true\n" + co + cy, prose: "Why.\n\nskip checks: true", want: []string{co + cy}},
	} {
		t.Run(name, func(t *testing.T) {
			m := queue.Message{PR: queue.PullRequest{Number: 7, Title: "T", Body: test.body}, Method: config.MethodSquash, Commits: test.commits, Way: test.way}
			git := exec.CommandContext(t.Context(), "git", "interpret-trailers", "--parse")
			git.Dir, git.Stdin = t.TempDir(), strings.NewReader(m.String()+"\n")
			out, err := git.Output()
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(strings.Join(test.want, "\n"), strings.TrimSpace(string(out))); diff != "" {
				t.Errorf("%s\nin:\n%s", diff, m)
			}
			if prose := strings.TrimSuffix(strings.TrimPrefix(m.Body(), m.Sentence()), m.Trailers()); strings.Trim(prose, "\n") != test.prose {
				t.Errorf("the description became %q, want %q", prose, test.prose)
			}
		})
	}
}
