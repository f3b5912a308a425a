package app

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/queue"
)

type releaseNotesCmd struct {
	Range          string `arg:"" name:"FROM..TO" help:"The commits to read, such as v1.2.0..v1.3.0 or v1.2.0..main."`
	Dir            string `short:"C" default:"." placeholder:"DIR" help:"The folder of the clone."`
	JSON           bool   `help:"Print JSON instead of Markdown."`
	FromGitHub     bool   `name:"github" help:"Read from GitHub the descriptions that the merge messages lack."`
	repositoryArgs `embed:""`
}

// Validate makes a missing range a usage error.
func (c releaseNotesCmd) Validate() error {
	if from, _, ok := strings.Cut(c.Range, ".."); c.Range != "" && (!ok || from == "" || strings.Contains(c.Range, "...")) {
		return fmt.Errorf("%q is not a range; write FROM..TO, such as v1.2.0..main", c.Range)
	}
	if c.Repository != "" && !c.FromGitHub {
		return fmt.Errorf("unexpected argument %q; a repository is named only with --github", c.Repository)
	}
	return nil
}

// Run prints the notes, and on standard error how much history they came from.
func (c releaseNotesCmd) Run(ctx context.Context, out streams) error {
	merged, err := c.merged(ctx)
	if err != nil {
		return fmt.Errorf("read %s in %s: %w", c.Range, c.Dir, err)
	}
	if c.FromGitHub {
		if err := c.describe(ctx, merged, out.Err); err != nil {
			return withTokenAdvice(err)
		}
	}
	notes := releasenotes.Arrange(merged)
	fmt.Fprintf(out.Err, "Pull requests in %s: %d. With a release note: %d.\n", c.Range, len(merged), len(notes))
	if n := len(silent(merged)); n > 0 && !c.FromGitHub {
		fmt.Fprintf(out.Err, "Merged with no description, or none with a release-note block: %d. --github reads theirs from the pull requests.\n", n)
	}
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

// silent lists the pull requests whose messages say nothing of a note, each once.
func silent(merged []releasenotes.Entry) (numbers []queue.Number) {
	for _, e := range merged {
		if e.Silent {
			numbers = append(numbers, e.Number)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// describe fills in the notes that the messages lack.
func (c releaseNotesCmd) describe(ctx context.Context, merged []releasenotes.Entry, warnings io.Writer) error {
	numbers := silent(merged)
	if len(numbers) == 0 {
		return nil
	}
	repo, err := c.open(ctx, c.Dir)
	if err != nil {
		return err
	}
	name := repo.Repository().FullName()
	originals := originalsOf(merged)
	wanted := slices.AppendSeq(slices.Clone(numbers), maps.Values(originals))
	slices.Sort(wanted)
	descriptions, err := repo.Descriptions(ctx, slices.Compact(wanted))
	if err != nil {
		return fmt.Errorf("read the pull requests of %s: %w", name, err)
	}
	for i, e := range merged {
		if e.Silent {
			e = e.Described(descriptions[e.Number])
		}
		if e.Silent {
			e = e.Described(descriptions[originals[e.Number]])
		}
		merged[i] = e
	}
	missing := slices.DeleteFunc(numbers, func(n queue.Number) bool { _, found := descriptions[n]; return found })
	if len(missing) > 0 {
		fmt.Fprintf(warnings, "Numbers in merge messages that are no pull request of %s: %d.\n", name, len(missing))
	}
	return nil
}

// originalsOf gives the original of each silent cherry-pick, unless that is in the range to speak for itself.
func originalsOf(merged []releasenotes.Entry) map[queue.Number]queue.Number {
	inRange, originals := map[queue.Number]bool{}, map[queue.Number]queue.Number{}
	for _, e := range merged {
		inRange[e.Number] = true
	}
	for _, e := range merged {
		if original := e.Original(); e.Silent && original != 0 && !inRange[original] {
			originals[e.Number] = original
		}
	}
	return originals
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
