// Package app is the command line: it reads the arguments and wires the other packages together.
package app

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/alecthomas/kong"
)

// cli lists the commands. Each lives in the file of its name.
type cli struct {
	Demo         demoCmd         `cmd:"" help:"Watch the queue at work on a local GitHub. It needs no account and no network."`
	Serve        serveCmd        `cmd:"" help:"Run the merge queue."`
	Setup        setupCmd        `cmd:"" help:"Create the GitHub App in your browser and save its credentials."`
	Init         initCmd         `cmd:"" help:"Write a rules file from the checks that a repository already runs."`
	Import       importCmd       `cmd:"" help:"Turn another merge queue's configuration into rules."`
	Doctor       doctorCmd       `cmd:"" help:"Examine the App and a repository or an organization, and name the fix for each fault."`
	Status       statusCmd       `cmd:"" help:"Show a queue: what is being tested, what waits, and what is not ready."`
	Why          whyCmd          `cmd:"" help:"Say why a pull request has not merged, and when it will."`
	History      historyCmd      `cmd:"" help:"List a queue's merges, ejections, flakes and freezes."`
	Freeze       freezeCmd       `cmd:"" help:"Stop landing on a branch."`
	Unfreeze     unfreezeCmd     `cmd:"" help:"End a freeze."`
	CheckConfig  checkConfigCmd  `cmd:"" help:"Validate a rules file and print the rules that would hold."`
	ReleaseNotes releaseNotesCmd `cmd:"" help:"Print the release notes of a range of commits in a local clone."`
	Split        splitCmd        `cmd:"" help:"Give a folder of a local clone a history of its own, as publishing does."`
	Simulate     simulateCmd     `cmd:"" help:"Compare the planner with other merge queues, or size it for a repository."`
	Backup       backupCmd       `cmd:"" help:"Copy the database to a file, while the server runs."`
	Restore      restoreCmd      `cmd:"" help:"Load a backup into an empty database."`
	Sandbox      sandboxCmd      `cmd:"" help:"Serve a local GitHub to try the queue against."`
	Replay       replayCmd       `cmd:"" help:"Check the simulator: play a workload through the real server on a shortened clock."`
	Version      versionCmd      `cmd:"" help:"Print the version of this build."`
}

// streams are a command's standard input, output and error.
type streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// The exit codes.
const (
	exitOK = iota
	exitFailed
	exitUsage
	exitLooser // of import
)

// Run runs the command that args name, and returns the process's exit code.
// Cancelling ctx asks the command to shut down.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	helped := false
	parser := kong.Must(&cli{},
		kong.Name("submit-queue"),
		kong.Description("A merge queue for GitHub that keeps a branch green."),
		kong.Writers(stdout, stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Exit(func(int) { helped = true }),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(streams{In: stdin, Out: stdout, Err: stderr}),
	)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if helped {
		return exitOK
	}
	if err != nil {
		fmt.Fprintf(stderr, "submit-queue: %v\nRun \"submit-queue --help\" for usage.\n", err)
		return exitUsage
	}
	if err := command.Run(); err != nil {
		fmt.Fprintf(stderr, "submit-queue: %v\n", err)
		if errors.Is(err, errLooser) {
			return exitLooser
		}
		return exitFailed
	}
	return exitOK
}
