package github

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

type graphQLError struct{ Type, Message string }

// graphQL sends a query or a mutation, and decodes the answer's data.
func (c *client) graphQL(ctx context.Context, policy repeat, request, data any) error {
	return c.transport.retry(ctx, policy, func() error {
		answer := struct {
			Data   any
			Errors []graphQLError
		}{Data: data}
		resp, err := c.try(ctx, http.MethodPost, c.transport.host.graphQL, request, &answer)
		if err == nil && len(answer.Errors) > 0 {
			err = c.classifyGraphQL(ctx, answer.Errors[0], resp.Header)
		}
		return err
	})
}

// isMutation reports whether a GraphQL request may change something, which it may unless it is plainly a query.
func isMutation(req *http.Request) bool {
	body, err := req.GetBody()
	if err != nil {
		return true
	}
	defer body.Close()
	var request struct{ Query string }
	return json.NewDecoder(body).Decode(&request) != nil || !strings.HasPrefix(strings.TrimSpace(request.Query), "query")
}

// classifyGraphQL handles the failures that come with status 200.
func (c *client) classifyGraphQL(ctx context.Context, e graphQLError, header http.Header) error {
	switch {
	case strings.HasPrefix(e.Type, "RATE_LIMIT"), mentions(e.Message, "rate limit"):
		return &RateLimitError{Until: c.transport.limits.exceeded(header, e.Message, time.Now()), Worth: WorthOf(ctx)}
	case e.Type == "NOT_FOUND":
		return fmt.Errorf("%w: %s", ErrNotFound, e.Message)
	case e.Type == "FORBIDDEN":
		return &RefusedError{Status: http.StatusForbidden, Message: e.Message + "; the App needs the permission pull_requests=read"}
	}
	return &faultError{error: fmt.Errorf("GitHub's GraphQL API answered: %s", e.Message)}
}
