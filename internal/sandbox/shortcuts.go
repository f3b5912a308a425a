package sandbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

// Do calls the REST API with a token, such as a user's login. The path has no
// /api/v3. It sends in as JSON and decodes the reply into out; either may be
// nil. A refusal is an *Error.
func (s *Sandbox) Do(token, method, path string, in, out any) error {
	return s.do(token, method, apiPrefix+path, in, out)
}

// mutatePull sends a GraphQL mutation whose input names a pull request.
func (s *Sandbox) mutatePull(token, repo string, number int, mutation string, input object) error {
	s.mu.Lock()
	input["pullRequestId"] = nodeID("PR", s.mustRepo(repo).issue(int64(number)).pull.id)
	s.mu.Unlock()
	var answer struct{ Errors []graphQLError }
	err := s.do(token, http.MethodPost, graphQLPath, object{"query": mutation, "variables": object{"input": input}}, &answer)
	if err == nil && len(answer.Errors) > 0 {
		return answer.Errors[0]
	}
	return err
}

func (s *Sandbox) do(token, method, path string, in, out any) error {
	var body []byte
	if in != nil {
		var err error
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(s.ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	reply, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if body, err = io.ReadAll(reply.Body); err != nil {
		return err
	}
	if reply.StatusCode >= http.StatusMultipleChoices {
		var refusal struct {
			Message string
			Errors  []FieldError
		}
		_ = json.Unmarshal(body, &refusal) // the status is enough
		return fmt.Errorf("%s %s: %w", method, strings.TrimPrefix(path, apiPrefix), &Error{reply.StatusCode, refusal.Message, refusal.Errors})
	}
	if out == nil || len(body) == 0 {
		return nil
	}
	return json.Unmarshal(body, out)
}

// Change is a commit to push.
type Change struct {
	Author  string            // who commits and pushes, which may be an App's bot; by default admin
	Branch  string            // where to; by default the default branch
	Parent  string            // a branch or SHA; by default Branch, or the default branch if Branch is new
	Merge   string            // a second parent, whose changes are merged in
	Message string            // by default one that is unique
	Files   map[string]string // to write, by path
	Links   map[string]string // symbolic links to make, with their targets
	Remove  []string          // paths to delete
	Signed  bool              // whether the commit counts as verified
	Lease   string            // a SHA at which Branch must stand, as with --force-with-lease
}

// Commit does what git commit and git push --force would, under the same
// permissions and protection, but starts no process. It returns the new SHA.
func (s *Sandbox) Commit(repo string, change Change) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, who := s.mustRepo(repo), principal{account: s.mustAccount(cmp.Or(change.Author, "admin"))}
	if who.app = who.account.app; who.app != nil {
		who.installation = s.installationOn(who.app, r.owner)
	}
	if err := who.authorize(r, writing("contents", RoleWrite)); err != nil {
		return "", err
	}
	commit, err := s.commitChange(r, who, change)
	if err != nil {
		return "", err
	}
	return string(commit.SHA), nil
}

func (s *Sandbox) commitChange(repo *repository, who principal, change Change) (*odb.Commit, error) {
	branch, author := cmp.Or(change.Branch, repo.defaultBranch), s.person(who.account)
	draft := odb.Commit{Author: author, Committer: author, Message: cmp.Or(change.Message, fmt.Sprint("Change ", s.nextID())), Verified: change.Signed}
	parent := cmp.Or(repo.tip(branch), repo.tip(repo.defaultBranch))
	if change.Parent != "" {
		if parent = repo.resolve(change.Parent); parent == nil {
			return nil, unprocessable("No commit found for SHA: %s", change.Parent)
		}
	}
	var err error
	if parent != nil {
		draft.Tree, draft.Parents = parent.Tree, []*odb.Commit{parent}
	}
	if change.Merge != "" {
		other := repo.resolve(change.Merge)
		if other == nil || parent == nil {
			return nil, unprocessable("No commit found for SHA: %s", change.Merge)
		}
		draft.Parents = append(draft.Parents, other)
		if draft.Tree, err = repo.git.Merge(parent, other); err != nil {
			return nil, err
		}
	}
	edits := map[string]odb.Entry{}
	for _, path := range change.Remove {
		edits[path] = odb.Entry{}
	}
	for path, content := range change.Files {
		entry := odb.Entry{Mode: odb.ModeFile}
		if strings.HasPrefix(content, "#!") {
			entry.Mode = "100755"
		}
		if entry.SHA, err = repo.git.Write("blob", []byte(content)); err != nil {
			return nil, err
		}
		edits[path] = entry
	}
	for path, target := range change.Links {
		entry := odb.Entry{Mode: "120000"}
		if entry.SHA, err = repo.git.Write("blob", []byte(target)); err != nil {
			return nil, err
		}
		edits[path] = entry
	}
	if draft.Tree, err = repo.git.Edit(draft.Tree, edits); err != nil {
		return nil, unprocessable("%v", err)
	}
	commit, err := repo.git.WriteCommit(draft)
	if err != nil {
		return nil, err
	}
	cmd := refCommand{heads + branch, cmp.Or(sha(change.Lease), repo.refs[heads+branch]), commit.SHA}
	if r := s.judge(repo, who, cmd); r != nil {
		return nil, refuse(http.StatusConflict, "%v", r)
	}
	return commit, s.moveRef(repo, who.account, cmd, nil)
}

// CommitInfo describes a commit.
type CommitInfo struct {
	SHA, Tree string
	Parents   []string
	Author    string // "Name <email>"
	Message   string
	Verified  bool
}

// Lookup describes the commit that a SHA, branch or ref names, if there is one.
func (s *Sandbox) Lookup(repo, ref string) (CommitInfo, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.mustRepo(repo).resolve(ref)
	if c == nil {
		return CommitInfo{}, false
	}
	parents := each(c.Parents, func(p *odb.Commit) string { return string(p.SHA) })
	return CommitInfo{string(c.SHA), string(c.Tree), parents, c.Author.Name + " <" + c.Author.Email + ">", c.Message, c.Verified}, true
}

// Contains reports whether both commits exist and the first reaches the second.
func (s *Sandbox) Contains(repo, ref, ancestor string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.mustRepo(repo)
	a, b := r.resolve(ref), r.resolve(ancestor)
	return a != nil && b != nil && a.Contains(b)
}

// Files returns the content of every file in a commit, by path, or nil if there is no such commit.
func (s *Sandbox) Files(repo, ref string) map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.mustRepo(repo)
	c := r.resolve(ref)
	if c == nil {
		return nil
	}
	files := map[string]string{}
	for _, change := range r.git.Diff("", c.Tree) {
		_, content := r.git.Read(change.New)
		files[change.Path] = string(content)
	}
	return files
}

// Branches returns the names of a repository's branches, sorted.
func (s *Sandbox) Branches(repo string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mustRepo(repo).branches()
}

// GitDir returns the folder of a bare repository, for git commands that only read.
func (s *Sandbox) GitDir(repo string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mustRepo(repo).dir
}
