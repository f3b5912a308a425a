package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

const maxRebasedCommits = 100

// BaseWasModified is the merge API's passing refusal when the base moves under it.
func BaseWasModified() Fault {
	return Fault{Status: http.StatusMethodNotAllowed, Message: "Base branch was modified. Review and try the merge again."}
}

// MergeInProgress is the merge API's passing refusal while another request merges the same pull request.
func MergeInProgress() Fault {
	return Fault{Status: http.StatusMethodNotAllowed, Message: "Merge already in progress"}
}

func notAllowed(message string) *Error {
	return &Error{Status: http.StatusMethodNotAllowed, Message: message}
}

var (
	errNotMergeable = notAllowed("Pull Request is not mergeable")
	errNoRebase     = notAllowed("This branch can't be rebased")
)

type mergeRequest struct {
	SHA     sha
	Method  string  `json:"merge_method"`
	Title   string  `json:"commit_title"`
	Message *string `json:"commit_message"`
}

func (c *call) checkMerged(p *pull) (any, error) {
	_, err := found(p.mergeCommit)
	return nil, err
}

// mergePull pins the head if asked to. Nothing pins the base.
func (c *call) mergePull(p *pull) (any, error) {
	var in mergeRequest
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	in.Method = cmp.Or(in.Method, "merge")
	return c.merge(p, in)
}

func (c *call) merge(p *pull, in mergeRequest) (any, error) {
	if err := p.checkMerge(in); err != nil {
		return nil, err
	}
	base := c.repo.tip(p.baseBranch)
	result, err := c.buildMerge(p, base, in)
	if err != nil {
		return nil, err
	}
	if reason := workflowRefusal(c.repo, c.who, base, result); reason != "" {
		return nil, refuse(http.StatusForbidden, "%s", reason)
	}
	added, _ := result.Since(base)
	broken, ofRuleset := violations(c.repo.policies(p.baseBranch, c.who, true), move{repo: c.repo, from: base, to: result, added: added, pull: p, method: in.Method})
	if ofRuleset {
		return nil, notAllowed("Repository rule violations found\n\n" + strings.Join(broken, "\n\n") + "\n\n")
	} else if len(broken) > 0 {
		return nil, notAllowed(strings.Join(broken, " "))
	}
	return struct {
		SHA     sha    `json:"sha"`
		Merged  bool   `json:"merged"`
		Message string `json:"message"`
	}{result.SHA, true, "Pull Request successfully merged"}, c.moveRef(c.repo, c.who.account, refCommand{heads + p.baseBranch, base.SHA, result.SHA}, p)
}

func (p *pull) checkMerge(in mergeRequest) error {
	switch allowed := p.repo.settings; {
	case in.Method != "merge" && in.Method != "squash" && in.Method != "rebase":
		return invalid("PullRequest", "merge_method", "invalid")
	case !p.open():
		return errNotMergeable
	case p.stack != nil:
		return refuse(http.StatusForbidden, "Merging stacked PRs via this endpoint is not supported. Use the asynchronous merge endpoint instead.")
	case in.SHA != "" && in.SHA != p.head.SHA:
		return refuse(http.StatusConflict, "Head branch was modified. Review and try the merge again.")
	case p.head != p.headRepo.tip(p.headBranch):
		return refuse(http.StatusConflict, "Head branch is out of date. Review and try the merge again.")
	case p.draft:
		return notAllowed("Pull Request is still a draft")
	case in.Method == "merge" && !allowed.AllowMergeCommit:
		return notAllowed("Merge commits are not allowed on this repository.")
	case in.Method == "squash" && !allowed.AllowSquashMerge:
		return notAllowed("Squash merges are not allowed on this repository.")
	case in.Method == "rebase" && !allowed.AllowRebaseMerge:
		return notAllowed("Rebase merges are not allowed on this repository.")
	}
	return nil
}

func (c *call) buildMerge(p *pull, base *odb.Commit, in mergeRequest) (*odb.Commit, error) {
	tree, err := c.repo.git.MergeWithoutRenames(base, p.head)
	if errors.Is(err, odb.ErrConflict) {
		return nil, errNotMergeable
	} else if err != nil {
		return nil, err
	}
	commits, _ := p.head.Since(base)
	commits = filter(commits, func(c *odb.Commit) bool { return len(c.Parents) < 2 })
	if in.Method == "rebase" {
		return c.rebase(commits, base)
	}
	draft := odb.Commit{Tree: tree, Parents: []*odb.Commit{base, p.head}, Author: c.person(c.who.account), Committer: c.webFlow(), Verified: true}
	title, body := fmt.Sprintf("Merge pull request #%d from %s/%s", p.number, p.headRepo.owner.login, p.headBranch), p.title
	if in.Method == "squash" {
		draft.Parents, draft.Author = draft.Parents[:1], c.person(p.author)
		title, body = p.title, strings.Join(each(commits, func(c *odb.Commit) string { return "* " + c.Message }), "\n\n")
		if len(commits) == 1 {
			title, body, _ = strings.Cut(commits[0].Message, "\n")
		}
		title += fmt.Sprintf(" (#%d)", p.number) // but not to a title that the request gives
	}
	assign(&body, in.Message)
	draft.Message = cmp.Or(in.Title, title) + "\n\n" + strings.TrimLeft(body, "\n")
	return c.repo.git.WriteCommit(draft)
}

// rebase rewrites every commit, and drops those that change nothing. GitHub cannot sign them.
func (c *call) rebase(commits []*odb.Commit, tip *odb.Commit) (*odb.Commit, error) {
	if len(commits) > maxRebasedCommits {
		return nil, errNoRebase
	}
	base := tip
	for _, commit := range commits {
		tree, err := c.repo.git.Pick(tip.Tree, commit)
		if errors.Is(err, odb.ErrConflict) {
			return nil, errNoRebase
		}
		if err == nil && tree != tip.Tree {
			tip, err = c.repo.git.WriteCommit(odb.Commit{Tree: tree, Parents: []*odb.Commit{tip}, Author: commit.Author, Committer: c.webFlow(), Message: commit.Message})
		}
		if err != nil {
			return nil, err
		}
	}
	if tip == base {
		return nil, errNoRebase
	}
	return tip, nil
}
