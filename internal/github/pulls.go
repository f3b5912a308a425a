package github

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"

	"github.com/submit-queue/submit-queue/queue"
)

// pullEnd is the head or the base of a pull request.
type pullEnd struct {
	Ref   queue.Branch `json:"ref"`
	SHA   queue.SHA    `json:"sha"`
	Label string       `json:"label"`
	User  account      `json:"user"`
	Repo  struct {
		ID RepoID `json:"id"` // zero once a fork is deleted
	} `json:"repo"`
}

type pullJSON struct {
	Number    queue.Number    `json:"number"`
	State     queue.PullState `json:"state"`
	Title     string          `json:"title"`
	Body      string          `json:"body"`
	URL       string          `json:"html_url"`
	User      account         `json:"user"`
	Head      pullEnd         `json:"head"`
	Base      pullEnd         `json:"base"`
	Draft     bool            `json:"draft"`
	Stack     *struct{}       `json:"stack"`
	Labels    []named         `json:"labels"`
	Milestone struct {
		Title string `json:"title"`
	} `json:"milestone"`
	AutoMerge *struct {
		By account `json:"enabled_by"`
	} `json:"auto_merge"`
	Mergeable   *bool     `json:"mergeable"`
	MergeCommit queue.SHA `json:"merge_commit_sha"`
	MergedBy    account   `json:"merged_by"`
	MergedAt    time.Time `json:"merged_at"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
}

func (p pullJSON) pull() queue.PullRequest {
	pull := queue.PullRequest{
		Number: p.Number, State: p.State, Title: p.Title, Body: p.Body, URL: p.URL, Author: p.User.Login,
		Head: p.Head.SHA, HeadBranch: p.Head.Ref, HeadOwner: p.Head.User.Login, Base: p.Base.Ref,
		Fork: p.Head.Repo.ID != p.Base.Repo.ID, Draft: p.Draft, NativeStack: p.Stack != nil,
		Labels: names(p.Labels), Milestone: p.Milestone.Title, CreatedAt: p.CreatedAt, UpdatedAt: p.UpdatedAt,
	}
	if owner, _, ok := strings.Cut(p.Head.Label, ":"); ok && pull.HeadOwner == "" {
		pull.HeadOwner = queue.Login(owner)
	}
	if p.AutoMerge != nil {
		pull.AutoMergeBy = cmp.Or(p.AutoMerge.By.Login, "ghost") // GitHub's name for a deleted account
	}
	// Until it merges, merge_commit_sha is only a test merge.
	if !p.MergedAt.IsZero() {
		pull.State, pull.MergeCommit, pull.MergedBy = queue.PullMerged, p.MergeCommit, p.MergedBy.Login
	}
	return pull
}

// OpenPulls lists the open pull requests, oldest first. One can be missed if another closes
// between two pages, so only [Repo.Pull] proves that a pull request is no longer open.
func (r *Repo) OpenPulls(ctx context.Context) ([]queue.PullRequest, error) {
	// In this order a new pull request changes only the last page's ETag.
	return r.pulls(ctx, "state=open&sort=created&direction=asc")
}

// PullsFrom lists the pull requests, in any state, whose head is a branch of this repository.
// The newest comes first.
func (r *Repo) PullsFrom(ctx context.Context, head queue.Branch) ([]queue.PullRequest, error) {
	pulls, err := r.pulls(ctx, "state=all&head="+url.QueryEscape(string(r.repository.Owner)+":"+string(head)))
	// GitHub's filter goes by owner, who may have a fork too.
	return slices.DeleteFunc(pulls, func(p queue.PullRequest) bool { return p.Fork || p.HeadBranch != head }), err
}

// RecentPulls lists up to count pull requests into a branch, in any state, newest first.
func (r *Repo) RecentPulls(ctx context.Context, base queue.Branch, count int) ([]queue.PullRequest, error) {
	page, err := get[[]pullJSON](ctx, r.client, r.path("/pulls?state=all&base=%s&per_page=%d", url.QueryEscape(string(base)), count))
	return convert(page, pullJSON.pull), err
}

func (r *Repo) pulls(ctx context.Context, query string) ([]queue.PullRequest, error) {
	all, err := list[pullJSON](ctx, r.client, r.path("/pulls?%s", query))
	seen := map[queue.Number]bool{}
	all = slices.DeleteFunc(all, func(p pullJSON) bool { // pages shift as they are read
		repeated := seen[p.Number]
		seen[p.Number] = true
		return repeated
	})
	return convert(all, pullJSON.pull), err
}

// Pull reads one pull request.
func (r *Repo) Pull(ctx context.Context, n queue.Number) (queue.PullRequest, error) {
	pull, err := get[pullJSON](ctx, r.client, r.path("/pulls/%d", n))
	return pull.pull(), err
}

var activityKinds = map[string]queue.ActivityKind{
	"labeled":                         queue.ActivityLabeled,
	"unlabeled":                       queue.ActivityUnlabeled,
	"head_ref_force_pushed":           queue.ActivityForcePushed,
	"base_ref_changed":                queue.ActivityRetargeted,
	"automatic_base_change_succeeded": queue.ActivityRetargeted,
	"auto_merge_enabled":              queue.ActivityAutoMergeOn,
	"auto_squash_enabled":             queue.ActivityAutoMergeOn,
	"auto_rebase_enabled":             queue.ActivityAutoMergeOn,
	"auto_merge_disabled":             queue.ActivityAutoMergeOff,
}

// Activity lists what has happened to a pull request that bears on an approval, oldest first.
func (r *Repo) Activity(ctx context.Context, n queue.Number) ([]queue.Activity, error) {
	events, err := list[struct {
		Event string    `json:"event"`
		Actor account   `json:"actor"`
		Label named     `json:"label"`
		At    time.Time `json:"created_at"`
	}](ctx, r.client, r.path("/issues/%d/events", n))
	var activity []queue.Activity
	for _, e := range events {
		if kind, ok := activityKinds[e.Event]; ok {
			activity = append(activity, queue.Activity{Kind: kind, By: e.Actor.Login, Label: e.Label.Name, At: e.At})
		}
	}
	slices.SortStableFunc(activity, func(a, b queue.Activity) int { return a.At.Compare(b.At) })
	return activity, err
}

// UnsignedCommits lists the commits of a pull request that have no verified signature.
// GitHub shows only the first 250, so for a longer one the head is listed too.
func (r *Repo) UnsignedCommits(ctx context.Context, n queue.Number) ([]queue.SHA, error) {
	const shown = 250
	commits, err := list[struct {
		SHA    queue.SHA `json:"sha"`
		Commit struct {
			Verification struct {
				Verified bool `json:"verified"`
			} `json:"verification"`
		} `json:"commit"`
	}](ctx, r.client, r.path("/pulls/%d/commits", n))
	var unverified []queue.SHA
	for _, c := range commits {
		if !c.Commit.Verification.Verified {
			unverified = append(unverified, c.SHA)
		}
	}
	if len(commits) < shown {
		return unverified, err
	}
	pull, err := r.Pull(ctx, n)
	if err == nil && pull.Head != commits[len(commits)-1].SHA {
		unverified = append(unverified, pull.Head)
	}
	return unverified, err
}

// OpenPull opens a pull request between two branches of the repository.
func (r *Repo) OpenPull(ctx context.Context, head, base queue.Branch, title, body string) (queue.PullRequest, error) {
	var opened pullJSON
	err := r.client.send(ctx, http.MethodPost, r.path("/pulls"), gh.NewPullRequest{
		Head: new(string(head)), Base: new(string(base)),
		Title: new(clip(title, maxTitle)), Body: new(clip(body, maxText)),
	}, &opened)
	return opened.pull(), err
}

type pullEdit struct {
	Base  queue.Branch    `json:"base,omitempty"`
	State queue.PullState `json:"state,omitempty"`
}

// Retarget gives a pull request a new base.
func (r *Repo) Retarget(ctx context.Context, n queue.Number, base queue.Branch) error {
	return r.client.send(ctx, http.MethodPatch, r.path("/pulls/%d", n), pullEdit{Base: base}, nil)
}

// Close closes a pull request without merging it.
func (r *Repo) Close(ctx context.Context, n queue.Number) error {
	return r.client.send(ctx, http.MethodPatch, r.path("/pulls/%d", n), pullEdit{State: queue.PullClosed}, nil)
}

// ignoreNotFound is for removals, where absence is the goal.
func ignoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
