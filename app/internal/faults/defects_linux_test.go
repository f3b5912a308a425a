package faults

// A defect is code that the broken build has before the anchor in a file under internal.
// It runs when the variable DEFECT has its name, so one build serves for all.
type defect struct {
	name, file, anchor, code string
	breaks                   rule

	// The story shows it, sooner or later. By default that is a good pull request in a
	// repository that merges by fast-forward.
	story      story
	landing    string
	protection protection
	// lateComments holds the deliveries of comments back for longer than a landing takes.
	lateComments bool
	// reuse gives the checks inputs, and lets a success stand for a run.
	reuse bool
	// anyOwner gives the repository an owner without write access.
	anyOwner bool
}

var defects = []defect{
	{
		name: "failures-pass", breaks: onlyTested, story: story{quality: "bad"},
		file: "candidate/run.go", anchor: "c.Stale = false",
		code: "if out.State == queue.CandidateFailed { out.State = queue.CandidatePassed }",
	},
	{
		name: "approvals-outlive-pushes", breaks: onlyApproved, story: story{quality: "bad", mended: true},
		file: "state/absorb.go", anchor: "was := p.PullRequest",
		code: "for i := range p.Approvals { p.Approvals[i].Head = live.Head }",
	},
	{
		name: "retries-do-not-look", breaks: saidOnce,
		file: "outbox/pulls.go", anchor: "if w.Tried {", code: "w.Tried = false",
	},
	{
		name: "assignments-are-dropped", breaks: obeyedOnce, story: story{prelude: "/assign"},
		file: "outbox/pulls.go", anchor: "var passedOver []queue.Login", code: "return nil",
	},
	{
		name: "branches-stay", breaks: tidy,
		file: "outbox/sweep.go", anchor: "if len(branches) == 0 {", code: "return nil",
	},

	// These break owners and overrides.
	{
		name: "strangers-own", breaks: onlyApproved, story: story{folder: "api/", intruder: squatter}, anyOwner: true,
		file: "state/facts.go", anchor: "insider, read := f.Insiders[login]", code: "return true, nil",
	},
	{
		name: "overrides-outlive-pushes", breaks: onlyApproved, story: story{red: true, quality: "bad", mended: true},
		file: "state/absorb.go", anchor: "p.Dormant = p.Dormant &&",
		code: "defer func(all []queue.Override) { for i := range all { all[i].Head = live.Head }; p.Overrides = all }(p.Overrides)",
	},
	{
		name: "overrides-stay", breaks: stillWanted, story: story{red: true, regret: unoverride, moment: vouching}, protection: requiredChecks,
		file: "command/override.go", anchor: "pr.Supersede(state.TopicUnoverride, written)", code: "return",
	},

	// These break the proofs.
	{
		name: "a-fork-proves", breaks: onlyTested, story: story{forked: true}, reuse: true,
		file: "proof/evidence.go", anchor: "on, onHeads := ", code: "r := *head.Record; r.Fork = false; head.Record = &r",
	},
	{
		name: "nothing-is-needed", breaks: onlyTested, story: story{folder: "tools/"}, reuse: true,
		file: "proof/checklist.go", anchor: "proof, proved := e.Find(", code: "item.Standing = Unneeded; continue",
	},

	// The rest break the gate.
	{
		name: "intents-ignore-the-inbox", breaks: stillWanted, story: story{regret: hold, moment: vouching}, protection: requiredChecks,
		file: "reconcile/journal/journal.go", anchor: "events, _ := store.Decode(waiting)", code: "return false",
	},
	{
		name: "pushes-ignore-the-inbox", breaks: stillRunning, story: story{regret: dequeue, moment: building},
		file: "inbox/stops.go", anchor: "return slices.ContainsFunc(in.Fresh(events)",
		code: "if c.State == queue.CandidateRunning { return false }",
	},
	{
		name: "a-waiting-freeze-is-no-stop", breaks: stillWanted, story: story{regret: freezeAside, moment: vouching}, protection: requiredChecks,
		file: "inbox/stops.go", anchor: "if role >= queue.RoleMaintain &&", code: "role = min(role, queue.RoleWrite)",
	},
	{
		name: "a-waiting-retarget-is-no-stop", breaks: stillWanted, story: story{regret: retarget, moment: vouching}, landing: "api", protection: requiredChecks,
		file: "inbox/stops.go", anchor: "if e.Actor.Is(in.facts.Bot) {", code: "if e.Kind == state.EventRetargeted { return false }",
	},
	{
		name: "merges-ignore-a-moved-base", breaks: onlyTested, story: story{regret: basePush, moment: vouching}, landing: "api", protection: requiredChecks,
		file: "inbox/stops.go", anchor: "if e.Actor.Is(in.facts.Bot) {", code: "if e.Kind == state.EventBranchPushed { return false }",
	},
	{
		name: "the-gate-ignores-a-freeze", breaks: stillWanted, story: story{regret: freezeAside, moment: moving}, landing: "api",
		file: "state/gate.go", anchor: "verdicts := b.verdicts(conditions)", code: "conditions.Frozen = false",
	},
	{
		name: "the-gate-ignores-a-hold", breaks: stillWanted, story: story{regret: hold, moment: moving}, landing: "api",
		file: "state/gate.go", anchor: "pr := b.Member(step.Member)", code: "if b.Pull(step.PR).HasLabel(queue.LabelHold) { continue }",
	},
	{
		name: "only-the-first-merge-is-gated", breaks: stillWanted, story: story{regret: blocker, moment: moving}, landing: "api",
		file: "state/gate.go", anchor: "chain := b.Chain(c)", code: "if c.Landing != nil && len(c.Landing.Merged) > 0 { return nil }",
	},
	{
		name: "landings-are-not-confirmed", breaks: stillWanted, story: story{regret: hold, moment: building}, lateComments: true,
		file: "state/gate.go", anchor: "if !c.Confirmed {", code: "c.Confirmed = true",
	},
	{
		name: "arrivals-are-forgotten", breaks: toldTooLate, story: story{regret: freeze, moment: moving},
		file: "state/late.go", anchor: "var late []queue.Number", code: "return nil",
	},
}
