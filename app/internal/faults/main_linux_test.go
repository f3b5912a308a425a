package faults

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const moduleRoot = "../../.."

var (
	length        = flag.String("faults", "", `run real processes: "quick" or "long"`)
	seed          = flag.Uint64("seed", 1, "decides the pull requests and the faults")
	prs           = flag.Int("prs", 0, "the least number of pull requests on each database, instead of the usual")
	logs          = flag.String("logs", "", "a folder for the evidence, instead of a temporary one that is kept only after a failure")
	allByReviews  = flag.Bool("reviews", false, "have reviews admit in every repository, and not in one of five")
	allWithInputs = flag.Bool("inputs", false, "give the checks inputs in every repository, and not in one of five")
	allAnyOwner   = flag.Bool("owners", false, "give every repository an owner without write access, and not one of three")
	stall         = flag.Duration("stall", 2*patience, "how long a repository may go without finishing a pull request")
)

// binaries is the folder of what this run has built.
var binaries string

// TestMain runs more tests at once than there are cores, since they mostly wait for leases to expire.
func TestMain(m *testing.M) {
	var err error
	binaries, err = os.MkdirTemp("", "submit-queue-faults-")
	if err := cmp.Or(err, flag.Set("test.parallel", "6")); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	if flag.Parse(); *logs != "" {
		if err := os.MkdirAll(*logs, 0o750); err != nil {
			panic(err)
		}
		m.Run()
		return
	}
	if *logs, err = os.MkdirTemp("", "submit-queue-evidence-"); err != nil {
		panic(err)
	}
	if m.Run() == 0 {
		_ = os.RemoveAll(*logs)
	} else if os.Remove(*logs) != nil { // it is not empty
		fmt.Println("The servers' logs, and each repository with a violation, are in", *logs)
	}
}

// evidence gives the path of a file that outlasts a test which fails.
func evidence(t testing.TB, name string) string {
	return filepath.Join(*logs, strings.ReplaceAll(t.Name(), "/", "-")+"-"+name)
}

// onProcesses skips a test unless real processes were asked for.
func onProcesses(t *testing.T) {
	t.Helper()
	switch {
	case *length != "" && *length != "quick" && *length != "long":
		t.Fatalf("-faults is %q; use quick or long", *length)
	case *length == "":
		t.Skip("it builds and runs the server; ask for it with -faults=quick")
	}
	t.Parallel()
}

var buildServer = sync.OnceValues(func() (string, error) { return build("submit-queue") })

func build(name string, flags ...string) (string, error) {
	binary := filepath.Join(binaries, name)
	cmd := exec.Command("go", append(append([]string{"build", "-buildvcs=false", "-o", binary}, flags...), ".")...)
	cmd.Dir = moduleRoot
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, out)
	}
	return binary, nil
}
