package git

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// stallTimeout is how long a connection may stay silent.
const stallTimeout = time.Minute

// Remote is where a mirror fetches from and pushes to.
type Remote struct {
	// URL is the repository's http or https address, without credentials.
	URL string
	// Token gives an installation token. It is called for each request, so it should cache.
	// Without it, requests are anonymous.
	Token func(context.Context) (string, error)
	// Rejected, if set, is told that the token was refused. The request is then tried once more.
	Rejected func()
}

// Hosted is a repository that can be reached with a token.
type Hosted interface {
	GitURL() string
	Token(context.Context) (string, error)
	DropToken()
}

// RemoteOf returns the remote of a hosted repository.
func RemoteOf(repo Hosted) Remote {
	return Remote{URL: repo.GitURL(), Token: repo.Token, Rejected: repo.DropToken}
}

// Mirror is a local copy of one repository. It is safe for concurrent use.
type Mirror struct {
	clone  *clone
	remote Remote
	memo   *memo
	stall  time.Duration
}

// with runs op on a mirror that holds the commits needed. If the mirror proves damaged, op runs
// again on a new one, so it must be repeatable. Calls do not nest.
func with[T any](ctx context.Context, m *Mirror, needs []queue.SHA, op func() (T, error)) (T, error) {
	var result T
	err := m.do(ctx, needs, func() (err error) {
		result, err = op()
		return err
	})
	return result, err
}

// do is [with] for an op that has no result.
func (m *Mirror) do(ctx context.Context, needs []queue.SHA, op func() error) error {
	if err := checkSHAs(needs...); err != nil {
		return err
	}
	generation, err := m.attempt(ctx, needs, op)
	if damage := m.clone.diagnose(ctx, err); damage != nil {
		slog.WarnContext(ctx, "replacing a damaged mirror", "dir", m.clone.dir, "error", damage)
		if err := m.clone.discard(generation); err != nil {
			return fmt.Errorf("discard a damaged mirror: %w", err)
		}
		_, err = m.attempt(ctx, needs, op)
	}
	if err := m.clone.tidy(ctx); err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "could not tidy a mirror", "dir", m.clone.dir, "error", err)
		if m.clone.diagnose(ctx, err) != nil {
			_ = m.clone.discard(generation) // the next fetch leads here again
		}
	}
	return err
}

func (m *Mirror) attempt(ctx context.Context, needs []queue.SHA, op func() error) (generation uint64, err error) {
	if err := m.clone.acquire(); err != nil {
		return 0, fmt.Errorf("create a mirror: %w", err)
	}
	defer m.clone.use.RUnlock()
	generation = m.clone.generation.Load()
	if err := m.fetchCommits(ctx, needs); err != nil {
		return generation, err
	}
	return generation, op()
}

// runner is [Mirror.offline] or [Mirror.online].
type runner func(context.Context, command) (string, error)

// offline runs a command that knows of no remote, so an absent object is never fetched by surprise.
func (m *Mirror) offline(ctx context.Context, c command) (string, error) {
	return c.run(ctx, m.clone.dir)
}

// ask runs a command whose answer depends only on the objects that it names.
func (m *Mirror) ask(ctx context.Context, run runner, args ...string) (string, error) {
	text := strings.Join(args, "\x00")
	if known, ok := m.recall(text); ok {
		return known.out, known.err
	}
	out, err := run(ctx, command{args: args})
	if err == nil || saidNo(err) {
		m.remember(text, answer{out, err})
	}
	return out, err
}

// After a 401 git wants to ask for a password, and says that it cannot.
var tokenRefused = regexp.MustCompile(`could not read Username|Authentication failed|returned error: 401|HTTP 401`)

// online runs a command that may reach the remote, as "origin", and fetch the blobs that it lacks.
func (m *Mirror) online(ctx context.Context, c command) (string, error) {
	out, err := m.authenticated(ctx, c)
	if tokenRefused.MatchString(stderrOf(err)) && m.remote.Rejected != nil {
		m.remote.Rejected()
		out, err = m.authenticated(ctx, c)
	}
	if tokenRefused.MatchString(stderrOf(err)) {
		err = fmt.Errorf("the remote refused the token: %w", err)
	}
	return out, err
}

func (m *Mirror) authenticated(ctx context.Context, c command) (string, error) {
	address, err := url.Parse(m.remote.URL)
	if err != nil || address.User != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return "", fmt.Errorf("%w: a remote needs an http or https URL without credentials", ErrInvalid)
	}
	c.config = slices.Concat(c.config, []string{
		"remote.origin.url=" + m.remote.URL,
		"remote.origin.promisor=true",
		"remote.origin.partialCloneFilter=blob:none",
		"protocol.version=2",
		"http.lowSpeedLimit=1",
		fmt.Sprint("http.lowSpeedTime=", int(m.stall.Seconds())),
	})
	if m.remote.Token == nil {
		return c.run(ctx, m.clone.dir)
	}
	token, err := m.remote.Token(ctx)
	if err != nil {
		return "", fmt.Errorf("get a token for git: %w", err)
	}
	credentials := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + token))
	c.config = append(c.config, "http.extraHeader=Authorization: Basic "+credentials)
	out, err := c.run(ctx, m.clone.dir)
	// git repeats what the server says, and a server or a proxy may quote the request.
	if failed, ok := errors.AsType[*commandError](err); ok && token != "" {
		redact := strings.NewReplacer(credentials, "[token]", token, "[token]")
		failed.stderr, out = redact.Replace(failed.stderr), redact.Replace(out)
	}
	return out, err
}
