package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/publish"
	"github.com/submit-queue/submit-queue/internal/state"
)

// checkPublishing asks of each destination what the server asks before a push.
func (e branchExam) checkPublishing(ctx context.Context) error {
	if len(e.gate.Rules.Publish) == 0 {
		return nil
	}
	source, err := publish.ReadSource(ctx, e.app, e.repo.Repository())
	if err != nil {
		return err
	}
	for _, rule := range e.gate.Rules.Publish {
		if err := e.checkPublication(ctx, source, rule); err != nil {
			return err
		}
	}
	return nil
}

func (e branchExam) checkPublication(ctx context.Context, source publish.Source, rule config.Publication) error {
	destination, err := source.Admit(ctx, rule)
	if problem, ok := errors.AsType[*state.PublishProblem](err); ok {
		reason := message.NotPublished(new(state.Publishing).Of(rule), *problem)
		e.add(Fail, reason.Text, "%s is not published to %s: %s", rule.Path, rule.To, reason.Brief)
		return nil
	} else if err != nil {
		return err
	}
	e.add(OK, "", "%s consents to %s, and the App can reach it", rule.To, rule.Path)
	if !rule.Lists(string(e.branch), string(source.DefaultBranch)) {
		return nil
	}
	has, err := e.repo.HasFolder(ctx, e.tip, rule.Path)
	if err != nil {
		return err
	}
	if !has { // it may be yet to come
		e.add(Warn, message.NoFolderToPublish(e.branch, rule.Path).Text, "%s has no folder %s", e.branch, rule.Path)
	}
	return e.checkPushable(ctx, destination)
}

// checkPushable only warns, since GitHub does not tell of every bypass.
func (e branchExam) checkPushable(ctx context.Context, destination *github.Repo) error {
	p, err := destination.Protection(ctx, e.branch)
	if errors.Is(err, github.ErrNotFound) { // nothing is published yet
		return nil
	} else if err != nil {
		return err
	}
	rules := slices.Clone(p.Barred)
	for rule, holds := range map[string]bool{
		"a lock":                 p.Locked,
		"required checks":        len(p.Checks) > 0,
		"required pull requests": p.PullRequest && !p.BypassPullRequest,
		"required signatures":    p.Signatures,
	} {
		if holds {
			rules = append(rules, rule)
		}
	}
	if slices.Sort(rules); len(rules) > 0 {
		e.add(Warn, "Take the rule off that branch, or make sure that the App is on its bypass list.",
			"%s of %s may refuse the App's pushes because of %s", e.branch, destination.Repository().FullName(), strings.Join(rules, "; "))
	}
	return nil
}
