package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	maxFileBytes = 1 << 20
	maxDepth     = 32
)

var errTooDeep = fmt.Errorf("the file is nested more than %d deep", maxDepth)

// Load reads and checks a configuration file.
func Load(path string) (*File, error) {
	file, err := Read(path)
	if err != nil {
		return nil, err
	}
	return file, file.Validate()
}

// Read is Load without Validate, for a caller that first applies flags.
func Read(path string) (*File, error) {
	document, err := ReadDocument(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; name the file with -c, or write one with: weir init api", path)
	} else if err != nil {
		return nil, err
	}
	return document.file()
}

// Parse is Read for text in memory. path names it in errors and anchors relative paths.
func Parse(path, text string) (*File, error) {
	document, err := parseDocument(path, text)
	if err != nil {
		return nil, err
	}
	return document.file()
}

func (document Document) file() (*File, error) {
	file := Defaults()
	file.DataDir = Path(filepath.Join(filepath.Dir(document.path), string(file.DataDir)))
	file.Source, file.sections = Source{file: document.path, line: 1}, sectionsOf(document.root)
	return file, Decode(document, file)
}

func parseDocument(path, text string) (Document, error) {
	if len(text) > maxFileBytes {
		return Document{}, Source{file: path, line: 1}.Errorf("", "the file is over 1 MiB")
	}
	for number, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return Document{}, Source{file: path, line: number + 1}.Errorf("", "the text is not UTF-8; save the file as UTF-8")
		}
	}
	root, err := parseYAML(path, strings.ReplaceAll(text, "\r\n", "\n"))
	return Document{path, root}, err
}

func parseYAML(path, text string) (root ast.Node, err error) {
	tokens, depth := lexer.Tokenize(text), 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		}
		if depth > maxDepth || (t.Type == token.SequenceEntryType && t.Position.Column > 8*maxDepth) {
			return nil, Source{file: path, line: t.Position.Line}.Wrap("", errTooDeep)
		}
	}
	parsed, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		// Its full text would quote the lines around it, which may hold a secret.
		at := Source{file: path, line: 1}
		if t := syntax.GetToken(); t != nil {
			at.line = t.Position.Line
		}
		return nil, at.Errorf("", `this is not valid YAML: %s; indent with spaces, and put quotes around a value that has ": ", "#", "{" or a leading "*"`, syntax.GetMessage())
	} else if err != nil {
		return nil, Source{file: path, line: 1}.Wrap("", err)
	}
	for _, document := range parsed.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			return nil, Source{file: path, line: lineOf(document.Body)}.Errorf("", `a second document starts here; remove the "---" above`)
		}
		root = document.Body
	}
	return root, nil
}
