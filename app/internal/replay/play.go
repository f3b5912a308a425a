package replay

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/app/internal/demo/stage"
	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/simulate"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	check = "ci"
	rules = "checks: {queue: [" + check + "], pull_request: []}\nslots: %d\n"
	// progressEvery is how often to say how far a play has got.
	progressEvery = 20 * time.Second
)

// tally is what the product did, in real time.
type tally struct {
	runs, wronged          int
	ci                     time.Duration
	waits, notices, builds []time.Duration
}

// player is the script that plays the authors and the CI of one seed.
type player struct {
	Options
	*tally
	stage *stage.Stage
	prs   []simulate.PR
	rng   *rand.Rand
	began time.Time
	// decided and ended hold when the server decided on each commit, and when its run ended.
	decided, ended map[queue.SHA]time.Time
	// finished counts the pull requests that have merged or were rightly ejected.
	finished int
	// stirred is when anything last happened.
	stirred time.Time
}

// play adds one seed to a tally.
func play(ctx context.Context, o Options, seed uint64, t *tally) (err error) {
	s, err := stage.New(ctx, stage.Options{Log: o.Log})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	p := &player{
		Options: o, tally: t, stage: s, prs: o.Workload.Generate(seed), rng: rand.New(rand.NewPCG(seed, 2)),
		decided: map[queue.SHA]time.Time{}, ended: map[queue.SHA]time.Time{},
	}
	files := map[string]string{config.RulesPaths[0]: fmt.Sprintf(rules, o.Workload.Slots)}
	if _, err := s.GitHub.Commit(stage.Repo, sandbox.Change{Files: files}); err != nil {
		return err
	}
	s.GitHub.OnRefUpdate(func(u sandbox.RefUpdate) {
		if u.New != "" && strings.HasPrefix(u.Ref, "refs/heads/"+state.CandidatePrefix) {
			s.After(0, func() error { return p.run(u) })
		}
	})
	if err := s.Serve(ctx, p); err != nil {
		return err
	}
	p.began, p.stirred = time.Now(), time.Now()
	p.supervise(seed)
	p.expect(0)
	return s.Play(ctx, func() bool { return p.finished == len(p.prs) })
}

// supervise reports progress, and gives up on a server that has none.
func (p *player) supervise(seed uint64) {
	// Longer than any gap between arrivals, and than the planner's longest back-off.
	patience := time.Minute + 20*p.RunLength + p.shortened(p.prs[len(p.prs)-1].Arrival)
	p.stage.After(progressEvery, func() error {
		if time.Since(p.stirred) > patience {
			return fmt.Errorf("the server has done nothing for %s", patience.Round(time.Second))
		}
		fmt.Fprintf(p.Log, "seed %d: %d of %d PRs done\n", seed, p.finished, len(p.prs))
		p.supervise(seed)
		return nil
	})
}

// shortened turns a span on the workload's clock into real time.
func (p *player) shortened(d time.Duration) time.Duration {
	return time.Duration(float64(d) / p.scale())
}

func (p *player) arrival(pr simulate.PR) time.Time { return p.began.Add(p.shortened(pr.Arrival)) }

// expect opens and approves each pull request from the ith on, when its time comes. They are
// opened in order, so GitHub numbers them as the workload does.
func (p *player) expect(i int) {
	if i == len(p.prs) {
		return
	}
	pr := p.prs[i]
	p.stage.After(time.Until(p.arrival(pr)), func() error {
		defer p.expect(i + 1)
		name := fileOf(pr.Number)
		number, err := p.stage.Open(stage.Proposal{Author: stage.Writer, Branch: name, Title: "Add " + name, Files: map[string]string{name: name}})
		if err != nil {
			return err
		}
		return p.stage.Approve(number)
	})
}

func fileOf(pr queue.Number) string { return fmt.Sprintf("change-%d", pr) }

// run is CI. It judges a commit by the files in it, and not by what the server says that it holds.
func (p *player) run(push sandbox.RefUpdate) error {
	commit := queue.SHA(push.New)
	p.runs++
	p.builds = append(p.builds, push.Time.Sub(p.decided[commit]))
	files := p.stage.GitHub.Files(stage.Repo, push.New)
	sound := !slices.ContainsFunc(p.prs, func(pr simulate.PR) bool { return files[fileOf(pr.Number)] != "" && breaks(pr, files) })
	passed, length := p.Workload.DrawRun(p.rng, time.Duration(float64(push.Time.Sub(p.began))*p.scale()), sound)
	result := sandbox.Failure
	if passed {
		result = sandbox.Success
	}
	run := p.stage.GitHub.StartRun(stage.Repo, push.New, check)
	p.stage.After(time.Until(push.Time.Add(p.shortened(length))), func() error {
		p.ended[commit] = time.Now()
		run.Set(check, result)
		return nil
	})
	return nil
}

// breaks reports whether a pull request fails CI together with these files.
func breaks(pr simulate.PR, files map[string]string) bool {
	return pr.Bad || files[fileOf(pr.Clash)] != ""
}

// Started notes when the server decided on a candidate.
func (p *player) Started(c *state.Candidate) error {
	p.decided[c.Commit] = c.Started
	return nil
}

// Happened keeps the tally, and puts back a pull request that was ejected wrongly.
func (p *player) Happened(m state.Moment) error {
	p.stirred = m.At
	switch m.Kind {
	case state.MomentRun:
		p.ci += m.Duration
		if ended, ok := p.ended[m.Commit]; ok && m.At.After(ended) {
			p.notices = append(p.notices, m.At.Sub(ended))
		}
	case state.MomentMerged:
		p.finished++
		p.waits = append(p.waits, m.At.Sub(p.arrival(p.prs[m.PR-1])))
	case state.MomentEjected:
		if breaks(p.prs[m.PR-1], p.stage.GitHub.Files(stage.Repo, stage.Branch)) {
			p.finished++
			break
		}
		p.wronged++
		p.stage.After(p.shortened(simulate.RequeueDelay), func() error { return p.stage.Comment(stage.Reviewer, m.PR, "/retry") })
	case state.MomentReadmitted:
		if breaks(p.prs[m.PR-1], p.stage.GitHub.Files(stage.Repo, stage.Branch)) {
			p.finished--
		} else {
			p.wronged--
		}
	default:
	}
	return nil
}
