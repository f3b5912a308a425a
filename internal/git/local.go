package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// Local is a person's own clone. It is read as a mirror is, with no regard for their settings, grafts
// or replacements, so that the two give the same results.
type Local struct{ gitDir string }

// OpenLocal finds the clone that a folder is in. It must have the whole of its history.
func OpenLocal(ctx context.Context, folder string) (Local, error) {
	if err := CheckVersion(ctx); err != nil {
		return Local{}, err
	}
	// This alone runs with the person's settings, which say whose folders they trust.
	out, err := exec.CommandContext(ctx, "git", "-C", folder, "rev-parse", "--show-object-format", "--is-shallow-repository", "--absolute-git-dir").Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		return Local{}, fmt.Errorf("%s is not in a clone: %s", folder, strings.TrimPrefix(oneLine(string(exit.Stderr)), "fatal: "))
	} else if err != nil {
		return Local{}, err
	}
	format, rest, _ := strings.Cut(strings.TrimSuffix(string(out), "\n"), "\n")
	switch shallow, gitDir, _ := strings.Cut(rest, "\n"); {
	case format != "sha1":
		return Local{}, fmt.Errorf("the clone in %s names its objects by %s; only sha1 is supported", folder, format)
	case shallow == "true":
		return Local{}, fmt.Errorf(`the clone in %s is shallow; complete it with "git fetch --unshallow"`, folder)
	default:
		return Local{gitDir}, nil
	}
}

func (l Local) run(ctx context.Context, c command) (string, error) {
	c.env = append(c.env, "GIT_GRAFT_FILE="+os.DevNull)
	c.config = append(c.config, "core.fsync=committed") // unlike a mirror, it is no cache
	return c.run(ctx, l.gitDir)
}

// Resolve finds the commit that a revision names, such as a branch or a tag. It gives "" if there is none.
func (l Local) Resolve(ctx context.Context, revision string) (queue.SHA, error) {
	out, err := l.run(ctx, command{args: []string{"rev-parse", "--quiet", "--verify", "--end-of-options", revision + "^{commit}"}})
	if sha := strings.TrimSpace(out); err == nil && fullSHA.MatchString(sha) {
		return queue.SHA(sha), nil
	}
	if saidNo(err) {
		err = nil
	}
	return "", err
}

// Objects calls use with the clone's objects.
func (l Local) Objects(ctx context.Context, use func(*Objects) error) error {
	return withObjects(ctx, l.run, use)
}
