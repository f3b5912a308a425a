package sandbox

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type reviewState string

const (
	reviewApproved         reviewState = "APPROVED"
	reviewChangesRequested reviewState = "CHANGES_REQUESTED"
	reviewCommented        reviewState = "COMMENTED"
	reviewDismissed        reviewState = "DISMISSED"
	reviewPending          reviewState = "PENDING"
)

type review struct {
	id        int64
	pull      *pull
	author    *account
	state     reviewState
	body      string
	commit    sha
	submitted stamp
	drafts    []*remark // its comments, while it is pending
}

type reviewJSON struct {
	nodeJSON
	User              *userJSON           `json:"user"`
	Body              string              `json:"body"`
	State             reviewState         `json:"state"`
	CommitID          sha                 `json:"commit_id"`
	SubmittedAt       stamp               `json:"submitted_at,omitzero"`
	AuthorAssociation string              `json:"author_association"`
	HTMLURL           string              `json:"html_url"`
	PullRequestURL    string              `json:"pull_request_url"`
	Links             map[string]hrefJSON `json:"_links"`
}

func (v view) reviewJSON(r *review) *reviewJSON {
	web, api := fmt.Sprint(v.issuePage(r.pull.issue), "#pullrequestreview-", r.id), v.pullURL(r.pull.issue)
	return &reviewJSON{
		node("PRR", r.id), v.user(r.author), r.body, r.state, r.commit, r.submitted, r.pull.repo.association(r.author),
		web, api, map[string]hrefJSON{"html": {web}, "pull_request": {api}},
	}
}

func (s *Sandbox) emitReview(r *review, by *account, action string) {
	r.pull.updated = s.now()
	out := s.view().reviewJSON(r)
	out.State = reviewState(strings.ToLower(string(r.state))) // only in deliveries
	s.emit(r.pull.repo, "pull_request_review", by, &event{Action: action, Review: out, PullRequest: s.view().fullPullJSON(r.pull)})
}

func (c *call) listReviews(p *pull) (any, error) {
	visible := filter(p.reviews, func(r *review) bool { return r.state != reviewPending || r.author == c.who.account })
	return each(page(c, visible), c.reviewJSON), nil
}

func (c *call) createReview(p *pull) (any, error) {
	var in struct {
		Body, Event string
		CommitID    sha `json:"commit_id"`
		Comments    []remarkRequest
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	state, err := c.reviewState(p, in.Event, in.Body == "" && len(in.Comments) == 0)
	if err != nil {
		return nil, err
	}
	commit := cmp.Or(in.CommitID, p.head.SHA)
	if c.repo.git.Commit(commit) == nil {
		return nil, unprocessable("Unprocessable Entity: The commitOID is not part of the pull request")
	}
	for _, m := range in.Comments {
		if err := m.check(p); err != nil {
			return nil, err
		}
	}
	return c.reviewJSON(c.addReview(&review{pull: p, state: state, body: in.Body, commit: commit}, in.Comments)), nil
}

// reviewState gives the state that an event leads to, if the caller may give it.
func (c *call) reviewState(p *pull, event string, empty bool) (reviewState, error) {
	state, ok := map[string]reviewState{"APPROVE": reviewApproved, "REQUEST_CHANGES": reviewChangesRequested, "COMMENT": reviewCommented, "": reviewPending}[event]
	switch {
	case !ok:
		return "", unprocessable("Unprocessable Entity: %q is not a review event", event)
	case state == reviewApproved && p.author == c.who.account:
		return "", unprocessable("Unprocessable Entity: Can not approve your own pull request")
	case state == reviewChangesRequested && p.author == c.who.account:
		return "", unprocessable("Unprocessable Entity: Can not request changes on your own pull request")
	case (state == reviewChangesRequested || state == reviewCommented) && empty:
		return "", unprocessable("Unprocessable Entity: a review that does not approve needs a body or a comment")
	}
	return state, nil
}

func (c *call) addReview(r *review, remarks []remarkRequest) *review {
	p := r.pull
	r.id, r.author = c.nextID(), c.who.account
	p.reviews = append(p.reviews, r)
	r.drafts = each(remarks, func(in remarkRequest) *remark { return c.draftRemark(r, in) })
	if r.state != reviewPending {
		c.publishReview(r)
	}
	return r
}

// publishReview shows a review and its comments to everyone.
func (c *call) publishReview(r *review) {
	p := r.pull
	r.submitted, p.requested = c.now(), without(p.requested, r.author)
	c.emitReview(r, r.author, "submitted")
	for _, m := range r.drafts {
		m.updated, p.remarks = r.submitted, append(p.remarks, m)
		c.emitRemark(m, event{Action: "created"})
	}
	r.drafts = nil
}

func (c *call) submitReview(p *pull) (any, error) {
	var in struct{ Body, Event string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	r, err := c.review(p)
	if err != nil {
		return nil, err
	}
	body := cmp.Or(in.Body, r.body)
	state, err := c.reviewState(p, in.Event, body == "" && len(r.drafts) == 0)
	if err != nil {
		return nil, err
	}
	if r.state != reviewPending || r.author != c.who.account || state == reviewPending {
		return nil, unprocessable("Unprocessable Entity: only its author can submit a review, once, with an event")
	}
	r.state, r.body = state, body
	c.publishReview(r)
	return c.reviewJSON(r), nil
}

func (c *call) review(p *pull) (*review, error) {
	return found(find(p.reviews, func(r *review) bool { return r.id == c.number("id") }))
}

func (c *call) getReview(p *pull) (any, error) {
	r, err := c.review(p)
	if err != nil {
		return nil, err
	}
	return c.reviewJSON(r), nil
}

func (c *call) dismissReview(p *pull) (any, error) {
	var in struct{ Message string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	r, err := c.review(p)
	if err != nil {
		return nil, err
	}
	if r.state != reviewApproved && r.state != reviewChangesRequested {
		return nil, unprocessable("Can not dismiss a %s pull request review", strings.ToLower(string(r.state)))
	}
	c.dismiss(r, c.who.account, in.Message)
	return c.reviewJSON(r), nil
}

func (s *Sandbox) dismiss(r *review, by *account, message string) {
	s.record(r.pull.issue, by, issueEvent{kind: "review_dismissed", dismissal: &dismissalJSON{strings.ToLower(string(r.state)), r.id, text(message)}})
	r.state = reviewDismissed
	s.emitReview(r, by, "dismissed")
}

func (c *call) listRequestedReviewers(p *pull) (any, error) {
	return struct {
		Users []*userJSON `json:"users"`
		Teams []null      `json:"teams"`
	}{each(p.requested, c.user), []null{}}, nil
}

// changeRequestedReviewers adds or removes reviewers. One who cannot review fails the whole request.
func (c *call) changeRequestedReviewers(p *pull) (any, error) {
	var in struct {
		Reviewers []string
		Teams     []string `json:"team_reviewers"`
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	users, add := each(in.Reviewers, c.account), c.r.Method == http.MethodPost
	if add && slices.Contains(users, p.author) {
		return nil, unprocessable("Review cannot be requested from pull request author.")
	}
	if len(in.Teams) > 0 || slices.ContainsFunc(users, func(a *account) bool { return a == nil || add && c.repo.grantedRole(a) == RoleNone }) {
		return nil, unprocessable("Reviews may only be requested from collaborators. One or more of the users or teams you specified is not a collaborator of the %s repository.", c.repo.fullName())
	}
	for _, a := range users {
		if slices.Contains(p.requested, a) == add {
			continue
		}
		action := "review_requested"
		if add {
			p.requested = append(p.requested, a)
		} else {
			p.requested, action = without(p.requested, a), "review_request_removed"
		}
		c.record(p.issue, c.who.account, issueEvent{kind: action, reviewer: a})
		c.emitIssue(p.issue, c.who.account, event{Action: action, RequestedReviewer: c.user(a)})
	}
	return c.pullJSON(p), nil
}
