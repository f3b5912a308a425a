package sandbox

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

type label struct {
	id                       int64
	repo                     *repository
	Name, Color, Description string
}

var validColor = regexp.MustCompile(`^[0-9a-fA-F]{6}$`)

func (r *repository) label(name string) *label {
	return find(r.labels, func(l *label) bool { return strings.EqualFold(l.Name, name) })
}

func (r *repository) checkLabel(l label) error {
	switch other := r.label(l.Name); {
	case strings.TrimSpace(l.Name) == "" || utf8.RuneCountInString(l.Name) > 50:
		return invalid("Label", "name", "invalid")
	case other != nil && other.id != l.id:
		return invalid("Label", "name", "already_exists")
	case !validColor.MatchString(l.Color):
		return invalid("Label", "color", "invalid")
	case utf8.RuneCountInString(l.Description) > 100:
		return invalidBecause("Label", "description is too long (maximum is 100 characters)")
	}
	return nil
}

func (c *call) defineLabel(l label) (*label, error) {
	l.id, l.repo, l.Color = c.nextID(), c.repo, cmp.Or(l.Color, "ededed")
	if err := c.repo.checkLabel(l); err != nil {
		return nil, err
	}
	c.repo.labels = append(c.repo.labels, &l)
	return &l, nil
}

func (c *call) listLabels() (any, error) { return each(page(c, c.repo.labels), c.labelJSON), nil }

func (c *call) createLabel() (any, error) {
	var in label
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	l, err := c.defineLabel(in)
	if err != nil {
		return nil, err
	}
	return c.labelJSON(l), nil
}

func onLabel(handle func(*call, *label) (any, error)) handler {
	return func(c *call) (any, error) {
		l, err := found(c.repo.label(c.vars["name"]))
		if err != nil {
			return nil, err
		}
		return handle(c, l)
	}
}

func (c *call) getLabel(l *label) (any, error) { return c.labelJSON(l), nil }

func (c *call) updateLabel(l *label) (any, error) {
	in := struct {
		label
		NewName string `json:"new_name"`
	}{label: *l}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	in.Name = cmp.Or(in.NewName, in.Name)
	if err := c.repo.checkLabel(in.label); err != nil {
		return nil, err
	}
	*l = in.label
	return c.labelJSON(l), nil
}

func (c *call) deleteLabel(l *label) (any, error) {
	for _, i := range c.repo.issues {
		c.unlabel(i, l)
	}
	c.repo.labels = without(c.repo.labels, l)
	return nil, nil
}

// label puts labels on an issue, and creates those that the repository lacks.
func (c *call) label(i *issue, names []string) error {
	var added []*label
	for _, name := range names {
		l := c.repo.label(name)
		if l == nil {
			var err error
			if l, err = c.defineLabel(label{Name: name}); err != nil {
				return err
			}
		}
		if !slices.Contains(i.labels, l) && !slices.Contains(added, l) {
			added = append(added, l)
		}
	}
	// Each delivery names one label, and already shows them all.
	i.labels = append(i.labels, added...)
	for _, l := range added {
		c.record(i, c.who.account, issueEvent{kind: "labeled", label: &eventLabelJSON{l.Name, l.Color}})
		c.emitIssue(i, c.who.account, event{Action: "labeled", Label: c.labelJSON(l)})
	}
	return nil
}

func (c *call) unlabel(i *issue, l *label) bool {
	if !slices.Contains(i.labels, l) {
		return false
	}
	i.labels = without(i.labels, l)
	c.record(i, c.who.account, issueEvent{kind: "unlabeled", label: &eventLabelJSON{l.Name, l.Color}})
	c.emitIssue(i, c.who.account, event{Action: "unlabeled", Label: c.labelJSON(l)})
	return true
}

func (c *call) replaceLabels(i *issue, names []string) error {
	if err := c.label(i, names); err != nil {
		return err
	}
	wanted := each(names, c.repo.label)
	for _, l := range i.labels {
		if !slices.Contains(wanted, l) {
			c.unlabel(i, l)
		}
	}
	return nil
}

func (c *call) listIssueLabels(i *issue) (any, error) {
	return each(page(c, i.labels), c.labelJSON), nil
}

func (c *call) addIssueLabels(i *issue) (any, error) {
	names, err := c.decodeList("labels")
	if err == nil {
		err = c.label(i, names)
	}
	return each(i.labels, c.labelJSON), err
}

func (c *call) setIssueLabels(i *issue) (any, error) {
	names, err := c.decodeList("labels")
	if err == nil {
		err = c.replaceLabels(i, names)
	}
	return each(i.labels, c.labelJSON), err
}

func (c *call) clearIssueLabels(i *issue) (any, error) { return nil, c.replaceLabels(i, nil) }

func (c *call) removeIssueLabel(i *issue) (any, error) {
	if !c.unlabel(i, c.repo.label(c.vars["name"])) {
		return nil, refuse(http.StatusNotFound, "Label does not exist")
	}
	return each(i.labels, c.labelJSON), nil
}
