package github

import (
	"context"
	"path"
	"regexp"
	"strconv"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// lineCommentJSON is a comment on a line of a diff, which GitHub's API calls a review comment.
// It belongs to a review, and only its author sees it until that is submitted. Submitting moves
// UpdatedAt, as an edit does, and leaves At as the time of the draft.
type lineCommentJSON struct {
	commentJSON
	Review  state.ReviewID `json:"pull_request_review_id"`
	PullURL string         `json:"pull_request_url"`
}

// describe fills in the event for a comment that others have been able to see since published.
func (c lineCommentJSON) describe(e *state.Event, published time.Time) {
	e.Kind, e.Comment, e.OnLine, e.Body = state.EventCommented, c.ID, true, c.Body
	e.Drafted, e.At = c.At, published
	setActor(e, c.User)
}

// readLineComment ignores edits, as readComment does.
func readLineComment(p *payload, e *state.Event) {
	if p.Action == "created" {
		e.PR = p.Pull.Number
		p.Comment.describe(e, p.Comment.UpdatedAt)
	}
}

// slashWord matches every text that holds a command, and few others.
var slashWord = regexp.MustCompile(`(^|[^\w/])/[A-Za-z]`)

// LineCommentsSince gives the comments on lines of any pull request's diff that were published
// from a time on. It may leave out those that hold no command.
func (r *Repo) LineCommentsSince(ctx context.Context, since time.Time) ([]Post, error) {
	since = since.Truncate(time.Second) // as GitHub's times are
	all, err := list[lineCommentJSON](ctx, r.client, r.path("/pulls/comments?since=%s", since.UTC().Format(time.RFC3339)))
	if err != nil {
		return nil, err
	}
	var posts []Post
	for _, c := range all {
		n, _ := strconv.Atoi(path.Base(c.PullURL))
		published := c.At
		if c.UpdatedAt.After(c.At) && c.Review != 0 && slashWord.MatchString(c.Body) {
			// Only the review tells its submission from an edit.
			review, err := get[reviewJSON](ctx, r.client, r.path("/pulls/%d/reviews/%d", n, c.Review))
			if err != nil {
				return nil, err
			}
			if review.At.After(published) {
				published = review.At
			}
		}
		if n > 0 && !published.Before(since) {
			post := Post{Edited: c.UpdatedAt.After(published), Event: state.Event{Repository: r.repository, PR: queue.Number(n)}}
			c.describe(&post.Event, published)
			posts = append(posts, post)
		}
	}
	return posts, nil
}

// ReactOnLine is [Repo.React] for a comment on a line of a diff.
func (r *Repo) ReactOnLine(ctx context.Context, id CommentID) error {
	return r.react(ctx, r.path("/pulls/comments/%d/reactions", id))
}
