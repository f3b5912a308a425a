package github

import (
	"context"
	"net/http"

	"github.com/submit-queue/submit-queue/queue"
)

// Milestone is one of a repository's milestones.
type Milestone struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
}

// OpenMilestones lists the milestones that have not been closed.
func (r *Repo) OpenMilestones(ctx context.Context) ([]Milestone, error) {
	return list[Milestone](ctx, r.client, r.path("/milestones?state=open"))
}

// SetMilestone gives a pull request a milestone or, with nil, none.
func (r *Repo) SetMilestone(ctx context.Context, n queue.Number, m *Milestone) error {
	var edit struct {
		Milestone *int `json:"milestone"`
	}
	if m != nil {
		edit.Milestone = &m.Number
	}
	return r.client.ensure(ctx, http.MethodPatch, r.path("/issues/%d", n), edit, nil)
}
