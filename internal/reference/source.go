package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"
)

// source is what reflection cannot see, read from the Go files.
type source struct {
	// comments are those of struct fields, by "package.Type.Field".
	comments map[string]string
	metrics  []metric
}

func readSource(folder string) (*source, error) {
	code := &source{comments: map[string]string{}}
	err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		code.readComments(file)
		code.metrics = append(code.metrics, findMetrics(file)...)
		return nil
	})
	return code, err
}

func (s *source) readComments(file *ast.File) {
	for node := range ast.Preorder(file) {
		spec, isType := node.(*ast.TypeSpec)
		if !isType {
			continue
		}
		structure, isStruct := spec.Type.(*ast.StructType)
		if !isStruct {
			continue
		}
		for _, field := range structure.Fields.List {
			name, _ := field.Type.(*ast.Ident) // an embedded field has its type's name
			if len(field.Names) > 0 {
				name = field.Names[0]
			}
			s.comments[file.Name.Name+"."+spec.Name.Name+"."+name.String()] = field.Doc.Text()
		}
	}
}

// describe returns a setting's comment, on one line. Where the setting comes from an embedded struct,
// a list item "- NAME: text" in the comment on that embedded field takes its place.
func (s *source) describe(owner reflect.Type, setting reflect.StructField) string {
	declarer := owner
	if depth := len(setting.Index); depth > 1 {
		embedded := s.comments[owner.String()+"."+owner.Field(setting.Index[0]).Name]
		_, item, found := strings.Cut(embedded, "- "+setting.Tag.Get("yaml")+": ")
		if found {
			item, _, _ = strings.Cut(item, "\n  - ")
			return oneLine(item)
		}
		declarer = owner.FieldByIndex(setting.Index[:depth-1]).Type
	}
	return oneLine(s.comments[declarer.String()+"."+setting.Name])
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
