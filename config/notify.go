package config

import (
	"regexp"
	"strings"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

var webhookName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,49}$`)

// webhook leaves the value out of its problem, since an address in its place is a secret.
func (p *parser) webhook(v value) string {
	if v.Kind != yamlfile.Invalid && (v.Kind != yamlfile.Scalar || v.Text != "" && !webhookName.MatchString(v.Text)) {
		p.problem(v.line, `%s must be the name that the server's operator gave a webhook, such as payments (or "" for none); an address is a secret, and has no place in the rules`, v.name)
	}
	return strings.ToLower(v.Text)
}
