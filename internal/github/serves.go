package github

import (
	"slices"

	"github.com/submit-queue/submit-queue/queue"
)

// Serves reports whether an account gets queues: it owns the App, or is among the allowed, where
// "*" stands for all. An enterprise has no login, and no repositories of its own.
func (i Identity) Serves(account queue.Login, allowed []string) bool {
	return account != "" && (account.Is(i.Owner) || slices.ContainsFunc(allowed, func(login string) bool {
		return login == "*" || account.Is(queue.Login(login))
	}))
}
