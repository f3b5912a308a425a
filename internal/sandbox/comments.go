package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

type comment struct {
	id               int64
	issue            *issue
	author           *account
	body             string
	created, updated stamp
	reactions        []*reaction
}

type commentJSON struct {
	nodeJSON
	URL               string        `json:"url"`
	HTMLURL           string        `json:"html_url"`
	IssueURL          string        `json:"issue_url"`
	Body              string        `json:"body"`
	User              *userJSON     `json:"user"`
	AuthorAssociation string        `json:"author_association"`
	CreatedAt         stamp         `json:"created_at"`
	UpdatedAt         stamp         `json:"updated_at"`
	App               *appJSON      `json:"performed_via_github_app"`
	Reactions         reactionsJSON `json:"reactions"`
}

func (v view) commentJSON(m *comment) *commentJSON {
	u := fmt.Sprint(v.api(m.issue.repo), "/issues/comments/", m.id)
	return &commentJSON{
		node("IC", m.id), u, fmt.Sprint(v.issuePage(m.issue), "#issuecomment-", m.id), v.issueURL(m.issue), m.body, v.user(m.author),
		m.issue.repo.association(m.author), m.created, m.updated, v.appJSON(m.author.app), countReactions(u, m.reactions),
	}
}

func (c *call) emitComment(m *comment, action string, changes *changesJSON) {
	m.issue.updated = c.now()
	v := c.Sandbox.view()
	c.emit(c.repo, "issue_comment", c.who.account, &event{Action: action, Changes: changes, Issue: v.issueJSON(m.issue), Comment: v.commentJSON(m)})
}

func checkComment(body string) error {
	switch {
	case strings.TrimSpace(body) == "":
		return invalidBecause("IssueComment", "Body cannot be blank")
	case utf8.RuneCountInString(body) > maxBodyLength:
		return invalidBecause("IssueComment", "Body is too long (maximum is 65536 characters)")
	}
	return nil
}

func (c *call) decodeComment() (string, error) {
	var in struct{ Body string }
	if err := c.decode(&in); err != nil {
		return "", err
	}
	return in.Body, checkComment(in.Body)
}

func (c *call) createComment(i *issue) (any, error) {
	body, err := c.decodeComment()
	if err != nil {
		return nil, err
	}
	now := c.now()
	m := &comment{id: c.nextID(), issue: i, author: c.who.account, body: body, created: now, updated: now}
	i.comments, c.repo.comments[m.id] = append(i.comments, m), m
	c.emitComment(m, "created", nil)
	return c.commentJSON(m), nil
}

func (c *call) commentsPage(comments []*comment) []*commentJSON {
	since := c.since()
	return each(page(c, filter(comments, func(m *comment) bool { return !m.updated.Before(since) })), c.commentJSON)
}

func (c *call) listComments(i *issue) (any, error) { return c.commentsPage(i.comments), nil }

func (c *call) listRepoComments() (any, error) {
	comments := slices.SortedFunc(maps.Values(c.repo.comments), func(a, b *comment) int { return cmp.Compare(a.id, b.id) })
	if c.query("sort") == "updated" {
		slices.SortStableFunc(comments, func(a, b *comment) int { return a.updated.Compare(b.updated.Time) })
	}
	if c.query("sort") != "" && c.query("direction") == "desc" {
		slices.Reverse(comments)
	}
	return c.commentsPage(comments), nil
}

func onComment(handle func(*call, *comment) (any, error)) handler {
	return func(c *call) (any, error) {
		m, err := found(c.repo.comments[c.number("id")])
		if err != nil {
			return nil, err
		}
		return handle(c, m)
	}
}

func (c *call) getComment(m *comment) (any, error) { return c.commentJSON(m), nil }

// mayChange reports whether the caller may edit or delete a comment. Writers may, whoever wrote it.
func (c *call) mayChange(m *comment) bool {
	return c.who.account == m.author || c.can(issuesOrPulls, RoleWrite)
}

func (c *call) updateComment(m *comment) (any, error) {
	body, err := c.decodeComment()
	if err != nil {
		return nil, err
	}
	if !c.mayChange(m) {
		return nil, errForbidden
	}
	if former := m.body; body != former {
		m.body, m.updated = body, c.now()
		c.emitComment(m, "edited", &changesJSON{Body: &was[string]{former}})
	}
	return c.commentJSON(m), nil
}

func (c *call) deleteComment(m *comment) (any, error) {
	if !c.mayChange(m) {
		return nil, errForbidden
	}
	m.issue.comments = without(m.issue.comments, m)
	delete(c.repo.comments, m.id)
	c.emitComment(m, "deleted", nil)
	return nil, nil
}

type reaction struct {
	id      int64
	author  *account
	content string
	created stamp
}

type reactionJSON struct {
	nodeJSON
	User      *userJSON `json:"user"`
	Content   string    `json:"content"`
	CreatedAt stamp     `json:"created_at"`
}

func (v view) reactionJSON(r *reaction) reactionJSON {
	return reactionJSON{node("REA", r.id), v.user(r.author), r.content, r.created}
}

type reactionsJSON struct {
	URL      string `json:"url"`
	Total    int    `json:"total_count"`
	Up       int    `json:"+1"`
	Down     int    `json:"-1"`
	Laugh    int    `json:"laugh"`
	Confused int    `json:"confused"`
	Heart    int    `json:"heart"`
	Hooray   int    `json:"hooray"`
	Eyes     int    `json:"eyes"`
	Rocket   int    `json:"rocket"`
}

func countReactions(subjectURL string, reactions []*reaction) reactionsJSON {
	n := map[string]int{}
	for _, r := range reactions {
		n[r.content]++
	}
	return reactionsJSON{subjectURL + "/reactions", len(reactions), n["+1"], n["-1"], n["laugh"], n["confused"], n["heart"], n["hooray"], n["eyes"], n["rocket"]}
}

// serveReactions lists or adds reactions. Adding one twice answers 200 with the first.
func (c *call) serveReactions(reactions *[]*reaction) (any, error) {
	if c.r.Method == http.MethodGet {
		wanted := c.query("content")
		return each(page(c, filter(*reactions, func(r *reaction) bool { return wanted == "" || r.content == wanted })), c.reactionJSON), nil
	}
	var in struct{ Content string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket"}, in.Content) {
		return nil, invalid("Reaction", "content", "invalid")
	}
	r := find(*reactions, func(r *reaction) bool { return r.author == c.who.account && r.content == in.Content })
	if r != nil {
		c.status = http.StatusOK
	} else {
		r = &reaction{c.nextID(), c.who.account, in.Content, c.now()}
		*reactions = append(*reactions, r)
	}
	return c.reactionJSON(r), nil
}

func (c *call) issueReactions(i *issue) (any, error)     { return c.serveReactions(&i.reactions) }
func (c *call) commentReactions(m *comment) (any, error) { return c.serveReactions(&m.reactions) }
