package view

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Picks are a repository's cherry-picks and reverts that have not landed.
type Picks struct {
	Repository Repository    `json:"repository"`
	Branches   []BranchPicks `json:"branches"`
	NextPage   int           `json:"next_page,omitempty"`
}

// BranchPicks are those that are headed for one branch, by their originals' numbers.
type BranchPicks struct {
	Branch queue.Branch `json:"branch"`
	Picks  []Pick       `json:"picks"`
}

// Pick is one of them. Its number, title and URL are the original's.
type Pick struct {
	Number queue.Number    `json:"number"`
	Title  string          `json:"title"`
	URL    string          `json:"url"`
	Revert bool            `json:"revert"`
	State  state.PickState `json:"state"`
	// Text is a sentence whose only markup is `code`.
	Text    string       `json:"text"`
	PR      queue.Number `json:"pick_number,omitempty"`
	AskedBy queue.Login  `json:"asked_by"`
	AskedAt time.Time    `json:"asked_at"`
}

// Picks lists what has yet to land on every branch, with or without a queue. A page holds some
// originals, each with all its picks.
func (s *Source) Picks(ctx context.Context, page Page) (Picks, error) {
	records, err := s.reader.Store.Picks(ctx, s.outline.Repository.ID)
	if err != nil {
		return Picks{}, err
	}
	records = slices.DeleteFunc(records, func(r *state.Picks) bool { return len(r.Outstanding()) == 0 })
	from, to := page.Bounds(len(records))
	byBranch := map[queue.Branch][]Pick{}
	for _, r := range records[from:to] {
		for _, p := range r.Outstanding() {
			byBranch[p.Branch] = append(byBranch[p.Branch], Pick{
				Number: r.Source.Number, Title: r.Source.Title, URL: r.Source.URL, Revert: p.Revert,
				State: p.State, Text: message.PickListed(p), PR: p.PR, AskedBy: p.By, AskedAt: p.Asked,
			})
		}
	}
	all := Picks{Repository: s.Repository(), Branches: []BranchPicks{}, NextPage: page.Next(len(records))}
	for _, branch := range slices.Sorted(maps.Keys(byBranch)) {
		all.Branches = append(all.Branches, BranchPicks{branch, byBranch[branch]})
	}
	return all, nil
}
