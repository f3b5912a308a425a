package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

const (
	ciJob           = "ci"
	maxConcurrentCI = 32
	maxLog          = 1 << 20
)

var skipsCI = regexp.MustCompile(`(?im)\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true$`)

// triggerCI starts Options.CI on a commit that it has not run on in this repository.
func (s *Sandbox) triggerCI(repo *repository, by *account, event, branch string, commit *odb.Commit) {
	ran := func(su *suite) bool { return su.workflow != nil && su.workflow.kill != nil }
	if s.options.CI == "" || skipsCI.MatchString(commit.Message) || slices.ContainsFunc(repo.suites[commit.SHA], ran) {
		return
	}
	r := s.addRun(repo, by, Trigger{Event: event, Branch: branch}, commit)
	r.start([]string{ciJob}, Queued)
	s.launchCI(r)
}

func (s *Sandbox) launchCI(r *Run) {
	ctx, kill := context.WithCancel(s.ctx)
	r.kill = kill
	su, job := r.suite, r.legs(ciJob)[0]
	env := []string{
		"CI=true", "GITHUB_REPOSITORY=" + su.repo.fullName(), "GITHUB_SHA=" + r.SHA(), "GITHUB_EVENT_NAME=" + r.trigger.Event,
		"GITHUB_REF=" + heads + su.branch, "GITHUB_REF_NAME=" + su.branch,
		fmt.Sprint("GITHUB_RUN_ID=", r.id), fmt.Sprint("GITHUB_RUN_ATTEMPT=", r.attempt),
	}
	report := func(state State, log []byte) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if job.log = log; ctx.Err() == nil {
			r.set(ciJob, state)
		}
	}
	s.spawn(func() {
		defer kill()
		select {
		case s.ciSlots <- struct{}{}:
			defer func() { <-s.ciSlots }()
		case <-ctx.Done():
			return
		}
		report(InProgress, nil)
		var log cappedLog
		state := Success
		if err := s.runCI(ctx, su, env, &log); err != nil {
			state = Failure
			fmt.Fprintf(&log.text, "\n%v\n", err)
		}
		report(state, log.text.Bytes())
	})
}

func (s *Sandbox) runCI(ctx context.Context, su *suite, env []string, log *cappedLog) error {
	dir, err := os.MkdirTemp(s.reposAt, "ci-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	script := exec.CommandContext(ctx, "sh", "-c", s.options.CI)
	script.Dir, script.Env = dir, append(os.Environ(), env...)
	// A checkout that borrows the repository's objects needs no clone.
	for name, content := range map[string]string{
		"HEAD": string(su.commit.SHA), "refs/heads/.keep": "", "objects/info/alternates": su.repo.dir + "/objects",
	} {
		if err := odb.WriteFile(dir+"/.git/"+name, []byte(content+"\n")); err != nil {
			return err
		}
	}
	for _, cmd := range []*exec.Cmd{odb.Git(ctx, dir, "read-tree", "--reset", "-u", "HEAD"), script} {
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = log, log, time.Second
		killWithChildren(cmd)
		if err := cmd.Run(); err != nil {
			return err
		}
	}
	return nil
}

// cappedLog keeps the start of a command's output.
type cappedLog struct{ text bytes.Buffer }

func (l *cappedLog) Write(p []byte) (int, error) {
	l.text.Write(capped(p, max(0, maxLog-l.text.Len())))
	return len(p), nil
}
