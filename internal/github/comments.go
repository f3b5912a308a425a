package github

import (
	"context"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

type repoCommentJSON struct {
	commentJSON
	URL       string    `json:"html_url"`
	IssueURL  string    `json:"issue_url"`
	UpdatedAt time.Time `json:"updated_at"`
}

// CommentsSince gives the comments on all pull requests from a time on, as the events that
// announced them. Edited ones are left out, since what their author wrote is lost.
func (r *Repo) CommentsSince(ctx context.Context, since time.Time) ([]Event, error) {
	all, err := list[repoCommentJSON](ctx, r.client, r.path("/issues/comments?since=%s", since.UTC().Format(time.RFC3339)))
	var events []Event
	for _, c := range all {
		number := path.Base(c.IssueURL)
		n, _ := strconv.Atoi(number)
		if n > 0 && strings.Contains(c.URL, "/pull/"+number+"#") && !c.UpdatedAt.After(c.At) {
			events = append(events, Event{
				Kind: EventCommented, Repository: r.repository, PR: queue.Number(n),
				Actor: c.User.Login, Bot: c.User.isBot(), Body: c.Body, Comment: c.ID, At: c.At,
			})
		}
	}
	return events, err
}
