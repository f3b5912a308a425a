package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// DeliveryID is the GUID of a webhook delivery. A redelivery keeps it.
type DeliveryID string

// AttemptID identifies one attempt at a delivery.
type AttemptID int64

// maxDeliveryPages bounds a search of the log to the newest 10,000 attempts.
const maxDeliveryPages = 100

// Delivery is one attempt to send us a webhook.
type Delivery struct {
	ID           DeliveryID     `json:"guid"`
	Attempt      AttemptID      `json:"id"`
	At           time.Time      `json:"delivered_at"`
	Redelivery   bool           `json:"redelivery"`
	Event        string         `json:"event"`
	Action       string         `json:"action"`
	Status       int            `json:"status_code"` // zero when we did not answer
	Outcome      string         `json:"status"`      // in GitHub's words, such as "timed out"
	Installation InstallationID `json:"installation_id"`
	Repository   RepoID         `json:"repository_id"`
}

// Failed reports whether the attempt got no successful answer.
func (d Delivery) Failed() bool {
	return d.Status < http.StatusOK || d.Status >= http.StatusMultipleChoices
}

func (a *App) deliveryPage(ctx context.Context, cursor string) ([]Delivery, link, error) {
	path := fmt.Sprintf("app/hook/deliveries?per_page=%d", pageSize)
	if cursor != "" {
		path += "&cursor=" + url.QueryEscape(cursor)
	}
	return getPage[[]Delivery](ctx, a.client, path)
}

// RecentDeliveries returns up to a hundred attempts, newest first.
func (a *App) RecentDeliveries(ctx context.Context) ([]Delivery, error) {
	page, _, err := a.deliveryPage(ctx, "")
	return page, err
}

// FailedDeliveries returns the deliveries that have been attempted since a time and have not
// succeeded: the earliest such attempt of each, oldest first. If the log is too long to search,
// cut is the time of the oldest attempt that was read.
func (a *App) FailedDeliveries(ctx context.Context, since time.Time) (failed []Delivery, cut time.Time, err error) {
	since = since.Truncate(time.Second) // as GitHub's times are
	var attempts []Delivery
	cursor := ""
	for pages := 1; cut.IsZero(); pages++ {
		page, next, err := a.deliveryPage(ctx, cursor)
		if err != nil {
			return nil, time.Time{}, err
		}
		attempts = append(attempts, page...)
		if cursor = next.cursor; cursor == "" || len(page) == 0 || page[len(page)-1].At.Before(since) {
			break
		}
		if pages == maxDeliveryPages {
			cut = page[len(page)-1].At
		}
	}

	settled := map[DeliveryID]bool{}
	for _, attempt := range attempts {
		settled[attempt.ID] = settled[attempt.ID] || !attempt.Failed()
	}
	for _, attempt := range slices.Backward(attempts) {
		if !settled[attempt.ID] && !attempt.At.Before(since) {
			settled[attempt.ID] = true
			failed = append(failed, attempt)
		}
	}
	return failed, cut, nil
}

// Redeliver asks GitHub to send a delivery again.
func (a *App) Redeliver(ctx context.Context, d Delivery) error {
	return a.client.send(ctx, http.MethodPost, fmt.Sprintf("app/hook/deliveries/%d/attempts", d.Attempt), nil, nil)
}

// Hook is where and how GitHub sends the App's webhooks.
type Hook struct {
	URL       string
	HasSecret bool
}

// Hook reads the App's webhook settings.
func (a *App) Hook(ctx context.Context) (Hook, error) {
	hook, err := get[struct {
		URL    string `json:"url"`
		Secret string `json:"secret"` // masked by GitHub
	}](ctx, a.client, "app/hook/config")
	return Hook{URL: hook.URL, HasSecret: hook.Secret != ""}, err
}
