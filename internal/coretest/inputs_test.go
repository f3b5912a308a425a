package coretest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/proof"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// This file has all of a history whose checks have inputs. A file's last digit says which read it.

const inputRules = `checks:
  queue: [ci, api, web]
  pull_request: [ci]
  reuse: %t
  inputs: {ci: ["good*[0-3]", hotfix], api: ["good*[4-6]", "bad*[0-4]", left*, right*], web: ["good*[6-8]", "bad*[5-9]"]}
  inert: ["good*9"]
`

var inputChecks = []string{"ci", "api", "web"}

// readBy is inputRules, said again by hand.
func (f files) readBy(check string) files {
	read := maps.Clone(f)
	maps.DeleteFunc(read, func(name, _ string) bool {
		switch kind, digit := strings.TrimRight(name, "0123456789"), name[len(name)-1:]; kind {
		case "good":
			return !strings.Contains(map[string]string{"ci": "0123", "api": "456", "web": "678"}[check], digit)
		case "bad":
			return !strings.Contains(map[string]string{"api": "01234", "web": "56789"}[check], digit)
		case "left", "right":
			return check != "api"
		default:
			return name == "hotfix" && check != "ci"
		}
	})
	return read
}

func (r *run) toldToSkip(check string) bool {
	return strings.Contains(string(r.branch), "--skip-"+check+"--")
}

// testEach has each check end in its own time. Half of the runs do not ask what they can skip.
func (c *chance) testEach(r *run) {
	if !strings.HasPrefix(string(r.branch), state.CandidatePrefix) {
		r.result = queue.CheckSkipped
		return
	}
	asks := c.odds(0.5)
	for _, check := range inputChecks {
		sound := r.files.readBy(check).sound()
		result := passIf(asks && r.toldToSkip(check) || sound && !c.odds(c.flaky/3))
		if c.now.Before(c.outageEnds) {
			result = c.outage
		}
		if result == "" {
			continue
		}
		c.ci.report(r.sha, check, queue.CheckPending)
		c.after(time.Minute+c.upTo(2*time.Minute), func() {
			if r.cancelled {
				return
			}
			c.tell("%s on %s: %s", check, r.commit, result)
			c.ci.report(r.sha, check, result)
			if r.result != queue.CheckFailed {
				r.result = result
			}
			r.flaked = r.flaked || sound && result == queue.CheckFailed
		})
	}
}

// proved reports whether each check reads on a candidate what it does on the tip, or has passed on the same.
func (a *auditor) proved(candidate, tip *commit) bool {
	return !slices.ContainsFunc(inputChecks, func(check string) bool {
		read := candidate.files.readBy(check)
		for sha, checks := range a.github.ci.checks {
			passed := slices.ContainsFunc(checks, func(c queue.Check) bool { return c.Name == check && c.State == queue.CheckSucceeded })
			if passed && maps.Equal(read, a.github.commits[sha].files.readBy(check)) && a.didItsWork(sha, check) {
				return false
			}
		}
		return !maps.Equal(read, tip.files.readBy(check))
	})
}

func (a *auditor) didItsWork(sha queue.SHA, check string) bool {
	if r := a.github.ci.run(sha); r != nil {
		return !r.toldToSkip(check)
	}
	return !slices.ContainsFunc(a.github.pulls, func(p *pull) bool { return p.Fork && p.Head == sha })
}

// The rest is internal/reconcile/inspect's part.

func (p *pass) fingerprints(scope *proof.Scope, sha queue.SHA) (all []proof.Fingerprint) {
	for _, check := range scope.Checks {
		read := maps.Clone(p.gh.commits[sha].files)
		maps.DeleteFunc(read, func(name, _ string) bool { return !scope.Reads(check, name) })
		all = append(all, scope.Fingerprint(fmt.Sprint(read)))
	}
	return all
}

func (p *pass) checklist(b *state.Branch, c *state.Candidate, leaveOut []string) {
	scope := proof.ScopeOf(b.Conditions(p.now()))
	if scope == nil {
		return
	}
	var below [][]proof.Fingerprint
	for _, sha := range candidate.Below(b, c) {
		below = append(below, p.fingerprints(scope, sha))
	}
	candidate.SetChecklist(b, c, p.fingerprints(scope, c.Commit), below, leaveOut, p.now())
}

func (p *pass) ownRun(b *state.Branch, pr *state.Pull) {
	scope := proof.ScopeOf(b.Conditions(p.now()))
	if !scope.Reuses() || len(pr.Approvals) == 0 {
		return
	}
	pr.OwnRun = proof.OwnRun{Head: pr.Head, Base: pr.Base, Tip: b.Tip, Scope: scope.Key, Fingerprints: p.fingerprints(scope, pr.Head), Logged: pr.UpdatedAt}
	for c := p.gh.commits[b.Tip]; !p.gh.commits[pr.Head].contains(c); c = c.parent {
		for _, check := range scope.Touched(c.files.since(c.parent.files).names()) {
			pr.OwnRun.Fingerprints[slices.Index(scope.Checks, check)] = ""
		}
	}
	for _, a := range p.gh.pull(pr.Number).log {
		if a.Kind == queue.ActivityRetargeted {
			pr.OwnRun.Retargeted = a.At
		}
	}
}
