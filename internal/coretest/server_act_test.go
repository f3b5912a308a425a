package coretest

import (
	"errors"
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/landing"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/request"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// build makes candidates' commits, as internal/reconcile/build does.
func (p *pass) build(b *state.Branch, starts []queue.Start) {
	for _, start := range starts {
		c, onto := candidate.New(b, start, p.now())
		top := p.gh.commits[onto]
		if c.Purpose == queue.PurposeProbe {
			top = p.gh.commits.add("probe", top, nil)
		}
		for _, m := range c.Batch {
			method := b.Pull(m.PR).Method
			// Only a rebase replays commits.
			if found, ok := p.gh.findings[m.Head]; ok && (method == config.MethodRebase || found.Kind != queue.EjectedMethod && found.Kind != queue.EjectedRebase) {
				candidate.Eject(b, b.Pull(m.PR), found, nil, p.effects())
				return
			}
			next, conflicts := p.gh.commits.join(string(c.Purpose), top, m, method == config.MethodMerge)
			if next == nil {
				p.conflicted(b, c, m, conflicts)
				return
			}
			if c.Purpose == queue.PurposeBatch && !p.standsOn(top, b, c, m) {
				return
			}
			c.Steps = append(c.Steps, state.Step{Member: m, Method: method, Before: top.sha, Commit: next.sha, Tree: next.files.id()})
			top, next.try = next, c.Purpose == queue.PurposeTry
		}
		c.Commit, p.stored.Candidates = top.sha, append(p.stored.Candidates, c)
		p.checklist(b, c, start.LeaveOut)
		b.Add(c, p.now())
	}
}

// standsOn reports whether a member's approvals hold on this parent too, and otherwise deals with that.
func (p *pass) standsOn(parent *commit, b *state.Branch, c *state.Candidate, m queue.Member) bool {
	pr := b.Pull(m.PR)
	if !slices.ContainsFunc(pr.Approvals, func(a queue.Approval) bool { return a.Seen != "" && !p.changesNothing(parent, a.Seen, m.Head) }) {
		return true
	}
	if ahead := candidate.Ahead(b, c, pr); len(ahead) > 0 {
		candidate.MakeRivals(b, pr, ahead, nil)
	} else {
		approval.Of(pr, b, p.effects()).EndKept()
		p.fx.Reread.News = true
	}
	return false
}

// conflicted needs no search: in this model, two heads that edit one file clash.
func (p *pass) conflicted(b *state.Branch, c *state.Candidate, m queue.Member, conflicts []string) {
	pr, members := b.Pull(m.PR), b.Chain(c).Members()
	approval.Of(pr, b, p.effects()).SetChange(p.change(b, pr))
	switch {
	case c.Purpose == queue.PurposeTry:
		candidate.CannotTry(b, pr, queue.Blocker{Kind: queue.BlockedConflict, Names: conflicts})
	case !candidate.Applies(pr.Change):
		p.fx.Reread.News = true
	default:
		near := candidate.Touching(b.Members(members[:slices.Index(members, m)]), conflicts)
		candidate.MakeRivals(b, pr, near, near)
	}
}

func (p *pass) push(b *state.Branch) (changed bool, err error) {
	fresh, voided := candidate.Pushable(b, p.effects())
	if len(fresh) == 0 {
		return voided, nil
	}
	if p.intend(state.MayPush, b, fresh...) != nil {
		p.fx.Reread.News = true
		return true, nil
	}
	if refusal := p.gh.pushRefusal; refusal != nil {
		candidate.PushRefused(b, fresh[0], *refusal, p.effects())
		return true, nil
	}
	if err := p.gh.pushCandidates(fresh); err != nil {
		return false, err
	}
	for _, c := range fresh {
		candidate.Pushed(b, c, p.effects())
	}
	return true, nil
}

// land takes a candidate as far towards its branch as it can go, as internal/reconcile/land does.
func (p *pass) land(b *state.Branch, c *state.Candidate) (err error) {
	if !p.effects().Due(c.Retry.At) {
		return nil
	}
	l, resumed := landing.Landing{Branch: b, Top: c}, c.Landing != nil
	if !resumed {
		way, ok := l.Begin(p.effects())
		if !ok {
			return nil
		}
		c.Landing = &state.Landing{Way: way, From: b.Tip}
	}
	switch {
	case c.Landing.Way == config.LandingAPI:
		err = p.mergeEach(l)
	case resumed:
		err = p.recoverFastForward(l)
	default:
		err = p.fastForward(l)
	}
	if err == nil {
		p.save()
	}
	return err
}

func (p *pass) fastForward(l landing.Landing) error {
	b, c := l.Branch, l.Top
	if p.intend(state.MayLand, b, c) != nil {
		c.Landing, p.fx.Reread.Landing = nil, c.ID
		return nil
	}
	err := p.gh.fastForward(b.Branch, b.Tip, c.Commit)
	if errors.Is(err, errMoved) {
		return p.recoverFastForward(l)
	}
	if err == nil {
		l.FastForwarded(p.effects())
	}
	return err
}

func (p *pass) recoverFastForward(l landing.Landing) error {
	tip, err := p.gh.readTip(l.Branch.Branch)
	if err == nil {
		l.Recovered(tip, p.gh.commits[tip].contains(p.gh.commits[l.Top.Commit]), p.effects())
	}
	return err
}

func (p *pass) mergeEach(l landing.Landing) error {
	for l.Top.Landing != nil {
		sha, err := p.mergeNext(l)
		if err != nil || sha == "" {
			return err
		}
		tip, err := p.gh.readTip(l.Branch.Branch)
		if err != nil {
			return err
		}
		if merged := p.gh.commits[sha]; !p.gh.commits[tip].contains(merged) {
			l.Strayed(tip, p.gh.pull(merged.adds.PR).Base, sha, p.effects())
		} else if !l.Merged(sha, merged.files.id(), p.effects()) {
			l.Interrupt(tip, message.StoppedTree, p.effects())
		}
	}
	return nil
}

// mergeNext returns the commit in which the next pull request has merged, or "".
func (p *pass) mergeNext(l landing.Landing) (queue.SHA, error) {
	b, step := l.Branch, l.Branch.ToLand(l.Top)[0]
	live, err := p.gh.readPull(step.PR)
	if pr := b.Pull(step.PR); err != nil {
		if p.fx.Reread.Pulls = append(p.fx.Reread.Pulls, step.PR); !pr.Unreadable {
			return "", err
		}
		live = pr.PullRequest
	}
	if l.HasMerged(live) {
		return live.MergeCommit, nil
	}
	tip, err := p.gh.readTip(b.Branch)
	if err != nil {
		return "", err
	}
	if tip != l.Tip() {
		for _, c := range p.gh.commits[tip].steps(p.gh.commits[l.Tip()]) {
			if c.files.id() == step.Tree {
				return c.sha, nil
			}
		}
		l.Interrupt(tip, message.StoppedMoved, p.effects())
		return "", nil
	}
	if !l.MayMerge(live, p.effects()) {
		return "", nil
	}
	return p.merge(l, step)
}

func (p *pass) merge(l landing.Landing, step state.Step) (queue.SHA, error) {
	b, c := l.Branch, l.Top
	if pr, live := b.Pull(step.PR), p.gh.pull(step.PR); pr.AutoMergeBy != "" {
		var wasOn bool
		if err := p.gh.write(func() error {
			wasOn = live.AutoMergeBy != ""
			live.setAutoMerge(bot, false)
			return nil
		}); err != nil {
			return "", err
		}
		request.SwitchedOff(pr, wasOn)
	}
	unasked := *c.Landing
	c.Landing.Asked, c.Landing.Freezes = step.PR, nil
	if refusal := p.intend(state.MayLand, b, c); refusal != nil {
		*c.Landing = unasked
		l.Refused(refusal, p.effects())
		return "", nil
	}
	sha, failure := p.gh.mergePull(b.Branch, step.Member, step.Method)
	if failure == nil {
		return sha, nil
	}
	p.fx.Reread.Pulls = append(p.fx.Reread.Pulls, step.PR)
	if errors.Is(failure, errUnavailable) {
		l.RetryLater(failure, p.effects())
		return "", failure
	}
	tip, err := p.gh.readTip(b.Branch)
	switch {
	case err != nil:
	case errors.Is(failure, errMoved):
		l.Interrupt(tip, message.StoppedChanged, p.effects())
	default:
		l.Interrupt(tip, message.StoppedRefused(step.PR, failure.Error()), p.effects())
		candidate.Eject(b, b.Pull(step.PR), queue.Blocker{Kind: queue.EjectedRefused, Detail: failure.Error()}, nil, p.effects())
	}
	return "", err
}

// flush makes the writes that are owed, as internal/outbox does.
func (p *pass) flush() {
	p.note(p.sweep())
	for _, pr := range p.repo.Pulls {
		p.note(p.drain(pr))
		if !slices.Contains(p.fx.Reread.Pulls, pr.Number) {
			landing.Settle(p.repo, pr)
		}
	}
}

func (p *pass) sweep() error {
	for _, c := range p.repo.Candidates {
		if !c.Unswept() {
			continue
		}
		p.save()
		if err := p.gh.write(func() error {
			if c.Cancel {
				p.gh.ci.cancel(c.Commit)
			}
			if c.Dropped {
				delete(p.gh.branches, c.Branch())
			}
			return nil
		}); err != nil {
			return err
		}
		c.Cancel, c.Settled = false, c.Dropped
	}
	return nil
}

func (p *pass) drain(pr *state.Pull) error {
	for len(pr.Outbox) > 0 && !pr.Outbox.LabelInDoubt() {
		w := pr.Outbox[0]
		if pr.Outbox[0].Tried = true; w.Labels() {
			pr.TryLabel()
		}
		p.save()
		if w.Kind == state.WriteClose {
			p.fx.Reread.Pulls = append(p.fx.Reread.Pulls, pr.Number)
		}
		if err := p.gh.write(func() error { p.write(p.gh.pull(pr.Number), w); return nil }); err != nil {
			return err
		}
		pr.Outbox = pr.Outbox[1:]
	}
	return nil
}

func (p *pass) write(to *pull, w state.Write) {
	switch w.Kind {
	case state.WriteLabel, state.WriteUnlabel:
		to.setLabel(bot, w.Text, w.Kind == state.WriteLabel)
	case state.WriteStatus:
		w.Text = message.StatusReply(queue.Login(w.Text), p.status(to.Number), "")
		fallthrough
	case state.WriteComment:
		if !w.Tried || !slices.Contains(to.keys, w.Key) {
			to.post(w.Key, w.Text)
		}
	case state.WriteReaction:
		if w.Comment != 0 {
			p.gh.comment(w.Comment).reactions++
		}
	case state.WriteRerun:
		p.gh.ci.rerun(queue.SHA(w.Text))
	case state.WriteRetarget:
		to.Base = queue.Branch(w.Text)
		to.changed(state.Event{Kind: state.EventRetargeted, Actor: bot})
	case state.WriteAutoMergeOff:
		to.setAutoMerge(bot, false)
	case state.WriteClose:
		if to.State == queue.PullOpen {
			to.setState(bot, queue.PullClosed)
		}
	default:
		panic("the model of GitHub has no " + w.Kind)
	}
}
