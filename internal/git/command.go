package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// commandTimeout leaves room for the first fetch of a very large repository.
	commandTimeout = 30 * time.Minute
	// refsTimeout bounds calls that carry names but no objects.
	refsTimeout = 2 * time.Minute
	// maxStderr bounds how much of git's complaint goes into an error's text.
	maxStderr = 2000
)

// inherited is all that git sees of the server's environment.
var inherited = []string{
	"PATH", "TMPDIR", "SYSTEMROOT", "LD_LIBRARY_PATH",
	"http_proxy", "https_proxy", "all_proxy", "no_proxy",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE",
	"GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_PROXY_SSL_CAINFO",
}

// localConfig applies to every command.
var localConfig = []string{
	"core.hooksPath=" + os.DevNull,
	"core.fsync=none", // a mirror that a power cut damages is fetched again
	"gc.auto=0",       // gc would drop unreferenced commits, and ours have no refs
	"maintenance.auto=false",
}

// command is one run of git.
type command struct {
	args    []string
	config  []string // key=value; passed in the environment, where ps does not show it
	env     []string
	stdin   string
	input   io.Reader             // in place of stdin, for what is large or not yet known
	timeout time.Duration         // default: commandTimeout
	read    func(io.Reader) error // consumes the output, which is then not returned
}

// run returns what the command printed, even when it fails.
func (c command) run(ctx context.Context, dir string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.timeout, commandTimeout))
	defer cancel()

	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", c.args...)
	cmd.Env = c.environment(dir)
	cmd.Dir = workingFolder()
	cmd.Stderr = &stderr
	cmd.WaitDelay = 5 * time.Second
	cmd.Stdin = c.input
	if c.stdin != "" {
		cmd.Stdin = strings.NewReader(c.stdin)
	}
	killAsGroup(cmd)

	var err error
	if c.read != nil {
		err = stream(cmd, c.read)
	} else {
		cmd.Stdout = &stdout
		err = cmd.Run()
	}
	switch {
	case err == nil:
		return stdout.String(), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("git %s: %w", c.args[0], ctx.Err())
	default:
		return stdout.String(), &commandError{name: c.args[0], stderr: stderr.String(), cause: err}
	}
}

// workingFolder is ours, which paths in the settings may be relative to, unless that has been
// deleted or cannot be entered. git would then fail as if the mirror were damaged.
func workingFolder() string {
	if _, err := os.Getwd(); err != nil {
		return string(os.PathSeparator)
	}
	return ""
}

func stream(cmd *exec.Cmd, read func(io.Reader) error) error {
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	err = read(out)
	_, _ = io.Copy(io.Discard, out) // git cannot exit while it has something to write
	return cmp.Or(cmd.Wait(), err)
}

func (c command) environment(dir string) []string {
	env := []string{
		"GIT_DIR=" + dir,
		"HOME=" + dir, // or curl would read the user's .netrc
		"LC_ALL=C",    // we read git's messages
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_ATTR_NOSYSTEM=1",
		"GIT_TERMINAL_PROMPT=0",
		"GIT_ALLOW_PROTOCOL=http:https",
		"GIT_LITERAL_PATHSPECS=1",
		"GIT_NO_REPLACE_OBJECTS=1",
	}
	// Go trusts this file but not every build of git does. GIT_SSL_CAINFO, coming later, wins.
	if file := os.Getenv("SSL_CERT_FILE"); file != "" {
		env = append(env, "GIT_SSL_CAINFO="+file)
	}
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	config := slices.Concat(localConfig, c.config)
	env = append(env, fmt.Sprint("GIT_CONFIG_COUNT=", len(config)))
	for i, setting := range config {
		key, value, _ := strings.Cut(setting, "=")
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, value))
	}
	return append(env, c.env...)
}

// commandError is a run of git that failed.
type commandError struct {
	name   string
	stderr string
	cause  error
}

func (e *commandError) Error() string {
	if e.stderr == "" {
		return fmt.Sprintf("git %s: %v", e.name, e.cause)
	}
	return fmt.Sprintf("git %s: %v: %s", e.name, e.cause, oneLine(warning.ReplaceAllString(e.stderr, "")))
}

// warning matches the lines that would bury an error's cause, such as those on push negotiation.
var warning = regexp.MustCompile(`(?m)^warning: .*$`)

func (e *commandError) Unwrap() error { return e.cause }

func oneLine(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	return strings.ToValidUTF8(text[:min(len(text), maxStderr)], "")
}

// stderrOf gives what git wrote to standard error, if err comes from git.
func stderrOf(err error) string {
	if failed, ok := errors.AsType[*commandError](err); ok {
		return failed.stderr
	}
	return ""
}

// saidNo reports whether git answered a question in the negative, rather than failed to answer.
func saidNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1 && !damaged(err)
}

// splitNUL splits output in which every field ends with a NUL.
func splitNUL(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// CheckVersion reports whether a git that is new enough is installed.
func CheckVersion(ctx context.Context) error {
	out, err := command{args: []string{"version"}, timeout: refsTimeout}.run(ctx, os.DevNull)
	if err != nil {
		return fmt.Errorf("install git 2.39 or later and put it on PATH: %w", err)
	}
	return checkVersion(strings.TrimSpace(out))
}

func checkVersion(banner string) error {
	var major, minor int
	if _, err := fmt.Sscanf(banner, "git version %d.%d", &major, &minor); err != nil {
		return fmt.Errorf("install git 2.39 or later: the git on PATH calls itself %q", banner)
	}
	if major < 2 || major == 2 && minor < 39 {
		return fmt.Errorf("install git 2.39 or later: %s is too old", banner)
	}
	return nil
}
