package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	attempts       = 6
	attemptTimeout = 5 * time.Second
	longestPause   = time.Minute
)

// poster posts to Slack-compatible webhooks. None of its errors holds an address.
type poster struct {
	client *http.Client
	// firstPause doubles after each failed attempt.
	firstPause time.Duration
}

func newPoster() poster {
	return poster{firstPause: 2 * time.Second, client: &http.Client{
		Timeout: attemptTimeout,
		// Following a redirect would turn the post into a GET, which succeeds and says nothing.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// refusal is an answer other than success.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the webhook answered %d %s", r.status, http.StatusText(r.status))
}

func (r *refusal) final() bool {
	return r.status < http.StatusInternalServerError && r.status != http.StatusTooManyRequests && r.status != http.StatusRequestTimeout
}

// send posts a text, and tries again while that may help.
func (p poster) send(ctx context.Context, address, text string) error {
	body, err := json.Marshal(map[string]string{"text": text})
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		// A shutdown lets the attempt finish, or nobody would know whether it had arrived.
		err := p.post(context.WithoutCancel(ctx), address, body)
		refused, isRefusal := errors.AsType[*refusal](err)
		if err == nil || attempt == attempts || isRefusal && refused.final() {
			return err
		}
		pause := p.firstPause << (attempt - 1)
		if isRefusal {
			pause = max(pause, refused.retryAfter)
		}
		select {
		case <-time.After(min(pause, longestPause)):
		case <-ctx.Done():
			return err
		}
	}
}

func (p poster) post(ctx context.Context, address string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return withoutAddress(err)
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := p.client.Do(request)
	if err != nil {
		return withoutAddress(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	seconds, _ := strconv.ParseUint(reply.Header.Get("Retry-After"), 10, 16) // without it, our own pause holds
	return &refusal{status: reply.StatusCode, retryAfter: time.Duration(seconds) * time.Second}
}

// withoutAddress keeps the cause of a failed request, and drops the URL and the host that wrap it.
func withoutAddress(err error) error {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("look up the webhook's host: " + lookup.Err)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("reach the webhook: %w", op.Err)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("reach the webhook: %w", request.Err)
	}
	return err
}
