// Package github is the only code that talks to GitHub's API. It answers in the queue's types.
//
// An [App] authenticates as the GitHub App, a [Repo] acts on one repository through the App's
// installation, and a [User] acts with a person's token. [ParseEvent] reads webhook deliveries.
//
// Every read is conditional, so asking again about something unchanged costs no budget, and no
// answer is ever stale. No call sleeps or retries, except once to replace a dead token.
//
// An error is one of [*RateLimitError], [*RefusedError], [ErrNotFound], [ErrMoved], [ErrGone] and
// the few that single methods document. Any other is transient, and after a transient error a
// write may or may not have happened.
package github
