package state

import (
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/queue"
)

func TestABranchsNameTellsItsSource(t *testing.T) {
	for _, pick := range []*Pick{{Branch: "release/1-to-2"}, {Branch: "main", Revert: true}} {
		for n := 1; n <= 2; n++ {
			if name := pick.BranchName(17, n); PickSourceOf(name) != 17 {
				t.Errorf("%s is a pick of %s", name, PickSourceOf(name))
			}
		}
	}
	for _, name := range []queue.Branch{"", "revert-17-topic", "cherry-pick-17-to-", "my-revert-17", "revert-99999999999999999999"} {
		if PickSourceOf(name) != 0 {
			t.Errorf("%s is a pick of %s", name, PickSourceOf(name))
		}
	}
}

func FuzzPickSourceOf(f *testing.F) {
	f.Add("cherry-pick-12-v2-to-release/1")
	f.Add("revert-999999999")
	f.Fuzz(func(t *testing.T, head string) {
		if n := PickSourceOf(queue.Branch(head)); n < 0 || n > 0 && !strings.Contains(head, strings.TrimPrefix(n.String(), "#")) {
			t.Errorf("got %d", n)
		}
	})
}
