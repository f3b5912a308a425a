package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

const probeMessage = "Test the branch alone\n\nsubmit-queue made this empty commit to learn whether the branch is green. It never lands."

// start builds a candidate. If that cannot be done, it records who has to wait and reports false.
func (p *pass) start(ctx context.Context, q *branch, s queue.Start) (built bool, err error) {
	c := &state.Candidate{Queue: q.Branch, Candidate: queue.Candidate{
		ID: s.ID, Purpose: s.Purpose, State: queue.CandidateRunning, Parent: q.TestedTip(), Batch: s.Batch, Started: time.Now(),
	}}
	onto := q.Tip
	parent := p.candidate(withID(s.Parent))
	if parent != nil {
		c.Parent, onto = parent.Commit, parent.Commit
	}
	below := p.unlanded(q, parent)
	stack := slices.Concat(below, s.Batch)
	for _, m := range stack {
		// The planner sees to this too, but a push here runs the code with the repository's secrets.
		if pr := p.holder(m); pr == nil || !pr.Ready() && (s.Purpose != queue.PurposeTry || pr.Try == nil) {
			return false, fmt.Errorf("refusing to build %s of pull request %d, which is not approved", m.Head, m.PR)
		}
		c.PRs = append(c.PRs, m.PR)
	}

	err = p.build(ctx, q, c, onto)
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		return false, p.conflicted(ctx, q, s.Purpose, stack[:len(below)+conflict.Index+1], conflict)
	}
	if contained, ok := errors.AsType[*git.ContainedError](err); ok {
		return false, p.conflicted(ctx, q, s.Purpose, stack[:len(below)+contained.Index+1], &git.ConflictError{})
	}
	if missing, ok := errors.AsType[*git.MissingError](err); ok && p.writeOff(q, missing.SHAs) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("build candidate %d: %w", s.ID, err)
	}
	if s.Purpose == queue.PurposeBatch {
		breaking, err := p.breakingStep(ctx, q, below, c.Steps)
		if err != nil {
			return false, err
		}
		if breaking != nil {
			return false, p.conflicted(ctx, q, s.Purpose, stack[:len(below)+breaking.Index+1], breaking)
		}
	}
	p.ledger.LastCandidate = c.ID
	p.state.Candidates = append(p.state.Candidates, c)
	q.progressed()
	return true, nil
}

// writeOff takes commits that went with a mirror out of the planner's sight, and reports whether it
// found any: a candidate that was never pushed, or a head that GitHub no longer has.
func (p *pass) writeOff(q *branch, lost []queue.SHA) (found bool) {
	for c := range p.candidatesOf(q) {
		if slices.Contains(lost, c.Commit) && hopeful(c) {
			p.end(q, c, queue.CandidateVoid)
			found = true
		}
	}
	for pr := range p.pullsOf(q) {
		if slices.Contains(lost, pr.Change.Head) {
			pr.Change, found = queue.Change{}, true
			pr.Stale.Pull = true
		}
	}
	if found {
		p.wakeAt(time.Now())
	}
	return found
}

// build makes the candidate's commits. Each run needs a commit that has never been tested, or
// an old result would be read as its own, so the date advances until the commit is new.
func (p *pass) build(ctx context.Context, q *branch, c *state.Candidate, onto queue.SHA) error {
	changes := make([]git.Change, len(c.Batch))
	for i, m := range c.Batch {
		pr := p.pulls[m.PR]
		message, err := p.message(ctx, q, c, pr)
		if err != nil {
			return err
		}
		changes[i] = git.Change{Head: m.Head, Method: pr.Method, Message: message.String(), Rewrite: queue.Defuse}
		if c.Purpose == queue.PurposeTry {
			changes[i].Message = fmt.Sprintf("Try pull request %d\n\nsubmit-queue made this commit for one run. It never lands.", m.PR)
		}
	}
	stamp := git.Stamp{Name: string(p.bot), Email: string(p.bot) + "@users.noreply.github.com", When: c.Started}
	for ; ; stamp.When = stamp.When.Add(time.Second) {
		if err := p.commit(ctx, c, onto, changes, stamp); err != nil {
			return err
		}
		used, err := p.lease.Built(ctx, c.Commit)
		if err != nil || !used && p.candidate(withCommit(c.Commit)) == nil {
			return err
		}
	}
}

func (p *pass) commit(ctx context.Context, c *state.Candidate, onto queue.SHA, changes []git.Change, stamp git.Stamp) (err error) {
	if c.Purpose == queue.PurposeProbe {
		c.Commit, err = p.mirror.Empty(ctx, onto, probeMessage, stamp)
		return err
	}
	steps, err := p.mirror.Build(ctx, onto, changes, stamp)
	if err != nil {
		return err
	}
	c.Steps, c.Commit = nil, onto
	for i, step := range steps {
		c.Steps = append(c.Steps, state.Step{Member: c.Batch[i], Method: changes[i].Method, Before: c.Commit, Commit: step.Commit, Tree: step.Tree})
		c.Commit = step.Commit
	}
	return nil
}

// sentence gives the merge message of a member of a candidate, without co-authors.
func (p *pass) sentence(q *branch, c *state.Candidate, pr *pull) queue.Message {
	m := queue.Message{
		PR: pr.PullRequest, Method: pr.Method, CherryPickURL: q.rules.Merge.CherryPickURL, DefaultBranch: p.gate(q).DefaultBranch,
	}
	for _, member := range c.Batch {
		m.Batch = append(m.Batch, member.PR)
	}
	return m
}

// message gives the whole merge message. A squash credits the authors of its commits.
func (p *pass) message(ctx context.Context, q *branch, c *state.Candidate, pr *pull) (queue.Message, error) {
	m := p.sentence(q, c, pr)
	if m.Method != config.MethodSquash {
		return m, nil
	}
	commits, err := p.mirror.Range(ctx, q.Tip, pr.Head)
	if err != nil {
		return m, err
	}
	var authors []string
	credit := func(author string) {
		if !slices.ContainsFunc(authors, func(a string) bool { return strings.EqualFold(a, author) }) {
			authors = append(authors, author)
		}
	}
	for _, commit := range commits {
		credit(commit.Author)
		for line := range strings.Lines(commit.Message) {
			if key, author, ok := strings.Cut(line, ":"); ok && strings.EqualFold(key, "Co-authored-by") {
				credit(strings.TrimSpace(author))
			}
		}
	}
	// GitHub makes the pull request's author the squash's, and that may not be the first commit's.
	if m.CoAuthors = authors; pr.Way != config.LandingAPI || len(authors) == 1 {
		m.CoAuthors = authors[min(1, len(authors)):]
	}
	return m, nil
}

// chain gives a candidate with those of its ancestors that have not landed, oldest first.
func (p *pass) chain(q *branch, c *state.Candidate) []*state.Candidate {
	var chain []*state.Candidate
	for c != nil && c.Queue == q.Branch && c.State != queue.CandidateLanded {
		chain = append(chain, c)
		c = p.candidate(withCommit(c.Parent))
	}
	slices.Reverse(chain)
	return chain
}

// unlanded gives the members of a candidate's chain, in merge order.
func (p *pass) unlanded(q *branch, c *state.Candidate) []queue.Member {
	var members []queue.Member
	for _, link := range p.chain(q, c) {
		members = append(members, link.Batch...)
	}
	return members
}

// push hands the candidates that CI has not seen to CI, and reports whether there were any.
func (p *pass) push(ctx context.Context, q *branch) (bool, error) {
	var fresh []*state.Candidate
	var updates []git.Update
	for c := range p.candidatesOf(q) {
		if !c.Pushed && c.State == queue.CandidateRunning {
			fresh, updates = append(fresh, c), append(updates, git.Update{Branch: c.Branch(), SHA: c.Commit})
		}
	}
	if len(fresh) == 0 {
		return false, nil
	}
	if err := p.commitTo(ctx); err != nil {
		return false, err
	}
	err := p.mirror.Push(ctx, updates...)
	refused, isRefused := errors.AsType[*git.RefusedError](err)
	_, lost := errors.AsType[*git.MissingError](err) // built in a mirror that is gone
	if err != nil && !isRefused && !lost {
		return false, fmt.Errorf("push candidates: %w", err)
	}
	for _, c := range fresh {
		switch {
		case isRefused:
			p.pushRefused(q, c, refused, fresh)
		case lost:
			p.end(q, c, queue.CandidateVoid)
		default:
			c.Pushed, c.Started, c.Stirred = true, time.Now(), time.Now()
			p.judge(q, c, nil)
		}
	}
	return true, nil
}

// pushRefused voids a candidate, and holds those that GitHub's refusal concerns.
func (p *pass) pushRefused(q *branch, c *state.Candidate, refused *git.RefusedError, together []*state.Candidate) {
	fault := queue.Blocker{Kind: queue.FaultRefused, Detail: refused.Reason}
	if refused.Workflows {
		fault = queue.Blocker{Kind: queue.FaultWorkflows}
	}
	c.Fault = &fault
	p.end(q, c, queue.CandidateVoid)
	var members []queue.Member
	for _, other := range together {
		if other.Purpose == queue.PurposeBatch {
			members = append(members, other.Batch...)
		}
	}
	pulls := p.holders(members)
	if refused.Workflows {
		pulls = workflowEditors(pulls)
	}
	for _, pr := range pulls {
		hold(pr, fault)
	}
}
