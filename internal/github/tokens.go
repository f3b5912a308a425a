package github

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	gh "github.com/google/go-github/v62/github"
	"golang.org/x/sync/semaphore"
)

// A new token takes a moment to reach all of GitHub's servers, which refuse it until then. ETags
// belong to a token, so each new one makes every cached answer cost a call again. Hence a token is
// kept for as long as it can be, and its successor ages before it is used.
const (
	// tokenLag is how long a refusal of a new token is put down to its age.
	tokenLag = 5 * time.Second
	// tokenYouth is the same with a wide margin, for where a mistake costs more than a wait.
	tokenYouth = 15 * time.Second
	// tokenMargin is how long before a token's end its successor is minted.
	tokenMargin = 4 * time.Minute
)

// tokens keeps an installation's access token fresh. ghinstallation's own keeper renews just a
// minute ahead, never after a 401, and makes callers wait past their deadlines.
type tokens struct {
	app          *client
	installation InstallationID
	only         []int64 // the repositories that they open, or nil for all
	minting      *semaphore.Weighted

	mu            sync.Mutex
	current, next *token
	renew         time.Time // when to mint next
	compared      time.Time // when current's permissions were last compared with the installation's
}

func newTokens(app *client, id InstallationID) *tokens {
	return &tokens{app: app, installation: id, minting: semaphore.NewWeighted(1)}
}

type token struct {
	secret      string
	permissions Permissions
	minted, end time.Time
	// margin is tokenMargin, unless the token's life is short.
	margin   time.Duration
	accepted atomic.Bool
}

// good reports whether a call that starts now can rely on the token.
func (t *token) good(now time.Time) bool { return t != nil && now.Before(t.end.Add(-t.margin/4)) }

// get waits for a mint only if there is no good token, as at the start or after a quiet hour.
func (t *tokens) get(ctx context.Context) (*token, error) {
	if current := t.inUse(ctx, time.Now()); current != nil {
		return current, nil
	}
	if err := t.minting.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer t.minting.Release(1)
	if current := t.inUse(ctx, time.Now()); current != nil {
		return current, nil
	}
	return t.mint(ctx)
}

// inUse returns the token to use, or nil. It sees to the succession.
func (t *tokens) inUse(ctx context.Context, now time.Time) *token {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.next != nil && (!t.current.good(now) || now.Sub(t.next.minted) >= tokenYouth) {
		t.current, t.next = t.next, nil
	}
	if !t.current.good(now) {
		return nil
	}
	if now.After(t.renew) && t.minting.TryAcquire(1) {
		t.renew = now.Add(t.current.margin / 8) // in case this fails
		go func() {
			defer t.minting.Release(1)
			_, _ = t.mint(context.WithoutCancel(ctx)) // once the current token ends, get reports the cause
		}()
	}
	return t.current
}

// mint gets the next token. The caller holds minting.
func (t *tokens) mint(ctx context.Context) (*token, error) {
	var answer struct {
		Token       string      `json:"token"`
		ExpiresAt   time.Time   `json:"expires_at"`
		Permissions Permissions `json:"permissions"`
	}
	resp, err := t.app.do(WithWorth(ctx, WorthLanding), repeatAlways, http.MethodPost, t.path()+"/access_tokens", gh.InstallationTokenOptions{RepositoryIDs: t.only}, &answer)
	if errors.Is(err, ErrNotFound) {
		return nil, ErrGone
	} else if err != nil {
		return nil, err
	}
	now := time.Now()
	life := answer.ExpiresAt.Sub(serverTime(resp.Header, now))
	minted := &token{secret: answer.Token, permissions: answer.Permissions, minted: now, end: now.Add(life), margin: min(tokenMargin, life/2)}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.next, t.renew = minted, minted.end.Add(-minted.margin)
	return minted, nil
}

func (t *tokens) path() string { return fmt.Sprint("app/installations/", t.installation) }

// find returns a token that has been handed out, unless it has been replaced.
func (t *tokens) find(secret string) *token {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, tok := range []*token{t.current, t.next} {
		if tok != nil && tok.secret == secret {
			return tok
		}
	}
	return nil
}

// refused forgets a token that got a 401, unless it is so new that another would fare no better.
// One that has never worked gets longer, or a long lag would have us mint for ever.
func (t *tokens) refused(bad *token) {
	if age := time.Since(bad.minted); age >= 2*tokenYouth || age >= tokenLag && bad.accepted.Load() {
		t.drop(bad)
	}
}

// denied deals with a token that lacks a permission. A token keeps those that it was minted with,
// so it is replaced if the installation has others by now. That is asked once a minute at most.
func (t *tokens) denied(ctx context.Context, weak *token) {
	t.mu.Lock()
	due := time.Since(weak.minted) >= time.Minute && time.Since(t.compared) >= time.Minute
	if due {
		t.compared = time.Now()
	}
	t.mu.Unlock()
	if !due {
		return
	}
	if now, err := get[installationJSON](ctx, t.app, t.path()); err == nil && !maps.Equal(now.Permissions, weak.permissions) {
		t.drop(weak)
	}
}

func (t *tokens) drop(bad *token) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current == bad {
		t.current = nil
	}
	if t.next == bad {
		t.next = nil
	}
}

// Token returns the password of git's user "x-access-token", good for a minute at least.
func (r *Repo) Token(ctx context.Context) (string, error) {
	if r.app == nil {
		return "", errors.New("only an App's installation has a token for git")
	}
	current, err := r.tokens.get(ctx)
	if err != nil {
		return "", err
	}
	return current.secret, nil
}

// TokenRefused says that git got a 401 with a token, which is then replaced unless it is new.
func (r *Repo) TokenRefused(secret string) {
	if bad := r.tokens.find(secret); bad != nil {
		r.tokens.refused(bad)
	}
}

// TokenDenied says that git was refused a push. The token is replaced if the installation has gained a permission.
func (r *Repo) TokenDenied(ctx context.Context) {
	if current := r.tokens.inUse(ctx, time.Now()); current != nil {
		r.tokens.denied(ctx, current)
	}
}

// TokenIsYoung reports whether GitHub's git servers may not have heard of a token yet.
func (r *Repo) TokenIsYoung(secret string) bool {
	tok := r.tokens.find(secret)
	return tok != nil && time.Since(tok.minted) < tokenYouth
}
