package sandbox

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// keptAttempts stands in for the three days that GitHub keeps deliveries.
const keptAttempts = 10_000

// Delivery is one webhook event for an App.
type Delivery struct {
	GUID          string
	Event, Action string
	Body          []byte
	Redelivery    bool

	app                          *app
	installationID, repositoryID *int64
}

// Fate is what goes wrong with a delivery. The zero Fate sends it once, in order.
type Fate struct {
	Drop   bool          // lose it; the App's list of deliveries shows a failure
	Double bool          // send it twice
	Delay  time.Duration // send it later, and let others overtake it
}

// Tamper asks f about each delivery, in order. The first fate that is not zero applies.
func (s *Sandbox) Tamper(f func(Delivery) Fate) (remove func()) { return s.tamperers.add(f) }

// SetWebhook sends the App's deliveries to a loopback URL from now on. With none, they fail.
func (s *Sandbox) SetWebhook(url string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.app.webhook = url
}

// Redeliver sends again a delivery that Tamper or Observe has seen.
func (s *Sandbox) Redeliver(d Delivery) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.redeliver(d)
}

func (s *Sandbox) redeliver(d Delivery) {
	d.Redelivery = true
	s.enqueue(&s.deliveryLine, func() { s.deliver(d) })
}

func checkWebhook(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || !isLoopback(u.Hostname()) {
		return fmt.Errorf("cannot deliver to %q: use a loopback URL such as http://127.0.0.1:8080/webhook", address)
	}
	return nil
}

func newDeliveryClient() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 32},
		Timeout:       10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// eventPermissions names the permission without which an event is not delivered.
var eventPermissions = map[string]string{
	"branch_protection_configuration": "administration", "branch_protection_rule": "administration",
	"repository_ruleset": "administration", "member": "members",
	"check_run": "checks", "check_suite": "checks", "status": "statuses", "workflow_run": "actions",
	"create": "contents", "delete": "contents", "push": "contents", "issue_comment": "issues", "issues": "issues",
	"pull_request": "pull_requests", "pull_request_review": "pull_requests",
	"pull_request_review_comment": "pull_requests", "pull_request_review_thread": "pull_requests",
}

// emit delivers an event of a repository to every App that is there and subscribes to it.
func (s *Sandbox) emit(repo *repository, name string, sender *account, p payload) {
	for _, i := range s.installations {
		if i.covers(repo) {
			s.emitTo(i, repo, name, sender, p)
		}
	}
}

func (s *Sandbox) emitTo(i *installation, repo *repository, name string, sender *account, p payload) {
	if !i.suspended.IsZero() || !slices.Contains(i.events, name) || !i.permissions.allow(cmp.Or(eventPermissions[name], "metadata"), false) {
		return
	}
	v, e := s.view(), p.envelope()
	e.Repository, e.Organization = v.repoJSON(repo), v.organizationJSON(repo.owner)
	e.Installation = &nodeJSON{i.id, nodeID("MDIz", i.id)}
	e.Sender = v.user(sender)
	s.post(Delivery{Event: name, app: i.app, installationID: &i.id, repositoryID: &repo.id}, p)
}

// post queues a delivery.
func (s *Sandbox) post(d Delivery, p payload) {
	var id [16]byte
	rand.Read(id[:])
	d.GUID = fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	d.Action, d.Body = p.envelope().Action, encode(p)
	s.enqueue(&s.deliveryLine, func() { s.deliver(d) })
}

func (s *Sandbox) deliver(d Delivery) {
	for _, o := range s.observers.all() {
		if o.Delivery != nil {
			o.Delivery(d)
		}
	}
	var fate Fate
	for _, tamper := range s.tamperers.all() {
		if fate = tamper(d); fate != (Fate{}) {
			break
		}
	}
	send := func() {
		s.try(d, fate.Drop)
		if fate.Double {
			s.try(d, fate.Drop)
		}
	}
	if fate.Delay == 0 {
		send()
		return
	}
	s.backlog.add(1)
	s.tasks.Go(func() {
		defer s.backlog.add(-1)
		select {
		case <-time.After(fate.Delay):
			send()
		case <-s.ctx.Done():
		}
	})
}

// An attempt is one sending of a delivery.
type attempt struct {
	Delivery
	id       int64
	at       stamp
	duration time.Duration
	code     int // 0 without a reply
}

func (s *Sandbox) try(d Delivery, lose bool) {
	s.mu.Lock()
	webhook := d.app.webhook
	s.mu.Unlock()
	start, code := time.Now(), 0
	if !lose && checkWebhook(webhook) == nil {
		code = s.sendTo(webhook, d)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	d.app.attempts = append(d.app.attempts, &attempt{d, s.nextID(), s.now(), time.Since(start), code})
	if len(d.app.attempts) > keptAttempts {
		d.app.attempts[0] = nil
		d.app.attempts = d.app.attempts[1:]
	}
}

func (s *Sandbox) sendTo(webhook string, d Delivery) (status int) {
	request, err := http.NewRequestWithContext(s.ctx, http.MethodPost, webhook, bytes.NewReader(d.Body))
	if err != nil {
		return 0
	}
	for name, value := range d.headers() {
		request.Header[name] = []string{value} // in GitHub's spelling
	}
	reply, err := s.client.Do(request)
	if err != nil {
		return 0
	}
	defer reply.Body.Close()
	_, _ = io.Copy(io.Discard, reply.Body) // only to keep the connection
	return reply.StatusCode
}

func (d Delivery) headers() map[string]string {
	mac := hmac.New(sha256.New, []byte(d.app.secret))
	mac.Write(d.Body)
	return map[string]string{
		"Content-Type":                           "application/json",
		"User-Agent":                             "GitHub-Hookshot/sandbox",
		"X-GitHub-Delivery":                      d.GUID,
		"X-GitHub-Event":                         d.Event,
		"X-GitHub-Hook-ID":                       strconv.FormatInt(d.app.hookID(), 10),
		"X-GitHub-Hook-Installation-Target-ID":   strconv.FormatInt(d.app.id, 10),
		"X-GitHub-Hook-Installation-Target-Type": "integration",
		"X-Hub-Signature-256":                    fmt.Sprintf("sha256=%x", mac.Sum(nil)),
	}
}

func (a *app) hookID() int64 { return 500_000_000 + a.id }
