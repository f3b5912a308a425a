package github

import (
	"context"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

type repoCommentJSON struct {
	commentJSON
	URL      string `json:"html_url"`
	IssueURL string `json:"issue_url"`
}

// Post is a comment or a review that was found in a list, as the event that announced it.
type Post struct {
	state.Event
	// Edited says that the body may not be what its author wrote.
	Edited bool
}

// CommentsSince gives the comments that were written in any pull request's conversation from a time on.
func (r *Repo) CommentsSince(ctx context.Context, since time.Time) ([]Post, error) {
	since = since.Truncate(time.Second) // as GitHub's times are
	all, err := list[repoCommentJSON](ctx, r.client, r.path("/issues/comments?since=%s", since.UTC().Format(time.RFC3339)))
	var posts []Post
	for _, c := range all {
		number := path.Base(c.IssueURL)
		n, _ := strconv.Atoi(number)
		if n > 0 && strings.Contains(c.URL, "/pull/"+number+"#") && !c.At.Before(since) {
			posts = append(posts, Post{Edited: c.UpdatedAt.After(c.At), Event: state.Event{
				Kind: state.EventCommented, Repository: r.repository, PR: queue.Number(n),
				Actor: c.User.Login, Bot: c.User.isBot(), Body: c.Body, Comment: c.ID, At: c.At,
			}})
		}
	}
	return posts, err
}
