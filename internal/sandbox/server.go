package sandbox

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/mux"
)

const (
	apiPrefix = "/api/v3"
	maxBody   = 1 << 30
)

// A call is one request being answered. Its handlers run under the sandbox's lock.
type call struct {
	view
	r         *http.Request
	body      []byte
	vars      map[string]string
	who       principal
	authErr   error
	repo      *repository
	hardships *hardships

	status int
	header http.Header
	reply  []byte
}

func (s *Sandbox) serveHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := readBody(w, r)
	if err != nil {
		http.Error(w, "unreadable request body: "+err.Error(), http.StatusBadRequest)
		return
	}
	// A relay may stand in front, so links lead back the way the request came.
	c := &call{view: view{s, "http://" + r.Host}, r: r, body: body, header: http.Header{}}
	s.mu.Lock()
	if s.ctx.Err() != nil {
		s.mu.Unlock()
		http.Error(w, "the sandbox is closed", http.StatusServiceUnavailable)
		return
	}
	s.tasks.Add(1)
	defer s.tasks.Done()
	c.who, c.authErr = s.authenticate(r)
	c.hardships = s.hardshipsOf(c.who)
	c.header.Set("Date", s.now().Format(http.TimeFormat))
	s.mu.Unlock()

	record := c.describe()
	hardship, answered := c.hardships.meet(c.who.installation, record, time.Now())
	defer answered()
	c.travel()
	fault := s.faultFor(record, hardship)
	if fault.AfterWork || !fault.replacesReply() {
		c.dispatch()
		for _, o := range s.observers.all() {
			if o.Exchange != nil {
				o.Exchange(Exchange{record.with(c.status), r.Header, c.header, c.reply})
			}
		}
	}
	if fault.Then != nil {
		fault.Then()
	}
	if fault.replacesReply() {
		c.inject(fault)
	}
	s.logCall(record.with(c.status))
	c.travel()
	if fault.Hang {
		select {
		case <-r.Context().Done():
		case <-s.ctx.Done():
		}
	}
	if fault.Hang || fault.Disconnect {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), c.header)
	w.Header().Set("Content-Length", strconv.Itoa(len(c.reply)))
	w.WriteHeader(c.status)
	_, _ = w.Write(c.reply) // a client that has left needs no reply
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body := r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			return nil, err
		}
		body = unzipped
	}
	return io.ReadAll(http.MaxBytesReader(w, body, maxBody))
}

func (c *call) dispatch() {
	var match mux.RouteMatch
	if !router().Match(c.r, &match) || match.MatchErr != nil {
		c.fail(errNotFound)
		return
	}
	c.vars = match.Vars
	rt := match.Handler.(route)
	if rt.kind == kindGit {
		c.serveGit()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.admit(rt); err != nil {
		c.fail(err)
		return
	}
	c.status = rt.status
	if out, err := rt.handle(c); err != nil {
		c.fail(err)
	} else {
		c.send(out)
	}
	if c.r.Method != http.MethodGet {
		c.runAutoMerges()
	}
	if rt.kind == kindWeb {
		return
	}
	if c.r.Method == http.MethodGet && c.status == http.StatusOK {
		etag := c.etag()
		c.header.Set("ETag", etag)
		if strings.TrimPrefix(c.r.Header.Get("If-None-Match"), "W/") == etag[2:] {
			c.status, c.reply = http.StatusNotModified, nil
		}
	}
	if c.status != http.StatusNotModified && !rt.free {
		c.spend()
	}
}

func (c *call) etag() string {
	sum := sha256.New()
	sum.Write(c.reply)
	if c.hardships.TokenETags {
		sum.Write([]byte(c.r.Header.Get("Authorization")))
	}
	return fmt.Sprintf(`W/"%x"`, sum.Sum(nil))
}

// admit checks the caller's credentials, budget and rights, and finds the repository.
func (c *call) admit(rt route) error {
	if rt.kind == kindWeb {
		return nil
	}
	c.header.Set("X-GitHub-Request-Id", strings.ToUpper(strconv.FormatInt(c.nextID(), 16)))
	if version := c.r.Header.Get("X-GitHub-Api-Version"); version != "" && version != "2022-11-28" {
		return refuse(http.StatusBadRequest, "Unsupported 'X-GitHub-Api-Version' header %q: the sandbox speaks 2022-11-28.", version)
	}
	switch {
	case c.authErr != nil:
		return c.authErr
	case c.quirks.PrivateMode && c.who.name() == "":
		return refuse(http.StatusUnauthorized, "Must authenticate to access this API.")
	case rt.kind == kindApp && !c.who.isJWT():
		return errBadJWT
	case rt.kind != kindApp && c.who.isJWT():
		return errBadCredentials
	}
	if err := c.checkBudget(); err != nil && !rt.free {
		return err
	}
	if id, ok := c.vars["repoID"]; ok {
		c.repo = find(c.repos, func(r *repository) bool { return strconv.FormatInt(r.id, 10) == id })
	} else if name, ok := c.vars["repo"]; ok {
		asked := c.vars["owner"] + "/" + name
		c.repo = c.repository(asked)
		if c.repo != nil && !strings.EqualFold(c.repo.fullName(), asked) && (c.who.isJWT() || c.who.sees(c.repo)) {
			return c.moved(asked)
		}
	} else {
		return nil
	}
	if c.repo == nil {
		return errNotFound
	}
	if rt.kind == kindApp {
		return nil
	}
	return c.who.authorize(c.repo, rt.need)
}

// moved sends a caller that used a repository's former name to its id.
func (c *call) moved(formerName string) error {
	to := *c.r.URL
	to.RawPath = ""
	to.Path = strings.Replace(to.Path, "/repos/"+formerName, fmt.Sprint("/repositories/", c.repo.id), 1)
	c.header.Set("Location", c.base+to.RequestURI())
	if c.r.Method == http.MethodGet || c.quirks.MovedWritesGet301 {
		return refuse(http.StatusMovedPermanently, "Moved Permanently")
	}
	return refuse(http.StatusTemporaryRedirect, "Moved Permanently")
}

// raw is a reply that is not JSON.
type raw struct {
	contentType string
	data        []byte
}

func (c *call) send(out any) {
	switch out := out.(type) {
	case nil:
		c.reply = nil
	case raw:
		c.header.Set("Content-Type", out.contentType)
		c.reply = out.data
	default:
		c.header.Set("Content-Type", "application/json; charset=utf-8")
		c.reply = encode(out)
	}
}

// encode marshals one of our own wire types, which cannot fail.
func encode(v any) []byte {
	var b bytes.Buffer
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	if err := e.Encode(v); err != nil {
		panic(err)
	}
	return b.Bytes()
}

func (c *call) fail(err error) {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		e = refuse(http.StatusInternalServerError, "%v", err)
	}
	c.status = e.Status
	c.send(struct {
		Message string       `json:"message"`
		Errors  []FieldError `json:"errors,omitempty"`
		Docs    string       `json:"documentation_url"`
		Status  string       `json:"status"`
	}{e.Message, e.Errors, e.documentation(), strconv.Itoa(e.Status)})
}

// decode reads the JSON body into in. An empty body sets nothing.
func (c *call) decode(in any) error {
	if len(bytes.TrimSpace(c.body)) == 0 {
		return nil
	}
	err := json.Unmarshal(c.body, in)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return unprocessable("Invalid request.\n\nFor 'properties/%s', a JSON %s is not allowed.", wrong.Field, wrong.Value)
	}
	if err != nil {
		return refuse(http.StatusBadRequest, "Problems parsing JSON")
	}
	return nil
}

// decodeList reads a body that is either a list or an object with the list under key.
func (c *call) decodeList(key string) ([]string, error) {
	var list []string
	if json.Unmarshal(c.body, &list) == nil {
		return list, nil
	}
	var object map[string][]string
	err := c.decode(&object)
	return object[key], err
}

func (c *call) query(name string) string { return c.r.URL.Query().Get(name) }

// number returns a numeric part of the path, or 0.
func (c *call) number(name string) int64 {
	n, _ := strconv.ParseInt(c.vars[name], 10, 64)
	return n
}

// can reports whether the caller may do what needs this role, or this permission of an App.
func (c *call) can(permissions string, role Role) bool {
	return c.who.authorize(c.repo, writing(permissions, role)) == nil
}

func (c *call) perPage() int {
	n, _ := strconv.Atoi(c.query("per_page"))
	if n < 1 {
		n = 30
	}
	if c.quirks.MaxPerPage > 0 {
		n = min(n, c.quirks.MaxPerPage)
	}
	return min(n, 100)
}

func (c *call) link(relation, parameter string, value any) string {
	query := c.r.URL.Query()
	query.Set(parameter, fmt.Sprint(value))
	return fmt.Sprintf(`<%s%s?%s>; rel="%s"`, c.base, c.r.URL.EscapedPath(), query.Encode(), relation)
}

// page returns the items that the request asks for, and links to the others.
func page[T any](c *call, items []T) []T {
	size := c.perPage()
	last := max(1, (len(items)+size-1)/size)
	n, _ := strconv.Atoi(c.query("page"))
	n = min(max(n, 1), last+1)
	var links []string
	if n > 1 {
		links = append(links, c.link("prev", "page", n-1), c.link("first", "page", 1))
	}
	if n < last {
		links = append(links, c.link("next", "page", n+1), c.link("last", "page", last))
	}
	if links != nil {
		c.header.Set("Link", strings.Join(links, ", "))
	}
	return items[min((n-1)*size, len(items)):min(n*size, len(items))]
}
