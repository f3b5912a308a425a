package github

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"sync/atomic"

	gh "github.com/google/go-github/v62/github"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/submit-queue/submit-queue/queue"
)

const pageSize = 100

// host is one GitHub server, and what all of its callers share.
type host struct {
	web      string // without a trailing slash
	dotCom   bool   // whether it is github.com
	rest     *url.URL
	graphQL  string
	network  http.RoundTripper
	readOnly bool
	observe  func(Call)
	bots     *lru.Cache[queue.Login, queue.AppID]

	retries         retries
	writesPerMinute int
	replicas        *atomic.Int64
}

// running is how many replicas share the installations' allowances.
func (h *host) running() int { return max(int(h.replicas.Load()), 1) }

// network is shared so that short-lived callers, such as a [User], reuse connections.
var network = func() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConnsPerHost = maxInFlight
	// Pings find a dead HTTP/2 connection, on which every call would otherwise time out.
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: callTimeout / 2}
	return t
}()

func newHost(address string) (*host, error) {
	web, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || web.Host == "" || web.User != nil || (web.Scheme != "https" && web.Scheme != "http") {
		return nil, errors.New("the GitHub URL must look like https://github.com or https://github.example.com")
	}
	name := strings.ToLower(web.Host)
	h := &host{web: web.String(), dotCom: name == "github.com", network: network, retries: defaultRetries, replicas: new(atomic.Int64)}
	rest := h.web + "/api/v3/"
	h.graphQL = h.web + "/api/graphql"
	if h.dotCom || strings.HasSuffix(name, ".ghe.com") {
		rest = "https://api." + name + "/"
		h.graphQL = rest + "graphql"
	}
	if h.rest, err = url.Parse(rest); err != nil {
		return nil, err
	}
	h.bots, err = lru.New[queue.Login, queue.AppID](256)
	return h, err
}

// client makes the calls of one caller. Answers are decoded into our own small structs, since
// go-github's fail as a whole on a multi-select custom property or an unknown type of rule.
type client struct {
	*gh.Client
	transport *transport
	cache     *cache // nil for a person, whose answers are not kept
	repo      RepoID // whose share of the allowances it spends, or zero
}

// newClient returns a client that sends through outer, which ends in t.
func newClient(t *transport, outer http.RoundTripper, cache *cache) *client {
	c := gh.NewClient(&http.Client{Transport: outer})
	c.BaseURL, c.UserAgent = t.host.rest, "submit-queue"
	return &client{Client: c, transport: t, cache: cache}
}

// do sends body, if any, as JSON and decodes the answer into out, if any.
func (c *client) do(ctx context.Context, policy repeat, method, path string, body, out any, opts ...gh.RequestOption) (resp *gh.Response, err error) {
	err = c.transport.retry(ctx, policy, func() error {
		resp, err = c.try(ctx, method, path, body, out, opts...)
		return err
	})
	return resp, err
}

// try is do without the retries.
func (c *client) try(ctx context.Context, method, path string, body, out any, opts ...gh.RequestOption) (*gh.Response, error) {
	req, err := c.NewRequest(method, path, body, opts...)
	if err != nil {
		return nil, err
	}
	var answer bytes.Buffer // it stays empty after a 202, which says that the work is yet to be done
	resp, err := c.Do(context.WithValue(ctx, repoKey{}, c.repo), req, &answer)
	if _, accepted := errors.AsType[*gh.AcceptedError](err); accepted {
		err = nil
	}
	if err != nil || out == nil {
		return resp, err
	}
	// Left to go-github, these would read as an empty list or an unprotected branch.
	if text := bytes.TrimSpace(answer.Bytes()); len(text) == 0 || string(text) == "null" {
		return resp, &faultError{error: fmt.Errorf("GitHub answered %d without the data that was asked for; a proxy may have dropped it", resp.StatusCode)}
	}
	err = json.Unmarshal(answer.Bytes(), out)
	if _, garbled := errors.AsType[*json.SyntaxError](err); garbled {
		err = &faultError{error: err}
	}
	return resp, err
}

// send makes a write that must not happen twice.
func (c *client) send(ctx context.Context, method, path string, body, out any) error {
	_, err := c.do(ctx, repeatUnheard, method, path, body, out)
	return err
}

// ensure makes a write that is as good twice as once.
func (c *client) ensure(ctx context.Context, method, path string, body, out any) error {
	_, err := c.do(ctx, repeatAlways, method, path, body, out)
	return err
}

// link says whether a list goes on, and where if it is paged by cursor.
type link struct {
	more   bool
	cursor string
}

func linkOf(resp *gh.Response) link {
	return link{more: resp.NextPage != 0, cursor: resp.Cursor}
}

// fetched is one answer to a GET.
type fetched[T any] struct {
	value T
	next  link
}

// getPage makes a conditional GET, unless the context has its answer.
func getPage[T any](ctx context.Context, c *client, path string) (T, link, error) {
	got, err := once(ctx, path, func() (p fetched[T], err error) {
		p.value, p.next, err = revalidate[T](ctx, c, path)
		return p, err
	})
	return got.value, got.next, err
}

func revalidate[T any](ctx context.Context, c *client, path string) (value T, next link, err error) {
	key := cacheKey{c.transport.installation, question{path, reflect.TypeFor[T]()}}
	var old cached
	var known bool
	if c.cache != nil {
		old, known = c.cache.get(key)
	}
	resp, err := c.do(ctx, repeatAlways, http.MethodGet, path, nil, &value, func(req *http.Request) {
		if known {
			req.Header.Set("If-None-Match", old.etag)
		}
	})
	if known && resp != nil && resp.StatusCode == http.StatusNotModified {
		if resp.Header.Get("Link") != "" {
			old.next = linkOf(resp)
		}
		err = json.Unmarshal(old.value, &value)
		return value, old.next, err
	}
	if err != nil {
		return value, link{}, err
	}
	if etag := resp.Header.Get("ETag"); etag != "" && c.cache != nil {
		if slim, err := json.Marshal(value); err == nil {
			c.cache.put(key, cached{etag: etag, value: slim, next: linkOf(resp)})
		}
	}
	return value, linkOf(resp), nil
}

func get[T any](ctx context.Context, c *client, path string) (T, error) {
	value, _, err := getPage[T](ctx, c, path)
	return value, err
}

// list reads every page of a JSON array.
func list[T any](ctx context.Context, c *client, path string) ([]T, error) {
	return listIn(ctx, c, path, func(page []T) []T { return page })
}

// listIn reads every page of a list that GitHub wraps in an object.
func listIn[Page, T any](ctx context.Context, c *client, path string, unwrap func(Page) []T) ([]T, error) {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	var all []T
	for n := 1; ; n++ {
		page, next, err := getPage[Page](ctx, c, fmt.Sprintf("%s%sper_page=%d&page=%d", path, separator, pageSize, n))
		if err != nil {
			return nil, err
		}
		items := unwrap(page)
		all = append(all, items...)
		// A full last page keeps its ETag when another appears after it, so look regardless.
		if len(items) == 0 || (!next.more && len(items) != pageSize) {
			return all, nil
		}
	}
}

// convert maps each item.
func convert[From, To any](items []From, f func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = f(item)
	}
	return converted
}

// segment makes a user's text one segment of a URL's path.
func segment[S ~string](text S) string {
	if text == "." || text == ".." {
		return strings.Repeat("%2E", len(text))
	}
	return url.PathEscape(string(text))
}

// segments is segment for a branch or a file, whose slashes stay.
func segments[S ~string](text S) string {
	return strings.Join(convert(strings.Split(string(text), "/"), segment), "/")
}

// account is a user, a bot or an organization, as GitHub embeds them everywhere.
type account struct {
	Login queue.Login `json:"login"`
	Type  string      `json:"type,omitempty"`
}

func (a account) isBot() bool { return a.Type == "Bot" }

// appRef is an App, as GitHub embeds it.
type appRef struct {
	ID queue.AppID `json:"id"`
}

// named is a label, as GitHub embeds it.
type named struct {
	Name string `json:"name"`
}

func names(items []named) []string {
	if len(items) == 0 {
		return nil
	}
	return convert(items, func(n named) string { return n.Name })
}
