package setup

import (
	"bytes"
	_ "embed" // for the template
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

//go:embed rules.yaml.tmpl
var rulesSource string

// Go's quoting is valid YAML, and keeps any name on one line, so that none escapes a comment.
var rulesTemplate = template.Must(template.New("rules").Funcs(template.FuncMap{
	"quote": strconv.Quote,
	"list": func(items []string) string {
		quoted := make([]string, len(items))
		for i, item := range items {
			quoted[i] = strconv.Quote(item)
		}
		return strings.Join(quoted, ", ")
	},
}).Parse(rulesSource))

// Draft is a first rules file.
type Draft struct {
	Text []byte
	// Checks are those that a candidate will have to pass. With none, nothing merges yet.
	Checks []string
}

// Draft writes a commented rules file that fits the repository.
func (s Survey) Draft() (Draft, error) {
	var required []string
	for _, check := range (queue.Gate{Protection: s.Protection}).QueueChecks() {
		required = append(required, check.Name)
	}
	chosen, others := s.choose()
	if len(required) > 0 {
		chosen, others = required, filter(slices.Concat(chosen, others), required, false)
	}
	var text bytes.Buffer
	err := rulesTemplate.Execute(&text, struct {
		Branch                   string
		Defaults                 config.Rules
		Required, Chosen, Others []string
		Method                   config.Method
	}{string(s.Branch), config.File{}.For(""), required, chosen, others, s.method()})
	if err != nil {
		return Draft{}, err
	}
	if _, err := config.Parse(text.Bytes()); err != nil {
		return Draft{}, fmt.Errorf("this repository's checks do not fit in a rules file; write one by hand: %w", err)
	}
	return Draft{Text: text.Bytes(), Checks: chosen}, nil
}

// method is the first that the branch allows.
func (s Survey) method() config.Method {
	allowed := func(m config.Method) bool { return !slices.Contains(s.Protection.Forbidden, m) }
	switch {
	case allowed(config.MethodMerge) && !s.Protection.LinearHistory:
		return config.MethodMerge
	case allowed(config.MethodSquash):
		return config.MethodSquash
	}
	return config.MethodRebase
}
