package coretest

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/queue"
)

// This file has the situations that are a pull request's own. Its queue is idle, unless another is in it.

func situations() []situation {
	return slices.Concat(unapproved(), unadmitted(), unfit(), unprotected(), entangled(), ejected(), misconfigured(), voided(), delayed())
}

const plainRules = "checks: {queue: [ci]}\n"

func admitted(w *story) pr { return w.stranger("a").admit() }

// admittedWith opens a stranger's pull request with more to it than a file.
func admittedWith(d draft) func(*story) pr {
	d.files, d.author, d.fork = files{"a": "a\n"}, "outsider", true
	return func(w *story) pr { return w.propose(d).admit() }
}

// then reaches a situation by doing something to a pull request.
func then(first func(*story) pr, do func(pr)) func(*story) pr {
	return func(w *story) pr {
		p := first(w)
		w.later()
		do(p)
		return p
	}
}

func opened(w *story) pr    { return w.stranger("a") }
func byAWriter(w *story) pr { return w.open("a") }
func pushAFix(p pr)         { p.push(files{"a": "fixed\n", "bad": ""}) }
func rebase(p pr) {
	p.setHead(p.gh.commits.add("head", p.gh.branches["main"], files{"a": "rebased\n"}))
	passHead(p)
}
func passHead(p pr)   { p.status("ci", queue.CheckSucceeded) }
func finishRuns(p pr) { p.w.resumeCI() }
func unprotect(p pr)  { p.w.protect(queue.Protection{}) }

func setRules(text string) func(pr) { return func(p pr) { p.w.setRules(text) } }

func labelled(by queue.Login, labels ...string) func(pr) {
	return func(p pr) { p.label(by, labels...) }
}

func edited(change func(pr)) func(pr) { return func(p pr) { p.edit(func() { change(p) }) } }

var selfApproval = deeds{message.ActionRules: func(p pr) {
	p.w.setRules(plainRules + "allow_self_approval: true\n")
	p.say(p.Author, "/queue")
}}

func unapproved() []situation {
	const needs = "Not queued: needs "
	return []situation{
		{kind: "missing_label", name: "both", reach: opened, title: needs + "lgtm and approved\n"},
		{kind: "missing_label", name: "lgtm", reach: then(byAWriter, labelled("writer", "approved")), title: needs + "lgtm\n", says: "other than its author"},
		{kind: "missing_label", name: "approved", reach: then(byAWriter, labelled("reviewer", "lgtm")), title: needs + "approved\n"},
		{kind: "missing_label", name: "after a push", reach: then(admitted, pushAFix), title: needs, says: "A push ended"},
		{
			kind: "missing_label", name: "dequeued", reach: then(admitted, func(p pr) { p.say(p.Author, "/dequeue") }),
			title: needs, says: "It was dequeued. Someone with write access",
		},
		{kind: "missing_label", name: "its author's", reach: then(byAWriter, labelled("writer", "approved", "lgtm")), title: needs, deeds: selfApproval},
		{
			kind: "missing_label", name: "of a pick", rules: "cherry_picks: {require_approval: true}\nbranches: [main, next]", title: needs + "cherry-pick-approved\n",
			reach: func(w *story) pr {
				w.github.commit("next", files{"b": "b"})
				return admittedWith(draft{base: "next"})(w)
			},
		},
		{kind: "unbound_label", name: "a bot's", reach: then(opened, labelled("other[bot]", required...)), title: needs + "lgtm and approved from a person"},
		{
			kind: "self_approval", rules: "labels: {required: [ship]}", reach: then(byAWriter, labelled("writer", "ship")), title: needs + "a reviewer's approval",
			deeds: deeds{message.ActionRules: setRules(plainRules + "labels: {required: [ship]}\nallow_self_approval: true")},
		},
		{kind: "uncovered", files: files{"OWNERS": "approvers: [editor]"}, reach: admitted, title: needs + "approved from its owners", says: "Ask `editor`"},
		{
			kind: "uncovered", name: "with an owner who cannot approve", files: files{"OWNERS": "approvers: [departed, editor]"}, reach: admitted,
			title: needs, says: "Ask `editor`", never: "departed",
		},
		{
			kind: "uncovered", name: "with no owner who can", files: files{"OWNERS": "approvers: [departed]"}, reach: admitted, title: needs, never: "Ask ",
			deeds: deeds{
				message.ActionSettings: func(p pr) { p.gh.roles["departed"] = queue.RoleWrite; p.label("departed", "approved") },
				message.ActionRules:    func(p pr) { p.gh.commit("main", files{"OWNERS": "approvers: [reviewer]"}) },
			},
		},
		{
			kind: "uncovered", name: "with an owner who needs no write access", rules: anyOwner, files: files{"OWNERS": "approvers: [triager]"}, title: needs, says: "Ask `triager`",
			reach: func(w *story) pr { w.github.members = map[queue.Login]bool{"triager": true}; return admitted(w) },
		},
		{
			kind: "uncovered", name: "with an unreadable OWNERS", files: files{"OWNERS": "approvers: ["}, reach: admitted, title: needs,
			deeds: deeds{message.ActionRules: func(p pr) { p.gh.commit("main", files{"OWNERS": "approvers: [reviewer]"}) }},
		},
		{kind: "not_followed", reach: opened, title: needs, passes: func(p pr) { p.admit() }},
	}
}

func unadmitted() []situation {
	const needs = "Not queued: needs "
	reviewed := then(byAWriter, func(p pr) { p.approveBy("reviewer") })
	return []situation{
		{kind: "missing_review", rules: byReviews, reach: then(byAWriter, labelled("writer", requestLabel)), title: needs + "a review\n"},
		{kind: "missing_request", rules: byReviews, reach: reviewed, title: needs + "a request"},
		{
			kind: "missing_request", name: "with no label that asks", rules: "admission: {by: reviews}", reach: reviewed, title: needs + "a request",
			deeds: deeds{message.ActionRules: func(p pr) { p.w.setRules(plainRules + byReviews); p.label("writer", requestLabel) }},
		},
		{kind: "missing_owner", rules: byReviews, files: files{"OWNERS": "approvers: [editor]"}, reach: admitted, title: needs + "an owner's review"},
		{
			kind: "not_automatic", rules: byReviews, title: needs, passes: func(p pr) { p.admit() },
			reach: func(w *story) pr { return w.propose(draft{files: files{"a": "a"}, author: bumper}) },
		},
	}
}

func unfit() []situation {
	untested := admittedWith(draft{untested: true})
	report := func(is queue.CheckState) func(pr) { return func(p pr) { p.status("ci", is) } }
	mendHead := deeds{message.ActionPush: pushAFix, message.ActionRerun: passHead, message.ActionRules: setRules("checks: {queue: [ci], pull_request: []}")}
	invalid := func(kind queue.BlockerKind) func(*story) pr {
		return found(queue.Blocker{Kind: kind, Detail: "line 1"})
	}
	return []situation{
		{kind: "draft", reach: admittedWith(draft{isDraft: true}), title: "Not queued: it is a draft", deeds: deeds{message.ActionEdit: edited(func(p pr) { p.Draft = false })}},
		{
			kind: "work_in_progress", reach: admittedWith(draft{title: "WIP: a"}), title: "Not queued: work in progress",
			deeds: deeds{message.ActionEdit: edited(func(p pr) { p.Title = "a" })},
		},
		{
			kind: "milestone", rules: "milestone: {required: true, titles: [v1]}", reach: admitted, title: "Not queued: needs a milestone",
			deeds: deeds{message.ActionEdit: edited(func(p pr) { p.Milestone = "v1" })},
		},
		{kind: "hold", name: "a writer's", reach: then(admitted, labelled("reviewer", queue.LabelHold)), title: "Not queued: on hold", never: "Its author"},
		{kind: "hold", name: "its author's", reach: then(admitted, labelled("outsider", queue.LabelHold)), title: "Not queued: on hold"},
		{kind: "blocking_label", reach: then(admitted, labelled("reviewer", doNotMerge)), title: "Not queued: blocked by do-not-merge"},
		{
			kind: "blocking_label", name: "for a release note", rules: "release_notes: true", reach: admitted, title: "Not queued: blocked by",
			deeds: deeds{message.ActionEdit: edited(func(p pr) { p.Body = "```release-note\nFaster.\n```" })},
		},
		{kind: "check_pending", reach: then(untested, report(queue.CheckPending)), title: "Not queued: waiting for ci\n", passes: passHead},
		{
			kind: "check_overdue", reach: then(untested, func(p pr) { p.status("ci", queue.CheckPending); p.w.wait(3 * time.Hour) }),
			title: "Not queued: ci is overdue", health: message.HealthBlocked, deeds: mendHead,
		},
		{
			kind: "head_check_not_started", reach: then(untested, func(p pr) { p.w.wait(10 * time.Minute) }),
			title: "Not queued: set-up fault", health: message.HealthBlocked, deeds: mendHead,
		},
		{kind: "check_failed", name: "outside Actions", reach: then(untested, report(queue.CheckFailed)), title: "Not queued: ci failed", never: "/retest", deeds: mendHead},
		{
			kind: "check_failed", name: "in Actions", title: "Not queued: ci failed", deeds: mendHead,
			reach: then(untested, func(p pr) { p.status("ci", queue.CheckFailed); p.gh.ci.checks[p.Head][0].Event = "pull_request" }),
		},
		{
			kind: "conflict", reach: then(admitted, func(p pr) { p.gh.commit("main", files{"a": "theirs"}) }),
			title: "Not queued: needs a rebase", deeds: deeds{message.ActionPush: rebase},
		},
		{kind: "invalid_rules", name: "in its change", reach: invalid(queue.BlockedRulesFile), title: "Not queued: it breaks the rules file", deeds: mendHead},
		{kind: "invalid_owners", reach: invalid(queue.BlockedOwnersFile), title: "Not queued: it breaks an OWNERS file", deeds: mendHead},
		{kind: "already_in_branch", reach: then(opened, func(p pr) { p.setHead(p.gh.branches["main"]) }), title: "Not queued: needs lgtm and approved; already in the branch"},
		{
			kind: "head_unread", reach: then(admitted, func(p pr) { p.unreadable = true; p.edit(func() {}); p.w.wait(time.Second); p.w.server.running = false }),
			title: "Not queued: it cannot be read", health: message.HealthBlocked,
			passes: func(p pr) { p.unreadable, p.w.server.running = false, true; p.w.wait(2 * time.Minute) },
		},
	}
}

// found reaches a situation in which git finds fault with an approved head.
func found(blocker queue.Blocker) func(*story) pr {
	return func(w *story) pr {
		p := w.stranger("a")
		w.github.findings[p.Head] = blocker
		return p.admit()
	}
}

// under reaches a situation on a protected branch, with what GitHub says of the pull request.
func under(protection queue.Protection, vetting queue.Vetting) func(*story) pr {
	return func(w *story) pr {
		w.github.protection = protection
		p := w.stranger("a")
		p.vetting = vetting
		return p.admit()
	}
}

func unprotected() []situation {
	wanting := queue.Vetting{Decision: queue.DecisionWanting}
	satisfy := func(p pr) { p.vetting = queue.Vetting{Decision: queue.DecisionApproved}; p.approveBy("editor") }
	vetted := deeds{message.ActionReview: satisfy, message.ActionEdit: satisfy, message.ActionPush: func(p pr) { satisfy(p); pushAFix(p) }}
	return []situation{
		{kind: "reviews", reach: under(queue.Protection{Reviews: 1}, queue.Vetting{}), title: "Not queued: needs a review"},
		{kind: "last_push_review", reach: under(queue.Protection{LastPush: true}, queue.Vetting{}), title: "Not queued: needs a review of the last push"},
		{kind: "review_decision", reach: under(queue.Protection{PullRequest: true}, wanting), title: "Not queued: needs a review", deeds: vetted},
		{kind: "code_owners", reach: under(queue.Protection{CodeOwners: true}, wanting), title: "Not queued: needs a code owner's review", deeds: vetted},
		{kind: "conversations", reach: under(queue.Protection{Conversations: true}, queue.Vetting{Unresolved: 2}), title: "Not queued: unresolved", deeds: vetted},
		{kind: "unsigned", reach: under(queue.Protection{Signatures: true}, queue.Vetting{Unsigned: []queue.SHA{"abc"}}), title: "Not queued: unsigned", deeds: vetted},
		{
			kind: "changes_requested", rules: byReviews, reach: then(admitted, func(p pr) { p.review("editor", queue.ReviewChangesRequested, "") }),
			title: "Not queued: changes requested", deeds: deeds{message.ActionDismiss: func(p pr) { p.dismiss("editor") }},
		},
		{
			kind: "method_labels", reach: then(admitted, labelled("writer", "queue/merge-method-squash", "queue/merge-method-rebase")),
			title: "Not queued: two merge methods", deeds: deeds{message.ActionEdit: func(p pr) { p.unlabel("writer", "queue/merge-method-rebase") }},
		},
		{
			kind: "override_refused", rules: "merge: {method: squash}", title: "Not queued: protection ignores the override",
			reach: then(under(queue.Protection{Checks: []queue.RequiredCheck{{Name: "ci"}}}, queue.Vetting{}), func(p pr) {
				p.status("ci", queue.CheckFailed)
				p.w.later()
				p.say("admin", "/override ci")
			}),
			deeds: deeds{message.ActionPush: pushAFix, message.ActionSettings: unprotect},
		},
	}
}

func entangled() []situation {
	dropLine := deeds{message.ActionEdit: edited(func(p pr) { p.Body = "" })}
	// second reaches a situation that is about a second pull request, opened after the first is queued.
	second := func(d func(first pr) draft) func(*story) pr {
		return func(w *story) pr { return w.propose(d(w.open("first").admit())).admit() }
	}
	const moving = message.HealthMoving
	return []situation{
		{
			kind: "stacked", title: "Not queued: waiting for #1\n", health: moving, never: "depends on", passes: finishRuns,
			reach: second(func(first pr) draft {
				first.gh.branches[first.HeadBranch] = first.gh.commits[first.Head]
				return draft{files: files{"b": "b"}, base: first.HeadBranch, body: "Depends-On: #1"}
			}),
		},
		{
			kind: "dependency", title: "Not queued: waiting for #1\n", health: moving, passes: finishRuns,
			reach: second(func(pr) draft { return draft{files: files{"b": "b"}, body: "Depends-On: #1"} }),
		},
		{
			kind: "contains_other", title: "Not queued: waiting for #1\n", health: moving, passes: finishRuns,
			reach: second(func(first pr) draft { return draft{files: files{"b": "b"}, on: first.gh.commits[first.Head]} }),
		},
		{
			kind: "conflicts_with_queued", title: "Queued: waiting for #1\n", health: moving, never: "not in the queue",
			reach:  then(second(func(pr) draft { return draft{files: files{"first": "mine"}} }), func(p pr) { p.w.startRuns(); p.w.wait(10 * time.Minute) }),
			passes: func(p pr) { p.gh.pull(1).setState("writer", queue.PullClosed) },
		},
		{kind: "dead_dependency", reach: admittedWith(draft{body: "Depends-On: #99"}), title: "Not queued: a dependency cannot merge", deeds: dropLine},
		{kind: "dead_dependency", name: "elsewhere", reach: admittedWith(draft{body: "Depends-On: a/b#9"}), title: "Not queued: a dependency cannot be", deeds: dropLine},
		{kind: "dependency_cycle", reach: admittedWith(draft{body: "Depends-On: #1"}), title: "Not queued: dependency cycle", deeds: dropLine},
	}
}

func ejected() []situation {
	const rebased = "merge: {method: rebase}"
	byGit := func(kind queue.BlockerKind) func(*story) pr {
		return found(queue.Blocker{Kind: kind, Names: []string{"a"}})
	}
	push := deeds{message.ActionPush: rebase}
	// failing has each run of the pull request end so, and then has CI mended.
	failing := func(result queue.CheckState) func(*story) pr {
		return func(w *story) pr {
			healthy := w.ci.take
			w.ci.take = func(r *run) {
				if r.files.has("a") {
					w.ci.report(r.sha, "ci", result)
				} else {
					w.ci.finish(r, queue.CheckSucceeded)
				}
			}
			p := admitted(w)
			w.wait(24 * time.Hour)
			w.ci.take = healthy
			return p
		}
	}
	return []situation{
		{kind: "ejected_failed", reach: failing(queue.CheckFailed), title: "Ejected: ci failed", deeds: push},
		{kind: "ejected_failed", name: "by a timeout", reach: failing(queue.CheckPending), title: "Ejected: ci timed out", never: "failed", deeds: push},
		{kind: "ejected_method", rules: rebased, reach: byGit(queue.EjectedMethod), title: "Ejected: it cannot be rebased", deeds: push},
		{kind: "ejected_rebase", rules: rebased, reach: byGit(queue.EjectedRebase), title: "Ejected: it cannot be rebased", deeds: push},
		{kind: "ejected_criss_cross", reach: byGit(queue.EjectedCrissCross), title: "Ejected: its diff is ambiguous", deeds: push},
		{kind: "ejected_renames", reach: byGit(queue.EjectedRenames), title: "Ejected: GitHub cannot merge it", deeds: push},
		{kind: "already_in_branch", name: "as a copy", rules: rebased, reach: byGit(queue.BlockedContained), title: "Ejected: already in the branch"},
		{
			kind: "ejected_refused", rules: "merge: {method: squash}", title: "Ejected: GitHub refused the merge",
			reach: then(admitted, func(p pr) { p.gh.mergeRefusal = errUnmergeable; p.w.resumeCI() }),
			deeds: deeds{message.ActionSettings: func(p pr) { p.gh.mergeRefusal = nil }},
		},
	}
}
