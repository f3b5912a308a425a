package view

import (
	"context"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Summary is a queue's depth, state and throughput.
type Summary struct {
	Branch queue.Branch   `json:"branch"`
	Health message.Health `json:"state"`
	// Depth counts the queued pull requests, those being tested and those that wait for a rival included.
	Depth    int `json:"depth"`
	Testing  int `json:"testing_count"`
	NotReady int `json:"not_ready_count"`
	// Approved counts those among NotReady that lack no approval.
	Approved int `json:"approved_not_ready_count"`
	// The rest is about the last 24 hours. MergedByHour has the oldest first.
	Merged       int     `json:"merged_last_day"`
	MergedByHour []int   `json:"merged_by_hour"`
	MedianWait   Seconds `json:"median_wait_seconds"`
}

// Caveat is what must be said beside the state, or "".
func (s Summary) Caveat() string { return message.ApprovedNotReady(s.Approved) }

// Summary sums up one queue.
func (s *Source) Summary(ctx context.Context, branch queue.Branch) (Summary, error) {
	return s.summary(ctx, s.scene(branch), s.outline.Open[branch])
}

func (s *Source) summary(ctx context.Context, scene message.Scene, open map[state.Stage]int) (Summary, error) {
	const hours = 24
	q, since := scene.Queue, s.now.Add(-hours*time.Hour)
	merges, err := s.reader.Store.Spans(ctx, s.series(q.Branch, state.MomentMerged, since))
	if err != nil {
		return Summary{}, err
	}
	sum := Summary{
		Branch: q.Branch, Health: scene.Health(), Merged: len(merges),
		Depth:    scene.Ready + q.BehindRivals,
		Testing:  open[state.StageTesting],
		NotReady: open[state.StageWaiting] + open[state.StageEjected] - q.BehindRivals,
		Approved: q.ApprovedNotReady,
	}
	sum.MedianWait, _ = percentiles(merges)
	for _, hour := range bin(merges, since, time.Hour, hours) {
		sum.MergedByHour = append(sum.MergedByHour, len(hour))
	}
	return sum, nil
}

// Overview is a page of repositories.
type Overview struct {
	Banners      []message.Reason `json:"banners"`
	Repositories []Listing        `json:"repositories"`
	NextPage     int              `json:"next_page,omitempty"`
}

// Listing is a repository with its queues.
type Listing struct {
	Repository
	Queues []Summary `json:"queues"`
}

// Overview lists those of the repositories that are on the page.
func (r Reader) Overview(ctx context.Context, repos []queue.Repository, page Page) (Overview, error) {
	overview := Overview{Banners: r.Banners(), Repositories: []Listing{}, NextPage: page.Next(len(repos))}
	from, to := page.Bounds(len(repos))
	for _, repo := range repos[from:to] {
		source, err := r.Open(ctx, repo.ID, queue.RoleRead)
		if err != nil {
			return Overview{}, err
		}
		listing := Listing{Repository: source.Repository(), Queues: []Summary{}}
		for _, branch := range source.Branches() {
			summary, err := source.Summary(ctx, branch)
			if err != nil {
				return Overview{}, err
			}
			listing.Queues = append(listing.Queues, summary)
		}
		overview.Repositories = append(overview.Repositories, listing)
	}
	return overview, nil
}
