package github

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

type reviewJSON struct {
	ID     state.ReviewID `json:"id"`
	User   account        `json:"user"`
	State  string         `json:"state"`
	Body   string         `json:"body"`
	Commit queue.SHA      `json:"commit_id"`
	At     time.Time      `json:"submitted_at"`
}

// state evens out the letter case, which differs between the API and webhooks.
func (r reviewJSON) state() queue.ReviewState { return queue.ReviewState(strings.ToLower(r.State)) }

// Reviews lists the submitted reviews of a pull request, oldest first.
func (r *Repo) Reviews(ctx context.Context, n queue.Number) ([]queue.Review, error) {
	all, err := r.submittedReviews(ctx, n)
	return convert(all, func(review reviewJSON) queue.Review {
		return queue.Review{By: review.User.Login, State: review.state(), Head: review.Commit, At: review.At}
	}), err
}

// ReviewPosts lists the same reviews as posts. GitHub does not say which have been edited, so any may have.
func (r *Repo) ReviewPosts(ctx context.Context, n queue.Number) ([]Post, error) {
	all, err := r.submittedReviews(ctx, n)
	return convert(all, func(review reviewJSON) Post {
		return Post{Edited: true, Event: state.Event{
			Kind: state.EventReviewed, Repository: r.repository, PR: n, Actor: review.User.Login, Bot: review.User.isBot(),
			Body: review.Body, Review: review.ID, ReviewState: review.state(), Head: review.Commit, At: review.At,
		}}
	}), err
}

func (r *Repo) submittedReviews(ctx context.Context, n queue.Number) ([]reviewJSON, error) {
	all, err := list[reviewJSON](ctx, r.client, r.path("/pulls/%d/reviews", n))
	return slices.DeleteFunc(all, func(review reviewJSON) bool { return review.state() == "pending" }), err
}

var decisions = map[string]queue.ReviewDecision{
	"APPROVED":          queue.DecisionApproved,
	"CHANGES_REQUESTED": queue.DecisionWanting,
	"REVIEW_REQUIRED":   queue.DecisionWanting,
}

// ReviewGate is what only GraphQL can tell about a pull request's reviews.
type ReviewGate struct {
	// Decision covers code owners. It is empty when no review is required, and at times under rulesets.
	Decision   queue.ReviewDecision
	Unresolved int // conversations
}

const reviewGateQuery = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewDecision
      reviewThreads(first: 100, after: $after) {
        nodes { isResolved }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}`

type reviewGateRequest struct {
	Query     string `json:"query"`
	Variables struct {
		Owner  queue.Login  `json:"owner"`
		Name   string       `json:"name"`
		Number queue.Number `json:"number"`
		After  *string      `json:"after"`
	} `json:"variables"`
}

type reviewGateAnswer struct {
	Repository struct {
		PullRequest *struct {
			ReviewDecision string
			ReviewThreads  struct {
				Nodes    []struct{ IsResolved bool }
				PageInfo struct {
					HasNextPage bool
					EndCursor   string
				}
			}
		}
	}
}

// ReviewGate reads GitHub's review decision and counts the unresolved conversations.
// Unlike other reads it always costs budget, though from GraphQL's own.
func (r *Repo) ReviewGate(ctx context.Context, n queue.Number) (ReviewGate, error) {
	return once(ctx, r.path("/pulls/%d", n), func() (ReviewGate, error) { return r.reviewGate(ctx, n) })
}

func (r *Repo) reviewGate(ctx context.Context, n queue.Number) (ReviewGate, error) {
	request := reviewGateRequest{Query: reviewGateQuery}
	request.Variables.Owner, request.Variables.Name, request.Variables.Number = r.repository.Owner, r.repository.Name, n
	var gate ReviewGate
	for {
		var answer reviewGateAnswer
		if err := r.client.graphQL(ctx, repeatAlways, request, &answer); err != nil {
			return ReviewGate{}, err
		}
		pull := answer.Repository.PullRequest
		if pull == nil {
			return ReviewGate{}, fmt.Errorf("%w: pull request %s", ErrNotFound, n)
		}
		gate.Decision = decisions[pull.ReviewDecision]
		for _, thread := range pull.ReviewThreads.Nodes {
			if !thread.IsResolved {
				gate.Unresolved++
			}
		}
		if !pull.ReviewThreads.PageInfo.HasNextPage {
			return gate, nil
		}
		request.Variables.After = &pull.ReviewThreads.PageInfo.EndCursor
	}
}

// RequestReview asks people, and teams written "org/team", for a review. GitHub refuses the whole
// request if it names the author or anyone who is not a collaborator.
func (r *Repo) RequestReview(ctx context.Context, n queue.Number, reviewers ...queue.Login) error {
	return r.sendReviewers(ctx, http.MethodPost, n, reviewers)
}

// UnrequestReview withdraws requests for a review.
func (r *Repo) UnrequestReview(ctx context.Context, n queue.Number, reviewers ...queue.Login) error {
	return r.sendReviewers(ctx, http.MethodDelete, n, reviewers)
}

func (r *Repo) sendReviewers(ctx context.Context, method string, n queue.Number, reviewers []queue.Login) error {
	if len(reviewers) == 0 {
		return nil
	}
	body := struct {
		Reviewers     []queue.Login `json:"reviewers"` // a removal needs it even when empty
		TeamReviewers []string      `json:"team_reviewers,omitempty"`
	}{Reviewers: []queue.Login{}}
	for _, reviewer := range reviewers {
		org, team, isTeam := strings.Cut(string(reviewer), "/")
		switch {
		case !isTeam:
			body.Reviewers = append(body.Reviewers, reviewer)
		case r.repository.Owner.Is(queue.Login(org)):
			body.TeamReviewers = append(body.TeamReviewers, team)
		default: // GitHub takes only the slug, and would ask our team of the same name
			return &RefusedError{Status: http.StatusUnprocessableEntity, Message: fmt.Sprintf("%s is not a team of %s", reviewer, r.repository.Owner)}
		}
	}
	return r.client.ensure(ctx, method, r.path("/pulls/%d/requested_reviewers", n), body, nil)
}
