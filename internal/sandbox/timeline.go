package sandbox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// An issueEvent is a line in the history of an issue or a pull request.
type issueEvent struct {
	id                 int64
	issue              *issue
	kind               string
	actor              *account
	at                 stamp
	commit             sha
	label              *eventLabelJSON
	rename             *renameEventJSON
	milestone          *eventMilestoneJSON
	dismissal          *dismissalJSON
	assignee, reviewer *account
}

type eventLabelJSON struct {
	Name  string `json:"name"`
	Color string `json:"color"`
}

type renameEventJSON struct {
	From string `json:"from"`
	To   string `json:"to"`
}

type eventMilestoneJSON struct {
	Title string `json:"title"`
}

type dismissalJSON struct {
	State    string `json:"state"`
	ReviewID int64  `json:"review_id"`
	Message  text   `json:"dismissal_message"`
}

func (s *Sandbox) record(i *issue, actor *account, e issueEvent) {
	e.id, e.issue, e.actor, e.at = s.nextID(), i, actor, s.now()
	i.history = append(i.history, &e)
}

type issueEventJSON struct {
	nodeJSON
	URL               string              `json:"url"`
	Event             string              `json:"event"`
	Actor             *userJSON           `json:"actor"`
	CreatedAt         stamp               `json:"created_at"`
	CommitID          text                `json:"commit_id"`
	CommitURL         text                `json:"commit_url"`
	App               *appJSON            `json:"performed_via_github_app"`
	Label             *eventLabelJSON     `json:"label,omitempty"`
	Rename            *renameEventJSON    `json:"rename,omitempty"`
	Milestone         *eventMilestoneJSON `json:"milestone,omitempty"`
	Dismissal         *dismissalJSON      `json:"dismissed_review,omitempty"`
	Assignee          *userJSON           `json:"assignee,omitempty"`
	Assigner          *userJSON           `json:"assigner,omitempty"`
	RequestedReviewer *userJSON           `json:"requested_reviewer,omitempty"`
	ReviewRequester   *userJSON           `json:"review_requester,omitempty"`
}

func (v view) issueEventJSON(e *issueEvent) issueEventJSON {
	out := issueEventJSON{
		nodeJSON: node("E", e.id), URL: fmt.Sprint(v.api(e.issue.repo), "/issues/events/", e.id), Event: e.kind,
		Actor: v.user(e.actor), CreatedAt: e.at, CommitID: text(e.commit), App: v.appJSON(e.actor.app),
		Label: e.label, Rename: e.rename, Milestone: e.milestone, Dismissal: e.dismissal,
	}
	if e.commit != "" {
		out.CommitURL = text(v.api(e.issue.repo) + "/commits/" + string(e.commit))
	}
	if e.assignee != nil {
		out.Assignee, out.Assigner = v.user(e.assignee), out.Actor
	}
	if e.reviewer != nil {
		out.RequestedReviewer, out.ReviewRequester = v.user(e.reviewer), out.Actor
	}
	return out
}

func (c *call) listIssueEvents(i *issue) (any, error) {
	return each(page(c, i.history), c.issueEventJSON), nil
}

// listTimeline merges events, comments, reviews and commits. As on GitHub, an
// ordinary push leaves no event, and its commits sort by their own dates.
func (c *call) listTimeline(i *issue) (any, error) {
	type item struct {
		at   stamp
		id   int64
		json any // of one of four shapes
	}
	var items []item
	for _, e := range i.history {
		items = append(items, item{e.at, e.id, c.issueEventJSON(e)})
	}
	for _, m := range i.comments {
		items = append(items, item{m.created, m.id, struct {
			*commentJSON
			Event string    `json:"event"`
			Actor *userJSON `json:"actor"`
		}{c.commentJSON(m), "commented", c.user(m.author)}})
	}
	if p := i.pull; p != nil {
		for _, r := range filter(p.reviews, func(r *review) bool { return r.state != reviewPending }) {
			out := c.reviewJSON(r)
			out.State = reviewState(strings.ToLower(string(r.state)))
			items = append(items, item{r.submitted, r.id, struct {
				*reviewJSON
				Event string `json:"event"`
			}{out, "reviewed"}})
		}
		for _, commit := range p.diff().commits {
			items = append(items, item{stamp{commit.Committer.When}, 0, struct {
				gitCommitJSON
				Event string `json:"event"`
			}{c.gitCommitJSON(commit), "committed"}})
		}
	}
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Or(a.at.Compare(b.at.Time), cmp.Compare(a.id, b.id)) })
	return each(page(c, items), func(i item) any { return i.json }), nil
}
