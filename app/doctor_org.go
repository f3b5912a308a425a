package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/submit-queue/submit-queue/internal/doctor"
	"github.com/submit-queue/submit-queue/internal/github"
)

// examineOrganization prints a row for each repository, and its progress on standard error.
func (c *doctorCmd) examineOrganization(ctx context.Context, app *github.App, opts doctor.Options, out streams) error {
	var told time.Time
	found, err := doctor.ExamineOrganization(ctx, app, opts, func(done, total int) {
		if done == total || time.Since(told) > 2*time.Second {
			told = time.Now()
			fmt.Fprintf(out.Err, "Examined %d of %d repositories.\n", done, total)
		}
	})
	if err != nil {
		return err
	}
	if c.JSON {
		encoder := json.NewEncoder(out.Out)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(found)
	} else {
		err = printOrganization(out.Out, found)
	}
	if err == nil && !found.Sound() {
		err = fmt.Errorf("%s is not ready; \"submit-queue doctor %[1]s/REPO\" names the fixes for a repository", opts.Owner)
	}
	return err
}

func printOrganization(w io.Writer, found doctor.Organization) error {
	for _, f := range found.Findings {
		printFinding(w, f)
	}
	if len(found.Repositories) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nREPOSITORY\tSTATE\tWHAT TO FIX")
	for _, r := range found.Repositories {
		slices.SortStableFunc(r.Findings, func(a, b doctor.Finding) int { return cmp.Compare(a.Level, b.Level) }) // FAIL before warn
		row := fmt.Sprintf("%s\t%s\t", r.Name, r.State)
		if len(r.Findings) == 0 {
			fmt.Fprintln(table, row)
		}
		for _, f := range r.Findings {
			fmt.Fprintf(table, "%s%s: %s\n", row, f.Level, strings.ReplaceAll(f.Text, "\n", " "))
			row = "\t\t"
		}
	}
	return table.Flush()
}
