// Package github is the only code that talks to GitHub's API. It answers in the queue's types.
//
// An [App] authenticates as the GitHub App, a [Repo] acts on one repository through the App's
// installation, and a [User] acts with a person's token. [ParseEvent] reads webhook deliveries.
//
// Every read is conditional, so asking again about something unchanged costs no budget, and no
// answer is stale except under [ReadOnce]. A read, or a write that is as good twice as once, is tried again for a few
// seconds if it fails. No call waits for a rate limit: an installation's allowances go to calls by
// their [Worth], and one that must wait returns at once.
//
// An error is one of [*RateLimitError], [*RefusedError], [ErrNotFound], [ErrMoved], [ErrGone] and
// the few that single methods document. Any other is transient, and after a transient error a
// write may or may not have happened.
package github
