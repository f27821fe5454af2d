package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// maxRemovals is how many removals a section remembers, so that it stays small enough to read every second.
const maxRemovals = 2000

// A versioned value is what a fleet stores. Of two with one name, every node keeps the same, in whatever order they come.
type versioned struct {
	// Version is the Unix millisecond of the change, or more if an earlier one had that.
	Version int64 `json:"version"`
	// Value is nil for a removal, which is kept so that an old copy cannot bring the value back.
	Value json.RawMessage `json:"value,omitempty"`
	// Until is when the value, or the one that was removed, ends by itself. It need not be remembered after that.
	Until time.Time `json:"until,omitzero"`
}

// parseVersioned takes a bare value, as earlier releases stored them, for the first version.
func parseVersioned(text []byte) versioned {
	var v versioned
	if json.Unmarshal(text, &v) == nil && v.Version > 0 {
		return v
	}
	return versioned{Version: 1, Value: text, Until: endOf(text)}
}

// endOf returns the member "until" of a value that has one.
func endOf(value json.RawMessage) time.Time {
	var ending struct{ Until time.Time }
	_ = json.Unmarshal(value, &ending) // any other value has no end
	return ending.Until
}

// followedBy returns the next version, which is a removal if value is nil.
func (v versioned) followedBy(value json.RawMessage) versioned {
	next := versioned{Version: max(time.Now().UnixMilli(), v.Version+1), Value: value, Until: v.Until}
	if value != nil {
		next.Until = endOf(value)
	}
	return next
}

// supersedes lets a removal win a tie.
func (v versioned) supersedes(other versioned) bool {
	return cmp.Or(cmp.Compare(v.Version, other.Version), bytes.Compare(other.Value, v.Value)) > 0
}

// versions are a section's values by name.
type versions map[string]versioned

// merge keeps the later of each value, and reports whether it took any of the other's.
func (all versions) merge(other versions) (changed bool) {
	for name, v := range other {
		if v.supersedes(all[name]) {
			all[name] = v
			changed = true
		}
	}
	return changed
}

// prune forgets what has ended, and the oldest of too many removals.
func (all versions) prune() {
	now := time.Now()
	maps.DeleteFunc(all, func(_ string, v versioned) bool { return !v.Until.IsZero() && now.After(v.Until) })
	var removals []string
	for name, v := range all {
		if v.Value == nil {
			removals = append(removals, name)
		}
	}
	if len(removals) <= maxRemovals {
		return
	}
	slices.SortFunc(removals, func(a, b string) int {
		return cmp.Or(cmp.Compare(all[b].Version, all[a].Version), cmp.Compare(a, b))
	})
	for _, name := range removals[maxRemovals:] {
		delete(all, name)
	}
}
