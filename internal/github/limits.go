package github

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// Resource names one of GitHub's separate hourly budgets.
type Resource string

// The budgets that we spend.
const (
	ResourceCore    Resource = "core"
	ResourceGraphQL Resource = "graphql"
)

// Budget is what is left of an hourly allowance. Limit is zero on a server that has none.
type Budget struct {
	Limit, Remaining int
	Reset            time.Time
}

// limits remembers what GitHub has said about one caller's rate limits.
type limits struct {
	mu      sync.Mutex
	budgets map[Resource]Budget
	pause   time.Time // a secondary limit stops every resource
	strikes int       // secondary limits met since the last success
}

// admit refuses a call that GitHub would refuse, or that would eat into the reserve.
func (l *limits) admit(ctx context.Context, resource Resource, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	budget := l.budgets[resource]
	floor := WorthOf(ctx).reserve(budget.Limit)
	until := l.pause
	if budget.Remaining <= floor && budget.Reset.After(until) {
		until = budget.Reset
	}
	if until.After(now) {
		return &RateLimitError{Until: until}
	}
	return nil
}

// record notes the budget that a response reports.
func (l *limits) record(resource Resource, resp *http.Response, now time.Time) Budget {
	budget := parseBudget(resp.Header, now)
	l.mu.Lock()
	defer l.mu.Unlock()
	if resp.StatusCode < http.StatusBadRequest && now.After(l.pause) {
		l.strikes = 0
	}
	if !budget.Reset.IsZero() {
		if l.budgets == nil {
			l.budgets = map[Resource]Budget{}
		}
		l.budgets[resource] = budget
	}
	return budget
}

// exceeded notes that a response was a rate limit, and works out when it ends.
func (l *limits) exceeded(header http.Header, now time.Time) *RateLimitError {
	l.mu.Lock()
	defer l.mu.Unlock()
	var until time.Time
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		until = now.Add(time.Duration(max(seconds, 1)) * time.Second)
	} else if budget := parseBudget(header, now); budget.Remaining == 0 && !budget.Reset.IsZero() {
		return &RateLimitError{Until: budget.Reset} // record has already closed this one resource
	} else if now.After(l.pause) { // calls that were in flight together count as one strike
		until = now.Add(time.Minute << min(l.strikes, 4))
		l.strikes++
	}
	if until.After(l.pause) {
		l.pause = until
	}
	return &RateLimitError{Until: l.pause}
}

// isRateLimit tells a rate limit from the other failures that share its statuses.
func isRateLimit(resp *http.Response, message string) bool {
	switch resp.StatusCode {
	case http.StatusTooManyRequests:
		return true
	case http.StatusForbidden:
		return resp.Header.Get("Retry-After") != "" || resp.Header.Get("X-RateLimit-Remaining") == "0" ||
			mentions(message, "rate limit", "abuse detection")
	case http.StatusUnprocessableEntity:
		return mentions(message, "submitted too quickly")
	}
	return false
}

// parseBudget reads the rate limit headers, and moves the reset from GitHub's clock to ours.
func parseBudget(header http.Header, now time.Time) Budget {
	remaining, err := strconv.Atoi(header.Get("X-RateLimit-Remaining"))
	if err != nil {
		return Budget{}
	}
	reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	if err != nil {
		return Budget{}
	}
	limit, _ := strconv.Atoi(header.Get("X-RateLimit-Limit")) // without it there is no reserve
	wait := time.Unix(reset, 0).Sub(serverTime(header, now))
	return Budget{Limit: limit, Remaining: remaining, Reset: now.Add(max(wait, time.Second))}
}

// serverTime is GitHub's clock when it answered, or ours if it does not say.
func serverTime(header http.Header, now time.Time) time.Time {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		return date
	}
	return now
}
