package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

const topicPrefix = "published-from-"

// Topic is the topic by which a destination consents to a source. An id outlives a rename, and
// does not pass to a new repository of the same name.
func Topic(source queue.RepoID) string { return fmt.Sprint(topicPrefix, source) }

// Source is a repository that publishes, as it was when it was read.
type Source struct {
	github.Profile
	app *github.App
	// upstream holds the source itself, and all that may publish into it, directly or through others.
	upstream []queue.RepoID
}

// ReadSource reads what publishing from a repository depends on.
func ReadSource(ctx context.Context, app *github.App, r queue.Repository) (Source, error) {
	profile, err := app.Profile(ctx, r.Installation, r.Owner, r.Name)
	if err == nil && profile.ID != r.ID {
		err = github.ErrMoved
	}
	var others []github.Profile
	if err == nil && slices.ContainsFunc(profile.Topics, func(topic string) bool { return strings.HasPrefix(topic, topicPrefix) }) {
		others, err = app.Profiles(ctx, r.Installation)
	}
	if err != nil {
		return Source{}, fmt.Errorf("read %s: %w", r.FullName(), err)
	}
	return Source{Profile: profile, app: app, upstream: upstreamOf(profile, others)}, nil
}

// upstreamOf follows the consents back from a repository. It goes by those and not by rules, since
// nothing is published without one.
func upstreamOf(start github.Profile, all []github.Profile) []queue.RepoID {
	found := []queue.RepoID{start.ID}
	for next := []github.Profile{start}; len(next) > 0; next = next[1:] {
		for _, other := range all {
			if slices.Contains(next[0].Topics, Topic(other.ID)) && !slices.Contains(found, other.ID) {
				found, next = append(found, other.ID), append(next, other)
			}
		}
	}
	return found
}

// Admit reads a rule's destination, and returns it with a token that opens no other repository.
// If nothing may be published there, the error is a [*state.PublishProblem].
func (s Source) Admit(ctx context.Context, rule config.Publication) (*github.Repo, error) {
	owner, name, _ := strings.Cut(rule.To, "/")
	if !s.Owner.Is(queue.Login(owner)) {
		return nil, &state.PublishProblem{Kind: state.PublishOtherOwner}
	}
	var repo *github.Repo
	destination, err := s.app.Profile(ctx, s.Installation, s.Owner, name)
	if err == nil {
		if problem := s.objection(destination, rule); problem != nil {
			return nil, problem
		}
		repo, err = s.app.Alone(ctx, destination.Repository)
	}
	switch {
	case errors.Is(err, github.ErrNotFound):
		return nil, &state.PublishProblem{Kind: state.PublishNoAccess}
	case errors.Is(err, github.ErrMoved):
		return nil, &state.PublishProblem{Kind: state.PublishRenamed}
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", rule.To, err)
	default:
		return repo, nil
	}
}

func (s Source) objection(destination github.Profile, rule config.Publication) *state.PublishProblem {
	switch {
	case slices.Contains(s.upstream, destination.ID):
		return &state.PublishProblem{Kind: state.PublishCycle, Detail: Topic(destination.ID)}
	case !slices.Contains(destination.Topics, Topic(s.ID)):
		return &state.PublishProblem{Kind: state.PublishNoConsent, Detail: Topic(s.ID)}
	case destination.Audience > s.Audience && !rule.AllowPublic:
		return &state.PublishProblem{Kind: state.PublishWider}
	case destination.Archived:
		return &state.PublishProblem{Kind: state.PublishArchived}
	default:
		return nil
	}
}
