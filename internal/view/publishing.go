package view

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Publishing is how the folders that a repository publishes stand, in the order of its rules.
type Publishing struct {
	Repository   Repository    `json:"repository"`
	Destinations []Destination `json:"destinations"`
}

// Destination is a repository that a folder is published to.
type Destination struct {
	Path  string             `json:"path"`
	To    string             `json:"to"`
	URL   string             `json:"url"`
	State state.PublishState `json:"state"`
	// Lag is the time since BehindSince, from when on the source has had something that may not be published.
	Lag         float64           `json:"lag_seconds"`
	BehindSince time.Time         `json:"behind_since,omitzero"`
	PublishedAt time.Time         `json:"published_at,omitzero"`
	Branches    []PublishedBranch `json:"branches"`
	Reasons     []message.Reason  `json:"reasons"`
}

// PublishedBranch is how far a branch has been published.
type PublishedBranch struct {
	Branch    queue.Branch `json:"branch"`
	Source    queue.SHA    `json:"source"`
	Published queue.SHA    `json:"published"`
}

// Publishes reports whether the rules publish any folder.
func (s *Source) Publishes() bool { return len(s.rules.Publications()) > 0 }

// Publishing lists the destinations.
func (s *Source) Publishing(ctx context.Context) (Publishing, error) {
	record, err := s.reader.Store.Publishing(ctx, s.outline.Repository.ID)
	if err != nil {
		return Publishing{}, err
	}
	all := Publishing{Repository: s.Repository(), Destinations: []Destination{}}
	for _, rule := range s.rules.Publications() {
		all.Destinations = append(all.Destinations, s.destination(record.Of(rule)))
	}
	return all, nil
}

func (s *Source) destination(d *state.Destination) Destination {
	shown := Destination{
		Path: d.Path, To: d.To, URL: strings.TrimRight(s.reader.GitHubURL, "/") + "/" + d.To, State: d.State(),
		BehindSince: d.Behind.UTC(), PublishedAt: d.Pushed.UTC(), Branches: []PublishedBranch{}, Reasons: []message.Reason{},
	}
	if !d.Behind.IsZero() {
		shown.Lag = max(0, s.now.Sub(d.Behind).Seconds())
	}
	for _, b := range d.Branches {
		if b.Published != "" {
			shown.Branches = append(shown.Branches, PublishedBranch{b.Branch, b.Source, b.Published})
		}
	}
	slices.SortFunc(shown.Branches, func(a, b PublishedBranch) int { return cmp.Compare(a.Branch, b.Branch) })
	for _, problem := range d.Problems {
		if problem.Kind == state.PublishFault && s.role < queue.RoleWrite { // it may name the server's hosts and paths
			problem.Detail = ""
		}
		shown.Reasons = append(shown.Reasons, message.NotPublished(d, problem))
	}
	if shown.State == state.PublishCurrent {
		shown.Reasons = append(shown.Reasons, message.NothingToPublish(d)...)
	}
	return shown
}
