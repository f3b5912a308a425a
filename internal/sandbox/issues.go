package sandbox

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const maxBodyLength = 65536

// An issue is a plain issue, or the conversation of a pull request.
type issue struct {
	id                       int64
	repo                     *repository
	number                   int
	title, body              string
	author                   *account
	created, updated, closed stamp
	labels                   []*label
	assignees                []*account
	milestone                *milestone
	comments                 []*comment
	history                  []*issueEvent
	reactions                []*reaction
	pull                     *pull
}

func (i *issue) open() bool { return i.closed.IsZero() }

func stateName(open bool) string {
	if open {
		return "open"
	}
	return "closed"
}

func (r *repository) issue(number int64) *issue {
	if number < 1 || number > int64(len(r.issues)) {
		return nil
	}
	return r.issues[number-1]
}

// onIssue adapts a handler of the issue or pull request that the path names.
func onIssue(handle func(*call, *issue) (any, error)) handler {
	return func(c *call) (any, error) {
		i, err := found(c.repo.issue(c.number("number")))
		if err != nil {
			return nil, err
		}
		return handle(c, i)
	}
}

func checkText(resource, title, body string) error {
	switch {
	case strings.TrimSpace(title) == "":
		return invalid(resource, "title", "missing_field")
	case utf8.RuneCountInString(title) > 256:
		return invalidBecause(resource, "title is too long (maximum is 256 characters)")
	case utf8.RuneCountInString(body) > maxBodyLength:
		return invalidBecause(resource, "body is too long (maximum is 65536 characters)")
	}
	return nil
}

func (c *call) addIssue(title, body string) *issue {
	now := c.now()
	i := &issue{id: c.nextID(), repo: c.repo, number: len(c.repo.issues) + 1, title: title, body: body, author: c.who.account, created: now, updated: now}
	c.repo.issues = append(c.repo.issues, i)
	c.repo.openIssues++
	return i
}

// issueEdit is the body of a request that creates or changes an issue or a pull request.
type issueEdit struct {
	Title, Body, State *string
	Labels, Assignees  *[]string
	Milestone          json.RawMessage // absent, null or a number
}

func (c *call) createIssue() (any, error) {
	in := issueEdit{Title: new(""), Body: new("")}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	var title, body string
	assign(&title, in.Title)
	assign(&body, in.Body)
	if err := checkText("Issue", title, body); err != nil {
		return nil, err
	}
	i := c.addIssue(title, body)
	c.emitIssue(i, c.who.account, event{Action: "opened"})
	err := c.triage(i, in)
	return c.issueJSON(i), err
}

func (c *call) getIssue(i *issue) (any, error) { return c.issueJSON(i), nil }

func (c *call) updateIssue(i *issue) (any, error) {
	var in issueEdit
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if err := c.edit(i, in); err != nil {
		return nil, err
	}
	err := c.triage(i, in)
	return c.issueJSON(i), err
}

const issuesOrPulls = "issues pull_requests"

func (c *call) mayEdit(i *issue) bool {
	return c.who.account == i.author || c.can(issuesOrPulls, RoleTriage)
}

// edit changes the title, body and state.
func (c *call) edit(i *issue, in issueEdit) error {
	title, body, state := i.title, i.body, stateName(i.open())
	assign(&title, in.Title)
	assign(&body, in.Body)
	assign(&state, in.State)
	if !c.mayEdit(i) {
		return errForbidden
	}
	if err := checkText("Issue", title, body); err != nil {
		return err
	}
	if state != "open" && state != "closed" {
		return invalid("Issue", "state", "invalid")
	}
	var changes changesJSON
	if title != i.title {
		changes.Title = &was[string]{i.title}
		c.record(i, c.who.account, issueEvent{kind: "renamed", rename: &renameEventJSON{i.title, title}})
	}
	if body != i.body {
		changes.Body = &was[string]{i.body}
	}
	if changes != (changesJSON{}) {
		i.title, i.body = title, body
		c.emitIssue(i, c.who.account, event{Action: "edited", Changes: &changes})
	}
	switch {
	case state == "closed" && i.open():
		c.closeIssue(i, c.who.account, "")
	case state == "open" && !i.open():
		return c.reopen(i)
	}
	return nil
}

// triage sets labels, assignees and milestone. Without the right to, GitHub ignores them in silence.
func (c *call) triage(i *issue, in issueEdit) error {
	if !c.can(issuesOrPulls, RoleTriage) {
		return nil
	}
	if in.Labels != nil {
		if err := c.replaceLabels(i, *in.Labels); err != nil {
			return err
		}
	}
	if in.Assignees != nil {
		wanted := each(*in.Assignees, c.account)
		c.unassign(i, filter(i.assignees, func(a *account) bool { return !slices.Contains(wanted, a) }))
		c.assign(i, wanted)
	}
	if in.Milestone != nil {
		return c.setMilestone(i, strings.Trim(string(in.Milestone), `"`))
	}
	return nil
}

func (s *Sandbox) closeIssue(i *issue, by *account, commit sha) {
	i.closed = s.now()
	i.repo.openIssues--
	s.record(i, by, issueEvent{kind: "closed", commit: commit})
	s.emitIssue(i, by, event{Action: "closed"})
	if p := i.pull; p != nil && p.mergeCommit == nil {
		s.endAutoMerge(p, by, "Pull request was closed")
	}
}

func (c *call) reopen(i *issue) error {
	if i.pull != nil {
		if err := c.revive(i.pull); err != nil {
			return err
		}
	}
	i.closed = stamp{}
	i.repo.openIssues++
	c.record(i, c.who.account, issueEvent{kind: "reopened"})
	c.emitIssue(i, c.who.account, event{Action: "reopened"})
	return nil
}

var closingKeyword = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)`)

// closeMentioned closes what a text that reached the default branch says it fixes.
func (s *Sandbox) closeMentioned(repo *repository, by *account, message string, commit sha) {
	for _, match := range closingKeyword.FindAllStringSubmatch(message, -1) {
		number, _ := strconv.ParseInt(match[1], 10, 64)
		if i := repo.issue(number); i != nil && i.open() && i.pull == nil {
			s.closeIssue(i, by, commit)
		}
	}
}

// since returns the request's "since" parameter, or the zero time.
func (c *call) since() time.Time {
	t, _ := time.Parse(time.RFC3339, c.query("since"))
	return t
}

// selectIssues applies the state, sort and direction that lists of issues and pull requests share.
func (c *call) selectIssues(keep func(*issue) bool, defaultDirection string) []*issue {
	state := cmp.Or(c.query("state"), "open")
	issues := filter(c.repo.issues, func(i *issue) bool { return (state == "all" || state == stateName(i.open())) && keep(i) })
	if c.query("sort") == "updated" {
		slices.SortStableFunc(issues, func(a, b *issue) int { return a.updated.Compare(b.updated.Time) })
	}
	if cmp.Or(c.query("direction"), defaultDirection) == "desc" {
		slices.Reverse(issues)
	}
	return page(c, issues)
}

// listIssues lists pull requests too, as GitHub does.
func (c *call) listIssues() (any, error) {
	labels, since, creator := strings.FieldsFunc(c.query("labels"), func(r rune) bool { return r == ',' }), c.since(), c.query("creator")
	return each(c.selectIssues(func(i *issue) bool {
		lacks := func(name string) bool { return !slices.Contains(i.labels, c.repo.label(name)) }
		return !slices.ContainsFunc(labels, lacks) && !i.updated.Before(since) && (creator == "" || i.author == c.account(creator))
	}, "desc"), c.issueJSON), nil
}

// assignable reports whether a user has a part in the repository or, if i is not nil, in its conversation.
func (r *repository) assignable(a *account, i *issue) bool {
	return a != nil && (r.grantedRole(a) > RoleNone ||
		i != nil && (a == i.author || slices.ContainsFunc(i.comments, func(c *comment) bool { return c.author == a })))
}

// assign passes over those who cannot be assigned, in silence.
func (c *call) assign(i *issue, users []*account) {
	for _, a := range users {
		if c.repo.assignable(a, i) && !slices.Contains(i.assignees, a) && len(i.assignees) < 10 {
			i.assignees = append(i.assignees, a)
			c.record(i, c.who.account, issueEvent{kind: "assigned", assignee: a})
			c.emitIssue(i, c.who.account, event{Action: "assigned", Assignee: c.user(a)})
		}
	}
}

func (c *call) unassign(i *issue, users []*account) {
	for _, a := range users {
		if slices.Contains(i.assignees, a) {
			i.assignees = without(i.assignees, a)
			c.record(i, c.who.account, issueEvent{kind: "unassigned", assignee: a})
			c.emitIssue(i, c.who.account, event{Action: "unassigned", Assignee: c.user(a)})
		}
	}
}

func (c *call) addAssignees(i *issue) (any, error) {
	logins, err := c.decodeList("assignees")
	c.assign(i, each(logins, c.account))
	return c.issueJSON(i), err
}

func (c *call) removeAssignees(i *issue) (any, error) {
	logins, err := c.decodeList("assignees")
	c.unassign(i, each(logins, c.account))
	return c.issueJSON(i), err
}

func (c *call) checkAssignee() (any, error) {
	if !c.repo.assignable(c.account(c.vars["login"]), c.repo.issue(c.number("number"))) {
		return nil, errNotFound
	}
	return nil, nil
}
