package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

// updateBranch is the button that merges a pull request's base into its branch.
func (c *call) updateBranch(p *pull) (any, error) {
	var in struct {
		Expected sha `json:"expected_head_sha"`
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if in.Expected != "" && in.Expected != p.head.SHA {
		return nil, unprocessable("expected head sha didn't match current head ref.")
	}
	return struct {
		Message string `json:"message"`
		URL     string `json:"url"`
	}{"Updating pull request branch.", c.pullURL(p.issue)}, c.update(p, false)
}

// updateBranchMutation is the same button, which here can also rebase.
func (c *call) updateBranchMutation(args arguments) (any, error) {
	p, err := c.pullByNode(args.input().text("pullRequestId"))
	if err != nil {
		return nil, err
	}
	c.repo = p.repo
	err = c.update(p, args.input().text("updateMethod") == "REBASE")
	return object{"pullRequest": c.pullObject(p), "clientMutationId": args.input()["clientMutationId"]}, err
}

// update lets writers update a fork's branch too, as they can where its owner allows edits by maintainers.
func (c *call) update(p *pull, rebase bool) error {
	base := p.repo.tip(p.baseBranch)
	switch {
	case !c.can("contents", RoleWrite) && c.who.authorize(p.headRepo, writing("contents", RoleWrite)) != nil:
		return errForbidden
	case !p.open() || p.head.Contains(base):
		return unprocessable("There are no new commits on the base branch.")
	}
	tree, err := p.repo.git.Merge(p.head, base)
	if errors.Is(err, odb.ErrConflict) {
		return unprocessable("merge conflict between base and head")
	} else if err != nil {
		return err
	}
	var head *odb.Commit
	if commits, _ := p.head.Since(base); rebase {
		head, err = c.rebase(filter(commits, func(c *odb.Commit) bool { return len(c.Parents) < 2 }), base)
	} else {
		head, err = p.repo.git.WriteCommit(odb.Commit{
			Tree: tree, Parents: []*odb.Commit{p.head, base}, Author: c.person(c.who.account), Committer: c.webFlow(), Verified: true,
			Message: fmt.Sprintf("Merge branch '%s' into %s", p.baseBranch, p.headBranch),
		})
	}
	if err != nil {
		return err
	}
	return c.moveRef(p.headRepo, c.who.account, refCommand{heads + p.headBranch, p.headRepo.refs[heads+p.headBranch], head.SHA}, nil)
}

// RebaseBranch presses "Update with rebase" on a pull request, with a token such as a user's login.
func (s *Sandbox) RebaseBranch(token, repo string, number int) error {
	const query = `mutation($input: UpdatePullRequestBranchInput!) { updatePullRequestBranch(input: $input) { clientMutationId } }`
	return s.mutatePull(token, repo, number, query, object{"updateMethod": "REBASE"})
}

// followReviews does to the approving reviews what a new head does. They are stale only if the diff
// has changed. If a force-push leaves it as it was, GitHub shows them as reviews of the new head.
func (s *Sandbox) followReviews(p *pull, by *account, before pullDiff) {
	same := slices.EqualFunc(before.files, p.diff().files, func(a, b odb.Change) bool { return a.Path == b.Path && a.New == b.New })
	if !same {
		s.dismissStale(p, by)
		return
	}
	for _, r := range p.reviews {
		if r.state == reviewApproved && r.commit == before.head.SHA && !p.head.Contains(before.head) {
			r.commit = p.head.SHA
		}
	}
}

// A refActivity is one change of a ref, with who made it.
type refActivity struct {
	id    int64
	kind  string
	cmd   refCommand
	actor *account
	at    stamp
}

func (s *Sandbox) recordActivity(repo *repository, by *account, cmd refCommand, update RefUpdate) {
	kind := "push"
	switch {
	case cmd.from == "":
		kind = "branch_creation"
	case cmd.to == "":
		kind = "branch_deletion"
	case update.Merge != 0:
		kind = "pr_merge"
	case update.Forced:
		kind = "force_push"
	}
	repo.activity = append(repo.activity, refActivity{s.nextID(), kind, cmd, by, s.now()})
}

type refActivityJSON struct {
	nodeJSON
	Before    sha       `json:"before"`
	After     sha       `json:"after"`
	Ref       string    `json:"ref"`
	Timestamp stamp     `json:"timestamp"`
	Kind      string    `json:"activity_type"`
	Actor     *userJSON `json:"actor"`
}

// listActivity gives the newest first. It pages by cursor, and takes no notice of a page's number.
func (c *call) listActivity() (any, error) {
	const none sha = "0000000000000000000000000000000000000000"
	ref := c.query("ref")
	if ref != "" && !strings.HasPrefix(ref, "refs/") {
		ref = heads + ref
	}
	all := reversed(filter(c.repo.activity, func(a refActivity) bool { return ref == "" || a.cmd.ref == ref }))
	rest := all[slices.IndexFunc(all, func(a refActivity) bool { return fmt.Sprint(a.id) == c.query("after") })+1:]
	shown := capped(rest, c.perPage())
	if len(shown) < len(rest) {
		c.header.Set("Link", c.link("next", "after", shown[len(shown)-1].id))
	}
	return each(shown, func(a refActivity) refActivityJSON {
		return refActivityJSON{node("RA", a.id), cmp.Or(a.cmd.from, none), cmp.Or(a.cmd.to, none), a.cmd.ref, a.at, a.kind, c.user(a.actor)}
	}), nil
}
