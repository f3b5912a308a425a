package github

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
)

var (
	// ErrNotFound means that the thing does not exist, or that the caller may not know of it.
	ErrNotFound = errors.New("not found on GitHub")
	// ErrMoved means that the repository was renamed or transferred. [App.Repositories] has its new name.
	ErrMoved = errors.New("the repository was renamed or transferred")
	// ErrGone means that the installation was suspended or removed.
	ErrGone = errors.New("the App's installation is suspended or removed")
	// ErrReadOnly is the answer to every write when [Options.ReadOnly] is set.
	ErrReadOnly = errors.New("a dry run writes nothing to GitHub")
	// ErrTooLarge means that a file is over the limit given to [Repo.File].
	ErrTooLarge = errors.New("the file is too large")
	// ErrHeadMoved means that the pull request no longer has the head given to [Repo.Merge].
	ErrHeadMoved = errors.New("the pull request has a new head")
)

// RateLimitError means that the call did nothing and should be repeated after Until.
type RateLimitError struct {
	Until time.Time
	// Worth is the call's. Those of greater worth may still go through.
	Worth Worth
}

func (e *RateLimitError) Error() string {
	return "GitHub's rate limit holds until " + e.Until.UTC().Format(time.RFC3339)
}

// WaitOf reports whether an error says nothing but that calls must wait, which is no failure.
// Of several waits it gives the soonest end and the greatest worth.
func WaitOf(err error) (wait RateLimitError, only bool) {
	switch err := err.(type) { //nolint:errorlint // errors.As would stop at the first of several
	case *RateLimitError:
		return *err, true
	case interface{ Unwrap() error }:
		return WaitOf(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, err := range err.Unwrap() {
			next, waits := WaitOf(err)
			if !waits {
				return RateLimitError{}, false
			}
			if only {
				next.Worth = max(next.Worth, wait.Worth)
				if wait.Until.Before(next.Until) {
					next.Until = wait.Until
				}
			}
			wait, only = next, true
		}
	}
	return wait, only
}

// RefusalKind says who can do something about a refused merge.
type RefusalKind string

// The kinds of refused merge.
const (
	// RefusalPull is particular to the pull request: others may still merge.
	RefusalPull RefusalKind = "pull"
	// RefusalSetup comes from the settings of the branch, the repository or the App.
	RefusalSetup RefusalKind = "setup"
	// RefusalBehind is a set-up fault too: the branch wants pull requests to be up to date.
	RefusalBehind RefusalKind = "behind"
)

// RefusedError means that GitHub will keep refusing the call until a person changes something.
type RefusedError struct {
	Status  int
	Message string
	// Kind is set by [Repo.Merge] only.
	Kind RefusalKind
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("GitHub refused (%d): %s", e.Status, e.Message)
}

// refusal returns the refusal in err if it has one of the statuses, or nil.
func refusal(err error, statuses ...int) *RefusedError {
	if refused, ok := errors.AsType[*RefusedError](err); ok && slices.Contains(statuses, refused.Status) {
		return refused
	}
	return nil
}

// hidden reports whether GitHub would not show something, which it says with either 403 or 404.
func hidden(err error) bool {
	return errors.Is(err, ErrNotFound) || refusal(err, http.StatusForbidden) != nil
}

// mentions reports whether text holds any of the lower-case phrases, in any letter case.
func mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, p) })
}

// complaint is what GitHub says is wrong, with the details of a validation error.
func complaint(resp *http.Response) string {
	var body struct {
		Message string     `json:"message"`
		Errors  []gh.Error `json:"errors"`
	}
	// A proxy's HTML page decodes to nothing, which leaves the status to speak.
	_ = json.NewDecoder(io.LimitReader(resp.Body, 64<<10)).Decode(&body)
	parts := []string{cmp.Or(body.Message, http.StatusText(resp.StatusCode))}
	for _, detail := range body.Errors {
		parts = append(parts, cmp.Or(detail.Message, strings.TrimSpace(detail.Field+" "+detail.Code)))
	}
	return strings.Join(parts, ": ")
}

// lacksPermission is how GitHub says that the App has not been granted something.
const lacksPermission = "not accessible by integration"

// classify turns a failure other than a rate limit into one of the package's errors.
func classify(req *http.Request, resp *http.Response, message string) error {
	switch status := resp.StatusCode; {
	case status < http.StatusBadRequest:
		return ErrMoved
	case status == http.StatusNotFound:
		return fmt.Errorf("%w: %s", ErrNotFound, message)
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return &faultError{error: fmt.Errorf("GitHub answered %d: %s", status, message), after: retryAfter(resp.Header)}
	case status == http.StatusForbidden && mentions(message, "installation") && mentions(message, "suspended"):
		return ErrGone
	case status == http.StatusUnauthorized && mentions(message, "('iat')", "('exp')"):
		message = wrongClock(resp.Header, time.Now()) + " (" + message + ")"
	case status == http.StatusForbidden && mentions(message, lacksPermission):
		message += fmt.Sprintf("; give the App the permission %s and accept it on the installation", neededPermission(req, resp))
	}
	return &RefusedError{Status: resp.StatusCode, Message: message}
}

// wrongClock explains why GitHub refused the times in the App's JWT. They are good while our clock
// is at most 30 seconds ahead of GitHub's, or 90 behind.
func wrongClock(header http.Header, now time.Time) string {
	how := "differs from"
	switch skew := now.Sub(serverTime(header, now)).Truncate(time.Second); {
	case skew > 0:
		how = fmt.Sprintf("is %s ahead of", skew)
	case skew < 0:
		how = fmt.Sprintf("is %s behind", -skew)
	}
	return "this machine's clock " + how + " GitHub's; set it right, with NTP for example"
}

// permissionsByPath is ordered: the first fragment that a path holds names its permission.
var permissionsByPath = []struct{ fragment, permission string }{
	{"/contents/", "contents"},
	{"/protection", "administration"},
	{"/actions/", "actions"},
	{"/check-", "checks"},
	{"/statuses", "statuses"},
	{"/merge", "contents"},
	{"/pulls", "pull_requests"},
	{"/issues", "issues"},
	{"/labels", "issues"},
}

// neededPermission believes GitHub's header, and guesses for servers that send none.
func neededPermission(req *http.Request, resp *http.Response) string {
	if accepted := resp.Header.Get("X-Accepted-GitHub-Permissions"); accepted != "" {
		return strings.ReplaceAll(accepted, ";", " or")
	}
	access := "=write"
	if req.Method == http.MethodGet {
		access = "=read"
	}
	for _, p := range permissionsByPath {
		if strings.Contains(req.URL.Path, p.fragment) {
			return p.permission + access
		}
	}
	return "contents" + access
}
