package api_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// packageDir is read before TestMain leaves it.
var packageDir, _ = os.Getwd()

// testdata/released.txt lists the last release's declarations. A program that uses any of them must still compile.
func TestTheReleasedDeclarationsAreKept(t *testing.T) {
	released, err := os.ReadFile(filepath.Join(packageDir, "testdata/released.txt"))
	if err != nil {
		t.Fatal(err)
	}
	declared := declarations(t, packageDir)
	for line := range strings.Lines(string(released)) {
		if line = strings.TrimSpace(line); !slices.Contains(declared, line) {
			t.Errorf("this is gone, or has changed: %s", line)
		}
	}
}

// declarations returns a line for each exported name in a package, with its type where the source gives one.
func declarations(t *testing.T, dir string) (lines []string) {
	add := func(name *ast.Ident, format string, args ...any) {
		if name.IsExported() {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				add(node.Name, "func %s %s %s %s", typesOf(node.Recv), node.Name, typesOf(node.Type.Params), typesOf(node.Type.Results))
				return false
			case *ast.ValueSpec:
				for _, name := range node.Names {
					add(name, "value %s", name)
				}
				if len(node.Values) == 1 {
					if literal, is := node.Values[0].(*ast.CompositeLit); is {
						add(node.Names[0], "value %s %s", node.Names[0], types.ExprString(literal.Type))
					}
				}
			case *ast.TypeSpec:
				add(node.Name, "type %s", node.Name)
				if body, is := node.Type.(*ast.StructType); is && node.Name.IsExported() {
					for _, field := range body.Fields.List {
						if field.Names == nil {
							add(node.Name, "embedded %s.%s", node.Name, types.ExprString(field.Type))
						}
						for _, name := range field.Names {
							add(name, "field %s.%s %s", node.Name, name, types.ExprString(field.Type))
						}
					}
				}
			}
			return true
		})
	}
	return lines
}

func typesOf(list *ast.FieldList) string {
	var all []string
	if list != nil {
		for _, field := range list.List {
			all = append(all, slices.Repeat([]string{types.ExprString(field.Type)}, max(len(field.Names), 1))...)
		}
	}
	return "(" + strings.Join(all, ", ") + ")"
}
