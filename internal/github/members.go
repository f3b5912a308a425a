package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/submit-queue/submit-queue/queue"
)

// Insider reports whether someone is a collaborator, or a member of the organization that owns the
// repository. A member is no collaborator where the organization's base permission is none.
func (r *Repo) Insider(ctx context.Context, login queue.Login) (bool, error) {
	err := r.client.affirms(ctx, r.path("/collaborators/%s", segment(login)))
	if !hidden(err) {
		return err == nil, err
	}
	err = r.client.affirms(ctx, fmt.Sprintf("orgs/%s/members/%s", segment(r.repository.Owner), segment(login)))
	// A caller that may not see the members is redirected to the public ones.
	if hidden(err) || errors.Is(err, ErrMoved) {
		return false, nil
	}
	return err == nil, err
}

// affirms asks a question to which only 204 means yes. Any other success may be a proxy's page.
func (c *client) affirms(ctx context.Context, path string) error {
	resp, err := c.do(ctx, repeatAlways, http.MethodGet, path, nil, nil)
	if err == nil && resp.StatusCode != http.StatusNoContent {
		return &faultError{error: fmt.Errorf("GitHub answered %d to a question of yes or no", resp.StatusCode)}
	}
	return err
}
