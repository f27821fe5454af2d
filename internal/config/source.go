package config

import (
	"fmt"
	"strings"
)

// Source says where a mapping stands in the file. The decoder fills it in for any
// struct that embeds it.
type Source struct {
	file  string
	line  int
	lines map[string]int
}

// Errorf returns an error at a field's line, or at the mapping's own if the field
// is "" or absent.
func (s Source) Errorf(field, format string, args ...any) error {
	line := s.line
	if s.Has(field) {
		line = s.lines[field]
	}
	err := fmt.Errorf(format, args...)
	if field != "" {
		err = fmt.Errorf("%s: %w", field, err)
	}
	return &Error{File: s.file, Line: line, Err: err}
}

// Wrap is Errorf for an existing error, and returns nil for nil.
func (s Source) Wrap(field string, err error) error {
	if err == nil {
		return nil
	}
	return s.Errorf(field, "%w", err)
}

// Has reports whether the file gives the field.
func (s Source) Has(field string) bool { return s.lines[field] != 0 }

// An Error is a fault in the configuration. File is empty if it came from a flag.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string {
	if e.File == "" {
		return strings.TrimSpace(e.Err.Error())
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }
