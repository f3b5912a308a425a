package doctor

import (
	"context"
	"errors"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/publish"
	"github.com/submit-queue/submit-queue/internal/state"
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
	}
	return nil
}
