package github

import (
	"context"
	"fmt"
	"net/url"
)

// Committer gives the name and address under which the App commits, by which GitHub links a commit
// to the App's account. Know our commits by the name: earlier versions used another address.
func (r *Repo) Committer(ctx context.Context) (name, email string, err error) {
	bot, err := r.app.Bot(ctx)
	if err != nil {
		return "", "", err
	}
	if known := r.app.email.Load(); known != nil {
		return string(bot), *known, nil
	}
	// The id is the account's, not the App's, and only an installation's token may ask for it.
	user, err := get[struct {
		ID int64 `json:"id"`
	}](ctx, r.client, "users/"+segment(string(bot)))
	if err != nil && !hidden(err) {
		return "", "", fmt.Errorf("look up the account %s: %w", bot, err)
	}
	web, err := url.Parse(r.app.host.web)
	if err != nil {
		return "", "", err
	}
	email = fmt.Sprintf("%s@users.noreply.%s", bot, web.Hostname())
	if user.ID != 0 { // a hidden account must not stop the queue
		email = fmt.Sprintf("%d+%s", user.ID, email)
	}
	r.app.email.Store(&email)
	return string(bot), email, nil
}
