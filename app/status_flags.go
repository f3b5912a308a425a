package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/submit-queue/submit-queue/app/internal/client"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/setup"
	"github.com/submit-queue/submit-queue/internal/view"
	"github.com/submit-queue/submit-queue/queue"
)

// apiFlags are shared by the commands that ask a running server.
type apiFlags struct {
	Server string `env:"SUBMIT_QUEUE_URL" placeholder:"URL" help:"Address of the queue's server. Default: SUBMIT_QUEUE_PUBLIC_URL."`
	Repo   string `short:"R" placeholder:"OWNER/REPO" help:"The repository. Default: the one that this clone's remote points at."`
	JSON   bool   `help:"Print the API's JSON."`
}

// queueFlags are for those that are about one branch.
type queueFlags struct {
	apiFlags `embed:""`
	Branch   queue.Branch `short:"b" placeholder:"BRANCH" help:"The queue's branch. Default: the default branch."`
}

func (f *apiFlags) client(ctx context.Context) (*client.Client, error) {
	server := cmp.Or(f.Server, os.Getenv("SUBMIT_QUEUE_PUBLIC_URL"))
	if server == "" {
		return nil, errors.New("no server is named; pass --server, or set SUBMIT_QUEUE_URL to the dashboard's address")
	}
	location, err := setup.ParseLocation(f.Repo)
	if f.Repo == "" {
		location, err = setup.RemoteLocation(ctx, ".")
	}
	if err != nil {
		return nil, fmt.Errorf("%w, with --repo", err)
	}
	token := cmp.Or(os.Getenv("GH_TOKEN"), os.Getenv("GITHUB_TOKEN"))
	return client.New(server, token, view.Repository{Owner: location.Owner, Name: location.Name})
}

// show prints an answer as JSON, or else as text words it.
func (f *apiFlags) show(w io.Writer, answer any, text func(terminal)) error {
	if f.JSON {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(answer)
	}
	t := terminal{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	text(t)
	return t.Flush()
}

// terminal prints lines whose tabs line up.
type terminal struct{ *tabwriter.Writer }

// line keeps its arguments, which users may have written, from steering the terminal.
func (t terminal) line(format string, args ...any) {
	harmless := make([]any, len(args))
	for i, arg := range args {
		harmless[i] = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
				return ' '
			}
			return r
		}, fmt.Sprint(arg))
	}
	fmt.Fprintf(t, format+"\n", harmless...)
}

func (t terminal) reasons(mark string, reasons []message.Reason) {
	for _, r := range reasons {
		t.line("%v %v", mark, strings.TrimSpace(r.Text+" "+r.URL))
	}
}

// shorten keeps a title from pushing the next column off the screen.
func shorten(title string) string {
	const width = 50
	if runes := []rune(title); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return title
}
