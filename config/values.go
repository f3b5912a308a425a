package config

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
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

func readBoolean(v value) bool {
	b, ok := v.Bool()
	if !ok {
		v.want("true or false")
	}
	return b
}

func between(least, most int) func(value) int {
	return func(v value) int {
		n, err := strconv.Atoi(v.Text)
		if err != nil || n < least || n > most {
			v.want(fmt.Sprintf("a whole number from %d to %d", least, most))
		}
		return n
	}
}

func oneOf[T ~string](choices ...T) func(value) T {
	var names []string
	for _, choice := range choices {
		names = append(names, string(choice))
	}
	return func(v value) T { return T(v.choice(names)) }
}

func readDuration(v value) time.Duration {
	d, err := time.ParseDuration(strings.ReplaceAll(v.Text, " ", ""))
	if err != nil || d < time.Second || d > maxDuration {
		v.want("a duration from 1s to 168h, such as 90s, 45m or 1h30m")
	}
	return d
}

func readLink(v value) string {
	if v.Kind == yamlfile.Null || v.Kind == yamlfile.Scalar && v.Text == "" {
		return ""
	}
	u, err := url.Parse(v.Text)
	// The link goes between the quotes of an HTML attribute.
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || strings.ContainsAny(v.Text, ` "<>`) {
		v.want(`an http or https address without spaces, quotes or angle brackets (or "" for no link)`)
	}
	return v.Text
}

// readNames reads names that GitHub compares in any letter case.
func readNames(v value) []string {
	return readNamesWhere(v, func(value) {})
}

func readNamesWhere(v value, check func(item value)) []string {
	v.noCommas()
	spelling := map[string]string{}
	return v.each(func(item value) string {
		check(item)
		folded := strings.ToLower(item.Text)
		if spelling[folded] == "" {
			spelling[folded] = item.Text
		}
		return spelling[folded]
	})
}

func readRequiredLabels(v value) []string {
	v.nonEmpty("unreviewed code would run with the repository's secrets")
	return readExactLabels(v)
}

func readStickyLabels(v value) []string {
	labels := readExactLabels(v)
	if containsFold(labels, "lgtm") {
		v.problem(`"lgtm" cannot be sticky, since it is what vouches for each new head; take it out of %s`, v.name)
	}
	return labels
}

func readExactLabels(v value) []string {
	return readNamesWhere(v, func(item value) {
		if strings.Contains(item.Text, "*") || utf8.RuneCountInString(item.Text) > maxLabelLength {
			item.want(fmt.Sprintf("a label's exact name, of at most %d characters and without *", maxLabelLength))
		}
	})
}

func readChecks(v value) []string {
	return readNamesWhere(v, func(item value) {
		if strings.EqualFold(item.Text, ownCheck) {
			item.problem("%q is the queue's own check, so it would wait for itself; name your CI's checks instead", ownCheck)
		}
	})
}

func readQueueChecks(v value) []string {
	v.nonEmpty("nothing would test a candidate")
	return readChecks(v)
}

func readBranches(v value) []string {
	v.nonEmpty("it names no branch")
	v.noCommas()
	return v.each(func(item value) string {
		switch name := item.Text; {
		case strings.HasPrefix(name, "refs/heads/"):
			item.want(`a branch's name without "refs/heads/"`)
		case !doublestar.ValidatePattern(name) || strings.ContainsAny(name, " ~:") || name[0] == '!' || name[0] == '^':
			item.want("a branch's name or a pattern such as release-* or team/**")
		default:
			item.cheapToMatch()
		}
		return item.Text
	})
}

// cheapToMatch bounds a pattern's groups, each of which multiplies the cost of a match.
func (v value) cheapToMatch() {
	switch groups := strings.Count(v.Text, "{"); {
	case groups > 3:
		v.want("a pattern with at most three {…} groups")
	case strings.Count(wildcard.SpanSlashes(v.Text), "{")-groups > 2:
		v.want("a pattern with at most two ** that are not between slashes")
	}
}

// otherSpellings are commands that are switched off by another name.
var otherSpellings = map[string]string{
	"merge": "queue", "unhold": "hold", "remove-hold": "hold", "remove-lgtm": "lgtm", "remove-approve": "approve",
	"unfreeze": "freeze", "unassign": "assign", "uncc": "cc", "cherrypick": "cherry-pick", "override-cancel": "override",
}

func readCommands(v value) []string {
	return v.each(func(item value) string {
		item.Text = strings.TrimPrefix(item.Text, "/")
		if name, ok := otherSpellings[strings.ToLower(item.Text)]; ok {
			item.problem("%s is a form of /%s; list %q to switch off all its forms", item.Node, name, name)
			return name
		}
		return item.choice(commandNames)
	})
}

var botLogin = regexp.MustCompile(`^[\w-]+(\[bot\])?$`)

func readBots(v value) []string {
	return v.each(func(item value) string {
		login := strings.TrimPrefix(item.Text, "@")
		if !botLogin.MatchString(login) {
			item.want(`a bot's login, such as "renovate[bot]"`)
		}
		return login
	})
}
