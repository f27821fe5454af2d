package store

import (
	"context"
	"encoding/json"
)

// MaxLogEntries is the most that Redis keeps of the log, and that a search reads.
const MaxLogEntries = 100_000

// A Store holds small JSON values by section and name, and one bounded log.
type Store interface {
	// Put replaces a value or, given nil, removes it. A value with a time in its member "until" may be dropped after that.
	Put(ctx context.Context, section, name string, value json.RawMessage) error
	// Get returns nil if there is no such value.
	Get(ctx context.Context, section, name string) (json.RawMessage, error)
	All(ctx context.Context, section string) (map[string]json.RawMessage, error)
	// Renew keeps a section that is seldom written from expiring, or from being lost with an old secret.
	Renew(ctx context.Context, section string) error
	Append(ctx context.Context, entry json.RawMessage) error
	// Latest returns the log's last entries, newest first.
	Latest(ctx context.Context, count int) ([]json.RawMessage, error)
}

// Write puts a value as JSON.
func Write[Value any](ctx context.Context, s Store, section, name string, value Value) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.Put(ctx, section, name, text)
}

// Read returns a section's values.
func Read[Value any](ctx context.Context, s Store, section string) (map[string]Value, error) {
	texts, err := s.All(ctx, section)
	if err != nil {
		return nil, err
	}
	values := make(map[string]Value, len(texts))
	for name, text := range texts {
		var value Value
		if err := json.Unmarshal(text, &value); err != nil {
			return nil, err
		}
		values[name] = value
	}
	return values, nil
}
