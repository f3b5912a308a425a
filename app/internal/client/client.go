// Package client calls a server's API.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/view"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	timeout     = time.Minute
	largestPage = 1000
)

// Client is about one repository on one server.
type Client struct {
	http  *http.Client
	root  string
	token string
	// withheld says that there is a token, which this server must not be sent.
	withheld bool
}

// New returns a Client. It sends the token only over HTTPS or to this machine.
func New(server, token string, repo view.Repository) (*Client, error) {
	u, err := url.Parse(server)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the server's address must start with https:// or http://")
	}
	c := &Client{
		root: strings.TrimRight(server, "/") + "/api/v1" + repo.Path(), token: token,
		// A redirect could take the token to plain HTTP.
		http: &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
	if u.Scheme == "http" && !loopback(u.Hostname()) {
		c.token, c.withheld = "", token != ""
	}
	return c, nil
}

func loopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// Queue returns a branch's whole queue. No branch means the default one.
func (c *Client) Queue(ctx context.Context, branch queue.Branch) (view.Queue, error) {
	query := onBranch(branch)
	var whole view.Queue
	_, err := c.call(ctx, http.MethodGet, "/queue", query, nil, &whole)
	for err == nil && whole.NextPage != 0 {
		var page view.Queue
		query.Set("page", strconv.Itoa(whole.NextPage))
		_, err = c.call(ctx, http.MethodGet, "/queue", query, nil, &page)
		whole.Entries, whole.Waiting = append(whole.Entries, page.Entries...), append(whole.Waiting, page.Waiting...)
		whole.NextPage = page.NextPage
	}
	return whole, err
}

// Pull returns where a pull request stands.
func (c *Client) Pull(ctx context.Context, n queue.Number) (pull view.Pull, err error) {
	_, err = c.call(ctx, http.MethodGet, fmt.Sprintf("/pulls/%d", n), nil, nil, &pull)
	return pull, err
}

// History returns up to limit events of those kinds or, with none, of the notable ones.
func (c *Client) History(ctx context.Context, branch queue.Branch, kinds []string, limit int) (view.History, error) {
	query := onBranch(branch)
	query.Set("kind", strings.Join(kinds, ","))
	events := []view.Event{}
	for {
		var page view.History
		query.Set("per_page", strconv.Itoa(min(limit-len(events), largestPage)))
		_, err := c.call(ctx, http.MethodGet, "/history", query, nil, &page)
		if events = append(events, page.Events...); err != nil || page.Next == 0 || len(events) >= limit {
			page.Events = events
			return page, err
		}
		query.Set("before", fmt.Sprint(page.Next))
	}
}

// Freeze freezes a branch. If done is false, the server has stored the request and will obey it.
func (c *Client) Freeze(ctx context.Context, branch queue.Branch, duration, reason string) (q view.Queue, done bool, err error) {
	body, err := json.Marshal(map[string]string{"duration": duration, "reason": reason})
	if err != nil {
		return q, false, err
	}
	status, err := c.call(ctx, http.MethodPost, "/freeze", onBranch(branch), body, &q)
	return q, status == http.StatusOK, err
}

// Unfreeze ends a freeze, and answers as Freeze does.
func (c *Client) Unfreeze(ctx context.Context, branch queue.Branch) (q view.Queue, done bool, err error) {
	status, err := c.call(ctx, http.MethodPost, "/unfreeze", onBranch(branch), nil, &q)
	return q, status == http.StatusOK, err
}

func onBranch(branch queue.Branch) url.Values { return url.Values{"branch": {string(branch)}} }

func (c *Client) call(ctx context.Context, method, path string, query url.Values, body []byte, into any) (status int, err error) {
	req, err := http.NewRequestWithContext(ctx, method, c.root+path+"?"+query.Encode(), bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	req.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return 0, fmt.Errorf("%w; check the server's address", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return resp.StatusCode, c.refusal(resp)
	}
	if err := json.NewDecoder(resp.Body).Decode(into); err != nil {
		return resp.StatusCode, fmt.Errorf("the answer is not a submit-queue server's (%w); check the server's address", err)
	}
	return resp.StatusCode, nil
}

func (c *Client) refusal(resp *http.Response) error {
	if to, err := resp.Location(); err == nil {
		return fmt.Errorf("the server redirects to %s://%s; if that is the queue, give that address", to.Scheme, to.Host)
	}
	var answer struct{ Message string }
	if json.NewDecoder(resp.Body).Decode(&answer) != nil || answer.Message == "" {
		return fmt.Errorf("the server answered with status %d and no explanation; check its address", resp.StatusCode)
	}
	switch {
	case resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusNotFound:
	case c.withheld:
		answer.Message += " Your token was not sent, because the server's address is plain HTTP: use its https:// address."
	case c.token == "":
		answer.Message += " No token was sent: GH_TOKEN and GITHUB_TOKEN are unset."
	}
	return errors.New(answer.Message)
}
