package sandbox

import (
	"fmt"
	"net/http"
	"strings"
)

// Error is a refusal by the API.
type Error struct {
	Status  int
	Message string
	Errors  []FieldError
}

// FieldError is one cause of a "Validation Failed".
type FieldError struct {
	Resource string `json:"resource"`
	Field    string `json:"field,omitempty"`
	Code     string `json:"code"`
	Message  string `json:"message,omitempty"`
}

func (e *Error) Error() string {
	text := fmt.Sprint(e.Status, " ", e.Message)
	for _, f := range e.Errors {
		text += ": " + strings.TrimSpace(strings.Join([]string{f.Field, f.Code, f.Message}, " "))
	}
	return text
}

// documentation returns the link by which clients tell a secondary rate limit from other refusals.
func (e *Error) documentation() string {
	if e.Message == secondaryLimitMessage || e.Message == contentLimitMessage {
		return "https://docs.github.com/rest/overview/rate-limits-for-the-rest-api#about-secondary-rate-limits"
	}
	return "https://docs.github.com/rest"
}

var (
	errNotFound        = refuse(http.StatusNotFound, "Not Found")
	errUnauthenticated = refuse(http.StatusUnauthorized, "Requires authentication")
	errBadJWT          = refuse(http.StatusUnauthorized, "A JSON web token could not be decoded")
	errIntegration     = refuse(http.StatusForbidden, "Resource not accessible by integration")
	errForbidden       = refuse(http.StatusForbidden, "You do not have permission to do this.")
)

func refuse(status int, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

func unprocessable(format string, args ...any) *Error {
	return refuse(http.StatusUnprocessableEntity, format, args...)
}

func invalid(resource, field, code string) *Error {
	return &Error{http.StatusUnprocessableEntity, "Validation Failed", []FieldError{{resource, field, code, ""}}}
}

func invalidBecause(resource, format string, args ...any) *Error {
	return &Error{http.StatusUnprocessableEntity, "Validation Failed", []FieldError{{resource, "", "custom", fmt.Sprintf(format, args...)}}}
}

// found turns a nil result into a 404.
func found[T any](p *T) (*T, error) {
	if p == nil {
		return nil, errNotFound
	}
	return p, nil
}
