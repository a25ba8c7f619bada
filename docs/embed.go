// Package docs holds the part of the manual that the binary serves.
package docs

import _ "embed"

// OpenAPI describes the routes under /v1. It is generated:
//
//	go test ./agent/server -run OpenAPI -update
//
//go:embed openapi.json
var OpenAPI string
