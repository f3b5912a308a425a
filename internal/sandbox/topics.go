package sandbox

import (
	"regexp"
	"slices"
	"strings"
)

const maxTopics = 20

var validTopic = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,49}$`)

type topicsJSON struct {
	Names []string `json:"names"`
}

func (c *call) listTopics() (any, error) {
	return topicsJSON{append([]string{}, page(c, c.repo.topics)...)}, nil
}

// replaceTopics saves the names in lower case, as GitHub does.
func (c *call) replaceTopics() (any, error) {
	var in topicsJSON
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	names := slices.Compact(slices.Sorted(slices.Values(each(in.Names, strings.ToLower))))
	switch {
	case in.Names == nil:
		return nil, invalid("Repository", "names", "missing_field")
	case len(names) > maxTopics:
		return nil, unprocessable("A repository cannot have more than 20 topics.")
	case slices.ContainsFunc(names, func(name string) bool { return !validTopic.MatchString(name) }):
		return nil, unprocessable("Topics must start with a lowercase letter or number, consist of 50 characters or less, and can include hyphens.")
	}
	if former := c.repo.topics; !slices.Equal(names, former) {
		c.repo.topics, c.repo.updated = names, c.now()
		c.emit(c.repo, "repository", c.who.account, &event{Action: "edited", Changes: &changesJSON{Topics: &was[[]string]{former}}})
	}
	return topicsJSON{append([]string{}, names...)}, nil
}
