// Package sandbox is a local GitHub over real git repositories: the REST API
// under /api/v3, git over HTTP, App authentication and signed deliveries.
//
// It starts with the App installed on all of the organization acme, the empty
// public repository acme/widgets, and the users admin, writer, reviewer and
// outsider, whose token and git password is their login. Whatever a person can
// do on GitHub is done through GitHub's endpoints (see [Sandbox.Do]); the other
// methods are for tests, to watch it and to make it misbehave.
//
// Methods that take a repository take "owner/name". They panic when given a
// repository, account or pull request that does not exist.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

// Options configure a sandbox. The zero value works.
type Options struct {
	// Listen is a loopback address. The default is a free port on 127.0.0.1.
	Listen string
	// Dir holds the repositories, the App's key and the file "env". The default
	// is a temporary folder, which Close removes.
	Dir string
	// Webhook is the loopback URL that gets the App's deliveries.
	Webhook string
	// CI is a shell command to run in a checkout of each pushed commit and pull
	// request head. Its result is the check "ci".
	CI string
	// Hardships are in force from the start. See also [Sandbox.SetHardships].
	Hardships Hardships
}

// Sandbox is a running local GitHub. Its methods are safe for concurrent use.
type Sandbox struct {
	options Options
	url     string
	reposAt string // the folder of this run's repositories
	scratch string // removed on Close
	server  *http.Server
	client  *http.Client
	ctx     context.Context
	stop    context.CancelFunc
	closed  sync.Once
	tasks   sync.WaitGroup
	ciSlots chan struct{}
	hard    atomic.Pointer[hardships]

	backlog             backlog
	deliveryLine, hooks line

	interceptors hookList[func(Call) Fault]
	tamperers    hookList[func(Delivery) Fate]
	refHooks     hookList[func(RefUpdate)]
	rerunHooks   hookList[func(*Run)]
	observers    hookList[Observer]

	// mu guards the whole world below. It is never held while a hook, a
	// delivery or a pack transfer runs.
	mu            sync.Mutex
	offset        time.Duration
	lastID        int64
	quirks        Quirks
	app, actions  *app
	apps          []*app
	accounts      map[string]*account    // by lower-case login
	repos         []*repository          // in order of creation
	reposByName   map[string]*repository // by lower-case full name, former names too
	installations []*installation
	tokens        map[string]*token
	grants        map[string]grant
	limit         rateLimit
	calls         []Call
	autoMerging   []*pull
	refUpdates    []RefUpdate
}

// Start serves a new sandbox until ctx ends or Close is called.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return nil, fmt.Errorf("the sandbox needs git: %w", err)
	}
	options.Listen = cmp.Or(options.Listen, "127.0.0.1:0")
	host, port, err := net.SplitHostPort(options.Listen)
	if err != nil {
		return nil, fmt.Errorf("listen address: %w; use a form like 127.0.0.1:9000", err)
	}
	if host = cmp.Or(host, "127.0.0.1"); !isLoopback(host) {
		return nil, fmt.Errorf("cannot listen on %s: the sandbox's passwords are public, so use a loopback address such as 127.0.0.1", host)
	}
	if options.Webhook != "" {
		if err := checkWebhook(options.Webhook); err != nil {
			return nil, err
		}
	}
	if err := options.Hardships.check(); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, err
	}
	s := &Sandbox{
		options:     options,
		url:         "http://" + listener.Addr().String(),
		client:      newDeliveryClient(),
		ciSlots:     make(chan struct{}, maxConcurrentCI),
		lastID:      4_100_000_000, // beyond 32 bits, like many of GitHub's
		accounts:    map[string]*account{},
		reposByName: map[string]*repository{},
		tokens:      map[string]*token{},
		grants:      map[string]grant{},
	}
	s.SetHardships(options.Hardships)
	s.ctx, s.stop = context.WithCancel(ctx)
	s.server = &http.Server{Handler: http.HandlerFunc(s.serveHTTP), ReadHeaderTimeout: time.Minute}
	if err := s.populate(); err != nil {
		return nil, errors.Join(err, listener.Close(), s.Close())
	}
	s.tasks.Go(func() { _ = s.server.Serve(listener) }) // it ends with ErrServerClosed
	context.AfterFunc(s.ctx, func() { _ = s.Close() })
	return s, nil
}

func isLoopback(host string) bool {
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// populate creates the folders, the first accounts and acme/widgets, then writes the env file.
func (s *Sandbox) populate() (err error) {
	if s.options.Dir == "" {
		if s.scratch, err = os.MkdirTemp("", "sandbox-"); err != nil {
			return err
		}
		s.options.Dir = s.scratch
	}
	if s.options.Dir, err = filepath.Abs(s.options.Dir); err != nil {
		return err
	}
	if err := odb.WriteFile(s.KeyFile(), appKeyPEM()); err != nil {
		return err
	}
	// Only git's data is on disk, so a new run cannot adopt the repositories of an earlier one.
	if s.reposAt, err = os.MkdirTemp(s.options.Dir, "repos-"); err != nil {
		return err
	}

	acme := s.addAccount("acme", kindOrganization)
	for _, member := range []struct {
		login string
		role  Role
	}{{"admin", RoleAdmin}, {"writer", RoleWrite}, {"reviewer", RoleWrite}, {"outsider", RoleNone}} {
		acme.members[s.addAccount(member.login, kindUser)] = member.role
	}
	s.actions = s.addApp(ActionsAppID, "GitHub Actions", s.addAccount("github", kindOrganization))
	s.actions.public = true
	s.app = s.addApp(1_204_817, "Submit Queue", acme)
	s.app.permissions, s.app.events = DefaultPermissions(), DefaultEvents()
	s.app.webhook, s.app.public = s.options.Webhook, true
	if _, err := s.addRepository(acme, "widgets", nil); err != nil {
		return err
	}
	s.addInstallation(s.app, acme)
	return odb.WriteFile(filepath.Join(s.options.Dir, "env"), []byte(strings.Join(s.Env(), "\n")+"\n"))
}

// Close stops the server and every CI command. Hooks must not call it.
func (s *Sandbox) Close() (err error) {
	s.closed.Do(func() {
		s.mu.Lock()
		s.stop() // under the lock, so that no task starts once Wait has begun
		s.mu.Unlock()
		err = s.server.Close()
		s.tasks.Wait()
		s.client.CloseIdleConnections()
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, repo := range s.repos {
			repo.git.Close()
		}
		if s.scratch != "" {
			err = errors.Join(err, os.RemoveAll(s.scratch))
		}
	})
	return err
}

// spawn runs f on a goroutine that Close waits for. The caller holds the lock.
func (s *Sandbox) spawn(f func()) {
	if s.ctx.Err() == nil {
		s.tasks.Go(f)
	}
}

// URL returns the sandbox's address. The API is at URL()+"/api/v3".
func (s *Sandbox) URL() string { return s.url }

// AppID returns the App's id.
func (s *Sandbox) AppID() int64 { return s.app.id }

// BotLogin returns the login that the App acts under.
func (s *Sandbox) BotLogin() string { return s.app.bot.login }

// WebhookSecret returns the secret that signs the App's deliveries.
func (s *Sandbox) WebhookSecret() string { return s.app.secret }

// KeyFile returns the path of the App's private key.
func (s *Sandbox) KeyFile() string { return filepath.Join(s.options.Dir, "app.pem") }

// PrivateKey returns the App's private key in PEM form.
func (s *Sandbox) PrivateKey() []byte { return appKeyPEM() }

// ClientID returns the App's OAuth client id.
func (s *Sandbox) ClientID() string { return s.app.clientID }

// ClientSecret returns the App's OAuth client secret.
func (s *Sandbox) ClientSecret() string { return s.app.clientSecret }

// Env returns the lines of the env file: the settings that point a server at this sandbox.
func (s *Sandbox) Env() []string {
	return []string{
		fmt.Sprint("SUBMIT_QUEUE_APP_ID=", s.AppID()),
		"SUBMIT_QUEUE_WEBHOOK_SECRET=" + s.WebhookSecret(),
		"SUBMIT_QUEUE_PRIVATE_KEY_FILE=" + s.KeyFile(),
		"SUBMIT_QUEUE_GITHUB_URL=" + s.URL(),
		"SUBMIT_QUEUE_CLIENT_ID=" + s.ClientID(),
		"SUBMIT_QUEUE_CLIENT_SECRET=" + s.ClientSecret(),
		"SUBMIT_QUEUE_WRITES_PER_MINUTE=0",
	}
}

func (s *Sandbox) nextID() int64 {
	s.lastID++
	return s.lastID
}

// now is GitHub's clock, which shows whole seconds.
func (s *Sandbox) now() stamp {
	return stamp{time.Now().Add(s.offset).UTC().Truncate(time.Second)}
}
