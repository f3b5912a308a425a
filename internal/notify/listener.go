package notify

import (
	"context"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
)

var (
	// ofQueues are the moments that every chat hears of.
	ofQueues = []state.MomentKind{
		state.MomentInterrupted, state.MomentBroken, state.MomentRepaired, state.MomentFrozen, state.MomentUnfrozen,
	}
	withEjections = slices.Concat(ofQueues, []state.MomentKind{state.MomentEjected, state.MomentReadmitted})
)

// A listener is a chat that hears of a queue.
type listener struct {
	// name is that of a team's webhook, and empty for the operator's own.
	name  string
	kinds []state.MomentKind
	send  func(ctx context.Context, text string) error
}

// listeners gives the operator's chat and the one that a queue's rules pick, where there are such.
func (n *Notifier) listeners(repo state.Repository, wish config.Notify) []listener {
	var all []listener
	if n.URL != "" {
		all = append(all, listener{kinds: ofQueues, send: n.sender(n.URL)})
	}
	if wish.Webhook == "" {
		return all
	}
	team := listener{name: wish.Webhook, kinds: ofQueues}
	if wish.Ejections {
		team.kinds = withEjections
	}
	if address, refusal := n.address(repo, wish.Webhook); refusal == nil {
		team.send = n.sender(address)
	} else { // what it misses is then logged and counted, as with a webhook that has been revoked
		team.send = func(context.Context, string) error { return refusal }
	}
	return append(all, team)
}

func (n *Notifier) address(repo state.Repository, name string) (string, error) {
	switch i := slices.IndexFunc(n.Webhooks, func(w config.Webhook) bool { return w.Name == name }); {
	case i < 0:
		return "", fmt.Errorf("the rules of %s pick the webhook %q, and there is none of that name", repo.FullName(), name)
	case !n.Webhooks[i].Allows(repo.FullName()):
		return "", fmt.Errorf("the rules of %s pick the webhook %q, which does not list that repository", repo.FullName(), name)
	default:
		return n.Webhooks[i].URL, nil
	}
}

func (n *Notifier) sender(address string) func(context.Context, string) error {
	return func(ctx context.Context, text string) error { return n.poster.send(ctx, address, text) }
}

// setting names the variable that holds the listener's address.
func (l listener) setting() string {
	if l.name == "" {
		return "SUBMIT_QUEUE_NOTIFY_URL"
	}
	return "SUBMIT_QUEUE_NOTIFY_WEBHOOKS"
}
