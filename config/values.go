package config

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/submit-queue/submit-queue/internal/wildcard"
	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// These repeat what the packages above this one define. Their tests hold both to one value.
const ownCheck = "Submit Queue"

var commandNames = []string{
	"lgtm", "approve", "queue", "dequeue", "hold", "retry", "retest", "try", "priority", "freeze",
	"assign", "cc", "cherry-pick", "revert", "release-note-none", "milestone", "override", "status", "help",
}

const (
	maxLabelLength = 50 // GitHub's
	maxDuration    = 7 * 24 * time.Hour
)

func (p *parser) boolean(v value) bool {
	b, ok := v.Bool()
	if !ok {
		p.want(v, "true or false")
	}
	return b
}

func between(least, most int) func(*parser, value) int {
	return func(p *parser, v value) int {
		n, err := strconv.Atoi(v.Text)
		if err != nil || n < least || n > most {
			p.want(v, fmt.Sprintf("a whole number from %d to %d", least, most))
		}
		return n
	}
}

func oneOf[T ~string](choices ...T) func(*parser, value) T {
	var names []string
	for _, choice := range choices {
		names = append(names, string(choice))
	}
	return func(p *parser, v value) T { return T(p.choice(v, names)) }
}

func (p *parser) choice(v value, choices []string) string {
	word := strings.ToLower(v.Text)
	if slices.Contains(choices, word) {
		return word
	}
	if near := yamlfile.Nearest(word, choices); near != "" {
		p.problem(v.line, "%s cannot be %s; did you mean %q?", v.name, v.Node, near)
	} else {
		p.want(v, "one of "+strings.Join(choices, ", "))
	}
	return ""
}

func (p *parser) duration(v value) time.Duration {
	d, err := time.ParseDuration(strings.ReplaceAll(v.Text, " ", ""))
	if err != nil || d < time.Second || d > maxDuration {
		p.want(v, "a duration from 1s to 168h, such as 90s, 45m or 1h30m")
	}
	return d
}

func (p *parser) link(v value) string {
	if v.Kind == yamlfile.Null || v.Kind == yamlfile.Scalar && v.Text == "" {
		return ""
	}
	u, err := url.Parse(v.Text)
	// The link goes between the quotes of an HTML attribute.
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || strings.ContainsAny(v.Text, ` "<>`) {
		p.want(v, `an http or https address without spaces, quotes or angle brackets (or "" for no link)`)
	}
	return v.Text
}

// items returns the items of a list, for which a single value may stand.
func (p *parser) items(v value) []value {
	nodes := v.AsList()
	if len(nodes) > maxItems {
		p.problem(v.line, "%s has %d items, and the limit is %d; shorten it", v.name, len(nodes), maxItems)
		nodes = nodes[:maxItems]
	}
	items := make([]value, len(nodes))
	for i, n := range nodes {
		items[i] = value{n, "an item of " + v.name, n.Line}
	}
	return items
}

// text reads one line of text, and is "" when that is not what v holds.
func (p *parser) text(v value) string {
	text := strings.TrimSpace(v.Text)
	switch {
	case v.Kind == yamlfile.Map:
		p.want(v, "text (in quotes, if it holds a colon)")
	case text == "" || strings.ContainsFunc(text, unicode.IsControl):
		p.want(v, "one line of text")
	default:
		return text
	}
	return ""
}

// each reads a list of text without repeats. Check reports on each item and returns it as it is
// to be kept. The result is never nil.
func (p *parser) each(v value, check func(item value) string) []string {
	// A bare key may mean "the default" or "none", and the wrong guess could switch off a gate.
	if v.Kind == yamlfile.Null {
		p.problem(v.line, "%s has no value; list some, or remove the key to keep its default", v.name)
	}
	texts := []string{}
	for _, item := range p.items(v) {
		text := p.text(item)
		if text == "" {
			continue
		}
		item.Node = &yamlfile.Node{Kind: yamlfile.Scalar, Text: text}
		if text = check(item); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

// nonEmpty reports a list that is written as [].
func (p *parser) nonEmpty(v value, consequence string) {
	if v.Kind == yamlfile.List && len(v.Items) == 0 {
		p.problem(v.line, "%s is empty, so %s; list some, or remove the key to keep its default", v.name, consequence)
	}
}

// noCommas reports "a, b" where a list was meant. Inside a list, a comma is part of the name.
func (p *parser) noCommas(v value) {
	if v.Kind == yamlfile.Scalar && strings.Contains(v.Text, ",") && !strings.ContainsAny(v.Text, "({") {
		p.problem(v.line, "%s is one name with a comma in it; write a list as [a, b], or one such name as [%s]", v.name, v.Node)
	}
}

// names reads names that GitHub compares in any letter case.
func (p *parser) names(v value) []string {
	return p.namesWhere(v, func(value) {})
}

func (p *parser) namesWhere(v value, check func(item value)) []string {
	p.noCommas(v)
	spelling := map[string]string{}
	return p.each(v, func(item value) string {
		check(item)
		folded := strings.ToLower(item.Text)
		if spelling[folded] == "" {
			spelling[folded] = item.Text
		}
		return spelling[folded]
	})
}

func (p *parser) requiredLabels(v value) []string {
	p.nonEmpty(v, "unreviewed code would run with the repository's secrets")
	return p.exactLabels(v)
}

func (p *parser) stickyLabels(v value) []string {
	labels := p.exactLabels(v)
	if containsFold(labels, "lgtm") {
		p.problem(v.line, `"lgtm" cannot be sticky, since it is what vouches for each new head; take it out of %s`, v.name)
	}
	return labels
}

func (p *parser) exactLabels(v value) []string {
	return p.namesWhere(v, func(item value) {
		if strings.Contains(item.Text, "*") || utf8.RuneCountInString(item.Text) > maxLabelLength {
			p.want(item, fmt.Sprintf("a label's exact name, of at most %d characters and without *", maxLabelLength))
		}
	})
}

func (p *parser) checks(v value) []string {
	return p.namesWhere(v, func(item value) {
		if strings.EqualFold(item.Text, ownCheck) {
			p.problem(item.line, "%q is the queue's own check, so it would wait for itself; name your CI's checks instead", ownCheck)
		}
	})
}

func (p *parser) queueChecks(v value) []string {
	p.nonEmpty(v, "nothing would test a candidate")
	return p.checks(v)
}

func (p *parser) branches(v value) []string {
	p.nonEmpty(v, "it names no branch")
	p.noCommas(v)
	return p.each(v, func(item value) string {
		switch name := item.Text; {
		case strings.HasPrefix(name, "refs/heads/"):
			p.want(item, `a branch's name without "refs/heads/"`)
		case !doublestar.ValidatePattern(name) || strings.ContainsAny(name, " ~:") || name[0] == '!' || name[0] == '^':
			p.want(item, "a branch's name or a pattern such as release-* or team/**")
		default:
			p.cheapToMatch(item)
		}
		return item.Text
	})
}

// cheapToMatch bounds a pattern's groups, each of which multiplies the cost of a match.
func (p *parser) cheapToMatch(pattern value) {
	switch groups := strings.Count(pattern.Text, "{"); {
	case groups > 3:
		p.want(pattern, "a pattern with at most three {…} groups")
	case strings.Count(wildcard.SpanSlashes(pattern.Text), "{")-groups > 2:
		p.want(pattern, "a pattern with at most two ** that are not between slashes")
	}
}

// otherSpellings are commands that are switched off by another name.
var otherSpellings = map[string]string{
	"merge": "queue", "unhold": "hold", "remove-hold": "hold", "remove-lgtm": "lgtm", "remove-approve": "approve",
	"unfreeze": "freeze", "unassign": "assign", "uncc": "cc", "cherrypick": "cherry-pick", "override-cancel": "override",
}

func (p *parser) commands(v value) []string {
	return p.each(v, func(item value) string {
		item.Text = strings.TrimPrefix(item.Text, "/")
		if name, ok := otherSpellings[strings.ToLower(item.Text)]; ok {
			p.problem(item.line, "%s is a form of /%s; list %q to switch off all its forms", item.Node, name, name)
			return name
		}
		return p.choice(item, commandNames)
	})
}

var botLogin = regexp.MustCompile(`^[\w-]+(\[bot\])?$`)

func (p *parser) bots(v value) []string {
	return p.each(v, func(item value) string {
		login := strings.TrimPrefix(item.Text, "@")
		if !botLogin.MatchString(login) {
			p.want(item, `a bot's login, such as "renovate[bot]"`)
		}
		return login
	})
}
