package server

import (
	"context"
	"encoding/json"
	"encoding/pem"

	"xce/agent/api"
	"xce/docs"
)

func (s *Server) referenceRoutes() {
	atLeader(s, api.OpenAPI, func(context.Context, *call, api.None) (json.RawMessage, error) {
		return json.RawMessage(docs.OpenAPI), nil
	})
	atLeader(s, api.ClusterCA, func(context.Context, *call, api.None) (api.Authority, error) {
		return api.Authority{PEM: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Identity.CA()}))}, nil
	})
}
