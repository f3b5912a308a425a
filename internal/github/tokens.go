package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	gh "github.com/google/go-github/v62/github"
	"golang.org/x/sync/semaphore"
)

// tokenMargin is the life that a token must have left, enough for a long git operation.
const tokenMargin = 15 * time.Minute

// tokens keeps an installation's access token fresh. ghinstallation's own keeper renews just a
// minute ahead, never after a 401, and makes callers wait past their deadlines.
type tokens struct {
	app          *client
	installation InstallationID
	minting      *semaphore.Weighted
	current      atomic.Pointer[token]
}

type token struct {
	secret string
	minted time.Time
	renew  time.Time
}

func (t *tokens) get(ctx context.Context) (string, error) {
	if err := t.minting.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer t.minting.Release(1)
	if current := t.current.Load(); current != nil && time.Now().Before(current.renew) {
		return current.secret, nil
	}

	var minted struct {
		Token     string    `json:"token"`
		ExpiresAt time.Time `json:"expires_at"`
	}
	path := fmt.Sprintf("app/installations/%d/access_tokens", t.installation)
	resp, err := t.app.do(ctx, http.MethodPost, path, gh.InstallationTokenOptions{}, &minted)
	if errors.Is(err, ErrNotFound) {
		return "", ErrGone
	} else if err != nil {
		return "", err
	}
	now := time.Now()
	life := minted.ExpiresAt.Sub(serverTime(resp.Header, now))
	t.current.Store(&token{secret: minted.Token, minted: now, renew: now.Add(max(life-tokenMargin, life/2))})
	return minted.Token, nil
}

// drop forgets a rejected token that has reached an age, unless another call has replaced it.
func (t *tokens) drop(secret string, age time.Duration) {
	if current := t.current.Load(); current != nil && current.secret == secret && time.Since(current.minted) >= age {
		t.current.CompareAndSwap(current, nil)
	}
}
