package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A charter is how a repository is set up.
type charter struct {
	method, landing string
	protection      protection
	owners          bool
	// anyOwner lets owners approve without write access.
	anyOwner bool
	// deletion is who deletes a branch once it has merged: "the bot", "GitHub", or nobody.
	deletion string
	// actions has CI report as GitHub Actions does, and not by a commit status.
	actions bool
	// pattern names Actions' jobs with a *, and template shapes the messages so that no subject has a number.
	pattern, template bool
	// picks says that people ask for cherry-picks and reverts.
	picks bool
	// publishes gives one of its folders a destination.
	publishes bool
	// byReviews has reviews and requests admit, and not labels.
	byReviews bool
	// inherits has its rules stand in the organization's file.
	inherits bool
	// inputs gives it the checks of inputRules. With reuse a success stands for a run, and with asks CI skips what it may.
	inputs, reuse, asks bool
}

// A protection is what guards main. Admins are exempt, since the storm pushes as one.
type protection string

const (
	unprotected     protection = ""
	requiredChecks  protection = "required checks, ours among them"
	requiredReviews protection = "required checks and reviews" // which leaves only the merge API
	bypassedReviews protection = "a ruleset with reviews, which the App may bypass"
)

var methods = []string{"merge", "squash", "rebase"}

// nthCharter goes through every method and way of landing in turn, and draws the rest.
func nthCharter(n int, r *rand.Rand) charter {
	c := charter{
		method: methods[n%3], landing: []string{"fast-forward", "api"}[n%2],
		protection: pick(r, unprotected, unprotected, requiredChecks, requiredReviews, bypassedReviews),
		owners:     r.IntN(3) == 0, deletion: pick(r, "", "the bot", "GitHub"), actions: r.IntN(2) == 0, picks: r.IntN(2) == 0,
		byReviews: n%5 == 1 || *allByReviews, publishes: n%5 == 1 || n%5 == 2, inherits: n%7 < 3,
	}
	if c.protection == requiredReviews && c.landing != "api" {
		c.protection = bypassedReviews
	}
	if n >= 6 && r.IntN(3) == 0 {
		c.landing = "auto"
	}
	c.pattern, c.template = c.actions && r.IntN(2) == 0, r.IntN(2) == 0
	c.drawInputs(n)
	c.drawAnyOwner(n)
	return c
}

func (c charter) rules() string {
	checks, message := "queue: [ci]", ""
	if c.inputs {
		checks = fmt.Sprintf("%s, reuse: %t", inputRules, c.reuse)
	}
	if c.pattern {
		checks = `queue: ["ci*"], pull_request: [ci]`
	}
	if c.template {
		message = `subject: "{title}", body: "{description}\n\nApproved-by: {approvers}\n{trailers}"`
	}
	return fmt.Sprintf("checks: {%s}\nmerge: {method: %s, landing: %s, delete_branch: %t, message: {%s}}\n",
		checks, c.method, c.landing, c.deletion == "the bot", message)
}

// A project is a repository, and the people who work on it.
type project struct {
	*trial
	charter
	repo string
	// root is where main and the release branch part.
	root string
	// noticeboard is a pull request that nobody approves, and so is in no candidate.
	noticeboard *pull
	// freezing is held by whoever has frozen it, since one /unfreeze ends every freeze.
	freezing sync.Mutex
	// progress is called whenever a pull request is finished.
	progress func()
}

func (tr *trial) found(c charter) *project {
	tr.mu.Lock()
	p := &project{trial: tr, charter: c, repo: fmt.Sprint("acme/project-", tr.founded)}
	tr.founded++
	tr.mu.Unlock()

	if c.inherits {
		tr.organization.adopt(p.repo, c.rules())
	} else {
		tr.addRepository(p.repo, c.rules())
	}
	if c.byReviews {
		tr.admitByReviews(p.repo)
	}
	if c.owners {
		tr.commit(p.repo, sandbox.Change{Files: ownersFiles})
	}
	if c.publishes {
		p.publish()
	}
	if c.anyOwner {
		tr.letLodgerOwn(p.repo)
	}
	p.root = tr.commit(p.repo, sandbox.Change{Files: files{"hotfix": "none\n"}})
	tr.commit(p.repo, sandbox.Change{Branch: release, Files: files{"version": "1\n"}})
	tr.api("admin", "PATCH", "/repos/"+p.repo, map[string]bool{"delete_branch_on_merge": c.deletion == "GitHub"}, nil)
	tr.api("outsider", "POST", "/repos/"+p.repo+"/forks", nil, nil)
	p.protect()
	p.noticeboard = tr.open(p.repo, "notices")

	tr.tally.add("repositories: all")
	for what, drawn := range map[string]bool{
		"with " + string(c.protection): c.protection != unprotected, "with OWNERS": c.owners, "with Actions": c.actions, "where reviews admit": c.byReviews,
		"with a pattern for checks": c.pattern, "with a template for messages": c.template,
		"whose branches are deleted by " + c.deletion: c.deletion != "",
		"that publish a folder":                       c.publishes,
		"with the organization's rules":               c.inherits,
		"with an owner without write access":          c.anyOwner,
		"with inputs":                                 c.inputs, "with inputs and reuse": c.reuse, "with inputs, whose CI asks": c.asks,
	} {
		if drawn {
			tr.tally.add("repositories: " + what)
		}
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.active[p.repo] = p
	return p
}

func (p *project) protect() {
	const classic = `{"required_status_checks": {"strict": false, "contexts": ["ci", "Submit Queue"]},
		"required_pull_request_reviews": %s, "enforce_admins": false, "restrictions": null}`
	const ruleset = `{"name": "reviews", "target": "branch", "enforcement": "active",
		"bypass_actors": [{"actor_id": %d, "actor_type": "Integration", "bypass_mode": "always"}, {"actor_type": "OrganizationAdmin", "bypass_mode": "always"}],
		"conditions": {"ref_name": {"include": ["refs/heads/main"], "exclude": []}},
		"rules": [{"type": "pull_request", "parameters": {"required_approving_review_count": 1, "require_code_owner_review": false,
			"required_review_thread_resolution": false, "dismiss_stale_reviews_on_push": false, "require_last_push_approval": false}}]}`
	set := func(method, path, format string, arg any) {
		p.api("admin", method, "/repos/"+p.repo+path, json.RawMessage(fmt.Sprintf(format, arg)), nil)
	}
	switch p.protection {
	case requiredChecks:
		set("PUT", "/branches/main/protection", classic, "null")
	case requiredReviews:
		set("PUT", "/branches/main/protection", classic, `{"required_approving_review_count": 1}`)
	case bypassedReviews:
		set("POST", "/rulesets", ruleset, p.AppID())
	}
}

// run plays stories, and sees each to its end. It gives up when none has ended for a long time,
// which a slow machine alone does not bring about.
func (p *project) run(size scale, r *rand.Rand, stories func(*rand.Rand, charter) story) {
	ctx, giveUp := context.WithCancel(p.t.Context())
	defer giveUp()
	watchdog := time.AfterFunc(*stall, giveUp)
	defer watchdog.Stop()
	p.progress = func() { watchdog.Reset(*stall) }
	var people errgroup.Group
	people.SetLimit(size.atOnce)
	for i := 0; i < size.stories && ctx.Err() == nil; i++ {
		s, own := stories(r, p.charter), rand.New(rand.NewPCG(r.Uint64(), 0))
		people.Go(func() error {
			if ctx.Err() != nil { // it waited for the place of one that got stuck
				return ctx.Err()
			}
			var stack sync.WaitGroup
			for _, c := range p.stage(ctx, s, fmt.Sprint("change-", i), own) {
				stack.Go(c.perform)
			}
			stack.Wait()
			return nil
		})
	}
	_ = people.Wait() // each has told its own
}

// verdict gives the bot some time to finish its writes, and returns what is wrong after that.
func (p *project) verdict(grace time.Duration) report {
	deadline := time.Now().Add(grace)
	for wait := 500 * time.Millisecond; ; wait = min(2*wait, 8*time.Second) {
		time.Sleep(wait)
		r := p.auditor.audit(p.repo)
		if p.publishes {
			p.auditPublishing(&r)
		}
		if len(r.violations) == 0 || time.Now().After(deadline) {
			return r
		}
	}
}

func (p *project) wantNoViolation() {
	p.t.Helper()
	r := p.verdict(*stall / 3)
	for _, what := range r.seen {
		p.tally.add(what)
	}
	for _, v := range r.violations {
		p.tally.add("violations: " + string(v.rule))
	}
	if len(r.violations) > 0 {
		p.t.Errorf("with %+v:\n%s", p.charter, r)
		p.keepEvidence()
	}
}

// keepEvidence saves the chronicle and the git repository.
func (p *project) keepEvidence() {
	name := evidence(p.t, path.Base(p.repo))
	if err := os.WriteFile(name+".txt", []byte(p.auditor.chronicle(p.repo).whole().String()), 0o600); err != nil {
		p.t.Error(err)
	}
	_ = os.RemoveAll(name + ".git")
	_ = os.CopyFS(name+".git", os.DirFS(p.GitDir(p.repo))) // files may come and go as it works
}

// retire archives the repository, so that the server spends nothing more on it.
func (p *project) retire() {
	p.mu.Lock()
	delete(p.active, p.repo)
	p.mu.Unlock()
	p.api("admin", "PATCH", "/repos/"+p.repo, map[string]bool{"archived": true}, nil)
	p.auditor.forget(p.repo)
	if p.publishes {
		p.api("admin", "PATCH", "/repos/"+p.destination(), map[string]bool{"archived": true}, nil)
		p.auditor.forget(p.destination())
	}
	if p.inherits {
		p.organization.forget(p.repo)
	}
}
