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
	err := r.client.ensure(ctx, http.MethodGet, r.path("/collaborators/%s", segment(login)), nil, nil)
	if !hidden(err) {
		return err == nil, err
	}
	err = r.client.ensure(ctx, http.MethodGet, fmt.Sprintf("orgs/%s/members/%s", segment(r.repository.Owner), segment(login)), nil, nil)
	// A caller that may not see the members is redirected to the public ones.
	if hidden(err) || errors.Is(err, ErrMoved) {
		return false, nil
	}
	return err == nil, err
}
