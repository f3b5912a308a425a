// Package stage runs the real server against the sandbox in one process, and lets a script play
// the people who use it.
//
// A script needs no locks: all that it is told, and all that it schedules, runs on the goroutine
// that calls [Stage.Play].
package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/submit-queue/submit-queue/app/internal/server"
	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// The repository that the sandbox starts with, and its default branch.
const (
	Repo   = "acme/widgets"
	Branch = "main"
)

// Options configure a stage.
type Options struct {
	// Listen is a loopback address for the server. The default is a free port.
	Listen string
	// CI, if set, gives the sandbox's CI command. It may keep files in dir.
	CI func(dir string) string
	// Log takes the server's warnings and errors.
	Log io.Writer
}

// A Script hears what the queue does. An error ends [Stage.Play].
type Script interface {
	// Started hears of a candidate as it is pushed, before any moment that names it.
	Started(*state.Candidate) error
	// Happened hears of each moment of the queue's history.
	Happened(state.Moment) error
}

// Stage is a sandbox and a server, in a temporary folder.
type Stage struct {
	GitHub *sandbox.Sandbox
	// URL is the server's address, and Dir the folder that Close removes.
	URL, Dir string

	// dependabot installs that App on first use, and gives its token.
	dependabot func() string

	log      io.Writer
	listener net.Listener
	server   *server.Server
	// ctx ends when the stage is closed, or its server stops.
	ctx     context.Context
	stop    context.CancelCauseFunc
	serving sync.WaitGroup
	cues    chan func() error
}

// New starts the sandbox. The server waits for [Stage.Serve], so that a script can set the scene.
func New(ctx context.Context, o Options) (_ *Stage, err error) {
	if err := git.CheckVersion(ctx); err != nil {
		return nil, err
	}
	// Everything here is on loopback, which git, unlike Go, would still send to a proxy.
	if err := os.Setenv("no_proxy", "*"); err != nil {
		return nil, err
	}
	s := &Stage{log: o.Log, cues: make(chan func() error, 4096)}
	s.ctx, s.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	if s.listener, err = listenLocally(cmp.Or(o.Listen, ":0")); err != nil {
		return nil, err
	}
	s.URL = "http://" + s.listener.Addr().String()
	if s.Dir, err = os.MkdirTemp("", "submit-queue-demo-"); err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that can be written", err)
	}
	if s.Dir, err = filepath.Abs(s.Dir); err != nil {
		return nil, err
	}
	options := sandbox.Options{Dir: filepath.Join(s.Dir, "github")}
	if o.CI != nil {
		options.CI = o.CI(s.Dir)
	}
	// The sandbox outlives the server, which may have a landing to finish.
	if s.GitHub, err = sandbox.Start(context.WithoutCancel(ctx), options); err != nil {
		return nil, err
	}
	s.dependabot = sync.OnceValue(func() string {
		_, token := s.GitHub.AddApp("dependabot")
		return token
	})
	return s, nil
}

func listenLocally(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w; use a form like 127.0.0.1:8080", err)
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("--listen: anyone can sign in to the demo as its admin, so use a loopback address such as 127.0.0.1:%s", port)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, nil
}

// Serve starts the server, and waits until it has fetched the repository and read its rules.
func (s *Stage) Serve(ctx context.Context, script Script) error {
	if err := s.start(script); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("the server could not read "+Repo+" within a minute"))
	defer cancel()
	return s.Play(ctx, func() bool {
		live, err := s.State()
		return err == nil && live.Repository.Ledger.Rules.Commit != ""
	})
}

// start starts the server, with settings that owe nothing to the environment.
func (s *Stage) start(script Script) error {
	settings := config.Server{
		Credentials: config.Credentials{
			GitHubURL: s.GitHub.URL(), AppID: s.GitHub.AppID(), PrivateKey: string(s.GitHub.PrivateKey()),
			WebhookSecret: s.GitHub.WebhookSecret(), ClientID: s.GitHub.ClientID(), ClientSecret: s.GitHub.ClientSecret(),
		},
		Storage:   config.Storage{DataDir: filepath.Join(s.Dir, "data")},
		PublicURL: s.URL, Resync: time.Minute, Retention: 24 * time.Hour,
		WritesPerMinute: 0, // the sandbox has no limits to keep within
	}
	if err := settings.Resolve(); err != nil {
		return err
	}
	started := make(chan struct{})
	defer close(started)
	s.GitHub.Intercept(func(call sandbox.Call) sandbox.Fault {
		if call.App && len(call.Refs) > 0 {
			<-started
			s.pushing(call.Refs, script)
		}
		return sandbox.Fault{}
	})
	s.GitHub.SetWebhook(s.URL + "/webhook")
	running, err := server.Start(s.ctx, server.Options{
		Settings: settings, Listener: s.listener,
		Log:     slog.New(slog.NewTextHandler(s.log, &slog.HandlerOptions{Level: slog.LevelWarn})),
		Observe: func(_ queue.Repository, m state.Moment) { s.cue(func() error { return script.Happened(m) }) },
	})
	if err != nil {
		return err
	}
	s.server = running
	s.serving.Go(func() { s.stop(errors.Join(errors.New("the server stopped"), running.Wait())) })
	return nil
}

// pushing tells the script of the candidates in a push. The server stores each before it pushes it.
func (s *Stage) pushing(refs []string, script Script) {
	live, err := s.State()
	if err != nil {
		s.cue(func() error { return err })
	}
	for _, c := range live.Candidates {
		if c.State == queue.CandidateRunning && !c.Pushed && slices.Contains(refs, "refs/heads/"+string(c.Branch())) {
			s.cue(func() error { return script.Started(c) })
		}
	}
}

// State returns the server's live records of the repository. It is empty until the server has found it.
func (s *Stage) State() (state.Records, error) {
	repositories, err := s.server.Store.Repositories(s.ctx)
	if err != nil {
		return state.Records{}, err
	}
	for _, r := range repositories {
		if r.FullName() == Repo {
			return s.server.Store.Read(s.ctx, r.ID)
		}
	}
	return state.Records{}, nil
}

func (s *Stage) cue(f func() error) {
	select {
	case s.cues <- f:
	case <-s.ctx.Done():
	}
}

// After has Play call f once d has passed.
func (s *Stage) After(d time.Duration, f func() error) {
	time.AfterFunc(d, func() { s.cue(f) })
}

// Play runs the script until done reports true, or something fails.
func (s *Stage) Play(ctx context.Context, done func() bool) error {
	// Not all that a script may wait for comes with a cue.
	glance := time.NewTicker(50 * time.Millisecond)
	defer glance.Stop()
	for len(s.cues) > 0 || !done() {
		select {
		case cue := <-s.cues:
			if err := cue(); err != nil {
				return err
			}
		case <-glance.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		}
	}
	return nil
}

// Close stops the server and the sandbox, and removes their files.
func (s *Stage) Close() error {
	s.stop(nil)
	s.serving.Wait()
	var errs []error
	if s.listener != nil && s.server == nil {
		errs = append(errs, s.listener.Close())
	}
	if s.GitHub != nil {
		errs = append(errs, s.GitHub.Close())
	}
	return errors.Join(append(errs, os.RemoveAll(s.Dir))...)
}
