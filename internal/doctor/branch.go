package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/wildcard"
	"github.com/submit-queue/submit-queue/internal/workflow"
	"github.com/submit-queue/submit-queue/queue"
)

// target is the branch under examination.
type target struct {
	repo *github.Repo
	// mirror is nil where nothing is to be cloned.
	mirror *git.Mirror
	branch queue.Branch
	tip    queue.SHA
	gate   queue.Gate
	// excluded says that the repository has not opted in.
	excluded bool
}

func (t target) queueChecks() []string {
	var names []string
	for _, check := range t.gate.QueueChecks() {
		names = append(names, check.Name)
	}
	return slices.Compact(names)
}

// candidate is the name that a candidate for the branch would have.
func (t target) candidate() queue.Branch {
	return queue.Branch(fmt.Sprintf("%s/%s/1", candidateRoot, t.branch))
}

// awaitedOnPulls reports whether the rules want one of the queue's checks on each head too.
func (t target) awaitedOnPulls(check string) bool {
	named := t.gate.Rules.Checks.PullRequest
	return named == nil || slices.ContainsFunc(named, func(name string) bool { return wildcard.Overlap(name, check) })
}

// examineBranch goes through the topics that need a repository and its rules.
func examineBranch(ctx context.Context, r *reporter, app *github.App, t target, build bool) (err error) {
	r.begin("branch")
	if t.tip, err = t.repo.Tip(ctx, t.branch); errors.Is(err, github.ErrNotFound) {
		return r.stop("Push a commit to it, or examine another with --branch.", "there is no branch %s", t.branch)
	} else if err != nil {
		return err
	}
	if t.gate.Protection, err = t.repo.Protection(ctx, t.branch); err != nil {
		return err
	}
	e := branchExam{r, t, app}
	if err := r.run(ctx, step{"branch", e.checkBranch}, step{"checks", e.checkNames}, step{"candidates", e.checkCandidates}); err != nil {
		return err
	}

	r.begin("workflows")
	workflows, err := workflow.Fetch(ctx, t.repo, t.tip) // candidates inherit those of the branch
	if err != nil {
		return err
	}
	ci := ciExam{r, t, workflows}
	ci.checkWorkflows(build)
	steps := []step{
		{"inputs", ci.checkInputs},
		{"reviews", func(ctx context.Context) error { return e.checkReviews(ctx, workflows) }},
		{"other queues", e.checkRivals},
		{"publish", e.checkPublishing},
	}
	if build {
		steps = append(steps, step{"build", ci.build})
	}
	return r.run(ctx, steps...)
}

// branchExam examines what GitHub's settings let the App do with a branch.
type branchExam struct {
	*reporter
	target
	app *github.App
}

func (e branchExam) checkBranch(ctx context.Context) error {
	branch := e.branch

	// Ask the queue itself what would stop any pull request, so that the two cannot disagree.
	pull := &queue.Record{PullRequest: queue.PullRequest{Number: 1, State: queue.PullOpen, Base: branch}}
	verdict := e.gate.Assess([]*queue.Record{pull}, nil)[pull.Number]
	const bypass = "put the App on the rule's bypass list"
	for _, blocker := range verdict.Blockers {
		rules := strings.Join(blocker.Names, "; ")
		switch blocker.Kind {
		case queue.FaultUnknownRule:
			if len(e.gate.Protection.Unknown) > 0 { // else it is about the reviews of our made-up pull request
				e.add(Fail, "Grant what is missing, take the App off the ruleset's bypass list so that GitHub enforces the rule, or take the rule off this branch.", "the queue cannot evaluate %s", rules)
			}
		case queue.FaultBarred:
			e.add(Fail, "Take the rule off this branch, or "+bypass+".", "the App cannot move %s because of %s", branch, rules)
		case queue.FaultMethod:
			e.add(Fail, "Set merge.method to one that is allowed, or allow this one.", "%s does not allow the method %s", branch, verdict.Method)
		case queue.FaultSignatures:
			e.add(Fail, "Set merge.landing to auto and merge.method to merge or squash, so that GitHub signs.", "%s requires signatures, and these commits would have none", branch)
		case queue.FaultBypass:
			e.add(Fail, "Set merge.landing to auto, or "+bypass+".", "%s requires pull requests, so the App cannot fast-forward it", branch)
		}
	}
	if p := e.gate.Protection; p.Reviews == 0 && p.BypassReviews && (p.CodeOwners || p.LastPush) {
		e.add(Warn, "Require at least one approving review in that rule.",
			"%s asks for a review by code owners or of the last push but for no approvals; GitHub may then give no review decision, and a pull request without one does not merge", branch)
	}
	if e.gate.OneAtATime(verdict.Way) {
		e.add(Warn, `Turn off "up to date", which the queue makes needless, or `+bypass+".",
			"%s takes only pull requests that are up to date, so each must be updated by hand and lands alone", branch)
	}
	if err := e.checkBypasses(ctx); err != nil {
		return err
	}
	way := "by fast-forward"
	if verdict.Way == config.LandingAPI {
		way = "through the merge API"
	}
	e.pass("pull requests land on %s %s, with the method %s", branch, way, verdict.Method)
	return nil
}

// checkBypasses names the rulesets of which GitHub does not say whether the App may bypass them.
func (e branchExam) checkBypasses(ctx context.Context) error {
	rules, err := e.repo.Rules(ctx, e.branch)
	var rulesets []string
	for _, rule := range rules {
		if rule.Bypass == github.BypassUnknown && !slices.Contains(rulesets, rule.Ruleset) {
			rulesets = append(rulesets, rule.Ruleset)
		}
	}
	if rulesets != nil {
		e.add(Warn, "Keep the App off the bypass list of a ruleset with rules that only GitHub can evaluate. If it may bypass those that require pull requests, you can set merge.landing to fast-forward.",
			"GitHub does not say whether the App may bypass the rulesets %q, so the queue leaves it to GitHub to refuse", rulesets)
	}
	return err
}

func (e branchExam) checkNames(context.Context) error {
	names := e.queueChecks()
	if len(names) == 0 {
		e.add(Fail, `Run "submit-queue init", or name them under checks.queue in the rules file.`, "none is required, so nothing will merge")
	}
	for _, check := range e.gate.Protection.Checks {
		if strings.EqualFold(check.Name, queue.CheckName) && check.App != 0 && check.App != e.app.ID() {
			e.add(Fail, "Choose this App as its source in the branch's required checks.", "%s accepts %q only from App %d", e.branch, check.Name, check.App)
		}
	}
	e.pass("a candidate must pass %q", names)
	return nil
}

// candidateRoot holds every branch that we push.
const candidateRoot = "submit-queue"

// pushRules are the types of rule that can keep us from creating or deleting a candidate's branch.
var pushRules = map[string]Level{
	"creation": Fail, "deletion": Fail, "required_signatures": Fail, "workflows": Fail,
	"update": Warn, "pull_request": Warn, "required_status_checks": Warn, "required_deployments": Warn, "required_linear_history": Warn,
	"branch_name_pattern": Warn, "commit_message_pattern": Warn, "commit_author_email_pattern": Warn, "committer_email_pattern": Warn,
}

func (e branchExam) checkCandidates(ctx context.Context) error {
	for _, name := range []queue.Branch{candidateRoot, candidateRoot + "/" + e.branch} {
		if _, err := e.repo.Tip(ctx, name); err == nil {
			e.add(Fail, "Rename or delete it.", "git cannot keep the branch %s beside %s", name, e.candidate())
		} else if !errors.Is(err, github.ErrNotFound) {
			return err
		}
	}
	rules, err := e.repo.Rules(ctx, e.candidate())
	if err != nil {
		return err
	}
	for _, rule := range rules {
		if level, ok := pushRules[rule.Type]; ok && rule.Bypass != github.BypassAlways {
			if rule.Bypass == github.BypassUnknown { // it may be on the list already, which --build would show
				level = Warn
			}
			e.add(level, "Exclude submit-queue/**/* from that ruleset, or put the App on its bypass list.", "%s applies to candidates, which the App must push and delete", rule)
		}
	}
	e.pass("no ruleset stands in the way of submit-queue/**")
	return nil
}
