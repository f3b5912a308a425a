package handlers

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/handlers/internal/action"
	"github.com/submit-queue/submit-queue/handlers/internal/pages"
	"github.com/submit-queue/submit-queue/handlers/internal/problem"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/view"
	"github.com/submit-queue/submit-queue/queue"
)

// render answers with the page of that name.
func (s *site) render(c *call, name string, page pages.Page) error {
	page.Now, page.Query = time.Now(), c.r.URL.Query()
	page.Login, page.CSRF, page.SignInURL = c.viewer.Login, c.viewer.CSRF, s.guard.SignInURL()
	if page.Back != "" && page.SignInURL != "" { // the address of a form cannot be come back to
		page.SignInURL += "?" + url.Values{"page": {page.Back}}.Encode()
	}
	body, err := s.pages.Render(name, page)
	if err != nil {
		return err
	}
	c.send("text/html; charset=utf-8", body)
	return nil
}

// frame starts a page about one of a repository's branches.
func (v *visit) frame(title string, branch queue.Branch, body any) pages.Page {
	repo, branches := v.source.Repository(), v.source.Branches()
	if !slices.Contains(branches, branch) {
		branches = append(branches, branch)
	}
	page := pages.Page{
		Title: title + " · " + repo.FullName(), Body: body, Banners: v.source.Banners(branch),
		Repository: &repo, Branch: branch, Branches: branches, Events: apiRoot + repo.Path() + "/events",
		Publishes: v.source.Publishes(),
	}
	if at := v.grant.LastConfirmed; !at.IsZero() {
		page.Access = new(message.AccessUnconfirmed(at))
	}
	return page
}

// problemPage tells of a refusal. That of a form leads back to the form's page.
func (s *site) problemPage(c *call, p *problem.Error) error {
	page := pages.Page{Title: http.StatusText(p.Status), Body: p}
	if c.r.Method == http.MethodPost {
		page.Back = cmp.Or(s.guard.Referrer(c.r), "/")
		if p.Status != http.StatusInternalServerError {
			page.Title = "Refused"
		}
	}
	return s.render(c, "problem", page)
}

func (s *site) overviewPage(c *call) error {
	overview, err := s.overview(c)
	if err != nil {
		return err
	}
	events := "/events?" + c.r.URL.Query().Encode()
	return s.render(c, "overview", pages.Page{Title: "Queues", Body: overview, Banners: overview.Banners, Events: events})
}

func (s *site) queuePage(v *visit) error {
	q, err := v.queue(usualPage)
	if err != nil {
		return err
	}
	page := v.frame(fmt.Sprintf("%s (%d)", v.branch, q.Depth), v.branch, q)
	page.Banners, page.Offers.Shown = q.Banners, v.source.QueueRecord(v.branch).FreezeMark()
	if page.Outcome, err = s.outcome(v, 0); err != nil {
		return err
	}
	freeze, err := action.Freeze(v.branch, "", "any reason")
	if err != nil {
		return err
	}
	page.Offers.Unfreeze = s.offers(v, action.Unfreeze(v.source.QueueRecord(v.branch)))
	page.Offers.Freeze = s.offers(v, freeze) && !page.Offers.Unfreeze
	return s.render(v.call, "queue", page)
}

func (s *site) pullPage(v *visit) error {
	record, err := v.pullRecord()
	if err != nil {
		return err
	}
	pull, err := v.source.Pull(v.r.Context(), record)
	if err != nil {
		return err
	}
	branch := pull.Branch
	if !v.source.Serves(branch) {
		branch = v.branch
	}
	page := v.frame(pull.Number.String()+" "+pull.Title, branch, pull)
	page.Banners = slices.Concat(pull.Banners, pull.Notes)
	if page.Outcome, err = s.outcome(v, record.Number); err != nil {
		return err
	}
	page.Offers.Dequeue, page.Offers.Retry = s.offers(v, action.Dequeue(record)), s.offers(v, action.Retry(record))
	return s.render(v.call, "pull", page)
}

func (s *site) historyPage(v *visit) error {
	history, err := v.history()
	if err != nil {
		return err
	}
	return s.render(v.call, "history", v.frame("History", v.branch, history))
}

func (s *site) insightPage(v *visit) error {
	insight, err := v.insight()
	if err != nil {
		return err
	}
	return s.render(v.call, "insight", v.frame("Insight", v.branch, insight))
}

func (s *site) helpPage(v *visit) error {
	help, err := v.help()
	if err != nil {
		return err
	}
	server := cmp.Or(s.Settings.PublicURL, "http://"+v.r.Host)
	return s.render(v.call, "help", v.frame("Help", v.branch, struct {
		view.Help
		Server string
	}{help, server}))
}

func (s *site) badge(v *visit) error {
	summary, err := v.source.Summary(v.r.Context(), v.branch)
	if err != nil {
		return err
	}
	v.send("image/svg+xml", pages.Badge(summary))
	return nil
}
