package sandbox

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"
)

// Hardships are the ways in which GitHub is hard on the App. People and other Apps are spared, so
// that whoever drives the sandbox need not retry. A field that is zero is switched off.
type Hardships struct {
	// CallsPerHour is each installation's primary limit, for REST and again for GraphQL. A 304 is free.
	CallsPerHour int
	// WritesPerMinute and WritesPerHour limit the creation of content. Every write to the API counts.
	WritesPerMinute, WritesPerHour int
	// PointsPerMinute limits all REST calls together: a read costs one point, a 304 too, and a write
	// five. GraphQL has points of its own, 2,000 for every 900 of these.
	PointsPerMinute int
	// Concurrent limits the calls to the API that are in flight.
	Concurrent int

	// TokenETags makes an ETag good only with the token that it was given to.
	TokenETags bool
	// TokenLag is how long the API and git refuse a new token.
	TokenLag time.Duration
	// TokenLife is how long a token lasts, in place of an hour.
	TokenLife time.Duration

	// Latency is added to every request, git's too: half before it takes effect, and half after.
	Latency time.Duration
	// FailRate is the share of requests that fail, git's too. Half of them take effect first.
	FailRate float64
	// Seed chooses which requests fail, by their order of arrival.
	Seed uint64
}

// LikeGitHub fills in the limits and the ways of tokens that have been left at zero with github.com's.
func (h Hardships) LikeGitHub() Hardships {
	h.CallsPerHour = cmp.Or(h.CallsPerHour, 5000)
	h.WritesPerMinute = cmp.Or(h.WritesPerMinute, 80)
	h.WritesPerHour = cmp.Or(h.WritesPerHour, 500)
	h.PointsPerMinute = cmp.Or(h.PointsPerMinute, 900)
	h.Concurrent = cmp.Or(h.Concurrent, 100)
	h.TokenETags = true
	h.TokenLag = cmp.Or(h.TokenLag, 2*time.Second)
	return h
}

func (h Hardships) check() error {
	if h.FailRate < 0 || h.FailRate > 1 {
		return errors.New("the share of failing calls must be between 0 and 1, such as 0.05 for one in twenty")
	}
	if min(h.CallsPerHour, h.WritesPerMinute, h.WritesPerHour, h.PointsPerMinute, h.Concurrent) < 0 || min(h.TokenLag, h.TokenLife, h.Latency) < 0 {
		return errors.New("no limit or duration may be negative; 0 switches it off")
	}
	return nil
}

// SetHardships replaces the hardships, and starts every count afresh. Tokens that have been minted
// keep their lag and their life.
func (s *Sandbox) SetHardships(h Hardships) {
	s.SetRateLimit(cmp.Or(h.CallsPerHour, defaultRateLimit), time.Hour, http.StatusForbidden)
	s.hard.Store(&hardships{Hardships: h, dice: rand.New(rand.NewPCG(h.Seed, 0)), usage: map[*installation]*usage{}})
}

// hardships are the [Hardships] in force, with their counts.
type hardships struct {
	Hardships

	mu    sync.Mutex
	dice  *rand.Rand
	usage map[*installation]*usage
}

// spared is what everyone but the App meets.
var spared = new(hardships)

func (s *Sandbox) hardshipsOf(who principal) *hardships {
	if who.isApp() && who.app == s.app {
		return s.hard.Load()
	}
	return spared
}

// failures are the ways in which a request fails.
var failures = []Fault{
	{Status: http.StatusBadGateway},
	{Status: http.StatusServiceUnavailable},
	{Disconnect: true},
	{Status: http.StatusInternalServerError, AfterWork: true},
	{Status: http.StatusGatewayTimeout, AfterWork: true},
	{Disconnect: true, AfterWork: true},
}

// meet returns what goes wrong with a request, if anything, and a function to call once it is answered.
func (h *hardships) meet(i *installation, c Call, now time.Time) (fault Fault, answered func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	answered = func() {}
	if h != spared && i != nil && !c.Git {
		if h.usage[i] == nil {
			h.usage[i] = &usage{}
		}
		u := h.usage[i]
		if fault = u.admit(h.Hardships, c, now); fault.replacesReply() {
			return fault, answered
		}
		u.inFlight++
		answered = func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			u.inFlight--
		}
	}
	if h.FailRate > 0 && h.dice.Float64() < h.FailRate {
		fault = failures[h.dice.IntN(len(failures))]
	}
	return fault, answered
}

// travel waits for as long as a request or its answer is on the way.
func (c *call) travel() {
	if c.hardships.Latency > 0 {
		select {
		case <-time.After(c.hardships.Latency / 2):
		case <-c.ctx.Done():
		}
	}
}
