package sandbox

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Call is one request to the sandbox.
type Call struct {
	Who    string // a login; empty for nobody
	App    bool   // made by an App, with its JWT or an installation token
	REST   bool   // under /api/v3
	Git    bool   // git's protocol and not the API
	Method string
	Path   string // without /api/v3, as in "/repos/acme/widgets/pulls/1"
	Query  url.Values
	Body   []byte   // nil for git
	Refs   []string // the refs that a git push asks to change
	Status int      // 0 until it is answered, and if it never was
}

// Write reports whether the call asks the API for a change. Minting a token and
// querying GraphQL do not.
func (c Call) Write() bool {
	if c.Path == graphQLPath {
		return strings.Contains(string(c.Body), "mutation")
	}
	return !c.Git && c.Method != http.MethodGet && !strings.HasSuffix(c.Path, "/access_tokens")
}

func (c Call) with(status int) Call {
	c.Status = status
	return c
}

func (c *call) describe() Call {
	path, isAPI := strings.CutPrefix(c.r.URL.Path, apiPrefix)
	out := Call{Who: c.who.name(), App: c.who.isApp(), REST: isAPI, Method: c.r.Method, Path: path, Query: c.r.URL.Query(), Body: c.body}
	if !isAPI && (strings.HasSuffix(path, "/info/refs") || strings.HasSuffix(path, "-pack")) {
		out.Git, out.Body = true, nil
		if strings.HasSuffix(path, receivePack) {
			push, _ := parsePush(c.body) // a malformed push names no refs
			out.Refs = each(push.commands, func(c refCommand) string { return c.ref })
		}
	}
	return out
}

func (s *Sandbox) logCall(c Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, c)
}

// Calls returns every request so far, in the order answered.
func (s *Sandbox) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// AppUsage counts the App's API calls, 304s included, and the writes among them. Git is not counted.
func (s *Sandbox) AppUsage() (calls, writes int) {
	for _, c := range s.Calls() {
		if c.Who == s.BotLogin() && !c.Git {
			calls++
			if c.Write() {
				writes++
			}
		}
	}
	return calls, writes
}

// Fault is what goes wrong with a request. The zero Fault lets it through.
type Fault struct {
	Status     int           // answer with this status
	Message    string        // and this message, by default the status's text
	RetryAfter time.Duration // and a Retry-After header
	Hang       bool          // never answer
	Disconnect bool          // close the connection without an answer
	AfterWork  bool          // do what was asked before failing
	Then       func()        // runs after the work, if any, and before the answer
}

func (f Fault) replacesReply() bool { return f.Status != 0 || f.Hang || f.Disconnect }

// Intercept calls f before each request, git's too, on the request's goroutine.
// It may use the sandbox, and may block, though Close waits for it. The first
// fault that is not zero applies.
func (s *Sandbox) Intercept(f func(Call) Fault) (remove func()) { return s.interceptors.add(f) }

// faultFor returns the fault that a hook asks for, or else the one given.
func (s *Sandbox) faultFor(c Call, otherwise Fault) Fault {
	for _, intercept := range s.interceptors.all() {
		if f := intercept(c); f.replacesReply() || f.Then != nil {
			return f
		}
	}
	return otherwise
}

func (c *call) inject(f Fault) {
	c.header = http.Header{"Date": c.header["Date"]}
	if f.RetryAfter > 0 {
		c.header.Set("Retry-After", strconv.Itoa(int((f.RetryAfter+time.Second-1)/time.Second)))
	}
	c.fail(&Error{Status: f.Status, Message: cmp.Or(f.Message, http.StatusText(f.Status))})
}

// Exchange is a request with the sandbox's own reply, before any Fault replaces it.
type Exchange struct {
	Call
	RequestHeader, ReplyHeader http.Header
	Reply                      []byte
}

// Observer watches the traffic. Either function may be nil, and they may run concurrently.
type Observer struct {
	Exchange func(Exchange)
	Delivery func(Delivery)
}

// Observe shows o every exchange and every delivery, dropped ones too.
func (s *Sandbox) Observe(o Observer) (remove func()) { return s.observers.add(o) }

// Drain waits until no delivery and no call of an OnRefUpdate or OnRerun hook is outstanding.
func (s *Sandbox) Drain(ctx context.Context) error {
	select {
	case <-s.backlog.empty():
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

type hookList[T any] struct {
	mu    sync.Mutex
	hooks []*T
}

func (l *hookList[T]) add(hook T) (remove func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hooks = append(l.hooks, &hook)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.hooks = without(l.hooks, &hook)
	}
}

func (l *hookList[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return each(l.hooks, func(hook *T) T { return *hook })
}

// A backlog counts outstanding jobs. Unlike a WaitGroup, it may grow while someone waits.
type backlog struct {
	mu      sync.Mutex
	jobs    int
	waiters []chan struct{}
}

func (b *backlog) add(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.jobs += n; b.jobs == 0 {
		for _, w := range b.waiters {
			close(w)
		}
		b.waiters = nil
	}
}

func (b *backlog) empty() <-chan struct{} {
	w := make(chan struct{})
	b.mu.Lock()
	b.waiters = append(b.waiters, w)
	b.mu.Unlock()
	b.add(0)
	return w
}

// A line runs jobs one at a time, in order, outside the sandbox's lock, which guards it.
type line struct {
	jobs    []func()
	running bool
}

func (s *Sandbox) enqueue(l *line, job func()) {
	s.backlog.add(1)
	l.jobs = append(l.jobs, job)
	if l.running {
		return
	}
	l.running = true
	s.spawn(func() {
		for job := s.dequeue(l); job != nil; job = s.dequeue(l) {
			job()
			s.backlog.add(-1)
		}
	})
}

func (s *Sandbox) dequeue(l *line) (job func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.running = len(l.jobs) > 0 && s.ctx.Err() == nil; l.running {
		job, l.jobs[0] = l.jobs[0], nil
		l.jobs = l.jobs[1:]
	}
	return job
}

// notify calls the hooks that are set now, later and in order.
func notify[T any](s *Sandbox, hooks *hookList[func(T)], value T) {
	for _, hook := range hooks.all() {
		s.enqueue(&s.hooks, func() { hook(value) })
	}
}
