package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

type attemptJSON struct {
	ID             int64   `json:"id"`
	GUID           string  `json:"guid"`
	DeliveredAt    stamp   `json:"delivered_at"`
	Redelivery     bool    `json:"redelivery"`
	Duration       float64 `json:"duration"`
	Status         string  `json:"status"`
	StatusCode     int     `json:"status_code"`
	Event          string  `json:"event"`
	Action         text    `json:"action"`
	InstallationID *int64  `json:"installation_id"`
	RepositoryID   *int64  `json:"repository_id"`
}

func (a *attempt) succeeded() bool { return a.code/100 == 2 }

func (a *attempt) summary() attemptJSON {
	status, code := fmt.Sprint("Invalid HTTP Response: ", a.code), a.code
	if a.succeeded() {
		status = "OK"
	} else if a.code == 0 {
		status, code = "failed to connect to host", http.StatusBadGateway
	}
	return attemptJSON{a.id, a.GUID, a.at, a.Redelivery, a.duration.Seconds(), status, code, a.Event, text(a.Action), a.installationID, a.repositoryID}
}

// listAttempts pages by a cursor, newest first.
func (c *call) listAttempts() (any, error) {
	before, err := strconv.ParseInt(strings.TrimPrefix(cmp.Or(c.query("cursor"), "v1_0"), "v1_"), 10, 64)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "Invalid cursor")
	}
	status := c.query("status")
	rest := reversed(filter(c.who.app.attempts, func(a *attempt) bool {
		return (before == 0 || a.id < before) && (status == "" || a.succeeded() == (status == "success"))
	}))
	shown := capped(rest, c.perPage())
	if len(shown) < len(rest) {
		c.header.Set("Link", c.link("next", "cursor", fmt.Sprint("v1_", shown[len(shown)-1].id)))
	}
	return each(shown, (*attempt).summary), nil
}

func onAttempt(handle func(*call, *attempt) any) handler {
	return func(c *call) (any, error) {
		id := c.number("id")
		a, err := found(find(c.who.app.attempts, func(a *attempt) bool { return a.id == id }))
		if err != nil {
			return nil, err
		}
		return handle(c, a), nil
	}
}

func (c *call) getAttempt(a *attempt) any {
	type messageJSON struct {
		Headers map[string]string `json:"headers"`
		Payload json.RawMessage   `json:"payload"`
	}
	return struct {
		attemptJSON
		Request  messageJSON `json:"request"`
		Response messageJSON `json:"response"`
	}{attemptJSON: a.summary(), Request: messageJSON{a.headers(), a.Body}}
}

func (c *call) retryAttempt(a *attempt) any {
	c.redeliver(a.Delivery)
	return struct{}{}
}

func (c *call) serveHookConfig() (any, error) {
	a := c.who.app
	config := struct {
		URL         string `json:"url,omitempty"`
		Secret      string `json:"secret"`
		ContentType string `json:"content_type"`
		InsecureSSL string `json:"insecure_ssl"`
	}{URL: a.webhook}
	if err := c.decode(&config); err != nil {
		return nil, err
	}
	if config.Secret != "" {
		return nil, unprocessable("The sandbox cannot change an App's webhook secret.")
	}
	a.webhook = config.URL
	config.Secret, config.ContentType, config.InsecureSSL = "********", "json", "0"
	return config, nil
}
