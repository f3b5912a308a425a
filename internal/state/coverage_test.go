package state

import (
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/internal/repofile"
	"github.com/submit-queue/submit-queue/queue"
)

func TestAnApprovalCoversWhatItsHeadChanged(t *testing.T) {
	tree := owners.Load(map[string]repofile.File{
		"OWNERS": {Content: []byte("approvers: [ann]"), Via: []string{"OWNERS", "keepers"}},
	})
	const all = ".github/submit-queue.yaml OWNERS a b keepers"
	seen := strings.Fields(".github/submit-queue.yaml a keepers")
	for _, test := range []struct {
		name      string
		head      queue.SHA
		base      queue.Branch
		earlier   []EarlierHead
		uncovered string
		unknown   []queue.SHA
	}{
		{"this head", "new", "main", nil, "", nil},
		{"another base", "new", "release", nil, all, nil},
		{"an earlier head", "old", "main", []EarlierHead{{"old", "main", seen}}, ".github/submit-queue.yaml OWNERS b keepers", nil},
		{"one that is yet to be read", "old", "main", nil, all, []queue.SHA{"old"}},
		{"one that was read for another queue", "old", "main", []EarlierHead{{"old", "release", seen}}, all, []queue.SHA{"old"}},
		{"one that is gone", "old", "main", []EarlierHead{{"old", "main", nil}}, all, nil},
	} {
		p := Pull{Queue: "main", EarlierHeads: test.earlier}
		p.Head, p.Base, p.Change.Files = "new", "main", strings.Fields(".github/submit-queue.yaml a b keepers")
		p.Approvals = queue.Approvals{{Label: queue.LabelApproved, Head: test.head, Base: test.base, By: "ann"}}
		_, unknown := p.ApprovedEarlier()
		if got := strings.Join(p.Cover(tree).Uncovered, " "); got != test.uncovered || !slices.Equal(unknown, test.unknown) {
			t.Errorf("%s leaves %q uncovered, and %v to be read", test.name, got, unknown)
		}
	}
}
