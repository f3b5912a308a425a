package outbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/request"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Checks keeps our check on each head up to date.
type Checks struct {
	out  *Outbox
	repo *state.Repo
	// publicURL is the dashboard's address, or "".
	publicURL string
}

// Checks returns the writer of a repository's checks.
func (o *Outbox) Checks(repo *state.Repo, publicURL string) *Checks {
	return &Checks{out: o, repo: repo, publicURL: publicURL}
}

func (s *Checks) status(pr *state.Pull) message.Status {
	var q *state.Queue
	if b := s.repo.Branch(pr.Queue); b != nil {
		q = b.Queue
	}
	return message.StatusOf(*s.repo.Ledger, q, s.repo.RulesOf(pr), pr)
}

func (s *Checks) page(pr *state.Pull) string {
	if s.publicURL == "" {
		return ""
	}
	return s.publicURL + message.PullPath(s.repo.Repository.Repository, pr.Number)
}

// reportOf never gives success or neutral to an open pull request: our check may be a required one,
// and either would let it be merged by hand.
func reportOf(s message.Status, page string) github.CheckReport {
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

// Owes reports whether GitHub shows another check on a pull request than it should.
func (s *Checks) Owes(pr *state.Pull) bool {
	_, owed := s.owed(pr)
	return owed
}

func (s *Checks) owed(pr *state.Pull) (github.CheckReport, bool) {
	shown := pr.Report.Head == pr.Head && (pr.Report.ID != 0 || pr.Report.Tried)
	// A pull request whose base has no queue is left alone until someone asks for one. From then on
	// each of its heads gets a check.
	rules := s.repo.RulesOf(pr)
	asked := pr.Report.Head != "" || pr.Request != nil || slices.ContainsFunc(pr.Labels, rules.Admission.Requests) || slices.ContainsFunc(rules.Labels.Required, pr.HasLabel)
	concerned := pr.Live() && !pr.Dormant && (pr.Queue != "" || asked)
	// A doubt is resolved within seconds, so it is not worth a write.
	assessed := pr.Stage != "" && (pr.Stage != state.StageWaiting || len(pr.Blockers) > 0 && (pr.Doubted.IsZero() || pr.Unreadable))
	if !assessed || s.repo.IsLanding(pr) || !shown && !concerned && pr.Receipt == nil {
		return github.CheckReport{}, false
	}
	status := s.status(pr)
	report := reportOf(status, s.page(pr))
	if pr.Report.Head != pr.Head || pr.Report.Tried {
		return report, true
	}
	// A typo in the rules is worth telling with other news, but not a write to every pull request.
	if s.repo.Ledger.Rules.Error != "" && !pr.Followed() && pr.Report.Digest == digest(reportOf(status.WithoutRulesNotes(), s.page(pr))) {
		return report, false
	}
	return report, pr.Report.Digest != digest(report)
}

// Update brings a pull request's check up to date. A dry run logs what it would say.
func (s *Checks) Update(ctx context.Context, pr *state.Pull) error {
	report, owed := s.owed(pr)
	if !owed || s.out.Waits(worthOfCheck(pr)) {
		return nil
	}
	err := s.out.spend(ctx, worthOfCheck(pr), func(ctx context.Context) error { return s.write(ctx, pr, report) })
	refused, isRefused := errors.AsType[*github.RefusedError](err)
	switch {
	case errors.Is(err, github.ErrReadOnly):
		s.out.log.Info("dry run", "pr", int(pr.Number), "branch", pr.Base, "title", report.Title, "why", strings.Join(strings.Fields(report.Summary), " "))
	case isRefused && refused.Status == http.StatusUnprocessableEntity: // GitHub no longer knows the head
		s.out.log.Warn("GitHub refused to take our check", "error", err)
	default:
		return err
	}
	pr.Report = state.Report{Head: pr.Head, Digest: digest(report)}
	return nil
}

// PassHead makes our check succeed on a head that is about to be merged through the API. Whatever
// follows, the next Update replaces it.
func (s *Checks) PassHead(ctx context.Context, pr *state.Pull, c *state.Candidate) error {
	return s.out.do(func() error { return s.write(ctx, pr, reportOf(message.AtLanding(c), s.page(pr))) })
}

// PassCandidate makes our check succeed on a candidate that is about to be pushed to its branch.
func (s *Checks) PassCandidate(ctx context.Context, c *state.Candidate) error {
	return s.out.mark(ctx, c, message.AtLanding(c))
}

func (o *Outbox) mark(ctx context.Context, c *state.Candidate, status message.Status) error {
	_, err := doFor(o, func() (queue.CheckRunID, error) { return o.github.CreateCheck(ctx, c.Commit, reportOf(status, "")) })
	return err
}

// write keeps one check run on each head. GitHub does not reopen a completed run, so going back to
// pending takes a new one.
func (s *Checks) write(ctx context.Context, pr *state.Pull, report github.CheckReport) error {
	if report.State == queue.CheckSucceeded {
		if err := s.disableAutoMerge(ctx, pr.Head); err != nil {
			return err
		}
	}
	gh, r := s.out.github, &pr.Report
	if r.Head != pr.Head {
		*r = state.Report{Head: pr.Head, Overshadowed: r.Overshadowed}
	}
	if r.Tried {
		own, _, err := gh.OwnCheck(ctx, pr.Head)
		if err != nil {
			return err
		}
		r.ID, r.Completed = own.ID, own.Completed
	}
	completes := report.State != queue.CheckPending
	create := r.ID == 0 || r.Completed && !completes
	r.Tried = true
	// Repeating an update does no harm, but a new or a completed run must not go unrecorded.
	if create || completes {
		if err := s.out.savePull(ctx, pr); err != nil {
			return err
		}
	}
	id := r.ID
	var err error
	if create {
		id, err = gh.CreateCheck(ctx, pr.Head, report)
	} else {
		err = gh.UpdateCheck(ctx, id, report)
	}
	if errors.Is(err, github.ErrStaleCheck) {
		*r = state.Report{Head: pr.Head}
		return s.write(ctx, pr, report)
	}
	if err != nil {
		r.Tried, r.Digest = !github.Deferred(err), ""
		return fmt.Errorf("write our check: %w", err)
	}
	*r = state.Report{Head: pr.Head, ID: id, Digest: digest(report), Completed: completes}
	s.overshadow(pr, create, report.State == queue.CheckSucceeded)
	return nil
}

// disableAutoMerge comes before every success on a head, at which GitHub would merge by itself: past the
// gate and with its own message, or a second time after a pushed squash.
func (s *Checks) disableAutoMerge(ctx context.Context, head queue.SHA) error {
	for _, pr := range s.repo.Pulls {
		owed := slices.ContainsFunc(pr.Outbox, func(w state.Write) bool { return w.Kind == state.WriteAutoMergeOff })
		if pr.Head != head || pr.State != queue.PullOpen || pr.AutoMergeBy == "" && !owed {
			continue
		}
		wasOn, err := s.out.github.DisableAutoMerge(ctx, pr.Number)
		if err != nil {
			return fmt.Errorf("switch off auto-merge on pull request %d: %w", pr.Number, err)
		}
		request.SwitchedOff(pr, wasOn)
	}
	return nil
}

// overshadow deals with the open pull requests that share a head with this one. GitHub shows and
// judges only a commit's newest run, so theirs must be made anew, and at once if a success here
// would otherwise pass for theirs.
func (s *Checks) overshadow(pr *state.Pull, created, succeeded bool) {
	for _, other := range s.repo.Pulls {
		if other == pr || other.Head != pr.Head || !other.Live() || !created && !succeeded {
			continue
		}
		other.Report.ID = 0
		if succeeded {
			other.Report.Digest, other.Report.Overshadowed, other.Dormant = "", true, false
		}
	}
}
