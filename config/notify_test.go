package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWebhooksAreReadHoweverTheyAreLaidOut(t *testing.T) {
	want := []Webhook{
		{"payments", "https://chat.example.com/a?b=c,d", []string{"acme/pay-*", "acme/billing"}},
		{"all", "http://chat.example.com/e", []string{"*"}},
	}
	for _, text := range []string{
		"payments https://chat.example.com/a?b=c,d acme/pay-* acme/billing;all http://chat.example.com/e *",
		"\r\n  Payments\thttps://chat.example.com/a?b=c,d  acme/pay-*, acme/billing ;\r\n\r\nall http://chat.example.com/e *\r\n",
	} {
		got, err := (&Server{NotifyWebhooks: text}).Webhooks()
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
	if w := want[0]; !w.Allows("Acme/Pay-API") || w.Allows("acme/billing-old") || w.Allows("other/pay-api") {
		t.Errorf("%v allows the wrong repositories", w.Repositories)
	}
}

func TestABadWebhookIsNamedWithoutItsAddress(t *testing.T) {
	const url = "https://chat.example.com/secret"
	for text, want := range map[string]string{
		url + " acme/*":                       "entry 1 of SUBMIT_QUEUE_NOTIFY_WEBHOOKS must be a name, an address",
		"a=" + url:                            "with spaces between",
		"a chat.example.com/secret *":         "is not a web address",
		"a " + url:                            "must end with the repositories",
		"a " + url + " widgets":               "as OWNER/REPO",
		"a " + url + " * b " + url + " *":     "a semicolon starts the next",
		"a " + url + " *; A " + url + " a/b ": "entry 2 of SUBMIT_QUEUE_NOTIFY_WEBHOOKS has the name of an earlier one",
	} {
		settings := Server{NotifyWebhooks: text, Storage: Storage{DataDir: t.TempDir()}}
		if err := settings.Resolve(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "com/secret") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
