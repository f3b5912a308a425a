package inspect

import (
	"context"
	"slices"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/queue"
)

// A move is what changed between two tips of a branch.
type move struct {
	files   []string // sorted
	commits map[queue.SHA]bool
	// rewritten says that the new tip does not descend from the old, so anything may have changed.
	rewritten bool
}

func (in *Inspector) move(ctx context.Context, from, to queue.SHA) (move, error) {
	key := [2]queue.SHA{from, to}
	if m, ok := in.moves[key]; ok {
		return m, nil
	}
	m := move{commits: map[queue.SHA]bool{}, rewritten: true}
	commits, err := in.mirror.Range(ctx, from, to)
	if err != nil && !git.IsMissing(err) {
		return move{}, err
	}
	for _, c := range commits {
		m.commits[c.SHA] = true
		m.rewritten = m.rewritten && !slices.Contains(c.Parents, from)
	}
	if !m.rewritten {
		if m.files, err = in.mirror.Diff(ctx, from, to); err != nil {
			return move{}, err
		}
		slices.Sort(m.files)
	}
	in.moves[key] = m
	return m, nil
}

// disturbs reports whether the move may have changed how a head merges.
func (m move) disturbs(c queue.Change) bool {
	changed := func(file string) bool {
		_, found := slices.BinarySearch(m.files, file)
		return found
	}
	return m.rewritten || c.Unrelated || c.RulesError != "" || c.OwnersError != "" ||
		slices.ContainsFunc(c.Commits, func(sha queue.SHA) bool { return m.commits[sha] }) ||
		slices.ContainsFunc(c.Files, changed) || slices.ContainsFunc(c.Conflicts, changed)
}
