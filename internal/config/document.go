package config

import (
	"io"
	"os"
	"reflect"

	"github.com/goccy/go-yaml/ast"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Document is a YAML file other than the configuration, read by the same rules.
type Document struct {
	path string
	root ast.Node
}

// ReadDocument parses a file.
func ReadDocument(path string) (Document, error) {
	opened, err := os.Open(path)
	if err != nil {
		return Document{}, err
	}
	defer opened.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(opened, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return Document{}, err
	}
	return parseDocument(path, string(text))
}

// Decode sets the fields that a document gives, and leaves the others.
func Decode[Settings any](document Document, into *Settings) error {
	if document.root == nil {
		return nil
	}
	d := &decoder{file: document.path, anchors: map[string]ast.Node{}}
	return d.decode(document.root, "", reflect.ValueOf(into).Elem(), 0)
}

// Set reads one value, such as a flag's, as a file's would be read.
func Set[Value any](into *Value, text string) error {
	return setScalar(text, reflect.ValueOf(into).Elem(), "")
}

// DefaultRoom returns a room's settings when the file gives none.
func DefaultRoom() Room {
	var room Room
	room.setDefaults()
	return room
}
