package sandbox

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

// A remark is a review comment on a line. The first of a thread stands for the thread.
type remark struct {
	remarkRequest
	id               int64
	review           *review
	resolved         bool
	created, updated stamp
	reactions        []*reaction
}

type remarkRequest struct {
	Body, Path string
	Line       int
	InReplyTo  int64 `json:"in_reply_to"`
}

func (p *pull) threads() []*remark {
	return filter(p.remarks, func(m *remark) bool { return m.InReplyTo == 0 })
}

func (p *pull) thread(id int64) *remark {
	return find(p.threads(), func(m *remark) bool { return m.id == id })
}

func (m *remark) threadID() string { return nodeID("PRRT", m.id) }

func (m remarkRequest) check(p *pull) error {
	switch {
	case m.InReplyTo != 0 && p.thread(m.InReplyTo) == nil:
		return invalid("PullRequestReviewComment", "in_reply_to", "invalid")
	case m.InReplyTo == 0 && !slices.ContainsFunc(p.diff().files, func(f odb.Change) bool { return f.Path == m.Path }):
		return invalid("PullRequestReviewComment", "pull_request_review_thread.path", "invalid")
	}
	return checkComment(m.Body)
}

type remarkJSON struct {
	nodeJSON
	ReviewID          int64               `json:"pull_request_review_id"`
	InReplyTo         int64               `json:"in_reply_to_id,omitempty"`
	Body              string              `json:"body"`
	Path              string              `json:"path"`
	DiffHunk          string              `json:"diff_hunk"`
	Position          int                 `json:"position"`
	OriginalPosition  int                 `json:"original_position"`
	Line              int                 `json:"line"`
	OriginalLine      int                 `json:"original_line"`
	Side              string              `json:"side"`
	StartLine         null                `json:"start_line"`
	OriginalStartLine null                `json:"original_start_line"`
	StartSide         null                `json:"start_side"`
	CommitID          sha                 `json:"commit_id"`
	OriginalCommitID  sha                 `json:"original_commit_id"`
	User              *userJSON           `json:"user"`
	AuthorAssociation string              `json:"author_association"`
	CreatedAt         stamp               `json:"created_at"`
	UpdatedAt         stamp               `json:"updated_at"`
	URL               string              `json:"url"`
	HTMLURL           string              `json:"html_url"`
	PullRequestURL    string              `json:"pull_request_url"`
	Links             map[string]hrefJSON `json:"_links"`
	Reactions         reactionsJSON       `json:"reactions"`
}

func (v view) remarkJSON(m *remark) remarkJSON {
	r, p, line := m.review, m.review.pull, max(m.Line, 1)
	u, web := fmt.Sprint(v.api(p.repo), "/pulls/comments/", m.id), fmt.Sprint(v.issuePage(p.issue), "#discussion_r", m.id)
	return remarkJSON{
		nodeJSON: node("PRRC", m.id), ReviewID: r.id, InReplyTo: m.InReplyTo, Body: m.Body, Path: m.Path,
		Position: line, OriginalPosition: line, Line: line, OriginalLine: line, Side: "RIGHT", CommitID: p.head.SHA, OriginalCommitID: r.commit,
		User: v.user(r.author), AuthorAssociation: p.repo.association(r.author), CreatedAt: m.created, UpdatedAt: m.updated,
		URL: u, HTMLURL: web, PullRequestURL: v.pullURL(p.issue), Reactions: countReactions(u, m.reactions),
		Links: map[string]hrefJSON{"self": {u}, "html": {web}, "pull_request": {v.pullURL(p.issue)}},
	}
}

// remarkIDLag puts the ids of remarks behind those of other comments, as GitHub numbers them apart.
const remarkIDLag = 1_000_000_000

func (c *call) draftRemark(r *review, in remarkRequest) *remark {
	if first := r.pull.thread(in.InReplyTo); first != nil {
		in.Path, in.Line = first.Path, first.Line
	}
	return &remark{remarkRequest: in, id: c.nextID() - remarkIDLag, review: r, created: c.now()}
}

func (c *call) emitRemark(m *remark, e event) {
	v := c.Sandbox.view()
	e.PullRequest = v.fullPullJSON(m.review.pull)
	c.emit(c.repo, "pull_request_review_comment", c.who.account, &struct {
		event
		Comment remarkJSON `json:"comment"`
	}{e, v.remarkJSON(m)})
}

// createRemark also makes the review that GitHub wraps a lone comment in.
func (c *call) createRemark(p *pull) (any, error) {
	var in remarkRequest
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	in.InReplyTo = cmp.Or(c.number("id"), in.InReplyTo)
	if err := in.check(p); err != nil {
		return nil, err
	}
	c.addReview(&review{pull: p, state: reviewCommented, commit: p.head.SHA}, []remarkRequest{in})
	return c.remarkJSON(p.remarks[len(p.remarks)-1]), nil
}

func (c *call) remarksPage(remarks []*remark) []remarkJSON {
	since := c.since()
	return each(page(c, filter(remarks, func(m *remark) bool { return !m.updated.Before(since) })), c.remarkJSON)
}

func (c *call) listRemarks(p *pull) (any, error) { return c.remarksPage(p.remarks), nil }

func (c *call) listRepoRemarks() (any, error) { return c.remarksPage(c.repo.remarks()), nil }

// remarks gives the published remarks of all pull requests, by id.
func (r *repository) remarks() []*remark {
	var all []*remark
	for _, i := range r.issues {
		if i.pull != nil {
			all = append(all, i.pull.remarks...)
		}
	}
	slices.SortFunc(all, func(a, b *remark) int { return cmp.Compare(a.id, b.id) })
	return all
}

func onRemark(handle func(*call, *remark) (any, error)) handler {
	return func(c *call) (any, error) {
		m, err := found(find(c.repo.remarks(), func(m *remark) bool { return m.id == c.number("id") }))
		if err != nil {
			return nil, err
		}
		return handle(c, m)
	}
}

func (c *call) updateRemark(m *remark) (any, error) {
	body, err := c.decodeComment()
	if err != nil {
		return nil, err
	}
	if c.who.account != m.review.author && !c.can("pull_requests", RoleWrite) {
		return nil, errForbidden
	}
	if former := m.Body; body != former {
		m.Body, m.updated = body, c.now()
		c.emitRemark(m, event{Action: "edited", Changes: &changesJSON{Body: &was[string]{former}}})
	}
	return c.remarkJSON(m), nil
}

func (c *call) remarkReactions(m *remark) (any, error) { return c.serveReactions(&m.reactions) }

func (s *Sandbox) resolveThread(first *remark, by *account, resolved bool) {
	if first.resolved == resolved {
		return
	}
	first.resolved = resolved
	p, v := first.review.pull, s.view()
	type threadJSON struct {
		NodeID   string       `json:"node_id"`
		Comments []remarkJSON `json:"comments"`
	}
	remarks := filter(p.remarks, func(m *remark) bool { return m == first || m.InReplyTo == first.id })
	s.emit(p.repo, "pull_request_review_thread", by, &struct {
		event
		Thread threadJSON `json:"thread"`
	}{
		event{Action: map[bool]string{true: "resolved", false: "unresolved"}[resolved], PullRequest: v.fullPullJSON(p)},
		threadJSON{first.threadID(), each(remarks, v.remarkJSON)},
	})
}
