package command

import (
	"flag"
	"os"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the table in docs/commands.md")

func TestManualHasTheTable(t *testing.T) {
	const path = "../../docs/commands.md"
	manual, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	parts := regexp.MustCompile(`(?s)^(.* -update -->\n).*(<!-- End of the table -->.*)$`).FindStringSubmatch(string(manual))
	if parts == nil {
		t.Fatal("the comments around the table are gone")
	}
	want := parts[1] + "\n" + Help(rulesFrom(t, "")) + "\n" + parts[2]
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, string(manual)); diff != "" {
		t.Errorf("run go test ./internal/command -update\n%s", diff)
	}
}
