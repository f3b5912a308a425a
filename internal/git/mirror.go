package git

import (
	"context"
	"fmt"
	"log/slog"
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
	// Refused, if set, is told of a token that got a 401.
	Refused func(token string)
	// Young, if set, reports whether the remote may not have heard of a token yet.
	Young func(token string) bool
}

// Hosted is a repository that can be reached with a token.
type Hosted interface {
	GitURL() string
	Token(context.Context) (string, error)
	TokenRefused(token string)
	TokenIsYoung(token string) bool
}

// RemoteOf returns the remote of a hosted repository.
func RemoteOf(repo Hosted) Remote {
	return Remote{URL: repo.GitURL(), Token: repo.Token, Refused: repo.TokenRefused, Young: repo.TokenIsYoung}
}

// Mirror is a local copy of one repository. It is safe for concurrent use.
type Mirror struct {
	clone   *clone
	remote  Remote
	memo    *memo
	digests *digestCache
	stall   time.Duration
	// fetching is held to fetch commits, which writes refs in the folder fetched.
	fetching chan struct{}
	fetched  string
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
