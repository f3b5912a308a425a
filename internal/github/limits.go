package github

import (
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

// limits remembers what GitHub has said about one caller's rate limits. What it says of the hourly
// budgets includes what other replicas have spent.
type limits struct {
	mu      sync.Mutex
	budgets map[Resource]Budget
	// paid is what each repository has spent of a budget, through this process.
	paid map[Resource]map[RepoID]int
	// A secondary limit stops every resource, unless it is the one on creating content.
	calls, writes pause
}

// A pause is what a secondary limit imposes.
type pause struct {
	until   time.Time
	strikes int // limits met since the last success
}

// strike starts a pause. If GitHub names no length, each is twice as long as the last.
func (p *pause) strike(length time.Duration, now time.Time) {
	if length == 0 && now.After(p.until) { // calls that were in flight together count as one strike
		length = time.Minute << min(p.strikes, 4)
		p.strikes++
	}
	p.until = later(p.until, now.Add(length))
}

func (p *pause) succeeded(now time.Time) {
	if now.After(p.until) {
		p.strikes = 0
	}
}

// opens returns when a call should come back that GitHub would refuse, or that would spend what is
// kept for others. For any other it returns the zero time.
func (l *limits) opens(c claim, now time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	until, budget := l.calls.until, l.budgets[c.resource]
	if c.write {
		until = later(until, l.writes.until)
	}
	own := min(l.paid[c.resource][c.repo], max(budget.Limit-budget.Remaining, 0))
	if !c.fits(budget.Remaining-1, c.reserve(budget.Limit), own) {
		until = later(until, budget.Reset)
	}
	if !until.After(now) {
		return time.Time{}
	}
	return until
}

// record notes the budget that a response reports.
func (l *limits) record(c claim, resp *http.Response, now time.Time) Budget {
	budget := parseBudget(resp.Header, now)
	l.mu.Lock()
	defer l.mu.Unlock()
	if resp.StatusCode < http.StatusBadRequest {
		l.calls.succeeded(now)
		if c.write {
			l.writes.succeeded(now)
		}
	}
	if budget.Reset.IsZero() {
		return budget
	}
	if l.budgets == nil {
		l.budgets, l.paid = map[Resource]Budget{}, map[Resource]map[RepoID]int{}
	}
	// Two readings of one reset differ by a second or so.
	if budget.Reset.Sub(l.budgets[c.resource].Reset) > 5*time.Second {
		l.paid[c.resource] = map[RepoID]int{}
	}
	l.budgets[c.resource] = budget
	if resp.StatusCode != http.StatusNotModified {
		l.paid[c.resource][c.repo]++
	}
	return budget
}

// exceeded notes that GitHub has told us to wait, and works out until when.
func (l *limits) exceeded(header http.Header, message string, now time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	length := retryAfter(header)
	if budget := parseBudget(header, now); length == 0 && budget.Remaining == 0 && !budget.Reset.IsZero() {
		return budget.Reset // record has already closed this one resource
	}
	p := &l.calls
	if mentions(message, "content creation", tooQuickly) {
		p = &l.writes
	}
	p.strike(length, now)
	return p.until
}

// retryAfter is the pause that an answer asks for, or zero.
func retryAfter(header http.Header) time.Duration {
	seconds, err := strconv.Atoi(header.Get("Retry-After"))
	if err != nil {
		return 0
	}
	return time.Duration(max(seconds, 1)) * time.Second
}

const tooQuickly = "submitted too quickly"

// isRateLimit tells a rate limit from the other failures that share its statuses.
func isRateLimit(resp *http.Response, message string) bool {
	switch resp.StatusCode {
	case http.StatusTooManyRequests:
		return true
	case http.StatusForbidden:
		return resp.Header.Get("Retry-After") != "" || resp.Header.Get("X-RateLimit-Remaining") == "0" ||
			mentions(message, "rate limit", "abuse detection")
	case http.StatusUnprocessableEntity:
		return mentions(message, tooQuickly)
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
