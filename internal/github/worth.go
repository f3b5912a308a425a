package github

import (
	"context"

	"github.com/submit-queue/submit-queue/internal/state"
)

// Worth says what a call is for. A call that was given none has [WorthAnswer].
type Worth = state.Worth

// The kinds of call, from the least worth to the most.
const (
	WorthIdle      = state.WorthIdle
	WorthAnswer    = state.WorthAnswer
	WorthCandidate = state.WorthCandidate
	WorthLanding   = state.WorthLanding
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
	_, only := WaitOf(err)
	return only
}

// reserve is how much of an allowance a call must leave for those that are worth more.
func (c claim) reserve(allowance int) int {
	switch c.worth {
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
