package github

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

const (
	callTimeout  = 30 * time.Second
	maxBodyBytes = 32 << 20
)

// Call describes one finished request, for metrics.
type Call struct {
	Installation InstallationID // zero for the App itself
	Resource     Resource
	Write        bool
	Status       int // zero when no answer came
	Took         time.Duration
	Budget       Budget
}

// transport carries the requests of one caller: the App, an installation or a person. It returns
// failures as classified errors rather than as responses, so that go-github neither follows
// redirects, which would turn a write into a GET, nor applies its own partial view of rate limits.
type transport struct {
	host         *host
	installation InstallationID
	tokens       *tokens // an installation's; other callers set their own header
	limits       limits
	pace         *pace // an installation's, unless pacing is off
	slots        slots
	failures     atomic.Int32 // in a row

	// firstRepo and several tell whether repositories compete for the allowances.
	firstRepo atomic.Int64
	several   atomic.Bool
}

func (h *host) newTransport() *transport { return &transport{host: h, slots: newSlots()} }

// repoKey carries the RepoID that a request is for through go-github.
type repoKey struct{}

func (t *transport) claim(worth Worth, repo RepoID, resource Resource, write bool) claim {
	if repo != 0 && !t.firstRepo.CompareAndSwap(0, int64(repo)) && t.firstRepo.Load() != int64(repo) {
		t.several.Store(true)
	}
	return claim{worth: worth, resource: resource, write: write, repo: repo, rivals: t.several.Load()}
}

// RoundTrip sends the request once, if the allowances have room for it.
func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer req.Body.Close() // send takes a copy
	}
	if t.host.readOnly && isWrite(req) {
		return nil, ErrReadOnly
	}
	ctx, cancel := context.WithTimeout(req.Context(), callTimeout)
	defer cancel()
	repo, _ := ctx.Value(repoKey{}).(RepoID)
	c := t.claim(WorthOf(ctx), repo, resourceOf(req), isWrite(req))
	release, err := t.slots.acquire(ctx, c, t.host.running())
	if err != nil {
		return nil, err
	}
	defer release()

	until := t.limits.opens(c, time.Now())
	if until.IsZero() && t.pace != nil {
		until = t.pace.take(c, t.host.running(), time.Now())
	}
	if err := c.wait(until); err != nil {
		return nil, err
	}
	return t.send(req.Clone(ctx), c)
}

func (t *transport) send(req *http.Request, c claim) (_ *http.Response, err error) {
	var used *token
	if t.tokens != nil {
		if used, err = t.tokens.get(req.Context()); err != nil {
			return nil, err
		}
		req.Header.Set("Authorization", "Bearer "+used.secret)
	}
	if req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}

	call := Call{Installation: t.installation, Resource: c.resource, Write: c.write}
	start := time.Now()
	resp, err := t.host.fetch(req)
	call.Took = time.Since(start)
	if err == nil {
		call.Status, call.Budget = resp.StatusCode, t.limits.record(c, resp, time.Now())
	}
	if t.host.observe != nil {
		t.host.observe(call)
	}
	if err != nil {
		return nil, &faultError{error: err}
	}
	if used != nil && resp.StatusCode != http.StatusUnauthorized && resp.StatusCode < http.StatusInternalServerError {
		used.accepted.Store(true)
	}
	if resp.StatusCode >= http.StatusMultipleChoices && resp.StatusCode != http.StatusNotModified {
		return nil, t.explain(req, resp, c, used)
	}
	resp.Header.Set("X-From-Cache", "1") // tells go-github to leave the rate limits to us
	return resp, nil
}

// explain turns a bad answer into an error, and learns from it about the limits and the token.
func (t *transport) explain(req *http.Request, resp *http.Response, c claim, used *token) error {
	message := complaint(resp)
	switch {
	case isRateLimit(resp, message):
		return c.wait(t.limits.exceeded(resp.Header, message, time.Now()))
	case resp.StatusCode >= http.StatusInternalServerError && retryAfter(resp.Header) > 0:
		t.limits.exceeded(resp.Header, message, time.Now()) // the other calls wait too, but this one may have happened
	case used == nil:
	case resp.StatusCode == http.StatusUnauthorized:
		t.tokens.refused(used)
		return &faultError{error: fmt.Errorf("GitHub rejected the App's token: %s", message), unheard: true}
	case resp.StatusCode == http.StatusForbidden && mentions(message, lacksPermission):
		t.tokens.denied(req.Context(), used)
	}
	return classify(req, resp, message)
}

// fetch reads the whole response, so that the deadline covers its body too.
func (h *host) fetch(req *http.Request) (*http.Response, error) {
	resp, err := h.network.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxBodyBytes))
	if err != nil {
		return nil, fmt.Errorf("read GitHub's answer: %w", err)
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

func resourceOf(req *http.Request) Resource {
	if req.Method == http.MethodPost && (req.URL.Path == "/graphql" || strings.HasSuffix(req.URL.Path, "/api/graphql")) {
		return ResourceGraphQL
	}
	return ResourceCore
}

// isWrite reports whether the request changes anything that people see. Minting a token does not.
func isWrite(req *http.Request) bool {
	if resourceOf(req) == ResourceGraphQL {
		return isMutation(req)
	}
	minting := req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/access_tokens")
	return req.Method != http.MethodGet && !minting
}
