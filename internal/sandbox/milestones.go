package sandbox

import (
	"cmp"
	"fmt"
	"strconv"
)

type milestone struct {
	id      int64
	repo    *repository
	number  int
	title   string
	creator *account
	created stamp
}

type milestoneJSON struct {
	nodeJSON
	Number       int       `json:"number"`
	Title        string    `json:"title"`
	Description  null      `json:"description"`
	State        string    `json:"state"`
	Creator      *userJSON `json:"creator"`
	OpenIssues   int       `json:"open_issues"`
	ClosedIssues int       `json:"closed_issues"`
	CreatedAt    stamp     `json:"created_at"`
	UpdatedAt    stamp     `json:"updated_at"`
	ClosedAt     null      `json:"closed_at"`
	DueOn        null      `json:"due_on"`
	URL          string    `json:"url"`
	HTMLURL      string    `json:"html_url"`
	LabelsURL    string    `json:"labels_url"`
}

func (v view) milestoneJSON(m *milestone) *milestoneJSON {
	if m == nil {
		return nil
	}
	count := func(open bool) int {
		return len(filter(m.repo.issues, func(i *issue) bool { return i.milestone == m && i.open() == open }))
	}
	u := fmt.Sprint(v.api(m.repo), "/milestones/", m.number)
	return &milestoneJSON{
		nodeJSON: node("MI", m.id), Number: m.number, Title: m.title, State: "open", Creator: v.user(m.creator),
		OpenIssues: count(true), ClosedIssues: count(false), CreatedAt: m.created, UpdatedAt: m.created,
		URL: u, HTMLURL: fmt.Sprint(v.web(m.repo), "/milestone/", m.number), LabelsURL: u + "/labels",
	}
}

func (c *call) listMilestones() (any, error) {
	return each(page(c, c.repo.milestones), c.milestoneJSON), nil
}

func (c *call) createMilestone() (any, error) {
	var in struct{ Title string }
	switch err := c.decode(&in); {
	case err != nil:
		return nil, err
	case in.Title == "":
		return nil, invalid("Milestone", "title", "missing_field")
	case find(c.repo.milestones, func(m *milestone) bool { return m.title == in.Title }) != nil:
		return nil, invalid("Milestone", "title", "already_exists")
	}
	m := &milestone{c.nextID(), c.repo, len(c.repo.milestones) + 1, in.Title, c.who.account, c.now()}
	c.repo.milestones = append(c.repo.milestones, m)
	return c.milestoneJSON(m), nil
}

// setMilestone takes a milestone's number, or "null" for none.
func (c *call) setMilestone(i *issue, number string) error {
	m := find(c.repo.milestones, func(m *milestone) bool { return strconv.Itoa(m.number) == number })
	if m == nil && number != "null" {
		return invalid("Issue", "milestone", "invalid")
	}
	if m == i.milestone {
		return nil
	}
	action, subject := "milestoned", cmp.Or(m, i.milestone)
	if m == nil {
		action = "demilestoned"
	}
	i.milestone = m
	c.record(i, c.who.account, issueEvent{kind: action, milestone: &eventMilestoneJSON{subject.title}})
	c.emitIssue(i, c.who.account, event{Action: action, Milestone: c.milestoneJSON(subject)})
	return nil
}
