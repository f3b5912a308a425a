package demo

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// ownTemp gives the demo a folder for its files, and checks that it leaves nothing there.
func ownTemp(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "it's temporary")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", dir)
	t.Cleanup(func() {
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("the demo left %s behind", left[0].Name())
		}
	})
}

func TestDemoTellsItsStoryWhateverTheEnvironment(t *testing.T) {
	ownTemp(t)
	elsewhere := t.TempDir()
	t.Chdir(elsewhere)
	t.Setenv("SUBMIT_QUEUE_DATA_DIR", elsewhere)
	t.Setenv("SUBMIT_QUEUE_DATABASE_URL", "nonsense")
	t.Setenv("SUBMIT_QUEUE_DRY_RUN", "true")

	var out, log bytes.Buffer
	if err := Run(t.Context(), Options{Out: &out, Err: &log}); err != nil {
		t.Fatalf("%v\n%s%s", err, &out, &log)
	}
	for _, want := range []string{
		`testing +run \d+ +main \+ #\d+ #\d+`,
		`failed +run \d+ +test/tax.sh: want 200, got 50`,
		`ejected +#7 +Simplify the tax calculation\n +it failed in runs \d+, \d+`,
		`ejected +#1[01] `,
		`flake +run \d+`,
		`merged +#12 `,
		`[0-9a-f]{7} Merge pull request #12 from acme/tracking`,
		`Automatic merge from submit-queue \(batch tested with PRs`,
		`10 merged and 2 ejected`,
	} {
		if !regexp.MustCompile(want).Match(out.Bytes()) {
			t.Errorf("nothing matches %s in:\n%s", want, &out)
		}
	}
	if log.Len() > 0 {
		t.Errorf("the server complained:\n%s", &log)
	}
	if written, _ := os.ReadDir(elsewhere); len(written) > 0 {
		t.Errorf("the demo wrote %s outside its own folder", written[0].Name())
	}
}

func TestDemoShowsReviews(t *testing.T) {
	ownTemp(t)
	var out, log bytes.Buffer
	if err := Run(t.Context(), Options{Out: &out, Err: &log, Reviews: true}); err != nil || log.Len() > 0 {
		t.Fatalf("%v\n%s%s", err, &out, &log)
	}
	for _, want := range []string{"needs a review", "needs a request", "Bump sprocket from 1.4 to 1.5 (#3)", "Approved-by: reviewer\n", "5 merged and 0 ejected"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestDemoFailsWhenTheEndingIsWrong(t *testing.T) {
	ownTemp(t)
	sound := story()[0].pulls[:1]
	err := tell(t.Context(), Options{Out: io.Discard, Err: io.Discard}, func(*shop) ([]act, error) {
		return []act{{pulls: sound, culprits: []string{sound[0].Branch}}}, nil
	})
	if err == nil || !strings.Contains(err.Error(), "exactly one of #1 should have been ejected") {
		t.Errorf("got %v, want a complaint that #1 merged", err)
	}
}

func TestWatchKeepsMergingUntilInterrupted(t *testing.T) {
	ownTemp(t)
	ctx, interrupt := context.WithTimeout(t.Context(), 3*time.Minute)
	defer interrupt()
	narration, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- watch(ctx, Options{Out: out, Err: io.Discard}, time.Second)
		out.Close()
	}()

	// The first nine were there from the start.
	awaited := []*regexp.Regexp{regexp.MustCompile(`merged +#`), regexp.MustCompile(`(queued|waiting) +#\d\d `)}
	var told strings.Builder
	for lines := bufio.NewScanner(narration); lines.Scan(); {
		told.WriteString(lines.Text() + "\n")
		if address, ok := strings.CutPrefix(lines.Text(), "Dashboard: "); ok {
			wantPage(t, address, "acme/widgets")
		}
		if awaited[0].MatchString(told.String()) && awaited[1].MatchString(told.String()) {
			interrupt()
		}
	}
	if err := <-ended; err != nil || !errors.Is(ctx.Err(), context.Canceled) || !strings.HasPrefix(told.String(), "Dashboard: http://127.0.0.1:") {
		t.Errorf("it ended with %v (%v) after:\n%s", err, ctx.Err(), &told)
	}
}

func wantPage(t *testing.T, address, text string) {
	t.Helper()
	reply, err := http.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if page, _ := io.ReadAll(reply.Body); reply.StatusCode != http.StatusOK || !bytes.Contains(page, []byte(text)) {
		t.Errorf("%s answered %s:\n%s", address, reply.Status, page)
	}
}

func TestWatchRefusesBadAddresses(t *testing.T) {
	ownTemp(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for address, want := range map[string]string{
		"0.0.0.0:0":           "use a loopback address",
		"8080":                "use a form like 127.0.0.1:8080",
		taken.Addr().String(): "choose another address with --listen",
	} {
		err := Watch(t.Context(), Options{Out: io.Discard, Err: io.Discard, Listen: address})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("--listen %s: got %v, want %q", address, err, want)
		}
	}
}
