package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/submit-queue/submit-queue/internal/importer"
)

type importCmd struct {
	File        string `arg:"" help:"The configuration of bors, Tide, Mergify, Kodiak or Bulldozer, or an exported ruleset. - is standard input."`
	Repo        string `placeholder:"OWNER/REPO" xor:"scope" help:"For Tide: print one repository's rules, and not the organization's."`
	Org         string `placeholder:"LOGIN" xor:"scope" help:"For Tide: the organization, if the file serves several."`
	KeepPlugins bool   `help:"For Tide: leave commands and OWNERS to Prow's plugins, and merge by their labels."`
}

// errLooser has an exit code of its own, so that a script can tell it from a failure.
var errLooser = errors.New("these rules may merge what the old queue refused; settle each line under \"Looser\" before you use them")

// Validate makes a malformed --repo a usage error.
func (c importCmd) Validate() error {
	if parts := strings.Split(c.Repo, "/"); c.Repo != "" && (len(parts) != 2 || parts[0] == "" || parts[1] == "" || parts[1] == "*") {
		return fmt.Errorf("--repo %q is not one repository; write OWNER/REPO, such as acme/widgets", c.Repo)
	}
	return nil
}

// Run prints the rules, and on standard error all that a person must know about them.
func (c importCmd) Run(_ context.Context, out streams) error {
	name, from := "standard input", out.In
	if c.File != "-" {
		f, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer f.Close()
		name, from = c.File, f
	}
	data, err := io.ReadAll(io.LimitReader(from, importer.MaxSize+1))
	if err != nil {
		return err
	}
	result, err := importer.Import(importer.Source{Name: name, Data: data, Repo: c.Repo, Org: c.Org, KeepPlugins: c.KeepPlugins})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if _, err := io.WriteString(out.Out, result.Rules); err != nil {
		return err
	}
	fmt.Fprint(out.Err, result.Report())
	if result.Looser() {
		return errLooser
	}
	return nil
}
