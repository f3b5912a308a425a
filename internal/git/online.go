package git

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// maxTries is how often a command is run against a remote that fails it.
	maxTries = 4
	// retryPatience is how long after its start a command may be run again.
	retryPatience = 8 * time.Second
)

var (
	// After a 401 git wants to ask for a password, and says that it cannot.
	unauthorized = regexp.MustCompile(`could not read Username|Authentication failed|returned error: 401|HTTP 401`)
	// GitHub's words for a token that may not see or change a repository, and for one it has not heard of.
	turnedAway = regexp.MustCompile(`(?:returned error:|HTTP) 40[34]|fatal: repository '.*' not found`)
	// A 5xx, or a connection that was refused or cut.
	dropped = regexp.MustCompile(`(?:returned error:|HTTP) 5\d\d|curl (?:7|18|35|52|55|56|92) |Empty reply|Connection reset|` +
		`Failed to connect|Could not resolve host|Recv failure|Send failure|early EOF`)
)

// errToken marks a failure that another token, or the same one in a moment, would not meet.
var errToken = errors.New("the remote refused the token")

// online runs a command that may reach the remote, as "origin", and fetch the blobs that it lacks.
// If the remote fails it runs again, so it must be as good twice as once.
func (m *Mirror) online(ctx context.Context, c command) (string, error) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 3, MaxInterval: time.Second}
	tries := 0
	return backoff.Retry(ctx, func() (string, error) {
		out, err := m.onlineOnce(ctx, c)
		if errors.Is(err, errToken) && m.remote.Refused != nil {
			return out, err
		}
		if tries++; tries < maxTries && dropped.MatchString(stderrOf(err)) {
			return out, err
		}
		return out, backoff.Permanent(err)
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(retryPatience))
}

// onlineOnce is [Mirror.online] without the retries.
func (m *Mirror) onlineOnce(ctx context.Context, c command) (string, error) {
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
		return m.watched(ctx, c)
	}
	token, err := m.remote.Token(ctx)
	if err != nil {
		return "", fmt.Errorf("get a token for git: %w", err)
	}
	credentials := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + token))
	c.config = append(c.config, "http.extraHeader=Authorization: Basic "+credentials)
	out, err := m.watched(ctx, c)
	// git repeats what the server says, and a server or a proxy may quote the request.
	if failed, ok := errors.AsType[*commandError](err); ok && token != "" {
		redact := strings.NewReplacer(credentials, "[token]", token, "[token]")
		failed.stderr, out = redact.Replace(failed.stderr), redact.Replace(out)
		err = m.blameToken(failed, token)
	}
	return out, err
}

// blameToken returns an errToken if the token may be why a command failed, and otherwise the failure.
// It keeps only git's words, so that nobody takes them for a lasting refusal.
func (m *Mirror) blameToken(failed *commandError, token string) error {
	switch {
	case unauthorized.MatchString(failed.stderr):
		if m.remote.Refused != nil {
			m.remote.Refused(token)
		}
	case turnedAway.MatchString(failed.stderr) && m.remote.Young != nil && m.remote.Young(token):
	default:
		return failed
	}
	return fmt.Errorf("%w: %s", errToken, failed.Error())
}
