package app

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/queue"
)

type releaseNotesCmd struct {
	Range string `arg:"" name:"FROM..TO" help:"The commits to read, such as v1.2.0..v1.3.0 or v1.2.0..main."`
	Dir   string `short:"C" default:"." placeholder:"DIR" help:"The folder of the clone."`
	JSON  bool   `help:"Print JSON instead of Markdown."`
}

// Validate makes a missing range a usage error.
func (c releaseNotesCmd) Validate() error {
	if from, _, ok := strings.Cut(c.Range, ".."); c.Range != "" && (!ok || from == "" || strings.Contains(c.Range, "...")) {
		return fmt.Errorf("%q is not a range; write FROM..TO, such as v1.2.0..main", c.Range)
	}
	return nil
}

// Run prints the notes, and on standard error how much history they came from.
func (c releaseNotesCmd) Run(ctx context.Context, out streams) error {
	merged, err := c.merged(ctx)
	if err != nil {
		return fmt.Errorf("read %s in %s: %w", c.Range, c.Dir, err)
	}
	notes := releasenotes.Arrange(merged)
	fmt.Fprintf(out.Err, "Pull requests in %s: %d. With a release note: %d.\n", c.Range, len(merged), len(notes))
	if shallow, _ := c.git(ctx, "rev-parse", "--is-shallow-repository").Output(); bytes.HasPrefix(shallow, []byte("true")) {
		fmt.Fprintln(out.Err, `This clone is shallow, so notes may be missing. "git fetch --unshallow" completes it.`)
	}
	if c.JSON {
		encoder := json.NewEncoder(out.Out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(notes)
	}
	_, err = io.WriteString(out.Out, releasenotes.Markdown(notes))
	return err
}

// merged returns the range's pull requests, oldest first. It reads more than first parents,
// since a release branch gets most of its pull requests by merging the default branch.
func (c releaseNotesCmd) merged(ctx context.Context) ([]releasenotes.Entry, error) {
	log := c.git(ctx, "log", "-z", "--reverse", "--topo-order", "--no-show-signature", "--encoding=UTF-8",
		"--format=%H %B", "--end-of-options", c.Range, "--")
	var stderr strings.Builder
	log.Stderr = &stderr
	stdout, err := log.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := log.Start(); err != nil {
		return nil, err
	}
	var entries []releasenotes.Entry
	for reader := bufio.NewReader(stdout); err == nil; {
		var record string
		record, err = reader.ReadString(0)
		commit, message, _ := strings.Cut(record, " ")
		if e, ok := releasenotes.FromMessage(queue.SHA(commit), message); ok {
			entries = append(entries, e)
		}
	}
	switch failure := log.Wait(); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case failure != nil:
		return nil, fmt.Errorf("%s; -C must name a clone that has both ends of the range (try \"git fetch --tags\")",
			strings.TrimPrefix(strings.TrimSpace(stderr.String()), "fatal: "))
	case !errors.Is(err, io.EOF):
		return nil, err
	default:
		return entries, nil
	}
}

func (c releaseNotesCmd) git(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "git", append([]string{"-C", c.Dir}, args...)...)
}
