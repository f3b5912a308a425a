package sandbox

import (
	"errors"
	"fmt"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

const (
	maxListedCommits = 250
	maxListedFiles   = 3000
)

type pull struct {
	*issue
	id                     int64 // not its issue's
	headRepo               *repository
	headBranch, baseBranch string
	head                   *odb.Commit
	base                   *odb.Commit // the base's tip when the pull request last changed, as on GitHub
	lastPusher             *account
	draft                  bool
	autoMerge              *autoMerge
	stack                  *stackJSON
	mergeCommit            *odb.Commit
	mergedBy               *account
	reviews                []*review
	remarks                []*remark
	requested              []*account
	trial                  trialMerge
	cachedDiff             pullDiff
}

// pullDiff is what a head brings to a base.
type pullDiff struct {
	head, base *odb.Commit
	commits    []*odb.Commit
	files      []odb.Change
}

func (p *pull) diff() pullDiff {
	if d := p.cachedDiff; d.head != p.head || d.base != p.base {
		commits, bases := p.head.Since(p.base)
		var from sha
		if len(bases) > 0 {
			from = bases[0].Tree
		}
		p.cachedDiff = pullDiff{p.head, p.base, commits, p.repo.git.Stat(from, p.head.Tree)}
	}
	return p.cachedDiff
}

func (p *pull) mergedAt() stamp {
	if p.mergeCommit == nil {
		return stamp{}
	}
	return p.closed
}

func (r *repository) pulls() []*pull {
	return without(each(r.issues, func(i *issue) *pull { return i.pull }), nil)
}

func (r *repository) openPulls() []*pull { return filter(r.pulls(), (*pull).open) }

func onPull(handle func(*call, *pull) (any, error)) handler {
	return onIssue(func(c *call, i *issue) (any, error) {
		if i.pull == nil {
			return nil, errNotFound
		}
		return handle(c, i.pull)
	})
}

// headOf resolves "branch" or "owner:branch" among the repository and its forks.
func (c *call) headOf(head string) (*repository, string) {
	owner, branch, ok := strings.Cut(head, ":")
	if !ok {
		return c.repo, head
	}
	return find(append([]*repository{c.repo}, c.repo.forks...), func(r *repository) bool { return r.owner == c.account(owner) }), branch
}

// checkEnds refuses a head and a base that cannot make an open pull request.
func (r *repository) checkEnds(headRepo *repository, headBranch, baseBranch string) error {
	head, base := headRepo.tip(headBranch), r.tip(baseBranch)
	if base == nil {
		return invalid("PullRequest", "base", "invalid")
	}
	if head == nil {
		return invalid("PullRequest", "head", "invalid")
	}
	if find(r.openPulls(), func(p *pull) bool {
		return p.headRepo == headRepo && p.headBranch == headBranch && p.baseBranch == baseBranch
	}) != nil {
		return invalidBecause("PullRequest", "A pull request already exists for %s:%s.", headRepo.owner.login, headBranch)
	}
	switch commits, bases := head.Since(base); {
	case len(commits) == 0:
		return invalidBecause("PullRequest", "No commits between %s and %s", baseBranch, headBranch)
	case len(bases) == 0:
		return invalidBecause("PullRequest", "The %s branch has no history in common with %s", headBranch, baseBranch)
	}
	return nil
}

func (c *call) createPull() (any, error) {
	var in struct {
		Title, Body, Head, Base string
		Draft                   bool
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	headRepo, headBranch := c.headOf(in.Head)
	if headRepo == nil {
		return nil, invalid("PullRequest", "head", "invalid")
	}
	if err := errors.Join(checkText("PullRequest", in.Title, in.Body), c.repo.checkEnds(headRepo, headBranch, in.Base)); err != nil {
		return nil, err
	}
	p := &pull{
		issue: c.addIssue(in.Title, in.Body), id: c.nextID(), draft: in.Draft, lastPusher: c.who.account,
		headRepo: headRepo, headBranch: headBranch, baseBranch: in.Base,
	}
	p.pull = p
	if err := c.catchUp(p, c.who.account); err != nil {
		return nil, err
	}
	c.emitIssue(p.issue, c.who.account, event{Action: "opened"})
	return c.fullPullJSON(p), nil
}

// catchUp points a pull request at the tips of its branches.
func (s *Sandbox) catchUp(p *pull, by *account) error {
	p.head, p.base = p.headRepo.tip(p.headBranch), p.repo.tip(p.baseBranch)
	s.triggerCI(p.repo, by, "pull_request", p.headBranch, p.head)
	if s.quirks.StalePullRefs {
		return nil
	}
	return p.writeRef()
}

func (p *pull) writeRef() error {
	return p.repo.writeRef(fmt.Sprintf("refs/pull/%d/head", p.number), p.head.SHA)
}

func (c *call) getPull(p *pull) (any, error) {
	err := c.tryMerge(p)
	return c.fullPullJSON(p), err
}

func (c *call) listPulls() (any, error) {
	base, head, direction := c.query("base"), c.query("head"), "desc"
	headRepo, headBranch := c.headOf(head)
	if sort := c.query("sort"); sort != "" && sort != "created" {
		direction = "asc"
	}
	return each(c.selectIssues(func(i *issue) bool {
		p := i.pull
		// GitHub ignores a head that lacks its owner.
		return p != nil && (base == "" || p.baseBranch == base) && (!strings.Contains(head, ":") || p.headRepo == headRepo && p.headBranch == headBranch)
	}, direction), func(i *issue) *pullJSON { return c.pullJSON(i.pull) }), nil
}

func (c *call) updatePull(p *pull) (any, error) {
	in := struct {
		issueEdit
		Base string
	}{Base: p.baseBranch}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if in.Base != p.baseBranch {
		switch {
		case !c.mayEdit(p.issue):
			return nil, errForbidden
		case !p.open():
			return nil, invalidBecause("PullRequest", "Cannot change the base branch of a closed pull request.")
		case p.stack != nil:
			return nil, invalidBecause("PullRequest", "Cannot change the base branch because the pull request is part of a stack.")
		}
		if err := c.repo.checkEnds(p.headRepo, p.headBranch, in.Base); err != nil {
			return nil, err
		}
		c.retarget(p, c.who.account, in.Base, "base_ref_changed")
	}
	err := c.edit(p.issue, in.issueEdit)
	return c.fullPullJSON(p), err
}

func (s *Sandbox) retarget(p *pull, by *account, branch, eventKind string) {
	change := &baseChangeJSON{was[string]{p.baseBranch}, was[sha]{p.base.SHA}}
	p.baseBranch, p.base = branch, p.repo.tip(branch)
	s.record(p.issue, by, issueEvent{kind: eventKind})
	s.emitIssue(p.issue, by, event{Action: "edited", Changes: &changesJSON{Base: change}})
	s.dismissStale(p, by)
	s.endAutoMergeUnlessWriter(p, by, "Base branch changed by a user without write access")
}

// revive prepares a closed pull request for reopening. It takes up what was pushed meanwhile.
func (c *call) revive(p *pull) error {
	switch head := p.headRepo.tip(p.headBranch); {
	case p.mergeCommit != nil:
		return invalidBecause("PullRequest", "state cannot be changed. The pull request has been merged.")
	case head == nil:
		return invalidBecause("PullRequest", "state cannot be changed. The %s branch has been deleted.", p.headBranch)
	case !head.Contains(p.head):
		return invalidBecause("PullRequest", "state cannot be changed. The %s branch was force-pushed or recreated.", p.headBranch)
	}
	if err := p.repo.checkEnds(p.headRepo, p.headBranch, p.baseBranch); err != nil {
		return err
	}
	return c.catchUp(p, c.who.account)
}

func (c *call) listPullFiles(p *pull) (any, error) {
	return c.filesJSON(p.head.SHA, page(c, capped(p.diff().files, maxListedFiles))), nil
}

func (c *call) listPullCommits(p *pull) (any, error) {
	return c.commitsJSON(page(c, capped(p.diff().commits, maxListedCommits))), nil
}

// followBranch updates the open pull requests from or to a branch that has just moved.
func (s *Sandbox) followBranch(repo *repository, by *account, branch string, forced bool) error {
	pulls, tip := repo.openPulls(), repo.tip(branch)
	if repo.parent != nil {
		pulls = append(pulls, repo.parent.openPulls()...)
	}
	for _, p := range pulls {
		isHead, isBase := p.headRepo == repo && p.headBranch == branch, p.repo == repo && p.baseBranch == branch
		var err error
		switch {
		case !p.open() || !isHead && !isBase:
		case tip == nil:
			s.record(p.issue, by, issueEvent{kind: map[bool]string{true: "head_ref_deleted", false: "base_ref_deleted"}[isHead]})
			s.closeIssue(p.issue, by, "")
		case isHead && !s.quirks.LaggingHeads:
			err = s.synchronize(p, by)
		case isBase:
			if forced {
				s.record(p.issue, by, issueEvent{kind: "base_ref_force_pushed", commit: tip.SHA})
			}
			if s.quirks.noticesMerge(p) && tip.Contains(p.head) {
				err = s.markMerged(p, by, arrival(tip, p.head))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) synchronize(p *pull, by *account) error {
	before, shown := p.head, p.diff()
	if err := s.catchUp(p, by); err != nil {
		return err
	}
	p.lastPusher = by
	if !p.head.Contains(before) {
		s.record(p.issue, by, issueEvent{kind: "head_ref_force_pushed", commit: p.head.SHA})
	}
	s.emitIssue(p.issue, by, event{Action: "synchronize", Before: before.SHA, After: p.head.SHA})
	s.followReviews(p, by, shown)
	s.endAutoMergeUnlessWriter(p, by, "Head branch was pushed to by a user without write access")
	return nil
}

// arrival returns the commit on tip's first-parent line that brought head in.
func arrival(tip, head *odb.Commit) *odb.Commit {
	for tip != head && len(tip.Parents) > 0 && tip.Parents[0].Contains(head) {
		tip = tip.Parents[0]
	}
	return tip
}

func (s *Sandbox) markMerged(p *pull, by *account, commit *odb.Commit) error {
	p.mergeCommit, p.mergedBy = commit, by
	s.record(p.issue, by, issueEvent{kind: "merged", commit: commit.SHA})
	s.closeIssue(p.issue, by, "")
	repo, ref := p.repo, heads+p.headBranch
	if p.baseBranch == repo.defaultBranch {
		s.closeMentioned(repo, by, p.body, "")
	}
	if !repo.settings.DeleteBranchOnMerge || p.headRepo != repo || repo.refs[ref] != p.head.SHA || p.headBranch == repo.defaultBranch || repo.isProtected(p.headBranch) {
		return nil
	}
	// Unlike a deletion by hand, this one saves the pull requests that are stacked on the branch.
	for _, child := range repo.openPulls() {
		if child.baseBranch == p.headBranch {
			s.retarget(child, by, p.baseBranch, "automatic_base_change_succeeded")
		}
	}
	return s.moveRef(repo, by, refCommand{ref, p.head.SHA, ""}, nil)
}

// trialMerge is the test merge behind "mergeable".
type trialMerge struct {
	head, base *odb.Commit
	done       bool
	commit     *odb.Commit // nil for a conflict
}

func (p *pull) trialIsCurrent() bool {
	return p.open() && p.trial.head == p.head && p.trial.base == p.repo.tip(p.baseBranch)
}

// tryMerge acts like GitHub's background job: the first look after a change only starts it.
func (s *Sandbox) tryMerge(p *pull) error {
	if !p.open() {
		return nil
	}
	if !p.trialIsCurrent() {
		p.trial = trialMerge{head: p.head, base: p.repo.tip(p.baseBranch)}
		return nil
	}
	if p.trial.done {
		return nil
	}
	p.trial.done = true
	tree, err := p.repo.git.MergeWithoutRenames(p.trial.base, p.head)
	if errors.Is(err, odb.ErrConflict) {
		return nil
	} else if err != nil {
		return err
	}
	p.trial.commit, err = p.repo.git.WriteCommit(odb.Commit{
		Tree: tree, Parents: []*odb.Commit{p.trial.base, p.head}, Author: s.person(p.author), Committer: s.webFlow(),
		Message: fmt.Sprintf("Merge %s into %s", p.head.SHA, p.trial.base.SHA), Verified: true,
	})
	return err
}

// webFlow is the committer of what GitHub commits itself.
func (s *Sandbox) webFlow() odb.Person {
	return odb.Person{Name: "GitHub", Email: "noreply@github.com", When: s.now().Time}
}
