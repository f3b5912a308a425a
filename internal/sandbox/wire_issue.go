package sandbox

import (
	"fmt"
	"net/url"
)

// conversationJSON is what issues and pull requests have in common.
type conversationJSON struct {
	nodeJSON
	Number            int            `json:"number"`
	Title             string         `json:"title"`
	Body              text           `json:"body"`
	State             string         `json:"state"`
	Locked            bool           `json:"locked"`
	ActiveLockReason  null           `json:"active_lock_reason"`
	User              *userJSON      `json:"user"`
	AuthorAssociation string         `json:"author_association"`
	Labels            []*labelJSON   `json:"labels"`
	Assignee          *userJSON      `json:"assignee"`
	Assignees         []*userJSON    `json:"assignees"`
	Milestone         *milestoneJSON `json:"milestone"`
	CreatedAt         stamp          `json:"created_at"`
	UpdatedAt         stamp          `json:"updated_at"`
	ClosedAt          stamp          `json:"closed_at"`
	URL               string         `json:"url"`
	HTMLURL           string         `json:"html_url"`
	CommentsURL       string         `json:"comments_url"`
}

func (v view) issueURL(i *issue) string { return fmt.Sprint(v.api(i.repo), "/issues/", i.number) }
func (v view) pullURL(i *issue) string  { return fmt.Sprint(v.api(i.repo), "/pulls/", i.number) }

func (v view) issuePage(i *issue) string {
	if i.pull != nil {
		return fmt.Sprint(v.web(i.repo), "/pull/", i.number)
	}
	return fmt.Sprint(v.web(i.repo), "/issues/", i.number)
}

func (v view) conversation(i *issue) conversationJSON {
	out := conversationJSON{
		nodeJSON: node("I", i.id), Number: i.number, Title: i.title, Body: text(i.body), State: stateName(i.open()),
		User: v.user(i.author), AuthorAssociation: i.repo.association(i.author),
		Labels: each(i.labels, v.labelJSON), Assignees: each(i.assignees, v.user), Milestone: v.milestoneJSON(i.milestone),
		CreatedAt: i.created, UpdatedAt: i.updated, ClosedAt: i.closed,
		URL: v.issueURL(i), HTMLURL: v.issuePage(i), CommentsURL: v.issueURL(i) + "/comments",
	}
	if len(out.Assignees) > 0 {
		out.Assignee = out.Assignees[0]
	}
	return out
}

type issueJSON struct {
	conversationJSON
	Comments      int            `json:"comments"`
	RepositoryURL string         `json:"repository_url"`
	LabelsURL     string         `json:"labels_url"`
	EventsURL     string         `json:"events_url"`
	Reactions     reactionsJSON  `json:"reactions"`
	Draft         *bool          `json:"draft,omitempty"`
	PullRequest   *pullLinksJSON `json:"pull_request,omitempty"`
}

type pullLinksJSON struct {
	URL      string `json:"url"`
	HTMLURL  string `json:"html_url"`
	DiffURL  string `json:"diff_url"`
	PatchURL string `json:"patch_url"`
	MergedAt stamp  `json:"merged_at"`
}

func (v view) issueJSON(i *issue) *issueJSON {
	u := v.issueURL(i)
	out := &issueJSON{v.conversation(i), len(i.comments), v.api(i.repo), u + "/labels{/name}", u + "/events", countReactions(u, i.reactions), nil, nil}
	if p := i.pull; p != nil {
		out.Draft = new(p.draft)
		out.PullRequest = &pullLinksJSON{v.pullURL(i), out.HTMLURL, out.HTMLURL + ".diff", out.HTMLURL + ".patch", p.mergedAt()}
	}
	return out
}

type labelJSON struct {
	nodeJSON
	URL         string `json:"url"`
	Name        string `json:"name"`
	Color       string `json:"color"`
	Description string `json:"description"`
	Default     bool   `json:"default"`
	ArchivedAt  null   `json:"archived_at"`
	ArchivedBy  null   `json:"archived_by"`
}

func (v view) labelJSON(l *label) *labelJSON {
	return &labelJSON{nodeJSON: node("LA", l.id), URL: v.api(l.repo) + "/labels/" + url.PathEscape(l.Name), Name: l.Name, Color: l.Color, Description: l.Description}
}

type pullJSON struct {
	conversationJSON
	Draft              bool                `json:"draft"`
	Head               pullEndJSON         `json:"head"`
	Base               pullEndJSON         `json:"base"`
	MergedAt           stamp               `json:"merged_at"`
	MergeCommitSHA     text                `json:"merge_commit_sha"`
	AutoMerge          *autoMergeJSON      `json:"auto_merge"`
	Stack              *stackJSON          `json:"stack,omitempty"`
	RequestedReviewers []*userJSON         `json:"requested_reviewers"`
	RequestedTeams     []null              `json:"requested_teams"`
	DiffURL            string              `json:"diff_url"`
	PatchURL           string              `json:"patch_url"`
	IssueURL           string              `json:"issue_url"`
	CommitsURL         string              `json:"commits_url"`
	ReviewCommentsURL  string              `json:"review_comments_url"`
	ReviewCommentURL   string              `json:"review_comment_url"`
	StatusesURL        string              `json:"statuses_url"`
	Links              map[string]hrefJSON `json:"_links"`
}

type pullEndJSON struct {
	Label string    `json:"label"`
	Ref   string    `json:"ref"`
	SHA   sha       `json:"sha"`
	User  *userJSON `json:"user"`
	Repo  *repoJSON `json:"repo"`
}

type stackJSON struct {
	ID       int64 `json:"id"`
	Number   int   `json:"number"`
	Size     int   `json:"size"`
	Position int   `json:"position"`
	Base     struct {
		Ref string `json:"ref"`
		SHA sha    `json:"sha"`
	} `json:"base"`
}

func (v view) pullJSON(p *pull) *pullJSON {
	end := func(r *repository, branch string, at sha) pullEndJSON {
		return pullEndJSON{r.owner.login + ":" + branch, branch, at, v.user(r.owner), v.repoJSON(r)}
	}
	u, web := v.pullURL(p.issue), v.issuePage(p.issue)
	out := &pullJSON{
		conversationJSON: v.conversation(p.issue), Draft: p.draft, MergedAt: p.mergedAt(), Stack: p.stack, AutoMerge: v.autoMergeJSON(p),
		Head: end(p.headRepo, p.headBranch, p.head.SHA), Base: end(p.repo, p.baseBranch, p.base.SHA),
		RequestedReviewers: each(p.requested, v.user), RequestedTeams: []null{},
		DiffURL: web + ".diff", PatchURL: web + ".patch", IssueURL: v.issueURL(p.issue), CommitsURL: u + "/commits",
		ReviewCommentsURL: u + "/comments", ReviewCommentURL: v.api(p.repo) + "/pulls/comments{/number}",
		StatusesURL: v.api(p.repo) + "/statuses/" + string(p.head.SHA),
	}
	out.nodeJSON, out.URL = node("PR", p.id), u
	out.Links = map[string]hrefJSON{
		"self": {u}, "html": {web}, "issue": {out.IssueURL}, "comments": {out.CommentsURL}, "commits": {out.CommitsURL},
		"review_comments": {out.ReviewCommentsURL}, "review_comment": {out.ReviewCommentURL}, "statuses": {out.StatusesURL},
	}
	if p.mergeCommit != nil {
		out.MergeCommitSHA = text(p.mergeCommit.SHA)
	} else if p.trial.commit != nil {
		out.MergeCommitSHA = text(p.trial.commit.SHA)
	}
	return out
}

// fullPullJSON has what lists of pull requests leave out.
type fullPullJSON struct {
	*pullJSON
	Merged              bool      `json:"merged"`
	MergedBy            *userJSON `json:"merged_by"`
	Mergeable           *bool     `json:"mergeable"`
	MergeableState      string    `json:"mergeable_state"`
	MaintainerCanModify bool      `json:"maintainer_can_modify"`
	Comments            int       `json:"comments"`
	ReviewComments      int       `json:"review_comments"`
	Commits             int       `json:"commits"`
	Additions           int       `json:"additions"`
	Deletions           int       `json:"deletions"`
	ChangedFiles        int       `json:"changed_files"`
}

func (v view) fullPullJSON(p *pull) *fullPullJSON {
	diff := p.diff()
	out := &fullPullJSON{
		pullJSON: v.pullJSON(p), Merged: p.mergeCommit != nil, MergedBy: v.user(p.mergedBy), MergeableState: "unknown",
		Comments: len(p.comments), ReviewComments: len(p.remarks), Commits: len(diff.commits), ChangedFiles: len(diff.files),
	}
	for _, f := range diff.files {
		out.Additions += f.Added
		out.Deletions += f.Deleted
	}
	if p.trialIsCurrent() && p.trial.done {
		out.Mergeable, out.MergeableState = new(p.trial.commit != nil), p.mergeableState()
	}
	return out
}
