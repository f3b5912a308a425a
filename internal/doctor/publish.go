package doctor

import (
	"context"
	"errors"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/publish"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// checkPublishing asks of each destination what the server asks before a push.
func (e *exam) checkPublishing(ctx context.Context) error {
	if len(e.gate.Rules.Publish) == 0 {
		return nil
	}
	source, err := publish.ReadSource(ctx, e.app, e.repo.Repository())
	if err != nil {
		return err
	}
	for _, rule := range e.gate.Rules.Publish {
		_, err := source.Admit(ctx, rule)
		if problem, ok := errors.AsType[*state.PublishProblem](err); ok {
			reason := message.NotPublished(new(state.Publishing).Of(rule), *problem)
			e.add(Fail, reason.Text, "%s is not published to %s: %s", rule.Path, rule.To, reason.Brief)
		} else if err != nil {
			return err
		} else {
			e.add(OK, "", "%s consents to %s, and the App can reach it", rule.To, rule.Path)
		}
		if err := e.checkFolder(ctx, rule, source.DefaultBranch); err != nil {
			return err
		}
	}
	return nil
}

// checkFolder only warns, since the folder may be yet to come.
func (e *exam) checkFolder(ctx context.Context, rule config.Publication, defaultBranch queue.Branch) error {
	if !rule.Lists(string(e.branch()), string(defaultBranch)) {
		return nil
	}
	has, err := e.repo.HasFolder(ctx, e.tip, rule.Path)
	if err == nil && !has {
		e.add(Warn, message.NoFolderToPublish(e.branch(), rule.Path).Text, "%s has no folder %s", e.branch(), rule.Path)
	}
	return err
}
