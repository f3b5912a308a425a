package github

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"

	"github.com/submit-queue/submit-queue/queue"
)

// GitHub's limits on text. They count characters or bytes by endpoint; bytes satisfy both.
const (
	maxTitle            = 255
	maxText             = 65535
	maxLabelDescription = 100
)

// clip cuts text to at most limit bytes, between characters, and marks the cut.
func clip(text string, limit int) string {
	const mark = "…"
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}

// Issue is an issue that is not a pull request.
type Issue struct {
	Number    queue.Number `json:"number"`
	Title     string       `json:"title"`
	Author    queue.Login  `json:"author"`
	URL       string       `json:"url"`
	CreatedAt time.Time    `json:"created_at"`
}

type issueJSON struct {
	Number    queue.Number `json:"number"`
	Title     string       `json:"title"`
	State     string       `json:"state"`
	Labels    []named      `json:"labels"`
	User      account      `json:"user"`
	URL       string       `json:"html_url"`
	CreatedAt time.Time    `json:"created_at"`
	Pull      *struct{}    `json:"pull_request"`
}

// OpenIssues lists the open issues that carry a label, newest first.
func (r *Repo) OpenIssues(ctx context.Context, label string) ([]Issue, error) {
	all, err := list[issueJSON](ctx, r.client, r.path("/issues?state=open&labels=%s", url.QueryEscape(label)))
	if refused := refusal(err, http.StatusGone); refused != nil && mentions(refused.Message, "disabled") {
		return nil, nil
	}
	var issues []Issue
	for _, i := range all {
		if i.Pull == nil {
			issues = append(issues, Issue{Number: i.Number, Title: i.Title, Author: i.User.Login, URL: i.URL, CreatedAt: i.CreatedAt})
		}
	}
	return issues, err
}

// Comment is a comment in a pull request's conversation.
type Comment struct {
	ID     CommentID
	Author queue.Login
	Ours   bool // written by the App itself
	Body   string
	At     time.Time
}

type commentJSON struct {
	ID        CommentID `json:"id"`
	User      account   `json:"user"`
	Body      string    `json:"body"`
	At        time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Comments lists a pull request's comments, oldest first.
func (r *Repo) Comments(ctx context.Context, n queue.Number) ([]Comment, error) {
	all, err := list[commentJSON](ctx, r.client, r.path("/issues/%d/comments", n))
	if err != nil {
		return nil, err
	}
	var bot queue.Login
	if r.app != nil {
		if bot, err = r.app.Bot(ctx); err != nil {
			return nil, err
		}
	}
	return convert(all, func(c commentJSON) Comment {
		return Comment{ID: c.ID, Author: c.User.Login, Ours: bot != "" && bot.Is(c.User.Login), Body: c.Body, At: c.At}
	}), nil
}

// Comment adds a comment, cut to GitHub's limit.
func (r *Repo) Comment(ctx context.Context, n queue.Number, body string) (CommentID, error) {
	var created commentJSON
	err := r.client.send(ctx, http.MethodPost, r.path("/issues/%d/comments", n), gh.IssueComment{Body: new(clip(body, maxText))}, &created)
	return created.ID, err
}

// EditComment replaces a comment's text. It returns [ErrNotFound] if someone has deleted it.
func (r *Repo) EditComment(ctx context.Context, id CommentID, body string) error {
	return r.client.ensure(ctx, http.MethodPatch, r.path("/issues/comments/%d", id), gh.IssueComment{Body: new(clip(body, maxText))}, nil)
}

// React gives a comment a thumbs-up. Doing it twice, or to a deleted comment, does nothing.
func (r *Repo) React(ctx context.Context, id CommentID) error {
	return r.react(ctx, r.path("/issues/comments/%d/reactions", id))
}

// ReactToPull gives a pull request's description a thumbs-up.
func (r *Repo) ReactToPull(ctx context.Context, n queue.Number) error {
	return r.react(ctx, r.path("/issues/%d/reactions", n))
}

func (r *Repo) react(ctx context.Context, path string) error {
	return ignoreNotFound(r.client.ensure(ctx, http.MethodPost, path, gh.Reaction{Content: new("+1")}, nil))
}

// Label describes a label to create.
type Label struct {
	Name        string
	Color       string // six hex digits
	Description string
}

// Labels lists the names of the repository's labels.
func (r *Repo) Labels(ctx context.Context) ([]string, error) {
	all, err := list[named](ctx, r.client, r.path("/labels"))
	return names(all), err
}

// CreateLabel creates a label, and leaves one that exists as it is.
func (r *Repo) CreateLabel(ctx context.Context, label Label) error {
	body := gh.Label{Name: &label.Name, Description: new(clip(label.Description, maxLabelDescription))}
	if label.Color != "" {
		body.Color = new(strings.TrimPrefix(label.Color, "#"))
	}
	err := r.client.ensure(ctx, http.MethodPost, r.path("/labels"), body, nil)
	if refused := refusal(err, http.StatusUnprocessableEntity); refused != nil && mentions(refused.Message, "already_exists", "already exists") {
		return nil
	}
	return err
}

// AddLabels puts labels on a pull request.
func (r *Repo) AddLabels(ctx context.Context, n queue.Number, labels ...string) error {
	if len(labels) == 0 {
		return nil
	}
	return r.client.send(ctx, http.MethodPost, r.path("/issues/%d/labels", n), gh.IssueRequest{Labels: &labels}, nil)
}

// RemoveLabel takes a label off a pull request, if it is there.
func (r *Repo) RemoveLabel(ctx context.Context, n queue.Number, label string) error {
	return ignoreNotFound(r.client.send(ctx, http.MethodDelete, r.path("/issues/%d/labels/%s", n, segment(label)), nil, nil))
}

type assignment struct {
	Assignees []queue.Login `json:"assignees"`
}

// Assign assigns people to a pull request, and returns those whom GitHub would not assign.
func (r *Repo) Assign(ctx context.Context, n queue.Number, people ...queue.Login) (refused []queue.Login, err error) {
	if len(people) == 0 {
		return nil, nil
	}
	var issue struct {
		Assignees []account `json:"assignees"`
	}
	if err := r.client.ensure(ctx, http.MethodPost, r.path("/issues/%d/assignees", n), assignment{people}, &issue); err != nil {
		return nil, err
	}
	for _, person := range people {
		if !slices.ContainsFunc(issue.Assignees, func(a account) bool { return a.Login.Is(person) }) {
			refused = append(refused, person)
		}
	}
	return refused, nil
}

// Unassign takes people off a pull request, if they are on it.
func (r *Repo) Unassign(ctx context.Context, n queue.Number, people ...queue.Login) error {
	if len(people) == 0 {
		return nil
	}
	return r.client.ensure(ctx, http.MethodDelete, r.path("/issues/%d/assignees", n), assignment{people}, nil)
}
