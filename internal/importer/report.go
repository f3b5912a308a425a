package importer

import (
	"fmt"
	"strings"
)

const triggerAdvice = `
CI must run on pushes to submit-queue/**. In each Actions workflow that reports a check of the queue's:
  on:
    push:
      branches: ["submit-queue/**"]   # beside those that it has, and with no paths filter
`

// Report says what CI needs, what else changes, and last what was not carried over.
func (r Result) Report() string {
	var out strings.Builder
	out.WriteString(triggerAdvice + "\nWhat else changes:\n")
	for _, note := range r.Notes {
		fmt.Fprintf(&out, "  - %s\n", note)
	}
	section := func(heading string, restricting bool) {
		for _, loss := range r.Losses {
			if loss.Restricting == restricting {
				fmt.Fprintf(&out, "%s  line %d: %s: %s\n", heading, loss.Line, loss.What, loss.Why)
				heading = ""
			}
		}
	}
	section("\nNot carried over, and no looser for it:\n", false)
	section("\nLooser: not carried over, and it restricted merging or may have:\n", true)
	if len(r.Losses) == 0 {
		out.WriteString("\nEverything in the file was carried over.\n")
	}
	return out.String()
}
