package approval_test

import (
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func TestApprovalsEndWhenTheDiffOfTheirHeadGrows(t *testing.T) {
	given := time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	grown := []queue.SHA{"lost", "first", "head"}
	for name, test := range map[string]struct {
		but    func(*state.Pull)
		brings []queue.SHA
		ends   bool
	}{
		"the same commits":     {func(*state.Pull) {}, grown[1:], false},
		"fewer":                {func(*state.Pull) {}, grown[2:], false},
		"more":                 {func(*state.Pull) {}, grown, true},
		"a first inspection":   {func(pr *state.Pull) { pr.Change = queue.Change{} }, grown, false},
		"after a push":         {func(pr *state.Pull) { pr.Change.Head = "first" }, grown, false},
		"on another branch":    {func(pr *state.Pull) { pr.Change.Tip = "" }, grown, false},
		"against a parent's":   {func(pr *state.Pull) { pr.Parent = 2 }, grown, false},
		"GitHub's clock leads": {func(pr *state.Pull) { pr.UpdatedAt = given.Add(time.Hour) }, grown, true},
	} {
		t.Run(name, func(t *testing.T) {
			repo, _ := state.NewRepo(state.Records{})
			pr, fx := &state.Pull{}, &state.Effects{Now: given.Add(time.Minute)}
			pr.Head, pr.Base, pr.UpdatedAt = "head", "main", given
			pr.Change = queue.Change{Head: "head", Tip: "before", Commits: grown[1:]}
			test.but(pr)
			p := approval.Of(pr, repo.Open("main"), fx)
			p.Give(queue.LabelLGTM, state.Event{Actor: "ann", At: given}, queue.RoleWrite)

			p.SetChange(queue.Change{Head: "head", Tip: "after", Commits: test.brings})
			p.Give(queue.LabelApproved, state.Event{Actor: "ann", At: pr.UpdatedAt.Add(-time.Second)}, queue.RoleWrite) // a late delivery

			for _, label := range []string{queue.LabelLGTM, queue.LabelApproved} {
				if p.Backed(label) == test.ends || pr.HasLabel(label) == test.ends {
					t.Errorf("%s is backed: %v, and the labels are %v", label, p.Backed(label), pr.Labels)
				}
			}
			if (pr.Lapse == queue.LapseRewound) != test.ends {
				t.Errorf("the lapse is %q", pr.Lapse)
			}
		})
	}
}
