package reconcile

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func (p *pass) status(pr *pull) message.Status {
	var q *state.Queue
	if b := p.queues[pr.Queue]; b != nil {
		q = b.Queue
	}
	return message.StatusOf(*p.ledger, q, pr.Pull)
}

// pageOf is the address of a pull request on the dashboard, or "" if ours is unknown.
func (p *pass) pageOf(pr *pull) string {
	if p.Settings.PublicURL == "" {
		return ""
	}
	return p.Settings.PublicURL + message.PullPath(p.state.Repository.Repository, pr.Number)
}

// checkReport never gives success or neutral to an open pull request: our check may be a
// required one, and either would let it be merged by hand.
func checkReport(s message.Status, page string) github.CheckReport {
	report := github.CheckReport{State: queue.CheckPending, Title: strings.ReplaceAll(s.Title, "`", ""), Summary: s.Markdown(), DetailsURL: page}
	switch s.Stage {
	case state.StageMerged:
		report.State = queue.CheckSucceeded
	case state.StageEjected:
		report.State = queue.CheckFailed
	case state.StageClosed:
		report.State = queue.CheckCancelled
	}
	return report
}

func digest(r github.CheckReport) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", r.State, r.Title, r.Summary, r.DetailsURL))
	return hex.EncodeToString(sum[:12])
}

// owedReport gives our check as it should be, and whether GitHub shows something else.
func (p *pass) owedReport(pr *pull) (github.CheckReport, bool) {
	shown := pr.Report.Head == pr.Head && (pr.Report.ID != 0 || pr.Report.Tried)
	// Pull requests into a branch that has no queue are left alone until someone asks for one.
	concerned := pr.Live() && (pr.Queue != "" && pr.Parent == 0 || slices.ContainsFunc(p.rulesOf(pr).Labels.Required, pr.HasLabel))
	// A doubt is settled within seconds, so it is not worth a write.
	assessed := pr.Stage != "" && (pr.Stage != state.StageWaiting || len(pr.Blockers) > 0 && pr.Doubted.IsZero())
	if !assessed || p.isLanding(pr) || !shown && !concerned && pr.Receipt == nil {
		return github.CheckReport{}, false
	}
	report := checkReport(p.status(pr), p.pageOf(pr))
	return report, pr.Report.Head != pr.Head || pr.Report.Tried || pr.Report.Digest != digest(report)
}

func (p *pass) report(ctx context.Context, pr *pull) error {
	report, owed := p.owedReport(pr)
	if !owed {
		return nil
	}
	if p.Settings.DryRun {
		p.log.Info("dry run", "pr", int(pr.Number), "branch", pr.Base, "title", report.Title, "why", strings.Join(strings.Fields(report.Summary), " "))
		pr.Report = state.Report{Head: pr.Head, Digest: digest(report)}
		return nil
	}
	err := p.writeReport(ctx, pr, report)
	if refused, ok := errors.AsType[*github.RefusedError](err); ok && refused.Status == http.StatusUnprocessableEntity {
		// GitHub no longer knows the head.
		pr.Report = state.Report{Head: pr.Head, Digest: digest(report)}
		return p.forgo(err, "take our check")
	}
	return err
}

// vouch makes our check succeed on a head that is about to be merged through the API.
// Whatever follows, the next flush replaces it.
func (p *pass) vouch(ctx context.Context, pr *pull, tested queue.SHA) error {
	return p.writeReport(ctx, pr, checkReport(message.Vouch(tested), p.pageOf(pr)))
}

// writeReport keeps one check run on each head. GitHub does not reopen a completed run, so going
// back to pending takes a new one.
func (p *pass) writeReport(ctx context.Context, pr *pull, report github.CheckReport) error {
	r := &pr.Report
	if r.Head != pr.Head {
		*r = state.Report{Head: pr.Head}
	}
	if r.Tried {
		own, _, err := p.repo.OwnCheck(ctx, pr.Head)
		if err != nil {
			return err
		}
		r.ID, r.Completed = own.ID, own.Completed
	}
	completes := report.State != queue.CheckPending
	create := r.ID == 0 || r.Completed && !completes
	// Repeating an update does no harm, but a new or a completed run must not go unrecorded.
	if r.Tried = true; create || completes {
		if err := p.savePull(ctx, pr); err != nil {
			return err
		}
	}
	if err := p.lease.Held(); err != nil {
		return err
	}
	id := r.ID
	var err error
	if create {
		id, err = p.repo.CreateCheck(ctx, pr.Head, report)
	} else {
		err = p.repo.UpdateCheck(ctx, id, report)
	}
	if errors.Is(err, github.ErrStaleCheck) {
		*r = state.Report{Head: pr.Head}
		return p.writeReport(ctx, pr, report)
	}
	if err != nil {
		return fmt.Errorf("write our check: %w", err)
	}
	*r = state.Report{Head: pr.Head, ID: id, Digest: digest(report), Completed: completes}
	p.overshadow(pr, create, report.State == queue.CheckSucceeded)
	return nil
}

// overshadow deals with the open pull requests that share a head with this one. GitHub shows and
// judges only a commit's newest run, so theirs must be made anew, and at once if a success here
// would otherwise pass for theirs.
func (p *pass) overshadow(pr *pull, created, succeeded bool) {
	for _, other := range p.state.Pulls {
		if other == pr.Pull || other.Head != pr.Head || !other.Live() || !created && !succeeded {
			continue
		}
		other.Report.ID = 0
		if succeeded {
			other.Report.Digest = ""
			p.wakeAt(time.Now())
		}
	}
}
