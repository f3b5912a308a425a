package github

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

const descriptionsPerCall = 100

// Descriptions reads the descriptions of many pull requests in few calls. It leaves out a
// number that is no pull request's.
func (r *Repo) Descriptions(ctx context.Context, numbers []queue.Number) (map[queue.Number]string, error) {
	found := map[queue.Number]string{}
	for some := range slices.Chunk(numbers, descriptionsPerCall) {
		if err := r.describe(ctx, some, found); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (r *Repo) describe(ctx context.Context, numbers []queue.Number, found map[queue.Number]string) error {
	var fields strings.Builder
	for _, n := range numbers {
		fmt.Fprintf(&fields, " pr%d: pullRequest(number: %[1]d) { number body }", int(n))
	}
	request := struct {
		Query     string            `json:"query"`
		Variables map[string]string `json:"variables"`
	}{
		"query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) {" + fields.String() + " } }",
		map[string]string{"owner": string(r.repository.Owner), "name": r.repository.Name},
	}
	var answer struct {
		Repository map[string]*struct {
			Number queue.Number
			Body   string
		}
	}
	err := r.client.graphQL(ctx, repeatAlways, request, &answer)
	// GitHub answers a number that is no pull request's with null and an error, beside the others.
	if err != nil && (answer.Repository == nil || !errors.Is(err, ErrNotFound)) {
		return err
	}
	for _, pull := range answer.Repository {
		if pull != nil {
			found[pull.Number] = pull.Body
		}
	}
	return nil
}
