package accounts

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/accounts/usage"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/stage"
)

// Options say where a Store is kept.
type Options struct {
	// Dir is the node's folder of data.
	Dir string
	// Redis is nil on a single node. Keys in it start with Prefix.
	Redis  redis.UniversalClient
	Prefix string
	Log    *slog.Logger
	// FailClosed believes no key while Redis cannot be read, since any may have been revoked meanwhile.
	FailClosed bool
}

// A Store is the keys, the accounts and their use. It holds nothing until Load.
type Store struct {
	usage *usage.Meter
	table *table
	path  string
	// failClosed is as in Options.
	failClosed bool
	// primary is the journal that takes changes: Redis if there is one, or else the file.
	primary   *follower
	followers []*follower
	// offer is nil while the configuration has no API keys.
	offer atomic.Pointer[offer]

	// changing orders this node's changes.
	changing sync.Mutex
	issues   *batch.Batcher[*issue]
}

// New returns a Store, and touches neither the disk nor Redis.
func New(options Options) *Store {
	s := &Store{path: filepath.Join(options.Dir, "keys.v1"), table: newTable(inFile), failClosed: options.FailClosed}
	s.usage = usage.New(usage.Options{
		Dir: filepath.Join(options.Dir, "usage"), Redis: options.Redis, Prefix: options.Prefix, Log: options.Log,
	})
	s.addJournal(fileJournal{path: s.path}, inFile, options.Log.With("store", s.path))
	if options.Redis != nil {
		shared := redisJournal{client: options.Redis, key: options.Prefix + "keys:v1"}
		s.addJournal(shared, inRedis, options.Log.With("store", "redis"))
	}
	s.issues = batch.New(batch.Options{Lanes: 1, MaxBatch: 1000, MaxWaiting: 10_000}, s.issueAll)
	return s
}

func (s *Store) addJournal(j journal, bit holders, log *slog.Logger) {
	s.table.journals |= bit
	s.primary = &follower{journal: j, bit: bit, table: s.table, log: log}
	s.followers = append(s.followers, s.primary)
}

// Load reads what is stored, and writes nothing. A fleet's node can do without either journal
// for now. A single node's file must be sound, as a damaged line may be a revocation.
func (s *Store) Load(ctx context.Context) error {
	if len(s.followers) > 1 {
		for _, f := range s.followers {
			f.report(f.catchUp(ctx))
		}
		return nil
	}
	if err := s.primary.catchUp(ctx); err != nil {
		return fmt.Errorf("the issued API keys cannot be read: %w", err)
	}
	if line := s.primary.firstDamaged; line != 0 {
		s.primary.position.mark = "" // so that a later Load starts again
		return fmt.Errorf("%s: line %d is damaged; restore the file, or delete the line and repeat the change that it held",
			s.path, line)
	}
	return nil
}

// Run follows other processes' changes and saves the use of keys, until ctx ends.
func (s *Store) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	for _, f := range s.followers {
		tasks.Go(func() { f.follow(ctx) })
		tasks.Go(func() { f.keepMending(ctx) })
	}
	tasks.Go(func() { s.usage.Run(ctx) })
	tasks.Wait()
	s.copyToFile(context.WithoutCancel(ctx))
}

// copyToFile brings a fleet node's own copy up to date without waiting for its turn.
func (s *Store) copyToFile(ctx context.Context) {
	if file := s.followers[0]; file != s.primary {
		ctx, cancel := context.WithTimeout(ctx, changeTimeout)
		defer cancel()
		file.report(file.mend(ctx))
	}
}

// Find says whose a key is, given its SHA-256.
func (s *Store) Find(digest [sha256.Size]byte, r *stage.Request) (*rules.Account, rules.KeyState) {
	account, expires, revoked := s.table.find(digest)
	switch {
	case account == nil && !s.primary.caughtUp.Load():
		return nil, rules.KeyUnsure
	case account == nil:
		return nil, rules.KeyUnknown
	case revoked != 0:
		return nil, rules.KeyRevoked
	case expires != 0 && r.Now().UnixMilli() >= expires:
		return nil, rules.KeyExpired
	case s.failClosed && s.primary.cutOff.Load():
		return nil, rules.KeyUnsure
	default:
		return account, rules.KeyValid
	}
}

// Named returns nil if there is no such account.
func (s *Store) Named(name string) *rules.Account {
	r, found := s.table.accountNamed(name)
	if !found {
		return nil
	}
	return &r.account
}

// Used counts what an account has spent under a rule or, if rule is empty, its requests.
func (s *Store) Used(account *rules.Account, rule string, amount int64) {
	s.usage.Add(usage.Account{Index: account.Index, Name: account.Name}, rule, amount)
}

// Len returns the number of keys that have ever been issued.
func (s *Store) Len() int {
	keys, _ := s.table.size()
	return keys
}

// IsUp reports whether keys and their use are being stored everywhere that they should be.
func (s *Store) IsUp() bool {
	for _, f := range s.followers {
		if f.failing.Load() || f.cutOff.Load() {
			return false
		}
	}
	return s.usage.IsUp()
}

var errNeverRead = errors.New("this node has not reached Redis since it started, so it may not know every key")

func (s *Store) checkKnown() error {
	if !s.primary.caughtUp.Load() {
		return errNeverRead
	}
	return nil
}
