// Package problem carries a refusal from where it is found to the page or the JSON that shows it.
package problem

import (
	"fmt"
	"net/http"
)

// Error is a request that cannot be met.
type Error struct {
	Status int `json:"-"`
	// Message gives the cause and the fix. Its only markup is `code`.
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// New returns an Error with that HTTP status.
func New(status int, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// NoRepository is the one answer for a repository that is unknown, not served or not to be seen.
// It does not repeat the name.
var NoRepository = New(http.StatusNotFound,
	"No such repository is served here, or you may not see it. A private one needs sign-in, or a GitHub token that can read it, and one that has not opted in needs a rules file.")
