package handlers

func publishingJSON(v *visit) error { return v.json(v.source.Publishing(v.r.Context())) }

func (s *site) publishingPage(v *visit) error {
	publishing, err := v.source.Publishing(v.r.Context())
	if err != nil {
		return err
	}
	page := v.frame("Publishing", v.branch, publishing)
	page.Branches, page.Publishes = nil, true // it shows every branch, and has its tab even when it is empty
	return s.render(v.call, "publishing", page)
}
