package stage

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/queue"
)

// The sandbox's users who may write to the repository.
const (
	Admin    = "admin"
	Writer   = "writer"
	Reviewer = "reviewer"
)

// Dependabot is the bot that can open pull requests.
const Dependabot = "dependabot[bot]"

// Proposal is a pull request to open.
type Proposal struct {
	Author, Branch, Title, Body string
	Draft                       bool
	// Base is the branch that it is for, by default Branch. From is the commit that it starts from,
	// by default that branch's tip.
	Base, From string
	Files      map[string]string
}

// Push commits a proposal's files to its branch, in place of what was there.
func (s *Stage) Push(p Proposal) error {
	change := sandbox.Change{Author: p.Author, Branch: p.Branch, Parent: cmp.Or(p.From, p.Base, Branch), Message: p.Title, Files: p.Files}
	_, err := s.GitHub.Commit(Repo, change)
	return err
}

// Open pushes a proposal and opens its pull request.
func (s *Stage) Open(p Proposal) (queue.Number, error) {
	token := p.Author
	if p.Author == Dependabot {
		token = s.dependabot()
	}
	if err := s.Push(p); err != nil {
		return 0, err
	}
	request := struct {
		Title string `json:"title"`
		Body  string `json:"body"`
		Head  string `json:"head"`
		Base  string `json:"base"`
		Draft bool   `json:"draft"`
	}{p.Title, p.Body, p.Branch, cmp.Or(p.Base, Branch), p.Draft}
	var opened struct{ Number queue.Number }
	err := s.GitHub.Do(token, http.MethodPost, "/repos/"+Repo+"/pulls", request, &opened)
	return opened.Number, err
}

// Approve has the reviewer put on both of the labels that the queue requires.
func (s *Stage) Approve(n queue.Number) error { return s.Label(Reviewer, n, "lgtm", "approved") }

// Review has the reviewer submit an approving review.
func (s *Stage) Review(n queue.Number) error {
	return s.GitHub.Do(Reviewer, http.MethodPost, path("pulls", n)+"/reviews", map[string]string{"event": "APPROVE"}, nil)
}

// Update presses the button that merges a pull request's base into it.
func (s *Stage) Update(who string, n queue.Number) error {
	return s.GitHub.Do(who, http.MethodPut, path("pulls", n)+"/update-branch", struct{}{}, nil)
}

// Label puts labels on a pull request.
func (s *Stage) Label(who string, n queue.Number, labels ...string) error {
	return s.GitHub.Do(who, http.MethodPost, path("issues", n)+"/labels", map[string][]string{"labels": labels}, nil)
}

// Comment comments on a pull request.
func (s *Stage) Comment(who string, n queue.Number, body string) error {
	return s.GitHub.Do(who, http.MethodPost, path("issues", n)+"/comments", map[string]string{"body": body}, nil)
}

// Edit changes one field of a pull request, such as its title or its state.
func (s *Stage) Edit(who string, n queue.Number, field, value string) error {
	return s.GitHub.Do(who, http.MethodPatch, path("pulls", n), map[string]string{field: value}, nil)
}

// Merged reports whether GitHub shows a pull request as merged.
func (s *Stage) Merged(n queue.Number) (bool, error) {
	var pull struct{ Merged bool }
	err := s.GitHub.Do(Admin, http.MethodGet, path("pulls", n), nil, &pull)
	return pull.Merged, err
}

// Check is a check run as GitHub shows it.
type Check struct {
	Name       string        `json:"name"`
	Conclusion sandbox.State `json:"conclusion"`
	// Page is where its log is.
	Page string `json:"html_url"`
}

// Check returns the latest run of the named check on a commit.
func (s *Stage) Check(commit, name string) (Check, error) {
	var list struct {
		Runs []Check `json:"check_runs"`
	}
	if err := s.GitHub.Do(Admin, http.MethodGet, "/repos/"+Repo+"/commits/"+commit+"/check-runs", nil, &list); err != nil {
		return Check{}, err
	}
	for _, run := range list.Runs {
		if run.Name == name {
			return run, nil
		}
	}
	return Check{}, fmt.Errorf("%s never ran on %s", name, commit)
}

func path(kind string, n queue.Number) string { return fmt.Sprintf("/repos/%s/%s/%d", Repo, kind, n) }
