package api

import "encoding/json"

// Routes that a program needs before any other.
var (
	// OpenAPI returns the description of these routes.
	OpenAPI = Endpoint[None, json.RawMessage]{"/v1/openapi.json", Reads}
	// ClusterCA returns the certificate with which to verify a controller.
	ClusterCA = Endpoint[None, Authority]{"/v1/cluster/ca", Reads}
)

// Authority is the cluster's certificate authority. It is no secret.
type Authority struct {
	PEM string `json:"pem"`
}
