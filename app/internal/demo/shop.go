package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/app/internal/demo/stage"
	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// shopFiles are the first commit of the demo's repository: a tiny shop, written in sh.
//
//go:embed all:shop
var shopFiles embed.FS

// ciCheck is the name under which the sandbox reports its CI command.
const ciCheck = "ci"

// shop is the stage with the demo's repository on it.
type shop struct {
	*stage.Stage
	firstCommit string
}

// openShop sets the stage. A candidate's run takes a little longer than build.
func openShop(ctx context.Context, o Options, build time.Duration) (*shop, error) {
	ci := func(dir string) string {
		return fmt.Sprintf("BUILD_SECONDS=%g CARRIER_OUTAGE=%s sh ci.sh", build.Seconds(), shellQuote(outageFile(dir)))
	}
	files, err := readShop()
	if err != nil {
		return nil, err
	}
	if o.Reviews {
		files[config.RulesPaths[0]] = reviewRules
	}
	s, err := stage.New(ctx, stage.Options{Listen: o.Listen, CI: ci, Log: o.Err})
	if err != nil {
		return nil, err
	}
	first, err := s.GitHub.Commit(stage.Repo, sandbox.Change{Message: "Open the widget shop", Files: files})
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return &shop{Stage: s, firstCommit: first}, nil
}

func readShop() (map[string]string, error) {
	files := map[string]string{}
	return files, fs.WalkDir(shopFiles, "shop", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := shopFiles.ReadFile(path)
		files[strings.TrimPrefix(path, "shop/")] = string(content)
		return err
	})
}

// flake makes the next run fail that would have passed.
func (s *shop) flake() error { return os.WriteFile(outageFile(s.Dir), []byte("down\n"), 0o600) }

func outageFile(dir string) string { return filepath.Join(dir, "carrier-outage") }

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
