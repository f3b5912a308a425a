package state_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTheCoreHasNoContextClockOrAdapter(t *testing.T) {
	core := []string{"state", "approval", "request", "command", "label", "inbox", "proof", "inputs", "stack", "candidate", "landing", "message", "../queue"}
	impure := []string{"context", "os", "net/http", "log/slog", "internal/github", "internal/git", "internal/store", "internal/outbox"}
	clock := []string{"Now", "Since", "Until", "After", "AfterFunc", "Sleep", "NewTimer", "NewTicker"}
	for _, dir := range core {
		files, _ := filepath.Glob(filepath.Join("..", dir, "*.go"))
		files = slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") })
		if len(files) == 0 {
			t.Errorf("%s has no source", dir)
		}
		for _, name := range files {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			ast.Inspect(file, func(node ast.Node) bool {
				switch node := node.(type) {
				case *ast.ImportSpec:
					if path := strings.Trim(node.Path.Value, `"`); slices.Contains(impure, strings.TrimPrefix(path, "github.com/submit-queue/submit-queue/")) {
						t.Errorf("%s imports %s", name, path)
					}
				case *ast.SelectorExpr:
					if of, ok := node.X.(*ast.Ident); ok && of.Name == "time" && slices.Contains(clock, node.Sel.Name) {
						t.Errorf("%s calls time.%s", name, node.Sel.Name)
					}
				}
				return true
			})
		}
	}
}
