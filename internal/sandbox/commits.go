package sandbox

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

type personJSON struct {
	Name  string `json:"name"`
	Email string `json:"email"`
	Date  stamp  `json:"date,omitzero"`
}

type simpleCommitJSON struct {
	ID        sha        `json:"id"`
	TreeID    sha        `json:"tree_id"`
	Message   string     `json:"message"`
	Timestamp stamp      `json:"timestamp"`
	Author    personJSON `json:"author"`
	Committer personJSON `json:"committer"`
}

func simpleCommit(c *odb.Commit) *simpleCommitJSON {
	return &simpleCommitJSON{
		c.SHA, c.Tree, c.Message, stamp{c.Committer.When},
		personJSON{Name: c.Author.Name, Email: c.Author.Email}, personJSON{Name: c.Committer.Name, Email: c.Committer.Email},
	}
}

type objectJSON struct {
	SHA     sha    `json:"sha"`
	Type    string `json:"type,omitempty"`
	URL     string `json:"url"`
	HTMLURL string `json:"html_url,omitempty"`
}

type verificationJSON struct {
	Verified   bool   `json:"verified"`
	Reason     string `json:"reason"`
	Signature  null   `json:"signature"`
	Payload    null   `json:"payload"`
	VerifiedAt stamp  `json:"verified_at"`
}

type commitDataJSON struct {
	URL          string           `json:"url"`
	Author       personJSON       `json:"author"`
	Committer    personJSON       `json:"committer"`
	Message      string           `json:"message"`
	Tree         objectJSON       `json:"tree"`
	CommentCount int              `json:"comment_count"`
	Verification verificationJSON `json:"verification"`
}

func (v view) commitData(r *repository, c *odb.Commit) commitDataJSON {
	person := func(p odb.Person) personJSON { return personJSON{p.Name, p.Email, stamp{p.When}} }
	verification := verificationJSON{Reason: "unsigned"}
	if c.Verified {
		verification = verificationJSON{Verified: true, Reason: "valid", VerifiedAt: stamp{c.Committer.When}}
	}
	return commitDataJSON{
		v.api(r) + "/git/commits/" + string(c.SHA), person(c.Author), person(c.Committer), c.Message,
		objectJSON{SHA: c.Tree, URL: v.api(r) + "/git/trees/" + string(c.Tree)}, 0, verification,
	}
}

func (v view) commitLink(r *repository, c *odb.Commit) objectJSON {
	return objectJSON{SHA: c.SHA, URL: v.api(r) + "/commits/" + string(c.SHA), HTMLURL: v.web(r) + "/commit/" + string(c.SHA)}
}

type commitJSON struct {
	objectJSON
	NodeID      string         `json:"node_id"`
	CommentsURL string         `json:"comments_url"`
	Commit      commitDataJSON `json:"commit"`
	Author      *userJSON      `json:"author"`
	Committer   *userJSON      `json:"committer"`
	Parents     []objectJSON   `json:"parents"`
	Files       []fileJSON     `json:"files,omitzero"`
}

func (v view) commitJSON(r *repository, c *odb.Commit) *commitJSON {
	user := func(p odb.Person) *userJSON {
		login, _, _ := strings.Cut(p.Email, "@")
		a := v.account(login[strings.Index(login, "+")+1:])
		if a != nil && a.kind == kindBot && p.Email != v.email(a) {
			return nil
		}
		return v.user(a)
	}
	link := v.commitLink(r, c)
	return &commitJSON{
		link, "C_" + string(c.SHA), link.URL + "/comments", v.commitData(r, c), user(c.Author), user(c.Committer),
		each(c.Parents, func(p *odb.Commit) objectJSON { return v.commitLink(r, p) }), nil,
	}
}

func (c *call) commitsJSON(commits []*odb.Commit) []*commitJSON {
	return each(commits, func(commit *odb.Commit) *commitJSON { return c.commitJSON(c.repo, commit) })
}

type fileJSON struct {
	SHA              sha    `json:"sha"`
	Filename         string `json:"filename"`
	PreviousFilename string `json:"previous_filename,omitempty"`
	Status           string `json:"status"`
	Additions        int    `json:"additions"`
	Deletions        int    `json:"deletions"`
	Changes          int    `json:"changes"`
	BlobURL          string `json:"blob_url"`
	RawURL           string `json:"raw_url"`
	ContentsURL      string `json:"contents_url"`
}

func changeStatus(c odb.Change) string {
	switch {
	case c.RenamedFrom != "":
		return "renamed"
	case c.Old == "":
		return "added"
	case c.New == "":
		return "removed"
	}
	return "modified"
}

func (c *call) filesJSON(at sha, changes []odb.Change) []fileJSON {
	return each(changes, func(change odb.Change) fileJSON {
		blob, file := change.New, escapePath(change.Path)
		if blob == "" {
			blob = change.Old
		}
		return fileJSON{
			blob, change.Path, change.RenamedFrom, changeStatus(change), change.Added, change.Deleted, change.Added + change.Deleted,
			fmt.Sprintf("%s/blob/%s/%s", c.web(c.repo), at, file), fmt.Sprintf("%s/raw/%s/%s", c.web(c.repo), at, file),
			fmt.Sprintf("%s/contents/%s?ref=%s", c.api(c.repo), file, at),
		}
	})
}

var errEmptyRepository = refuse(http.StatusConflict, "Git Repository is empty.")

func (c *call) commitAt(ref string) (*odb.Commit, error) {
	if commit := c.repo.resolve(ref); commit != nil {
		return commit, nil
	}
	if len(c.repo.refs) == 0 {
		return nil, errEmptyRepository
	}
	return nil, unprocessable("No commit found for SHA: %s", ref)
}

func capped[T any](items []T, limit int) []T { return items[:min(len(items), limit)] }

func (c *call) getCommit() (any, error) {
	commit, err := c.commitAt(c.vars["ref"])
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(c.r.Header.Get("Accept"), ".sha") {
		return raw{"application/vnd.github.sha", []byte(commit.SHA)}, nil
	}
	out := c.commitJSON(c.repo, commit)
	out.Files = c.filesJSON(commit.SHA, capped(c.repo.git.Stat(commit.ParentTree(), commit.Tree), 300))
	return out, nil
}

func (c *call) listCommits() (any, error) {
	if len(c.repo.refs) == 0 {
		return nil, errEmptyRepository
	}
	tip, err := found(c.repo.resolve(c.query("sha")))
	if err != nil {
		return nil, err
	}
	history, _ := tip.Since()
	if file := c.query("path"); file != "" {
		history = filter(history, func(commit *odb.Commit) bool {
			return c.repo.git.Lookup(commit.Tree, file).SHA != c.repo.git.Lookup(commit.ParentTree(), file).SHA
		})
	}
	return c.commitsJSON(page(c, reversed(history))), nil
}

func (c *call) listCommitPulls() (any, error) {
	commit, err := c.commitAt(c.vars["ref"])
	if err != nil {
		return nil, err
	}
	return each(page(c, filter(c.repo.pulls(), func(p *pull) bool {
		return p.mergeCommit == commit || (p.open() || p.mergeCommit != nil) && slices.Contains(p.diff().commits, commit)
	})), c.pullJSON), nil
}

func (c *call) compare() (any, error) {
	baseName, headName, _ := strings.Cut(c.vars["range"], "...")
	headRepo, headName := c.headOf(headName)
	if headRepo == nil {
		return nil, errNotFound
	}
	base, head := c.repo.resolve(baseName), headRepo.resolve(headName)
	if base == nil || head == nil {
		return nil, errNotFound
	}
	ahead, bases := head.Since(base)
	if len(bases) == 0 {
		return nil, refuse(http.StatusNotFound, "No common ancestor between %s and %s.", baseName, headName)
	}
	behind, _ := base.Since(head)
	status := "diverged"
	switch {
	case base == head:
		status = "identical"
	case len(behind) == 0:
		status = "ahead"
	case len(ahead) == 0:
		status = "behind"
	}
	listed := capped(ahead, maxListedCommits)
	if c.query("page") != "" || c.query("per_page") != "" {
		listed = page(c, ahead)
	}
	suffix := "/compare/" + escapePath(c.vars["range"])
	web := c.web(c.repo) + suffix
	return struct {
		URL          string        `json:"url"`
		HTMLURL      string        `json:"html_url"`
		PermalinkURL string        `json:"permalink_url"`
		DiffURL      string        `json:"diff_url"`
		PatchURL     string        `json:"patch_url"`
		Base         *commitJSON   `json:"base_commit"`
		MergeBase    *commitJSON   `json:"merge_base_commit"`
		Status       string        `json:"status"`
		AheadBy      int           `json:"ahead_by"`
		BehindBy     int           `json:"behind_by"`
		Total        int           `json:"total_commits"`
		Commits      []*commitJSON `json:"commits"`
		Files        []fileJSON    `json:"files"`
	}{
		c.api(c.repo) + suffix, web, web, web + ".diff", web + ".patch", c.commitJSON(c.repo, base), c.commitJSON(c.repo, bases[0]),
		status, len(ahead), len(behind), len(ahead), c.commitsJSON(listed), c.filesJSON(head.SHA, capped(c.repo.git.Stat(bases[0].Tree, head.Tree), 300)),
	}, nil
}

type shortBranchJSON struct {
	Name      string     `json:"name"`
	Commit    objectJSON `json:"commit"`
	Protected bool       `json:"protected"`
}

func (v view) shortBranch(r *repository, name string) shortBranchJSON {
	return shortBranchJSON{name, v.commitLink(r, r.tip(name)), r.isProtected(name)}
}

func (c *call) listBranches() (any, error) {
	names := c.repo.branches()
	if wanted := c.query("protected"); wanted != "" {
		names = filter(names, func(name string) bool { return c.repo.isProtected(name) == (wanted == "true") })
	}
	return each(page(c, names), func(name string) shortBranchJSON { return c.shortBranch(c.repo, name) }), nil
}

var errNoBranch = refuse(http.StatusNotFound, "Branch not found")

func (c *call) getBranch() (any, error) {
	name := c.vars["branch"]
	tip := c.repo.tip(name)
	if tip == nil {
		return nil, errNoBranch
	}
	self := c.api(c.repo) + "/branches/" + escapePath(name)
	return struct {
		Name          string                `json:"name"`
		Commit        *commitJSON           `json:"commit"`
		Links         map[string]string     `json:"_links"`
		Protected     bool                  `json:"protected"`
		Protection    protectionSummaryJSON `json:"protection"`
		ProtectionURL string                `json:"protection_url"`
	}{
		name, c.commitJSON(c.repo, tip), map[string]string{"self": self, "html": c.web(c.repo) + "/tree/" + escapePath(name)},
		c.repo.isProtected(name), c.repo.protectionSummary(name), self + "/protection",
	}, nil
}
