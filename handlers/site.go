package handlers

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/gorilla/mux"

	"github.com/submit-queue/submit-queue/handlers/internal/access"
	"github.com/submit-queue/submit-queue/handlers/internal/action"
	"github.com/submit-queue/submit-queue/handlers/internal/live"
	"github.com/submit-queue/submit-queue/handlers/internal/pages"
	"github.com/submit-queue/submit-queue/handlers/internal/problem"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/internal/view"
)

const (
	apiRoot = "/api/v1"
	// A name never starts the path's next segment, so it is safe in a call to GitHub.
	repoRoute = `/repos/{owner:[\w.-]+}/{repo:[\w.-]+}`
	pullRoute = repoRoute + "/pulls/{number:[0-9]{1,9}}"

	maxRequestBody = 16 << 10
	contentPolicy  = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// site is the dashboard and the API. Both have the same resources, one as pages and one as JSON.
type site struct {
	Options
	// base is the path that a proxy serves us under, or "".
	base   string
	reader view.Reader
	guard  *access.Guard
	hub    *live.Hub
	pages  *pages.Pages
}

func newSite(o Options) *site {
	s := &site{
		Options: o,
		reader:  view.Reader{Store: o.Store, Decoded: store.NewDecoded(), GitHubURL: o.Settings.GitHubURL, DryRun: o.Settings.DryRun},
		guard:   access.New(o.Store, o.GitHub, o.Settings),
		hub:     live.New(o.Store, o.Stopping),
	}
	if public, err := url.Parse(o.Settings.PublicURL); err == nil {
		s.base = public.EscapedPath()
	}
	s.pages = pages.New(s.base)
	return s
}

func (s *site) route(router *mux.Router) {
	get := func(path string, h handler) {
		router.Handle(path, s.serve(h)).Methods(http.MethodGet, http.MethodHead)
	}
	post := func(path string, h handler) { router.Handle(path, s.serve(h)).Methods(http.MethodPost) }

	get("/", s.overviewPage)
	get("/help/cherry-picks", s.picksHelpPage)
	get("/events", s.overviewEvents)
	get(repoRoute, s.within(s.queuePage))
	get(repoRoute+"/history", s.within(s.historyPage))
	get(repoRoute+"/insight", s.within(s.insightPage))
	get(repoRoute+"/picks", s.within(s.picksPage))
	get(repoRoute+"/publishing", s.within(s.publishingPage))
	get(repoRoute+"/help", s.within(s.helpPage))
	get(repoRoute+"/badge.svg", s.within(s.badge))
	get(pullRoute, s.within(s.pullPage))

	get(apiRoot+"/openapi.yaml", describeAPI)
	get(apiRoot+"/repos", func(c *call) error { return c.json(s.overview(c)) })
	get(apiRoot+repoRoute+"/queue", s.within(queueJSON))
	get(apiRoot+repoRoute+"/history", s.within(func(v *visit) error { return v.json(v.history()) }))
	get(apiRoot+repoRoute+"/insight", s.within(func(v *visit) error { return v.json(v.insight()) }))
	get(apiRoot+repoRoute+"/picks", s.within(picksJSON))
	get(apiRoot+repoRoute+"/publishing", s.within(publishingJSON))
	get(apiRoot+repoRoute+"/help", s.within(func(v *visit) error { return v.json(v.help()) }))
	get(apiRoot+repoRoute+"/events", s.within(s.repositoryEvents))
	get(apiRoot+pullRoute, s.within(pullJSON))

	for _, root := range []string{"", apiRoot} {
		post(root+repoRoute+"/freeze", s.within(s.freeze))
		post(root+repoRoute+"/unfreeze", s.within(s.unfreeze))
		post(root+pullRoute+"/dequeue", s.within(s.actOnPull(action.Dequeue)))
		post(root+pullRoute+"/retry", s.within(s.actOnPull(action.Retry)))
	}

	get(access.SignInPath, func(c *call) error { return s.guard.SignIn(c.w, c.r) })
	get(access.CallbackPath, func(c *call) error { return s.guard.Callback(c.w, c.r) })
	post(access.SignOutPath, func(c *call) error { return s.guard.SignOut(c.w, c.r, c.viewer) })
	router.HandleFunc("/static/{file}", pages.Static).Methods(http.MethodGet, http.MethodHead)

	router.NotFoundHandler = s.serve(func(c *call) error {
		if path, slashed := strings.CutSuffix(c.r.URL.Path, "/"); slashed && matches(router, &http.Request{Method: c.r.Method, URL: &url.URL{Path: path}}) {
			s.redirect(c, path)
			return nil
		}
		return problem.New(http.StatusNotFound, "There is nothing at this address. `%s/openapi.yaml` lists the API's routes.", apiRoot)
	})
	router.MethodNotAllowedHandler = s.serve(func(c *call) error {
		allowed := http.MethodPost
		if probe := (&http.Request{Method: http.MethodGet, URL: c.r.URL}); matches(router, probe) {
			allowed = http.MethodGet
		}
		c.w.Header().Set("Allow", allowed)
		return problem.New(http.StatusMethodNotAllowed, "This address takes %s.", allowed)
	})
}

func matches(router *mux.Router, r *http.Request) bool {
	var match mux.RouteMatch
	return router.Match(r, &match) && match.MatchErr == nil
}

// redirect sends a request on to another of our paths. It is temporary, since names are reused.
func (s *site) redirect(c *call, path string) {
	to := url.URL{Path: path, RawQuery: c.r.URL.RawQuery}
	http.Redirect(c.w, c.r, s.base+to.String(), http.StatusTemporaryRedirect)
}

// call is one request to the site.
type call struct {
	w      http.ResponseWriter
	r      *http.Request
	viewer access.Viewer
	// status is that of a successful answer.
	status int
}

// handler answers a call, or writes nothing and returns why.
type handler func(*call) error

func (c *call) api() bool { return strings.HasPrefix(c.r.URL.Path, "/api/") }

// sessionEnded reports whether this is a form from a page whose viewer is no longer signed in.
func (c *call) sessionEnded() bool {
	return !c.api() && !c.viewer.SignedIn() && c.r.PostFormValue("csrf") != ""
}

// checkForm refuses a POST from a page of another session than the present one.
func (c *call) checkForm() error {
	if c.sessionEnded() && c.r.URL.Path != access.SignOutPath {
		return access.ErrSessionEnded
	}
	return c.viewer.CheckForm(c.r)
}

// json answers with a resource, unless reading it failed.
func (c *call) json(resource any, err error) error {
	if err != nil {
		return err
	}
	body, err := json.Marshal(resource)
	if err != nil {
		return err
	}
	c.send("application/json", append(body, '\n'))
	return nil
}

func (c *call) send(contentType string, body []byte) {
	c.w.Header().Set("Content-Type", contentType)
	c.w.WriteHeader(c.status)
	_, _ = c.w.Write(body) // nobody is left to tell
}

func (s *site) serve(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxRequestBody)

		c := &call{w: w, r: r, status: http.StatusOK}
		var err error
		if c.viewer, err = s.guard.Identify(r); err == nil && r.Method == http.MethodPost {
			err = c.checkForm()
		}
		if err == nil {
			err = h(c)
		}
		if err != nil && r.Context().Err() == nil {
			s.fail(c, err)
		}
	})
}

func (s *site) fail(c *call, err error) {
	p, expected := errors.AsType[*problem.Error](err)
	if missing, ok := errors.AsType[view.MissingError](err); ok {
		p = problem.New(http.StatusNotFound, "%s", missing)
	} else if !expected {
		s.Log.Error("a request failed", "method", c.r.Method, "path", c.r.URL.Path, "error", err)
		p = problem.New(http.StatusInternalServerError, "The server could not answer; its log says why. Try again in a moment.")
	}
	if c.status = p.Status; c.status == http.StatusUnauthorized {
		c.w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if c.api() {
		err = c.json(p, nil)
	} else {
		err = s.problemPage(c, p)
	}
	if err != nil {
		answer(c.w, p.Status, p.Message)
	}
}
