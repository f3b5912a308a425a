package approval_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/internal/repofile"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func TestAnApprovalCoversWhatItsHeadChanged(t *testing.T) {
	tree := owners.Load(map[string]repofile.File{
		"OWNERS": {Content: []byte("approvers: [ann]"), Via: []string{"OWNERS", "keepers"}},
	})
	const all = ".github/submit-queue.yaml OWNERS a b keepers"
	seen := strings.Fields(".github/submit-queue.yaml a keepers")
	earlier := func(branch queue.Branch, files []string) []state.EarlierHead {
		return []state.EarlierHead{{Head: "old", Queue: branch, Files: files}}
	}
	for _, test := range []struct {
		name      string
		head      queue.SHA
		base      queue.Branch
		earlier   []state.EarlierHead
		uncovered string
		unknown   []queue.SHA
	}{
		{"this head", "new", "main", nil, "", nil},
		{"another base", "new", "release", nil, all, nil},
		{"an earlier head", "old", "main", earlier("main", seen), ".github/submit-queue.yaml OWNERS b keepers", nil},
		{"one that is yet to be read", "old", "main", nil, all, []queue.SHA{"old"}},
		{"one that was read for another queue", "old", "main", earlier("release", seen), all, []queue.SHA{"old"}},
		{"one that is gone", "old", "main", earlier("main", nil), all, nil},
	} {
		p := &state.Pull{Queue: "main", EarlierHeads: test.earlier}
		p.Head, p.Base, p.Change.Files = "new", "main", strings.Fields(".github/submit-queue.yaml a b keepers")
		p.Approvals = queue.Approvals{{Label: queue.LabelApproved, Head: test.head, Base: test.base, By: "ann"}}
		_, unknown := approval.EarlierHeads(p)
		if got := strings.Join(approval.Coverage(p, tree).Uncovered, " "); got != test.uncovered || !slices.Equal(unknown, test.unknown) {
			t.Errorf("%s leaves %q uncovered, and %v to be read", test.name, got, unknown)
		}
	}
}
