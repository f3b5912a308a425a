// Package deploy holds the deployment files, and embeds the one that the binary needs.
package deploy

import _ "embed" // for the directive below

// AppManifest describes the GitHub App, with https://queue.example.com for the server's address.
//
//go:embed app-manifest.json
var AppManifest string
