package sandbox

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// defaultRateLimit is far above GitHub's, because tests and demos spend an hour's calls in seconds.
const defaultRateLimit = 1_000_000

type rateLimit struct {
	calls   int
	window  time.Duration
	status  int
	budgets map[budgetKey]*budget
}

type budgetKey struct {
	installation *installation
	account      *account
	resource     string
}

type budget struct {
	Limit     int   `json:"limit"`
	Remaining int   `json:"remaining"`
	Reset     int64 `json:"reset"`
	Used      int   `json:"used"`
}

// SetRateLimit gives each installation a fresh budget of calls in every window
// of real time, for REST and for GraphQL. Beyond it the reply has the given
// status, 403 or 429. Users keep their large budget.
func (s *Sandbox) SetRateLimit(calls int, window time.Duration, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limit = rateLimit{calls: calls, window: window, status: status}
}

func (c *call) resource() string {
	if c.r.URL.Path == graphQLPath {
		return "graphql"
	}
	return "core"
}

func (c *call) budget(resource string) *budget {
	key, now := budgetKey{c.who.installation, c.who.account, resource}, time.Now()
	if b := c.limit.budgets[key]; b != nil && now.Unix() < b.Reset {
		return b
	}
	calls, window := c.limit.calls, c.limit.window
	if c.who.installation == nil {
		calls, window = defaultRateLimit, time.Hour
	}
	if c.limit.budgets == nil {
		c.limit.budgets = map[budgetKey]*budget{}
	}
	b := &budget{Limit: calls, Remaining: calls, Reset: now.Add(window + time.Second - 1).Unix()}
	c.limit.budgets[key] = b
	return b
}

func (c *call) checkBudget() error {
	if b := c.reportBudget(); b.Remaining > 0 {
		return nil
	}
	status := c.limit.status
	if c.resource() == "graphql" {
		return nil // which answers 200 with an error of its own
	} else if status == 0 {
		status = http.StatusForbidden
	}
	return refuse(status, "%s", c.exhausted())
}

func (c *call) exhausted() string {
	if c.who.installation == nil {
		return "API rate limit exceeded."
	}
	return fmt.Sprintf("API rate limit exceeded for installation ID %d.", c.who.installation.id)
}

func (c *call) spend() {
	if b := c.budget(c.resource()); b.Remaining > 0 {
		b.Remaining--
		b.Used++
	}
	c.reportBudget()
}

func (c *call) reportBudget() *budget {
	b := c.budget(c.resource())
	c.header.Set("X-RateLimit-Limit", strconv.Itoa(b.Limit))
	c.header.Set("X-RateLimit-Remaining", strconv.Itoa(b.Remaining))
	c.header.Set("X-RateLimit-Used", strconv.Itoa(b.Used))
	c.header.Set("X-RateLimit-Reset", strconv.FormatInt(b.Reset, 10))
	c.header.Set("X-RateLimit-Resource", c.resource())
	return b
}

func (c *call) getRateLimit() (any, error) {
	resources := map[string]*budget{"core": c.budget("core"), "graphql": c.budget("graphql"), "search": c.budget("search")}
	return struct {
		Resources map[string]*budget `json:"resources"`
		Rate      *budget            `json:"rate"`
	}{resources, resources["core"]}, nil
}

func (c *call) getMeta() (any, error) {
	return struct {
		Passwords bool     `json:"verifiable_password_authentication"`
		Hooks     []string `json:"hooks"`
	}{false, []string{"127.0.0.0/8", "::1/128"}}, nil
}
