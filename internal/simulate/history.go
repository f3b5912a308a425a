package simulate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// squashed matches the subject that GitHub gives a squashed pull request.
var squashed = regexp.MustCompile(`\(#\d+\)$`)

// History returns when the latest changes reached the current branch of a local git repository,
// counted from the first of them and sped up. It gives at most limit.
//
// A change is a commit on the first-parent line. Plain commits that were made in the same second
// count as one, since that is how a rebased pull request lands.
func History(ctx context.Context, dir string, limit int, speedup float64) ([]time.Duration, error) {
	const commitsPerChange = 20 // how far back to read
	git := exec.CommandContext(ctx, "git", "-C", dir, "log", "--first-parent", "--no-show-signature", "-z",
		"--max-count="+strconv.Itoa(limit*commitsPerChange), "--format=%ct%n%P%n%s", "HEAD", "--")
	// In a git hook these would override the folder that was asked for.
	git.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_DIR=") || strings.HasPrefix(v, "GIT_WORK_TREE=")
	})
	log, err := git.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("read the history of %s: %s; give a git repository with commits", dir, bytes.TrimSpace(failed.Stderr))
	}
	if err != nil {
		return nil, fmt.Errorf("read the history of %s: %w", dir, err)
	}

	var seconds []int64
	previousPlain := false
	for commit := range strings.SplitSeq(string(log), "\x00") {
		fields := strings.SplitN(commit, "\n", 3)
		at, err := strconv.ParseInt(fields[0], 10, 64)
		if len(fields) < 3 || err != nil || len(seconds) == limit {
			continue
		}
		plain := !strings.Contains(fields[1], " ") && !squashed.MatchString(fields[2])
		if !plain || !previousPlain || at != seconds[len(seconds)-1] {
			seconds = append(seconds, at)
		}
		previousPlain = plain
	}
	if len(seconds) < min(2, limit) {
		return nil, fmt.Errorf("%s has too few commits to replay; if it is a shallow clone, run git fetch --unshallow", dir)
	}
	slices.Sort(seconds)

	const longest = 100 * 365 * 24 * time.Hour
	arrivals := make([]time.Duration, len(seconds))
	for i, at := range seconds {
		since := float64(at-seconds[0]) / speedup
		if since > longest.Seconds() {
			return nil, fmt.Errorf("the history of %s would take over a century to replay; raise --speedup or lower --prs", dir)
		}
		arrivals[i] = time.Duration(since * float64(time.Second))
	}
	return arrivals, nil
}
