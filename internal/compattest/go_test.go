package compattest

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// These hold nothing for a program to import.
var private = []string{"internal", "examples", "bench", "python", "testdata", "dist"}

func TestPromisedGoAPI(t *testing.T) {
	var offered []string
	err := fs.WalkDir(os.DirFS(Root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (slices.Contains(private, entry.Name()) || entry.Name()[0] == '.'):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(Root, name), nil, parser.SkipObjectResolution)
		if err == nil && file.Name.Name != "main" {
			for _, line := range exportsOf(file) {
				offered = append(offered, path.Join("millrace", path.Dir(name))+": "+line)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	Check(t, "go", offered)
}

func exportsOf(file *ast.File) (lines []string) {
	for _, decl := range file.Decls {
		switch d := decl.(type) {
		case *ast.FuncDecl:
			receiver := ""
			if d.Recv != nil {
				receiver = spell(d.Recv.List[0].Type)
			}
			if d.Name.IsExported() && (d.Recv == nil || ast.IsExported(strings.TrimPrefix(receiver, "*"))) {
				lines = append(lines, "func "+strings.TrimPrefix("("+receiver+") ", "() ")+d.Name.Name+typeParameters(d.Type.TypeParams)+
					strings.TrimPrefix(spell(d.Type), "func"))
			}
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				switch s := spec.(type) {
				case *ast.TypeSpec:
					lines = append(lines, exportsOfType(s)...)
				case *ast.ValueSpec:
					lines = append(lines, exportsOfValue(d.Tok, s)...)
				}
			}
		}
	}
	return lines
}

func exportsOfType(s *ast.TypeSpec) []string {
	if !s.Name.IsExported() {
		return nil
	}
	name := "type " + s.Name.Name + typeParameters(s.TypeParams)
	fields, isStruct := s.Type.(*ast.StructType)
	if named, ok := s.Type.(*ast.SelectorExpr); ok && spell(named.X) == "udf" { // an internal struct, which shows no field
		return []string{name + " struct"}
	}
	if !isStruct {
		return []string{name + " " + spell(s.Type)}
	}
	lines := []string{name + " struct"}
	for _, field := range fields.Fields.List {
		if own, ok := field.Type.(*ast.Ident); len(field.Names) == 0 && (!ok || own.IsExported()) {
			lines = append(lines, name+" struct, embeds "+spell(field.Type))
		}
		for _, own := range field.Names {
			if own.IsExported() {
				lines = append(lines, name+" struct, "+own.Name+" "+spell(field.Type))
			}
		}
	}
	return lines
}

func exportsOfValue(kind token.Token, s *ast.ValueSpec) (lines []string) {
	for i, name := range s.Names {
		line := fmt.Sprint(kind, " ", name)
		if s.Type != nil {
			line += " " + spell(s.Type)
		}
		if i < len(s.Values) {
			line += " = " + spell(s.Values[i])
		}
		if name.IsExported() {
			lines = append(lines, line)
		}
	}
	return lines
}

func typeParameters(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	var each []string
	for _, field := range list.List {
		for _, name := range field.Names {
			each = append(each, name.Name+" "+spell(field.Type))
		}
	}
	return "[" + strings.Join(each, ", ") + "]"
}

// spell leaves out the names of parameters and results, on which no caller depends.
func spell(e ast.Expr) string {
	ast.Inspect(e, func(node ast.Node) bool {
		if f, ok := node.(*ast.FuncType); ok {
			f.Params, f.Results = unnamed(f.Params), unnamed(f.Results)
		}
		return true
	})
	return types.ExprString(e)
}

func unnamed(list *ast.FieldList) *ast.FieldList {
	bare := new(ast.FieldList)
	for i := 0; list != nil && i < len(list.List); i++ {
		for range max(len(list.List[i].Names), 1) {
			bare.List = append(bare.List, &ast.Field{Type: list.List[i].Type})
		}
	}
	return bare
}
