package openapi

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
)

// source is what is parsed from the source of packages api and model, since reflection cannot tell it.
type source struct {
	docs           map[string]string   // doc comments, by Name or Type.Field
	enumValues     map[string][]string // the values of each string type's constants, by type name
	modelConstants map[string][]string // the names of those constants that package model declares, by type name
	reexported     map[string]bool     // the names from model for which api declares an alias
	endpoints      map[string]string   // paths, by name
}

// readSource parses the Go files in dirs. If a name is declared in several, the first directory's doc comment wins.
func readSource(dirs ...string) (*source, error) {
	s := &source{docs: map[string]string{}, enumValues: map[string][]string{}, endpoints: map[string]string{},
		modelConstants: map[string][]string{}, reexported: map[string]bool{}}
	for _, dir := range slices.Backward(dirs) {
		names, err := filepath.Glob(filepath.Join(dir, "*.go"))
		if err != nil {
			return nil, err
		}
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
			if err != nil {
				return nil, err
			}
			for _, declaration := range file.Decls {
				if group, ok := declaration.(*ast.GenDecl); ok {
					s.read(file.Name.Name, group)
				}
			}
		}
	}
	return s, nil
}

func (s *source) read(pkg string, group *ast.GenDecl) {
	groupDoc := group.Doc
	if group.Lparen.IsValid() {
		groupDoc = nil
	}
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			s.docs[spec.Name.Name] = withoutName(spec.Name.Name, textOf(groupDoc, spec.Doc))
			if _, alias := spec.Type.(*ast.SelectorExpr); alias && pkg == "api" {
				s.reexported[spec.Name.Name] = true
			}
			if fields, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range fields.Fields.List {
					for _, name := range field.Names {
						s.docs[spec.Name.Name+"."+name.Name] = textOf(field.Doc, field.Comment)
					}
				}
			}
		case *ast.ValueSpec:
			if len(spec.Values) != 1 {
				continue
			}
			switch name := spec.Names[0].Name; value := spec.Values[0].(type) {
			case *ast.BasicLit:
				if typeName, typed := spec.Type.(*ast.Ident); typed && value.Kind == token.STRING {
					s.enumValues[typeName.Name] = append(s.enumValues[typeName.Name], strings.Trim(value.Value, `"`))
					if pkg == "model" {
						s.modelConstants[typeName.Name] = append(s.modelConstants[typeName.Name], name)
					}
				}
			case *ast.SelectorExpr:
				s.reexported[value.Sel.Name] = s.reexported[value.Sel.Name] || pkg == "api"
			case *ast.CompositeLit:
				if generic, ok := value.Type.(*ast.IndexListExpr); ok && fmt.Sprint(generic.X) == "Endpoint" {
					path := value.Elts[0]
					if keyed, ok := path.(*ast.KeyValueExpr); ok {
						path = keyed.Value
					}
					s.endpoints[name] = strings.Trim(path.(*ast.BasicLit).Value, `"`)
					s.docs[name] = withoutName(name, textOf(groupDoc, spec.Doc))
				}
			}
		}
	}
}

func textOf(comments ...*ast.CommentGroup) string {
	var words []string
	for _, comment := range comments {
		words = append(words, strings.Fields(comment.Text())...)
	}
	return strings.Join(words, " ")
}

// withoutName turns "Job is a thing" into "A thing".
func withoutName(name, doc string) string {
	doc = strings.TrimPrefix(strings.TrimPrefix(doc, name+" "), "is ")
	return strings.ToUpper(doc[:min(1, len(doc))]) + doc[min(1, len(doc)):]
}

func (s *source) nameOf(path string) string {
	for name, declared := range s.endpoints {
		if declared == path {
			return name
		}
	}
	return path
}
