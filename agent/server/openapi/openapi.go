// Package openapi generates docs/openapi.json from the routes, their types and the comments on those.
// Only a test imports it, so it is not part of the binary.
package openapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"xce/agent/api"
	"xce/agent/server/codec"
	"xce/agent/server/rpc"
	"xce/agent/wire"
	"xce/fsm/model"
)

const overview = `Call it on an agent's socket, where the kernel names the caller, or over TLS with a client's credential. ` +
	`Every route takes POST with a JSON body, and those that only read also take GET with the same fields in the query. ` +
	`Sizes are in bytes and durations in seconds. Requests are refused for an unknown field; replies may gain fields and values.`

// Generate describes the routes under /v1, with the comments in the source of package api and then of the model.
// It also reports what would keep a client from using the API, such as an endpoint that no route serves.
func Generate(all map[string]rpc.Route, sourceDirs ...string) ([]byte, error) {
	routes := maps.Clone(all)
	maps.DeleteFunc(routes, func(path string, _ rpc.Route) bool { return !strings.HasPrefix(path, "/v1/") })
	source, err := readSource(sourceDirs...)
	if err != nil {
		return nil, err
	}
	s := &schemas{source: source, named: object{}, types: map[string]reflect.Type{}, requests: map[reflect.Type]bool{}}
	for name, path := range source.endpoints {
		if _, served := routes[path]; strings.HasPrefix(path, "/v1/") && !served {
			s.errorf("api.%s is declared, but no route serves %s", name, path)
		}
	}
	// A program that imports only api must be able to name every value.
	for typeName, values := range source.enumValues {
		for _, name := range source.modelConstants[typeName] {
			if source.reexported[typeName] && !source.reexported[name] {
				s.errorf("api offers the type %s, of %q, but not model.%s", typeName, values, name)
			}
		}
	}
	document, err := json.MarshalIndent(s.document(routes), "", "  ")
	return append(document, '\n'), errors.Join(append(s.errs, err)...)
}

func (s *schemas) document(routes map[string]rpc.Route) object {
	for _, r := range routes {
		s.markRequest(r.Request)
	}
	paths := object{}
	for path, r := range routes {
		post := s.operation(path, r, "Post")
		post["requestBody"] = object{"content": inJSON(s.schemaOf(r.Request))}
		if r.Effect == api.Changes {
			post["parameters"] = []object{{"$ref": "#/components/parameters/IdempotencyKey"}}
		}
		methods := object{"post": post}
		if r.TakesGet() {
			get := s.operation(path, r, "")
			if parameters := s.parameters(r.Request); len(parameters) > 0 {
				get["parameters"] = parameters
			}
			methods["get"] = get
		} else {
			post["operationId"] = s.source.nameOf(path)
		}
		paths[path] = methods
	}

	var statuses []string
	for _, kind := range s.source.enumValues["Kind"] {
		statuses = append(statuses, kind+" "+strconv.Itoa(codec.StatusOf(model.Kind(kind))))
	}
	refusal := object{
		"description": "A refusal. Its kind gives the status (" + strings.Join(statuses, ", ") + "), but a request that is invalid " +
			"for its route, method, size or content type gets 404, 405, 413 or 415.",
		"content": inJSON(s.schemaOf(reflect.TypeFor[api.Error]())),
	}
	return object{
		"openapi": "3.1.0",
		"info":    object{"title": "xce", "version": "1", "description": overview},
		"servers": []object{{
			"url":       "https://{controller}",
			"variables": object{"controller": object{"default": "localhost:" + strconv.Itoa(wire.DefaultPort)}},
		}},
		"security": []object{{"credential": []string{}}},
		"paths":    paths,
		"components": object{
			"schemas":   s.named,
			"responses": object{"Refusal": refusal},
			"parameters": object{"IdempotencyKey": object{
				"name": wire.HeaderIdempotencyKey, "in": "header", "schema": object{"type": "string", "maxLength": codec.MaxIdempotencyKey},
				"description": "A request that its user sends again within ten minutes, with the same key and body, acts once.",
			}},
			"securitySchemes": object{"credential": object{
				"type": "http", "scheme": "bearer", "description": "From `xce token create --role client`. The socket needs none.",
			}},
		},
	}
}

func inJSON(schema object) object { return object{wire.JSON: object{"schema": schema}} }

func (s *schemas) operation(path string, r rpc.Route, suffix string) object {
	name := s.source.nameOf(path)
	subject, _, _ := strings.Cut(strings.TrimPrefix(path, "/v1/"), "/")
	doc := cmp.Or(s.source.docs[name], s.source.docs[r.Request.Name()], s.source.docs[r.Reply.Name()])
	if r.Request == reflect.TypeFor[api.None]() {
		item := r.Reply
		if item.Kind() == reflect.Slice {
			item = item.Elem()
		}
		doc = cmp.Or(s.source.docs[name], s.source.docs[item.Name()])
	}
	summary, more, _ := strings.Cut(s.withWireNames(doc, r.Request), ". ")
	operation := object{
		"operationId": name + suffix, "tags": []string{strings.TrimSuffix(subject, ".json")}, "summary": strings.TrimSuffix(summary, "."),
		"responses": object{
			"200":     object{"description": "The reply.", "content": inJSON(s.schemaOf(r.Reply))},
			"default": object{"$ref": "#/components/responses/Refusal"},
		},
	}
	return withDescription(operation, more)
}

func (s *schemas) parameters(request reflect.Type) (parameters []object) {
	fields := codec.JSONFields(request)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		parameter := object{"name": name, "in": "query", "schema": s.schemaOf(fields[name].Type)}
		parameters = append(parameters, withDescription(parameter, s.fieldDoc(request, fields[name])))
	}
	return parameters
}
