package sandbox_test

import (
	"slices"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestRangeAndBlobsShowWhatABranchBrings(t *testing.T) {
	w := newWorld(t)
	fork, _ := w.Lookup(widgets, "main")
	head, err := w.Commit(widgets, sandbox.Change{Branch: "topic", Files: map[string]string{"dir/empty": ""}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := w.Commit(widgets, sandbox.Change{Files: map[string]string{"other": "1"}}); err != nil {
		t.Fatal(err)
	}

	if commits, base := w.Range(widgets, "main", "topic"); !slices.Equal(commits, []string{head}) || base != fork.SHA {
		t.Errorf("the range is %v from %s, want %s from %s", commits, base, head, fork.SHA)
	}
	const emptyBlob = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
	if blobs := w.Blobs(widgets, "topic"); blobs["dir/empty"] != emptyBlob || blobs["other"] != "" {
		t.Errorf("the blobs are %v", blobs)
	}
}

func TestACommitWithALeaseIsRefusedOnceTheBranchHasMoved(t *testing.T) {
	w := newWorld(t)
	tip, _ := w.Lookup(widgets, "main")
	for _, wantRefusal := range []bool{false, true} {
		if _, err := w.Commit(widgets, sandbox.Change{Lease: tip.SHA}); (err != nil) != wantRefusal {
			t.Errorf("got %v, want a refusal: %v", err, wantRefusal)
		}
	}
}
