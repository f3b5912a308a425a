package odb_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

// TestAgreesWithGit grows a random history, and compares ranges, merge bases and merges with git's.
func TestAgreesWithGit(t *testing.T) {
	dir := t.TempDir()
	git := func(args ...string) ([]string, error) {
		out, err := odb.Git(t.Context(), dir, args...).Output()
		return strings.Fields(string(out)), err
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	_, err := git("init", "--bare")
	check(err)
	store, random := odb.Open(dir), rand.New(rand.NewPCG(1, 2))
	paths := []string{"a", "a.b", "d/a", "d/b", "d/e/a", "d-e", "f/a", "g"}
	var commits []*odb.Commit
	add := func(tree odb.SHA, parents ...*odb.Commit) {
		blob, err := store.Write("blob", fmt.Appendln(nil, len(commits)))
		check(err)
		tree, err = store.Edit(tree, map[string]odb.Entry{paths[random.IntN(len(paths))]: {Mode: odb.ModeFile, SHA: blob}})
		check(err)
		who := odb.Person{Name: "A", Email: "a@example.com", When: time.Unix(int64(1e9+len(commits)), 0)}
		commit, err := store.WriteCommit(odb.Commit{Tree: tree, Parents: parents, Author: who, Committer: who, Message: "m"})
		check(err)
		commits = append(commits, commit)
	}
	add("")
	for range 40 {
		ours, theirs := commits[random.IntN(len(commits))], commits[random.IntN(len(commits))]
		only, bases := theirs.Since(ours)
		want, err := git("rev-list", string(ours.SHA+".."+theirs.SHA))
		check(err)
		if len(only) != len(want) || slices.ContainsFunc(only, func(c *odb.Commit) bool { return !slices.Contains(want, string(c.SHA)) }) {
			t.Fatalf("Since found %d commits, and git %v", len(only), want)
		}
		want, err = git("merge-base", "--all", string(ours.SHA), string(theirs.SHA))
		check(err)
		if len(only) > 0 && !slices.Contains(want, string(bases[0].SHA)) {
			t.Fatalf("the merge base is %s, and git's are %v", bases[0].SHA, want)
		}
		tree, err := store.Merge(ours, theirs)
		want, gitErr := git("merge-tree", "--write-tree", string(ours.SHA), string(theirs.SHA))
		if errors.Is(err, odb.ErrConflict) != (gitErr != nil) || err == nil && string(tree) != want[0] {
			t.Fatalf("Merge gave %s, %v; git gave %v, %v", tree, err, want, gitErr)
		}
		if err == nil && ours != theirs {
			add(tree, ours, theirs)
		} else {
			add(ours.Tree, ours)
		}
	}
	_, err = git("fsck", "--strict")
	check(err)
}
