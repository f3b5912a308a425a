// Package demo shows the queue at work: the real server, a local GitHub and a real CI command, with
// only the people scripted.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/app/internal/demo/stage"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	// storyBuild is long enough for the runs of an act to overlap.
	storyBuild = 300 * time.Millisecond
	// patience is how long an act may take. It is far more than even a crowded machine needs.
	patience = 90 * time.Second
)

// Options configure a demo.
type Options struct {
	// Out takes the narration, and Err the server's warnings.
	Out, Err io.Writer
	Color    bool
	// Reviews tells the story of a team that uses reviews in place of labels.
	Reviews bool
	// Listen is a loopback address for the server. The default is a free port.
	Listen string
}

// Run tells the story and checks its ending.
func Run(ctx context.Context, o Options) error {
	err := tell(ctx, o, func(s *shop) ([]act, error) {
		if o.Reviews {
			return reviewStory(s.firstCommit), s.useReviews()
		}
		return story(), nil
	})
	if err != nil && ctx.Err() != nil {
		return errors.New("the demo was interrupted")
	}
	return err
}

// tell performs the acts that prepare gives, once it has set the scene.
func tell(ctx context.Context, o Options, prepare func(*shop) ([]act, error)) (err error) {
	shop, err := openShop(ctx, o, storyBuild)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, shop.Close()) }()
	acts, err := prepare(shop)
	if err != nil {
		return err
	}
	t := &telling{shop: shop, squashes: o.Reviews, narrator: newNarrator(shop.Stage, o)}

	t.line(t.paint(bold, "submit-queue demo"))
	t.line("The real server, a local GitHub with the repository " + stage.Repo + ", and real")
	t.line("CI runs of `sh ci.sh`. Only the people are scripted.")
	if err := shop.Serve(ctx, t.narrator); err != nil {
		return err
	}
	for i, a := range acts {
		if err := t.perform(ctx, i, a); err != nil {
			return fmt.Errorf("the demo went wrong in part %d: %w", i+1, err)
		}
	}
	if err := t.checkEnding(ctx); err != nil {
		return fmt.Errorf("the demo ended wrongly: %w", err)
	}
	return t.epilogue(ctx)
}

// telling is one performance of a story.
type telling struct {
	shop *shop
	// squashes says that GitHub makes the commits that land, so only their files were tested.
	squashes bool
	*narrator
}

// perform plays an act until each of its pull requests has merged or been ejected.
func (t *telling) perform(ctx context.Context, index int, a act) error {
	t.heading(fmt.Sprintf("%d. %s", index+1, a.title))
	t.block(a.intro)
	t.line("")
	if a.flaky {
		if err := t.shop.flake(); err != nil {
			return err
		}
	}
	var cast, culprits []queue.Number
	for _, p := range a.pulls {
		number, err := t.open(p)
		if err != nil {
			return err
		}
		cast = append(cast, number)
		if slices.Contains(a.culprits, p.Branch) {
			culprits = append(culprits, number)
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("the queue had not finished after %s", patience))
	defer cancel()
	if err := t.admit(ctx, cast, a.steps); err != nil {
		return err
	}
	flakes := t.flakes
	err := t.shop.Play(ctx, func() bool {
		return len(without(cast, t.merged, t.ejected)) == 0 && t.idle()
	})
	if err != nil {
		return err
	}
	return checkAct(without(cast, t.merged), culprits, a.flaky, t.flakes > flakes)
}

// admit gets pull requests queued once their heads have passed, so that they are queued in order.
func (t *telling) admit(ctx context.Context, prs []queue.Number, steps []step) error {
	for _, pr := range prs {
		if err := t.shop.Play(ctx, func() bool { return t.checkPassed(fmt.Sprintf("refs/pull/%d/head", pr)) == nil }); err != nil {
			return err
		}
	}
	if steps == nil {
		return t.label(prs)
	}
	for _, s := range steps {
		if err := s.do(t, ctx, prs[s.pull]); err != nil {
			return err
		}
	}
	return nil
}

func (t *telling) label(prs []queue.Number) error {
	for _, label := range []string{"lgtm", "approved"} {
		for _, pr := range prs {
			if err := t.shop.Label(stage.Reviewer, pr, label); err != nil {
				return err
			}
		}
	}
	return nil
}

// idle reports whether the queue has cleared away all its candidates.
func (t *telling) idle() bool {
	state, err := t.shop.State()
	return err == nil && len(state.Candidates) == 0
}

// epilogue shows what the story left in git, and where to go from here.
func (t *telling) epilogue(ctx context.Context) error {
	log, err := t.gitLog(ctx, "--first-parent", "--oneline")
	if err != nil {
		return err
	}
	message, err := t.gitLog(ctx, "--first-parent", "--grep=batch tested with", "--max-count=1", "--format=%B")
	if err == nil && message == "" {
		message, err = t.gitLog(ctx, "--max-count=1", "--format=%B")
	}
	if err != nil {
		return err
	}
	t.heading("$ git log --first-parent --oneline " + stage.Branch)
	t.block(log)
	t.heading("One merge message in full")
	t.block(message)
	t.heading(fmt.Sprintf("%d merged and %d ejected, with %d CI runs, in %.0f seconds.",
		len(t.merged), len(t.ejected), t.runs, time.Since(t.began).Seconds()))
	if t.squashes {
		t.line("Checked: " + stage.Branch + " only ever moved to files on which CI had passed.")
	} else {
		t.line("Checked: " + stage.Branch + " only ever moved to a commit on which CI had passed.")
	}
	t.line("")
	t.line("See the dashboard:       submit-queue demo --watch")
	t.line("Use it on a repository:  submit-queue setup")
	return t.err
}

func (t *telling) gitLog(ctx context.Context, args ...string) (string, error) {
	git := exec.CommandContext(ctx, "git", slices.Concat([]string{"--git-dir=" + t.shop.GitHub.GitDir(stage.Repo), "log"}, args, []string{stage.Branch, "--"})...)
	// The user's own settings could change what is printed.
	git.Dir, git.Env = t.shop.Dir, []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	out, err := git.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git log: %w: %s", err, strings.TrimSpace(string(out)))
	}
	return string(out), nil
}

// without returns the pull requests that are in none of the other lists.
func without(prs []queue.Number, others ...[]queue.Number) []queue.Number {
	all := slices.Concat(others...)
	return slices.DeleteFunc(slices.Clone(prs), func(pr queue.Number) bool { return slices.Contains(all, pr) })
}
