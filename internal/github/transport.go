package github

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	callTimeout = 30 * time.Second
	// maxInFlight bounds one caller, far below the hundred at which GitHub objects. It is not
	// shared, so a hanging installation cannot starve the others.
	maxInFlight = 16
	// slotTime is how long a call counts against maxInFlight, so that repositories whose calls
	// hang cannot starve the others of their installation.
	slotTime     = 500 * time.Millisecond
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
	slots        *semaphore.Weighted
}

func (h *host) newTransport() *transport {
	return &transport{host: h, slots: semaphore.NewWeighted(maxInFlight)}
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer req.Body.Close() // each attempt sends a copy
	}
	if t.host.readOnly && isWrite(req) {
		return nil, ErrReadOnly
	}
	ctx, cancel := context.WithTimeout(req.Context(), callTimeout)
	defer cancel()
	if err := t.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	release := sync.OnceFunc(func() { t.slots.Release(1) })
	defer release()
	defer time.AfterFunc(slotTime, release).Stop()

	resp, err := t.attempt(ctx, req)
	if t.tokens == nil || refusal(err, http.StatusUnauthorized) == nil {
		return resp, err
	}
	resp, err = t.attempt(ctx, req)
	if refused := refusal(err, http.StatusUnauthorized); refused != nil {
		// Transient: a new token can take a moment to reach all of GitHub's servers.
		return nil, fmt.Errorf("GitHub rejected the App's credentials twice: %s", refused.Message)
	}
	return resp, err
}

// attempt sends the request once.
func (t *transport) attempt(ctx context.Context, original *http.Request) (*http.Response, error) {
	resource := resourceOf(original)
	if err := t.limits.admit(ctx, resource, time.Now()); err != nil {
		return nil, err
	}
	req := original.Clone(ctx)
	var token string
	var err error
	if t.tokens != nil {
		if token, err = t.tokens.get(ctx); err != nil {
			return nil, err
		}
		req.Header.Set("Authorization", "Bearer "+token)
	}
	if req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}

	call := Call{Installation: t.installation, Resource: resource, Write: isWrite(req)}
	start := time.Now()
	resp, err := t.host.fetch(req)
	call.Took = time.Since(start)
	if err == nil {
		call.Status, call.Budget = resp.StatusCode, t.limits.record(resource, resp, time.Now())
	}
	if t.host.observe != nil {
		t.host.observe(call)
	}
	if err != nil {
		return nil, err
	}

	if resp.StatusCode < http.StatusMultipleChoices || resp.StatusCode == http.StatusNotModified {
		resp.Header.Set("X-From-Cache", "1") // tells go-github to leave the rate limits to us
		return resp, nil
	}
	message := complaint(resp)
	if isRateLimit(resp, message) {
		return nil, t.limits.exceeded(resp.Header, time.Now())
	}
	switch {
	case t.tokens == nil:
	case resp.StatusCode == http.StatusUnauthorized:
		t.tokens.drop(token, 0)
	case resp.StatusCode == http.StatusForbidden && mentions(message, lacksPermission):
		// A token keeps the permissions that it was minted with, so a new grant needs a new one.
		t.tokens.drop(token, time.Minute)
	}
	return nil, classify(req, resp, message)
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

// isWrite reports whether the request changes anything that people see. Minting a token does not,
// and we send GraphQL only queries.
func isWrite(req *http.Request) bool {
	minting := req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/access_tokens")
	return req.Method != http.MethodGet && !minting && resourceOf(req) != ResourceGraphQL
}
