package github

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// maxTries is how often a call is sent to a GitHub that fails it.
	maxTries = 4
	// outage is how many failures in a row show that more tries would only add to GitHub's load.
	outage = 12
)

// retries is how soon a failed call is first sent again, and for how long after its start it may be.
type retries struct{ pause, patience time.Duration }

// defaultRetries outlast tokenLag.
var defaultRetries = retries{pause: 50 * time.Millisecond, patience: 8 * time.Second}

// repeat says when a call that failed may be sent again.
type repeat int

const (
	// repeatNever is for a write that passed the gate, which must be asked anew.
	repeatNever repeat = iota
	// repeatUnheard is for a write that must not happen twice. Its caller looks for it first.
	repeatUnheard
	// repeatAlways is for a read, or a write that is as good twice as once.
	repeatAlways
)

// faultError is a failure that may pass within moments.
type faultError struct {
	error
	// unheard says that GitHub turned the call away at the door, for its token.
	unheard bool
	// after is the pause that GitHub asked for, if any.
	after time.Duration
	// retried keeps a call from repeating a mint that has had its own tries.
	retried bool
}

func (e *faultError) Unwrap() []error {
	if e.after > 0 {
		return []error{e.error, &backoff.RetryAfterError{Duration: e.after}}
	}
	return []error{e.error}
}

// retry makes a call, and makes it again after faults as far as the policy allows.
func (t *transport) retry(ctx context.Context, policy repeat, call func() error) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: t.host.retries.pause, RandomizationFactor: 0.5, Multiplier: 3, MaxInterval: time.Second}
	tries := 0
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		err = call()
		fault, failed := errors.AsType[*faultError](err)
		switch {
		case !failed || fault.retried:
			if _, waits := WaitOf(err); !failed && !waits {
				t.failures.Store(0)
			}
		case fault.unheard:
			if policy >= repeatUnheard {
				return none, err
			}
		default:
			if tries++; t.failures.Add(1) < outage && tries < maxTries && policy == repeatAlways {
				return none, err
			}
		}
		return none, backoff.Permanent(err)
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(t.host.retries.patience))
	if fault, failed := errors.AsType[*faultError](err); failed {
		fault.retried = true
	}
	return err
}
