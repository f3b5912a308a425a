// Package setup takes a newcomer's first two steps: it creates the GitHub App, and it drafts a
// repository's rules file.
package setup

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/submit-queue/submit-queue/deploy"
	"github.com/submit-queue/submit-queue/internal/github"
)

// Manifest describes the App of a server at publicURL.
func Manifest(publicURL string) (github.Manifest, error) {
	var m github.Manifest
	if err := json.Unmarshal([]byte(deploy.AppManifest), &m); err != nil {
		return m, fmt.Errorf("the built-in manifest: %w", err)
	}
	example := m.URL
	m.URL = strings.TrimRight(publicURL, "/")
	m.Hook.URL = m.URL + strings.TrimPrefix(m.Hook.URL, example)
	for i, callback := range m.CallbackURLs {
		m.CallbackURLs[i] = m.URL + strings.TrimPrefix(callback, example)
	}
	return m, nil
}
