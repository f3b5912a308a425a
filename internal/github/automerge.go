package github

import (
	"context"

	"github.com/submit-queue/submit-queue/queue"
)

const (
	autoMergeQuery = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { id closed autoMergeRequest { mergeMethod } } }
}`
	disableAutoMergeMutation = `mutation($id: ID!) { disablePullRequestAutoMerge(input: {pullRequestId: $id}) { clientMutationId } }`
)

type autoMergeRequest struct {
	Query     string `json:"query"`
	Variables struct {
		Owner  queue.Login  `json:"owner,omitempty"`
		Name   string       `json:"name,omitempty"`
		Number queue.Number `json:"number,omitempty"`
		ID     string       `json:"id,omitempty"`
	} `json:"variables"`
}

type autoMergeJSON struct {
	ID               string
	Closed           bool
	AutoMergeRequest *struct{}
}

// DisableAutoMerge switches GitHub's auto-merge off on an open pull request, and reports whether it
// was on. It looks first, since GitHub refuses to switch off what is not on.
func (r *Repo) DisableAutoMerge(ctx context.Context, n queue.Number) (wasOn bool, err error) {
	pull, err := r.autoMerge(ctx, n)
	if err != nil || pull.Closed || pull.AutoMergeRequest == nil {
		return false, err
	}
	mutation := autoMergeRequest{Query: disableAutoMergeMutation}
	mutation.Variables.ID = pull.ID
	if err = r.client.graphQL(ctx, repeatUnheard, mutation, nil); err != nil {
		// After a fast-forward, GitHub marks it as merged at any moment.
		if pull, readErr := r.autoMerge(ctx, n); readErr == nil && pull.Closed {
			return false, nil
		}
	}
	return err == nil, err
}

func (r *Repo) autoMerge(ctx context.Context, n queue.Number) (autoMergeJSON, error) {
	query := autoMergeRequest{Query: autoMergeQuery}
	query.Variables.Owner, query.Variables.Name, query.Variables.Number = r.repository.Owner, r.repository.Name, n
	var data struct {
		Repository struct{ PullRequest autoMergeJSON }
	}
	err := r.client.graphQL(ctx, repeatAlways, query, &data)
	return data.Repository.PullRequest, err
}
