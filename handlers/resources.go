package handlers

import (
	"context"
	_ "embed" // for the OpenAPI description
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gorilla/mux"

	"github.com/submit-queue/submit-queue/handlers/internal/access"
	"github.com/submit-queue/submit-queue/handlers/internal/live"
	"github.com/submit-queue/submit-queue/handlers/internal/problem"
	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/internal/view"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	usualPage   = 50
	largestPage = 1000
	lastPage    = 1_000_000
	usualDays   = 30
	mostDays    = 366
	// longestSearch is the length of the longest title.
	longestSearch = 256
)

//go:embed openapi.yaml
var openAPI []byte

func describeAPI(c *call) error {
	c.send("application/yaml", openAPI)
	return nil
}

// number reads a query parameter that is a whole number from 1 to most.
func (c *call) number(name string, fallback, most int) (int, error) {
	text := c.r.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return 0, problem.New(http.StatusBadRequest, "`%s` must be a whole number from 1 to %d.", name, most)
	}
	return n, nil
}

func (c *call) page(size int) (page view.Page, err error) {
	if page.Number, err = c.number("page", 1, lastPage); err == nil {
		page.Size, err = c.number("per_page", size, largestPage)
	}
	return page, err
}

// visible lists the repositories up to the end of the page, and more if there is another page.
func (s *site) visible(c *call) (access.Listing, view.Page, error) {
	page, err := c.page(usualPage)
	if err != nil {
		return access.Listing{}, page, err
	}
	list, err := s.guard.Visible(c.r.Context(), c.viewer, page.Number*page.Size+1)
	return list, page, err
}

func (s *site) overview(c *call) (view.Overview, error) {
	list, page, err := s.visible(c)
	if err != nil {
		return view.Overview{}, err
	}
	overview, err := s.reader.Overview(c.r.Context(), list.Repositories, page)
	if list.Unsure {
		overview.Banners = append(overview.Banners, message.ListUnconfirmed())
	}
	return overview, err
}

func (s *site) overviewEvents(c *call) error {
	list, page, err := s.visible(c)
	if err != nil {
		return err
	}
	from, to := page.Bounds(len(list.Repositories))
	return s.hub.Stream(c.w, c.r, list.Repositories[from:to], s.allowed(c.viewer))
}

func (s *site) repositoryEvents(v *visit) error {
	return s.hub.Stream(v.w, v.r, []queue.Repository{v.grant.Repository}, s.allowed(v.viewer))
}

func (s *site) allowed(v access.Viewer) live.Allowed {
	return func(ctx context.Context, repos ...queue.Repository) bool { return s.guard.Still(ctx, v, repos...) }
}

// visit is a call about a repository that its viewer may see.
type visit struct {
	*call
	grant  access.Grant
	source *view.Source
	branch queue.Branch
}

// within is the only way to a repository. It reads nothing else of the request until the viewer
// is admitted, so that no other error can tell a private repository from an unknown one.
func (s *site) within(h func(*visit) error) handler {
	return func(c *call) (err error) {
		v, path := &visit{call: c}, mux.Vars(c.r)
		if v.grant, err = s.guard.Admit(c.r.Context(), c.viewer, queue.Login(path["owner"]), path["repo"]); err != nil {
			return err
		}
		c.viewer = v.grant.Viewer
		if v.source, err = s.reader.Open(c.r.Context(), v.grant.Repository.ID, v.grant.Role); err != nil {
			return err
		}
		if present := v.presentPath(); c.r.Method != http.MethodPost && !c.api() && !strings.EqualFold(present, c.r.URL.Path) {
			s.redirect(c, present)
			return nil
		}
		if v.branch, err = v.source.Branch(queue.Branch(c.r.URL.Query().Get("branch"))); err != nil {
			return err
		}
		return h(v)
	}
}

// presentPath is the path of a page or a form under the repository's present name.
func (v *visit) presentPath() string {
	asked := mux.Vars(v.r)
	return v.source.Repository().Path() + strings.TrimPrefix(v.r.URL.Path, "/repos/"+asked["owner"]+"/"+asked["repo"])
}

func (v *visit) queue(pageSize int) (view.Found, error) {
	page, err := v.page(pageSize)
	if err != nil {
		return view.Found{}, err
	}
	query := v.r.URL.Query()
	search := view.Search{Text: query.Get("q"), Author: queue.Login(query.Get("author"))}
	if utf8.RuneCountInString(search.Text) > longestSearch {
		return view.Found{}, problem.New(http.StatusBadRequest, "A search can have at most %d characters. Shorten `q`.", longestSearch)
	}
	return v.source.Find(v.r.Context(), v.branch, search, page)
}

func queueJSON(v *visit) error {
	found, err := v.queue(largestPage)
	return v.json(found.Queue, err)
}

func (v *visit) pullRecord() (*state.Pull, error) {
	n, err := strconv.Atoi(mux.Vars(v.r)["number"])
	if err != nil {
		return nil, err
	}
	return v.source.PullRecord(v.r.Context(), queue.Number(n))
}

func pullJSON(v *visit) error {
	record, err := v.pullRecord()
	if err != nil {
		return err
	}
	return v.json(v.source.Pull(v.r.Context(), record))
}

func (v *visit) history() (view.History, error) {
	kinds := view.Notable
	if asked := v.r.URL.Query().Get("kind"); asked != "" {
		kinds = nil
		known := slices.Concat(view.Notable, view.Routine)
		for name := range strings.SplitSeq(asked, ",") {
			kind := state.MomentKind(name)
			if !slices.Contains(known, kind) {
				return view.History{}, problem.New(http.StatusBadRequest, "%s is not a kind of event. The kinds are %s.", message.Code(name), message.EveryCode(known))
			}
			if !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	before, err := v.number("before", 0, math.MaxInt)
	if err != nil {
		return view.History{}, err
	}
	limit, err := v.number("per_page", usualPage, largestPage)
	if err != nil {
		return view.History{}, err
	}
	return v.source.History(v.r.Context(), v.branch, kinds, store.MomentID(before), limit)
}

func (v *visit) insight() (view.Insight, error) {
	days, err := v.number("days", usualDays, mostDays)
	if err != nil {
		return view.Insight{}, err
	}
	return v.source.Insight(v.r.Context(), v.branch, days)
}

func (v *visit) help() (view.Help, error) {
	commands := []view.Command{}
	for _, row := range command.Rows(v.source.Rules(v.branch)) {
		commands = append(commands, view.Command{Usage: row.Usage, Who: row.Who, Effect: row.Effect})
	}
	return v.source.Help(v.branch, commands)
}
