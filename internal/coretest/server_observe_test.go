package coretest

import (
	"errors"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/label"
	"github.com/submit-queue/submit-queue/internal/owners"
	"github.com/submit-queue/submit-queue/internal/repofile"
	"github.com/submit-queue/submit-queue/internal/request"
	"github.com/submit-queue/submit-queue/internal/stack"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// observe reads what is stale, as internal/reconcile/observe does.
func (p *pass) observe(reread state.Reread) error {
	p.in.Mark(reread)
	p.takeEvents()
	p.note(p.searchComments())
	if err := p.readRules(); !p.note(err) && p.repo.Ledger.Rules.Commit == "" {
		return err
	}
	if !reread.Partial() {
		p.note(p.listPulls())
	}
	pulls := slices.DeleteFunc(slices.Clone(p.repo.Pulls), func(pr *state.Pull) bool {
		return reread.Partial() && !p.in.BearsOn(pr, p.repo.Candidate(reread.Landing))
	})
	p.each(pulls, p.readPull)
	stack.Route(p.repo)
	for _, pr := range p.repo.Pulls {
		if parent := p.repo.Pull(pr.Parent); parent != nil {
			parent.LongLived = new(false)
		}
	}
	for _, b := range p.repo.Branches() {
		p.readBranch(b)
	}
	p.note(p.readBlockers())
	p.each(pulls, p.learn)
	p.each(slices.DeleteFunc(slices.Clone(pulls), func(pr *state.Pull) bool { return !pr.Due().Checks }), p.learn)
	for _, pr := range pulls {
		p.note(p.decide(func(fx *state.Effects) error { return p.in.HearFreezes(pr, fx) }))
	}
	for _, b := range p.repo.Branches() {
		p.note(p.readRuns(b))
	}
	return nil
}

// each counts a failure against a pull request if the repository itself can be read.
func (p *pass) each(pulls []*state.Pull, read func(*state.Pull) error) {
	for _, pr := range pulls {
		if !p.effects().Due(pr.RetryAt) {
			continue
		}
		if err := read(pr); err != nil && (p.gh.read() != nil || !pr.FailedAlone(err, p.facts, p.effects())) {
			p.note(err)
		}
	}
}

func (p *pass) takeEvents() {
	for _, e := range p.in.Fresh(p.inbox) {
		if n := p.in.Subject(e); n != 0 {
			p.load(n)
		}
		p.in.Take(e, p.effects())
	}
}

func (p *pass) load(n queue.Number) *state.Pull {
	pr := p.record(n)
	if pr == nil {
		pr = &state.Pull{}
		pr.Number, p.stored.Pulls = n, append(p.stored.Pulls, pr)
	}
	if p.repo.Pull(n) == nil {
		p.repo.Adopt(pr)
	}
	return pr
}

func (p *pass) searchComments() error {
	ledger := p.repo.Ledger
	if !ledger.Stale.Comments {
		return nil
	}
	if err := p.gh.read(); err != nil {
		return err
	}
	horizon := p.in.Horizon(p.now())
	for _, c := range p.gh.comments {
		if c.At.Before(horizon) || slices.Contains(ledger.Comments.Delivered, c.Comment) || p.excerpted[c.PostKey()] {
			continue
		}
		if excerpt, found := p.in.MissedStops(c.Event, false); found {
			p.excerpted[c.PostKey()] = true
			p.receive(&delivery{Event: excerpt})
		}
	}
	ledger.Stale.Comments = false
	p.takeEvents()
	return nil
}

func (p *pass) readRules() error {
	p.repo.Ledger.Stale.Organization = false // this world has none
	home := p.repo.Default()
	if err := p.readTip(home); err != nil || !p.repo.RulesDue() {
		return err
	}
	file := repofile.File{Content: []byte(p.gh.commits[home.Tip].files[config.RulesPaths[0]])}
	_ = p.repo.SetRules(home.Tip, file, true) // what is wrong with the file is in the ledger
	return nil
}

func (p *pass) readTip(b *state.Branch) error {
	if !b.TipStale() {
		return nil
	}
	tip, err := p.gh.readTip(b.Branch)
	if err == nil {
		b.Stale.Tip = false
		b.Moved(tip)
	}
	return err
}

// readBranch finds no landing to recall: nothing here restores a backup.
func (p *pass) readBranch(b *state.Branch) {
	if b.Known, b.MovedFrom = false, ""; !b.Busy() {
		return
	}
	if p.note(p.readTip(b)); b.Tip == "" {
		return
	}
	if b.Stale.Protection && p.note(p.gh.read()) {
		b.SetProtection(p.gh.protection)
	}
	found := map[string]repofile.File{}
	for name, text := range p.gh.commits[b.Tip].files {
		if owners.IsOwnersFile(name) && b.Rules.Owners.Enabled {
			found[name] = repofile.File{Content: []byte(text)}
		}
	}
	b.Known, b.Owners = b.ProtectionRead, owners.Load(found)
}

func (p *pass) readBlockers() error {
	ledger := p.repo.Ledger
	if !ledger.Stale.MergeBlockers {
		return nil
	}
	err := p.gh.read()
	if err == nil {
		ledger.MergeBlockers, ledger.Stale.MergeBlockers, ledger.Stale.NewBlocker = slices.Clone(p.gh.blockers), false, false
	}
	return err
}

func (p *pass) readRuns(b *state.Branch) error {
	for c := range b.Candidates() {
		if b.Known && candidate.ReadDue(c, p.effects()) {
			c.Stale = true
			if err := p.gh.read(); err != nil {
				return err
			}
			candidate.Judge(b, c, p.gh.ci.checks[c.Commit], p.effects())
		}
	}
	return nil
}

// listPulls has each pull request read that a list shows to have changed.
func (p *pass) listPulls() error {
	if !p.repo.Ledger.Stale.Pulls {
		return nil
	}
	if err := p.gh.read(); err != nil {
		return err
	}
	for _, live := range p.gh.pulls {
		if live.State == queue.PullOpen || p.repo.Pull(live.Number) != nil {
			p.load(live.Number).Stale.Pull = true
		}
	}
	p.repo.Ledger.Stale.Pulls = false
	return nil
}

func (p *pass) readPull(pr *state.Pull) error {
	if pr.Stale.Pull = pr.Stale.Pull || pr.Outbox.LabelInDoubt(); !pr.Stale.Pull {
		return nil
	}
	log := p.gh.pull(pr.Number).log
	live, err := p.gh.readPull(pr.Number)
	if err != nil {
		return err
	}
	if pr.Outbox.LabelInDoubt() {
		pr.Outbox.ResolveLabel(log, bot)
	}
	pr.Absorb(live, p.facts, p.effects())
	return nil
}

// learn reads what else is stale about a pull request, and then hears what people have said on it.
func (p *pass) learn(pr *state.Pull) error {
	hear := func(fx *state.Effects) error { return p.in.Hear(pr, fx) }
	b := p.repo.QueueOf(pr)
	if pr.Stale.Pull || b != nil && !b.Known {
		return nil
	}
	if b == nil {
		err := p.decide(hear)
		pr.Stale.Pull = err != nil
		return err
	}
	if err := p.readDetails(b, pr); err != nil {
		return err
	}
	p.cover(b, pr)
	if err := p.decide(hear); err != nil {
		return err
	}
	pr.Failures, pr.Trouble, pr.RetryAt = 0, nil, time.Time{}
	approvals := approval.Of(pr, b, p.effects())
	for _, approved := range approvals.Updated() {
		if p.changesNothing(p.gh.commits[b.Tip], approved, pr.Head) {
			approvals.Keep(approved)
		}
	}
	if err := p.decide(func(fx *state.Effects) error { return request.Sync(pr, b, p.facts, fx) }); err != nil {
		return err
	}
	p.cover(b, pr)
	if err := p.decide(func(fx *state.Effects) error { return label.Sync(pr, b, p.facts, fx) }); err != nil {
		return err
	}
	p.ownRun(b, pr)
	return nil
}

func (p *pass) readDetails(b *state.Branch, pr *state.Pull) error {
	due := pr.Due()
	if due != (state.PullStale{}) {
		if err := p.gh.read(); err != nil {
			return err
		}
	}
	if pr.Stale.Change || pr.Change.Head != pr.Head || pr.Change.Tip != b.Tip {
		approval.Of(pr, b, p.effects()).SetChange(p.change(b, pr))
	}
	if due.Checks {
		pr.Checks, pr.Stale.Checks = p.gh.ci.checks[pr.Head], false
	}
	pr.Stale.Stops, pr.Stale.Dependencies, pr.Dependencies = false, false, p.gh.outcomes(pr.PullRequest)
	return p.decide(func(fx *state.Effects) error {
		approvals := approval.Of(pr, b, fx)
		if due.Reviews {
			if err := approvals.SetReviews(p.gh.pull(pr.Number).reviews, p.gh.pull(pr.Number).vetting, p.facts); err != nil {
				return err
			}
			pr.Stale.Reviews = false
		}
		return approvals.CheckRoles(p.facts)
	})
}

func (p *pass) change(b *state.Branch, pr *state.Pull) queue.Change {
	tip, head := p.gh.commits[b.Tip], p.gh.commits[pr.Head]
	own, fork := head.beyond(tip)
	edit, conflicts := merge(tip, head)
	change := queue.Change{Head: pr.Head, Tip: b.Tip, Commits: own, Files: edit.names(), Conflicts: conflicts, Behind: fork != tip}
	switch found := p.gh.findings[pr.Head]; found.Kind {
	case queue.BlockedRulesFile:
		change.RulesError = found.Detail
	case queue.BlockedOwnersFile:
		change.OwnersError = found.Detail
	}
	return change
}

func (p *pass) changesNothing(parent *commit, approved, head queue.SHA) bool {
	before, conflicts := merge(parent, p.gh.commits[approved])
	after, more := merge(parent, p.gh.commits[head])
	return len(conflicts)+len(more) == 0 && parent.files.with(before).id() == parent.files.with(after).id()
}

func (p *pass) cover(b *state.Branch, pr *state.Pull) {
	if !b.Owners.Empty() {
		known, unknown := approval.EarlierHeads(pr)
		for _, head := range unknown {
			edit, _ := merge(p.gh.commits[b.Tip], p.gh.commits[head])
			known = append(known, state.EarlierHead{Head: head, Queue: b.Branch, Files: edit.names()})
		}
		pr.EarlierHeads = known
	}
	pr.Coverage = approval.Coverage(pr, b.Owners)
}

// decide makes a decision, and reads each fact that it turns out to need.
func (p *pass) decide(decision func(*state.Effects) error) error {
	for {
		err := decision(p.effects())
		need, lacking := errors.AsType[state.Need](err)
		if !lacking {
			return err
		}
		if err := p.gh.read(); err != nil {
			return err
		}
		switch {
		case need.Role != "":
			p.facts.Roles[need.Role] = p.gh.roles[need.Role]
		case need.Insider != "":
			p.facts.Insiders[need.Insider] = p.gh.members[need.Insider]
		case need.Pushes != "":
			p.facts.Pushes[need.Pushes] = p.gh.pushesTo(need.Pushes)
		default:
			p.facts.Logs[need.Log] = p.gh.pull(need.Log).log
		}
	}
}
