package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/submit-queue/submit-queue/config"
)

type checkConfigCmd struct {
	File   string `arg:"" optional:"" help:"The rules file, or - for standard input. Default: .github/submit-queue.yaml, then .yml."`
	Branch string `placeholder:"NAME" help:"Print only the rules of this branch."`
}

// Run validates the file as the server does, and prints the rules that would hold.
func (c checkConfigCmd) Run(_ context.Context, out streams) error {
	name, data, err := c.read(out.In)
	if err != nil {
		return err
	}
	file, err := config.Parse(data)
	if err != nil {
		return fmt.Errorf("%s is not valid:\n  %s", name, strings.ReplaceAll(err.Error(), "\n", "\n  "))
	}

	served := "the default branch, release-*, release/*"
	if patterns := file.Branches(); patterns != nil {
		served = strings.Join(patterns, ", ")
	}
	fmt.Fprintf(out.Err, "%s is valid.\n", name)
	fmt.Fprintf(out.Out, "# Branches with a queue: %s\n", served)
	branches := []string{c.Branch}
	if c.Branch == "" {
		branches = append(branches, file.Overridden()...)
	}
	for i, branch := range branches {
		if i > 0 {
			fmt.Fprintln(out.Out, "---")
		}
		if branch != "" {
			fmt.Fprintf(out.Out, "# Rules of %q\n", branch)
		}
		if err := printRules(out.Out, file.For(branch)); err != nil {
			return err
		}
	}
	return nil
}

func printRules(w io.Writer, rules config.Rules) error {
	text, err := rules.YAML()
	if err != nil {
		return err
	}
	if rules.Checks.Queue == nil {
		fmt.Fprintln(w, "# checks.queue is not set, so the branch's required checks apply. With none, nothing merges.")
	}
	_, err = w.Write(text)
	return err
}

// read returns the file's name and enough of it for the parser to accept or refuse it.
func (c checkConfigCmd) read(stdin io.Reader) (name string, data []byte, err error) {
	name, from := "standard input", stdin
	if c.File != "-" {
		f, err := c.open()
		if err != nil {
			return "", nil, err
		}
		defer f.Close()
		name, from = f.Name(), f
	}
	data, err = io.ReadAll(io.LimitReader(from, config.MaxRulesSize+1))
	return name, data, err
}

func (c checkConfigCmd) open() (*os.File, error) {
	if c.File != "" {
		return os.Open(c.File)
	}
	for _, path := range config.RulesPaths {
		if f, err := os.Open(path); !errors.Is(err, fs.ErrNotExist) {
			return f, err
		}
	}
	return nil, fmt.Errorf("there is no %s here; run this at the top of a repository, or name the file", config.RulesPaths[0])
}
