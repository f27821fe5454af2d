package store

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"sync"

	"github.com/google/renameio/v2/maybe"
	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/keyring"
)

// MirrorOptions say where a fleet's store is, and where one process keeps its copy.
type MirrorOptions struct {
	Client redis.UniversalClient
	Prefix string
	Ring   keyring.Keyring
	// Dir is the copy's folder. If it is empty, the copy is only in memory.
	Dir string
	Log *slog.Logger
}

type mirror struct {
	*inRedis
	// folder is nil if there is none.
	folder *files
	log    *slog.Logger

	mu    sync.Mutex
	known map[string]versions
}

// Mirrored is InRedis with a copy of all that it reads and writes. Each reading puts back what Redis has lost.
func Mirrored(options MirrorOptions) Store {
	m := &mirror{
		inRedis: newInRedis(options.Client, options.Prefix, options.Ring),
		log:     options.Log, known: map[string]versions{},
	}
	if options.Dir != "" {
		m.folder = &files{dir: options.Dir}
	}
	return m
}

func (m *mirror) All(ctx context.Context, section string) (map[string]json.RawMessage, error) {
	all, err := m.reconcile(ctx, section)
	values := make(map[string]json.RawMessage, len(all))
	for name, v := range all {
		if v.Value != nil {
			values[name] = v.Value
		}
	}
	return values, err
}

// Get reads the whole section only if Redis and the copy differ on this value.
func (m *mirror) Get(ctx context.Context, section, name string) (json.RawMessage, error) {
	text, err := m.inRedis.Get(ctx, section, name)
	if err != nil {
		return nil, err
	}
	var stored versioned
	if text != nil {
		stored = parseVersioned(text)
	}
	m.mu.Lock()
	known, isLoaded := m.known[section][name], m.known[section] != nil
	m.mu.Unlock()
	if isLoaded && !known.supersedes(stored) && !stored.supersedes(known) {
		return stored.Value, nil
	}
	all, err := m.reconcile(ctx, section)
	return all[name].Value, err
}

func (m *mirror) Put(ctx context.Context, section, name string, value json.RawMessage) error {
	all, err := m.reconcile(ctx, section)
	if err != nil {
		return err
	}
	next := all[name].followedBy(value)
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if err := m.inRedis.Put(ctx, section, name, text); err != nil {
		return err
	}
	m.learn(section, versions{name: next})
	return nil
}

// Append also keeps the entry in the folder. The log is not put back, as its entries have no order across nodes.
func (m *mirror) Append(ctx context.Context, entry json.RawMessage) error {
	err := m.inRedis.Append(ctx, entry)
	if err == nil && m.folder != nil {
		m.report(m.folder.Append(ctx, entry))
	}
	return err
}

// reconcile makes Redis and the copy alike, and returns the result.
func (m *mirror) reconcile(ctx context.Context, section string) (versions, error) {
	sealed, err := m.sealedValues(ctx, section)
	if err != nil {
		return nil, err
	}
	stored := versions{}
	for name, text := range m.openAll(sealed) {
		stored[name] = parseVersioned(text)
	}
	all := m.learn(section, stored)
	replacements := map[string]json.RawMessage{}
	for name, v := range all {
		_, isReadable := stored[name]
		switch {
		case sealed[name] != "" && !isReadable:
			delete(all, name) // it is under a secret that this node lacks, and may be a removal
		case v.supersedes(stored[name]):
			replacements[name], _ = json.Marshal(v) // its value has been JSON once already
		}
	}
	for name := range stored {
		if _, isKept := all[name]; !isKept {
			replacements[name] = nil
		}
	}
	_ = m.replace(ctx, section, sealed, replacements) // the next reading tries again
	return all, nil
}

// learn adds to the copy of a section, and returns all of it.
func (m *mirror) learn(section string, news versions) versions {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.known[section]
	if known == nil {
		known = m.readCopy(section)
		m.known[section] = known
	}
	changed := known.merge(news)
	known.prune()
	if changed && m.folder != nil {
		m.report(m.writeCopy(section, known))
	}
	return maps.Clone(known)
}

// readCopy does without a file that cannot be read, since Redis and the other nodes have the same.
func (m *mirror) readCopy(section string) versions {
	copied := versions{}
	if m.folder == nil {
		return copied
	}
	texts, err := m.folder.All(context.Background(), section)
	m.report(err)
	for name, text := range texts {
		copied[name] = parseVersioned(text)
	}
	return copied
}

// writeCopy first takes in what a command, or the process that this one replaces, has written meanwhile.
func (m *mirror) writeCopy(section string, known versions) error {
	path := m.folder.sectionPath(section)
	return m.folder.change(path, func() error {
		known.merge(m.readCopy(section))
		known.prune()
		text, err := json.Marshal(known)
		if err != nil {
			return err
		}
		return maybe.WriteFile(path, text, 0o600)
	})
}

func (m *mirror) report(err error) {
	if err != nil {
		m.log.Warn("this node's copy of staff, bans and the audit log cannot be kept; only Redis has them for sure",
			"cause", err.Error())
	}
}
