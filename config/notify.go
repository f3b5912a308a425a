package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

var webhookName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,49}$`)

// readWebhookName leaves the value out of its problem, since an address in its place is a secret.
func readWebhookName(v value) string {
	if v.Kind != yamlfile.Invalid && (v.Kind != yamlfile.Scalar || v.Text != "" && !webhookName.MatchString(v.Text)) {
		v.problem(`%s must be the name that the server's operator gave a webhook, such as payments (or "" for none); an address is a secret, and has no place in the rules`, v.name)
	}
	return strings.ToLower(v.Text)
}

// Webhook is a team's chat, which rules can pick by name.
type Webhook struct {
	// Name is in lower case.
	Name string
	// URL is a secret.
	URL string
	// Repositories are those that may use it, as OWNER/REPO. A * stands for any text.
	Repositories []string
}

// Allows reports whether the repository with this full name may use the webhook.
func (w Webhook) Allows(repository string) bool { return matchesText(w.Repositories, repository) }

var fullNamePattern = regexp.MustCompile(`^(\*|[\w*-]+/[\w.*-]+)$`)

// Webhooks reads NotifyWebhooks. Its errors quote nothing, since any word might be an address.
func (s *Server) Webhooks() ([]Webhook, error) {
	var all []Webhook
	var problems []error
	for entry := range strings.FieldsFuncSeq(s.NotifyWebhooks, func(r rune) bool { return r == ';' || r == '\n' }) {
		words := strings.Fields(entry)
		if len(words) == 0 {
			continue
		}
		where := fmt.Sprintf("entry %d of SUBMIT_QUEUE_NOTIFY_WEBHOOKS", len(all)+len(problems)+1)
		w, err := readWebhook(where, words)
		if err == nil && slices.ContainsFunc(all, func(other Webhook) bool { return other.Name == w.Name }) {
			err = fmt.Errorf("%s has the name of an earlier one; list all of a webhook's repositories in one entry", where)
		}
		if err != nil {
			problems = append(problems, err)
		} else {
			all = append(all, w)
		}
	}
	return all, errors.Join(problems...)
}

func readWebhook(where string, words []string) (Webhook, error) {
	if len(words) < 2 || !webhookName.MatchString(words[0]) {
		return Webhook{}, fmt.Errorf(`%s must be a name, an address and repositories with spaces between, like "payments https://chat.example.com/hook acme/pay-*"`, where)
	}
	w := Webhook{Name: strings.ToLower(words[0]), URL: words[1]}
	w.Repositories = strings.Fields(strings.ReplaceAll(strings.Join(words[2:], " "), ",", " "))
	if err := checkURL("the second word in "+where, w.URL); err != nil {
		return w, err
	}
	if len(w.Repositories) == 0 || slices.ContainsFunc(w.Repositories, func(r string) bool { return !fullNamePattern.MatchString(r) }) {
		return w, fmt.Errorf("%s must end with the repositories that may use it, as OWNER/REPO, OWNER/* or *; a semicolon starts the next entry", where)
	}
	return w, nil
}
