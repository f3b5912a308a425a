package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/submit-queue/submit-queue/app/internal/demo/stage"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

const reviewRules = `admission:
  by: reviews
  automatic:
    - authors: ["dependabot[bot]"]
checks:
  queue: [ci]
merge:
  method: squash
  message:
    body: "{description}\n\nApproved-by: {approvers}\n{trailers}"
`

// reviewStory gives the acts for a team that uses reviews. Each of its batches has one pull request.
func reviewStory(firstCommit string) []act {
	rounding := feature(stage.Writer, "nickels", "Round prices to five cents", `echo $((($1 + 2) / 5 * 5))`, "1205 nickels 1203", "The till has no pennies.")
	rounding.From = firstCommit
	vouchers := feature(stage.Writer, "voucher", "Accept vouchers", `echo $(($1 - $2))`, "700 voucher 1000 300", "They come off the total.")
	welcome := feature(stage.Writer, "welcome", "Give new customers a voucher", `voucher "$1" 500`, "500 welcome 1000", "Five dollars off the first order.")
	welcome.Base = vouchers.Branch
	return []act{{
		title: "A review, and the auto-merge button",
		intro: stage.Branch + " requires one review, and takes squashes. The author says when.",
		pulls: story()[0].pulls[:1],
		steps: []step{{0, (*telling).pressButton}, {0, (*telling).showWait}, {0, (*telling).review}},
	}, {
		title: "An update from the base keeps the review",
		intro: "This one was begun before the last had merged.",
		pulls: []stage.Proposal{rounding},
		steps: []step{{0, (*telling).review}, {0, (*telling).update}, {0, (*telling).showWait}, {0, (*telling).pressButton}},
	}, {
		title: "A bot's bump needs no request",
		intro: "The rules list Dependabot, and nobody else has pushed to its branch.",
		pulls: []stage.Proposal{{
			Author: stage.Dependabot, Branch: "dependabot/sprocket", Title: "Bump sprocket from 1.4 to 1.5", Body: "Bumps sprocket.",
			Files: map[string]string{"requirements.txt": "sprocket==1.5\n"},
		}},
		steps: []step{{0, (*telling).review}},
	}, {
		title: "A stack lands from the bottom up",
		intro: "The second is based on the first, and is reviewed first.",
		pulls: []stage.Proposal{vouchers, welcome},
		steps: []step{{1, (*telling).review}, {1, (*telling).request}, {0, (*telling).review}, {0, (*telling).request}},
	}}
}

// A step is something that happens to one of an act's pull requests.
type step struct {
	pull int
	do   func(*telling, context.Context, queue.Number) error
}

// useReviews gives the shop the settings that the guide asks for.
func (s *shop) useReviews() error {
	type object = map[string]any
	return errors.Join(
		s.GitHub.Do(stage.Admin, http.MethodPatch, "/repos/"+stage.Repo, object{"allow_auto_merge": true, "allow_merge_commit": false}, nil),
		s.GitHub.Do(stage.Admin, http.MethodPut, "/repos/"+stage.Repo+"/branches/"+stage.Branch+"/protection", object{
			"required_status_checks":        object{"strict": false, "contexts": []string{ciCheck, queue.CheckName}},
			"required_pull_request_reviews": object{"required_approving_review_count": 1},
			"enforce_admins":                true, "restrictions": nil,
		}, nil))
}

func (t *telling) review(_ context.Context, pr queue.Number) error {
	t.event(plain, "reviewed", pr.String(), stage.Reviewer+" approves")
	return t.shop.Review(pr)
}

func (t *telling) pressButton(_ context.Context, pr queue.Number) error {
	t.event(plain, "asked", pr.String(), "its author enables auto-merge")
	return t.shop.GitHub.SetAutoMerge(stage.Writer, stage.Repo, int(pr), "squash")
}

func (t *telling) request(_ context.Context, pr queue.Number) error {
	t.event(plain, "asked", pr.String(), "its author comments /queue")
	return t.shop.Comment(stage.Writer, pr, "/queue")
}

// update waits until the review has been seen, as the minutes between two people's clicks would.
func (t *telling) update(ctx context.Context, pr queue.Number) error {
	if err := t.shop.Play(ctx, func() bool { return t.lacksOneThing(pr) != nil }); err != nil {
		return err
	}
	t.event(plain, "updated", pr.String(), "its author merges "+stage.Branch+" into it")
	return t.shop.Update(stage.Writer, pr)
}

// showWait tells the one thing that a pull request lacks, once its own CI is done.
func (t *telling) showWait(ctx context.Context, pr queue.Number) error {
	return t.shop.Play(ctx, func() bool {
		p := t.lacksOneThing(pr)
		if p != nil {
			t.waiting(p)
		}
		return p != nil
	})
}

// lacksOneThing gives the record of a pull request whose present head has one blocker, or nil.
func (t *telling) lacksOneThing(pr queue.Number) *state.Pull {
	live, _ := t.shop.State()
	head, _ := t.shop.GitHub.Lookup(stage.Repo, fmt.Sprintf("refs/pull/%d/head", pr))
	for _, p := range live.Pulls {
		if p.Number == pr && string(p.Head) == head.SHA && len(p.Blockers) == 1 && p.Blockers[0].Kind != queue.BlockedUnread {
			return p
		}
	}
	return nil
}
