package accounts

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
	"sync"
	"unique"

	"github.com/weir/weir/internal/rules"
)

// mergeBatch is how many records are merged before requests get their turn.
const mergeBatch = 256

// holders has a bit for each journal that is known to hold a row as it now is.
type holders uint8

const (
	inFile holders = 1 << iota
	inRedis
)

// A table is every key and account, in memory. Rows are never removed, so their indexes
// last, and a revoked key cannot come back with an old copy of a journal.
type table struct {
	// journals has a bit for each journal that there is.
	journals holders

	// writer is held to change the rows, and for any long read of them: a change that
	// waited for mu behind a long read would hold up every request.
	writer sync.Mutex
	// lacks lists, for each journal, the rows that it may not hold.
	lacks map[holders][]rowRef

	mu        sync.RWMutex
	keys      []keyRow
	keyAt     keyIndex
	labels    map[int32]string
	accounts  []accountRow
	accountAt map[string]int32
}

// A keyRow has no pointers, so the collector skips all of them.
type keyRow struct {
	keyFacts
	account int32
	// older is the index of the account's previous key, or -1.
	older int32
	held  holders
}

type accountRow struct {
	// account is replaced, and never changed.
	account *rules.Account
	// version is 0 if only the account's keys have been read so far.
	version   int64
	newestKey int32
	keys      int32
	held      holders
}

type rowRef struct {
	index int32
	isKey bool
}

func newTable(journals holders) *table {
	return &table{
		journals: journals, lacks: map[holders][]rowRef{},
		keyAt: newKeyIndex(), labels: map[int32]string{}, accountAt: map[string]int32{},
	}
}

// find returns a nil account for a key that was never issued.
func (t *table) find(digest [sha256.Size]byte) (account *rules.Account, expires, revoked int64) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	index, owner, found := t.keyAt.find(idOf(digest))
	if !found || t.keys[index].digest != digest {
		return nil, 0, 0
	}
	row := &t.keys[index]
	return t.accounts[owner].account, row.expires, row.revoked
}

func (t *table) size() (keys, accounts int) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.keys), len(t.accounts)
}

func (t *table) keyWithID(id uint64) (record, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	index, _, found := t.keyAt.find(id)
	if !found {
		return record{}, false
	}
	return t.recordAt(rowRef{index: index, isKey: true}), true
}

func (t *table) accountNamed(name string) (record, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	index, found := t.accountAt[name]
	if !found {
		return record{}, false
	}
	return t.recordAt(rowRef{index: index}), true
}

// recordAt needs mu or writer.
func (t *table) recordAt(ref rowRef) record {
	if !ref.isKey {
		row := &t.accounts[ref.index]
		return record{kind: accountKind, account: *row.account, version: row.version}
	}
	row := &t.keys[ref.index]
	owner := rules.Account{Name: t.accounts[row.account].account.Name}
	return record{kind: keyKind, account: owner, key: row.keyFacts, label: t.labels[ref.index]}
}

// merge gives the same table whatever the records' order. from is the journal that they were read from, or 0.
func (t *table) merge(records []record, from holders) {
	t.writer.Lock()
	defer t.writer.Unlock()
	for some := range slices.Chunk(records, mergeBatch) {
		t.mu.Lock()
		for i := range some {
			if some[i].kind == keyKind {
				t.mergeKey(&some[i], from)
			} else {
				t.mergeAccount(&some[i], from)
			}
		}
		t.mu.Unlock()
	}
}

func (t *table) mergeKey(r *record, from holders) {
	id := idOf(r.key.digest)
	index, _, known := t.keyAt.find(id)
	if !known {
		index = int32(len(t.keys))
		owner := t.accountIndex(r.account.Name)
		account := &t.accounts[owner]
		t.keys = append(t.keys, keyRow{keyFacts: r.key, account: owner, older: account.newestKey, held: t.journals})
		t.keyAt.add(id, index, owner)
		account.newestKey = index
		account.keys++
		if r.label != "" {
			t.labels[index] = strings.Clone(r.label)
		}
		t.changed(rowRef{index: index, isKey: true}, from)
		return
	}
	row := &t.keys[index]
	switch {
	case row.keyFacts == r.key:
		row.held |= from
	case row.digest == r.key.digest && r.key.revoked > row.revoked:
		row.revoked = r.key.revoked
		t.changed(rowRef{index: index, isKey: true}, from)
	}
}

func (t *table) mergeAccount(r *record, from holders) {
	ref := rowRef{index: t.accountIndex(r.account.Name)}
	row := &t.accounts[ref.index]
	current := t.recordAt(ref)
	switch {
	case r.version == row.version && sameSettings(&r.account, row.account):
		row.held |= from
	case r.supersedes(&current):
		account := r.account
		account.Name = row.account.Name
		account.Index = ref.index
		account.Plan = unique.Make(account.Plan).Value()
		row.account = &account
		row.version = r.version
		t.changed(ref, from)
	}
}

// accountIndex makes an account on the default plan if its own record has not come yet.
func (t *table) accountIndex(name string) int32 {
	index, known := t.accountAt[name]
	if !known {
		index = int32(len(t.accounts))
		name = strings.Clone(name)
		account := &rules.Account{Name: name, Index: index}
		t.accounts = append(t.accounts, accountRow{account: account, newestKey: -1, held: t.journals})
		t.accountAt[name] = index
	}
	return index
}

func sameSettings(a, b *rules.Account) bool {
	return a.Plan == b.Plan && a.Unlimited == b.Unlimited && maps.Equal(a.Rates, b.Rates)
}
