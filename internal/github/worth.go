package github

import (
	"context"
	"errors"
)

// Worth says what a call is for. An installation's allowances are spent in this order: as one runs
// low, the calls that are worth least are the first to wait.
type Worth int

// The kinds of call, from the least worth to the most.
const (
	// WorthIdle is for what nobody waits on, such as the check of an unapproved pull request.
	WorthIdle Worth = iota - 1
	// WorthAnswer is for answering a person. It is the worth of a call that was given none.
	WorthAnswer
	// WorthCandidate is for getting approved pull requests into CI, and reading the results.
	WorthCandidate
	// WorthLanding is for landing and for obeying a stop. It may spend all that is left.
	WorthLanding
)

type worthKey struct{}

// WithWorth gives a worth to the calls that are made with the context, in place of any that it had.
func WithWorth(ctx context.Context, worth Worth) context.Context {
	return context.WithValue(ctx, worthKey{}, worth)
}

// WorthOf returns the worth of the calls that are made with the context.
func WorthOf(ctx context.Context) Worth {
	worth, _ := ctx.Value(worthKey{}).(Worth)
	return worth
}

// Deferred reports whether a call was not made because it has to wait for the budget.
func Deferred(err error) bool {
	_, limited := errors.AsType[*RateLimitError](err)
	return limited
}

// reserve is how much of an allowance a call must leave for those that are worth more.
func (w Worth) reserve(allowance int) int {
	switch w {
	case WorthIdle:
		return allowance / 4
	case WorthAnswer:
		return allowance / 10
	case WorthCandidate:
		return allowance / 20
	default:
		return 0
	}
}
