package handlers

import (
	"github.com/submit-queue/submit-queue/handlers/internal/pages"
	"github.com/submit-queue/submit-queue/internal/view"
)

func (v *visit) picks() (view.Picks, error) {
	page, err := v.page(largestPage)
	if err != nil {
		return view.Picks{}, err
	}
	return v.source.Picks(v.r.Context(), page)
}

func picksJSON(v *visit) error { return v.json(v.picks()) }

func (s *site) picksPage(v *visit) error {
	picks, err := v.picks()
	if err != nil {
		return err
	}
	page := v.frame("Cherry-picks", v.branch, picks)
	page.Branches = nil // it shows them all, so there is none to choose
	return s.render(v.call, "picks", page)
}

// picksHelpPage is where merge messages may point, so it tells of no repository and needs no sign-in.
func (s *site) picksHelpPage(c *call) error {
	return s.render(c, "picks-help", pages.Page{Title: "How to cherry-pick"})
}
