package sandbox

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"path"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

type refJSON struct {
	Ref    string     `json:"ref"`
	NodeID string     `json:"node_id"`
	URL    string     `json:"url"`
	Object objectJSON `json:"object"`
}

func (c *call) refJSON(ref string) refJSON {
	at, kind := c.repo.refs[ref], "commit"
	if c.repo.git.Commit(at) == nil {
		kind = "tag"
	}
	return refJSON{
		ref, "REF_" + base64.RawURLEncoding.EncodeToString([]byte(ref)), c.api(c.repo) + "/git/" + escapePath(ref),
		objectJSON{SHA: at, Type: kind, URL: c.api(c.repo) + "/git/" + kind + "s/" + string(at)},
	}
}

func (c *call) getRef() (any, error) {
	ref := "refs/" + c.vars["ref"]
	if len(c.repo.refs) == 0 {
		return nil, errEmptyRepository
	}
	if c.repo.refs[ref] == "" {
		return nil, errNotFound
	}
	return c.refJSON(ref), nil
}

func (c *call) listRefs() (any, error) {
	if len(c.repo.refs) == 0 {
		return nil, errEmptyRepository
	}
	refs := c.repo.refNames("refs/" + c.vars["ref"])
	if c.query("per_page") != "" { // otherwise this list comes whole
		refs = page(c, refs)
	}
	return each(refs, c.refJSON), nil
}

// changeRef moves a ref for the caller, under the same rules as a push.
func (c *call) changeRef(ref string, to sha) error {
	cmd := refCommand{ref, c.repo.refs[ref], to}
	if r := c.judge(c.repo, c.who, cmd); r != nil {
		return unprocessable("%v", r)
	}
	return c.moveRef(c.repo, c.who.account, cmd, nil)
}

var (
	errNoRef    = unprocessable("Reference does not exist")
	errNoObject = unprocessable("Object does not exist")
)

func (c *call) createRef() (any, error) {
	var in struct {
		Ref string
		SHA sha
	}
	switch err := c.decode(&in); {
	case err != nil:
		return nil, err
	case c.repo.refs[in.Ref] != "":
		return nil, unprocessable("Reference already exists")
	case c.repo.peel(in.SHA) == nil:
		return nil, errNoObject
	}
	if err := c.changeRef(in.Ref, in.SHA); err != nil {
		return nil, err
	}
	return c.refJSON(in.Ref), nil
}

func (c *call) updateRef() (any, error) {
	var in struct {
		SHA   sha
		Force bool
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	ref := "refs/" + c.vars["ref"]
	switch from, to := c.repo.peel(c.repo.refs[ref]), c.repo.peel(in.SHA); {
	case from == nil:
		return nil, errNoRef
	case to == nil:
		return nil, errNoObject
	case !in.Force && !to.Contains(from):
		return nil, unprocessable("Update is not a fast forward")
	}
	if err := c.changeRef(ref, in.SHA); err != nil {
		return nil, err
	}
	return c.refJSON(ref), nil
}

func (c *call) deleteRef() (any, error) {
	ref := "refs/" + c.vars["ref"]
	if c.repo.refs[ref] == "" {
		return nil, errNoRef
	}
	return nil, c.changeRef(ref, "")
}

type gitCommitJSON struct {
	commitDataJSON
	SHA     sha          `json:"sha"`
	NodeID  string       `json:"node_id"`
	HTMLURL string       `json:"html_url"`
	Parents []objectJSON `json:"parents"`
}

func (c *call) gitCommitJSON(commit *odb.Commit) gitCommitJSON {
	full := c.commitJSON(c.repo, commit)
	return gitCommitJSON{full.Commit, full.SHA, full.NodeID, full.HTMLURL, full.Parents}
}

func (c *call) getGitCommit() (any, error) {
	commit, err := found(c.repo.git.Commit(sha(c.vars["ref"])))
	if err != nil {
		return nil, err
	}
	return c.gitCommitJSON(commit), nil
}

// createGitCommit signs the commit unless the caller names its author or committer, as GitHub does for Apps.
func (c *call) createGitCommit() (any, error) {
	var in struct {
		Message           string
		Tree              sha
		Parents           []sha
		Author, Committer *personJSON
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	parents := each(in.Parents, c.repo.git.Commit)
	if kind, _ := c.repo.git.Read(in.Tree); kind != "tree" || len(without(parents, nil)) < len(parents) {
		return nil, errNoObject
	}
	person := func(p *personJSON) odb.Person {
		if p == nil {
			return c.person(c.who.account)
		}
		return odb.Person{Name: p.Name, Email: p.Email, When: cmp.Or(p.Date, c.now()).Time}
	}
	commit, err := c.repo.git.WriteCommit(odb.Commit{
		Tree: in.Tree, Parents: parents, Message: in.Message, Author: person(in.Author), Committer: person(cmp.Or(in.Committer, in.Author)),
		Verified: c.who.installation != nil && in.Author == nil && in.Committer == nil,
	})
	if err != nil {
		return nil, err
	}
	return c.gitCommitJSON(commit), nil
}

func (s *Sandbox) person(a *account) odb.Person {
	return odb.Person{Name: a.login, Email: s.email(a), When: s.now().Time}
}

func (c *call) getTree() (any, error) {
	root := sha(c.vars["ref"])
	if commit := c.repo.resolve(c.vars["ref"]); commit != nil {
		root = commit.Tree
	} else if kind, _ := c.repo.git.Read(root); kind != "tree" {
		return nil, errNotFound
	}
	type entryJSON struct {
		Path string `json:"path"`
		Mode string `json:"mode"`
		objectJSON
	}
	entries, recursive := []entryJSON{}, c.query("recursive") != ""
	var list func(dir string, tree sha)
	list = func(dir string, tree sha) {
		for _, e := range c.repo.git.Tree(tree) {
			kind, mode := "blob", e.Mode
			if e.IsDir() {
				kind, mode = "tree", "040000"
			}
			entries = append(entries, entryJSON{path.Join(dir, e.Name), mode, objectJSON{SHA: e.SHA, Type: kind, URL: c.api(c.repo) + "/git/" + kind + "s/" + string(e.SHA)}})
			if recursive && e.IsDir() {
				list(path.Join(dir, e.Name), e.SHA)
			}
		}
	}
	list("", root)
	const limit = 100_000
	return struct {
		objectJSON
		Tree      []entryJSON `json:"tree"`
		Truncated bool        `json:"truncated"`
	}{objectJSON{SHA: root, URL: c.api(c.repo) + "/git/trees/" + string(root)}, capped(entries, limit), len(entries) > limit}, nil
}

// wrapBase64 encodes as GitHub does, in lines of 60 characters.
func wrapBase64(data []byte) string {
	var out strings.Builder
	for ; len(data) > 0; data = data[min(45, len(data)):] {
		out.WriteString(base64.StdEncoding.EncodeToString(capped(data, 45)) + "\n")
	}
	return out.String()
}

func (c *call) wantsRaw() bool { return strings.Contains(c.r.Header.Get("Accept"), ".raw") }

func (c *call) getBlob() (any, error) {
	name := sha(c.vars["ref"])
	kind, data := c.repo.git.Read(name)
	if kind != "blob" {
		return nil, errNotFound
	}
	if c.wantsRaw() {
		return raw{"application/vnd.github.raw", data}, nil
	}
	return struct {
		objectJSON
		NodeID   string `json:"node_id"`
		Size     int    `json:"size"`
		Encoding string `json:"encoding"`
		Content  string `json:"content"`
	}{objectJSON{SHA: name, URL: c.api(c.repo) + "/git/blobs/" + string(name)}, "B_" + string(name), len(data), "base64", wrapBase64(data)}, nil
}

type contentJSON struct {
	objectJSON
	Name        string            `json:"name"`
	Path        string            `json:"path"`
	Size        int               `json:"size"`
	GitURL      string            `json:"git_url"`
	DownloadURL text              `json:"download_url"`
	Links       map[string]string `json:"_links"`
	Encoding    string            `json:"encoding,omitempty"`
	Content     *string           `json:"content,omitempty"`
}

func (c *call) contentJSON(at *odb.Commit, file string, e odb.Entry) *contentJSON {
	where := string(at.SHA) + "/" + escapePath(file)
	out := &contentJSON{
		objectJSON: objectJSON{e.SHA, "dir", c.api(c.repo) + "/contents/" + escapePath(file), c.web(c.repo) + "/blob/" + where},
		Name:       e.Name, Path: file, GitURL: c.api(c.repo) + "/git/trees/" + string(e.SHA),
	}
	if !e.IsDir() {
		_, data := c.repo.git.Read(e.SHA)
		out.Type, out.Size = "file", len(data)
		out.GitURL, out.DownloadURL = c.api(c.repo)+"/git/blobs/"+string(e.SHA), text(c.web(c.repo)+"/raw/"+where)
	}
	out.Links = map[string]string{"self": out.URL, "git": out.GitURL, "html": out.HTMLURL}
	return out
}

func (c *call) getContents() (any, error) {
	commit, file := c.repo.resolve(c.query("ref")), strings.Trim(c.vars["path"], "/")
	if len(c.repo.refs) == 0 {
		return nil, refuse(http.StatusNotFound, "This repository is empty.")
	}
	if commit == nil {
		return nil, refuse(http.StatusNotFound, "No commit found for the ref %s", c.query("ref"))
	}
	entry := c.repo.git.Lookup(commit.Tree, file)
	if entry.SHA == "" {
		return nil, errNotFound
	}
	if entry.IsDir() {
		return each(capped(c.repo.git.Tree(entry.SHA), 1000), func(e odb.Entry) *contentJSON { return c.contentJSON(commit, path.Join(file, e.Name), e) }), nil
	}
	_, data := c.repo.git.Read(entry.SHA)
	if c.wantsRaw() {
		return raw{"application/vnd.github.raw", data}, nil
	}
	out := c.contentJSON(commit, file, entry)
	out.Encoding, out.Content = "none", new("") // beyond a megabyte, only the raw form has the content
	if len(data) <= 1<<20 {
		out.Encoding, out.Content = "base64", new(wrapBase64(data))
	}
	return out, nil
}

// changeContents creates, replaces or deletes one file.
func (c *call) changeContents() (any, error) {
	var in struct {
		Message, Branch string
		Content         []byte
		SHA             sha
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	file, remove := c.vars["path"], c.r.Method == http.MethodDelete
	change := Change{Branch: cmp.Or(in.Branch, c.repo.defaultBranch), Message: in.Message, Signed: c.who.installation != nil}
	var current sha
	if tip := c.repo.tip(change.Branch); tip != nil {
		current = c.repo.git.Lookup(tip.Tree, file).SHA
	} else if len(c.repo.refs) > 0 {
		return nil, errNoBranch
	}
	switch {
	case in.Message == "":
		return nil, unprocessable("Invalid request.\n\n\"message\" wasn't supplied.")
	case current == "" && remove:
		return nil, errNotFound
	case current != "" && in.SHA == "":
		return nil, unprocessable("Invalid request.\n\n\"sha\" wasn't supplied.")
	case current != "" && in.SHA != current:
		return nil, refuse(http.StatusConflict, "%s does not match %s", file, in.SHA)
	case remove:
		change.Remove = []string{file}
	default:
		change.Files = map[string]string{file: string(in.Content)}
	}
	commit, err := c.commitChange(c.repo, c.who, change)
	if err != nil {
		return nil, err
	}
	out := struct {
		Content *contentJSON  `json:"content"`
		Commit  gitCommitJSON `json:"commit"`
	}{Commit: c.gitCommitJSON(commit)}
	if !remove {
		out.Content = c.contentJSON(commit, file, c.repo.git.Lookup(commit.Tree, file))
	}
	if current == "" {
		c.status = http.StatusCreated
	}
	return out, nil
}
