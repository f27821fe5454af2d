package registry

import (
	"context"
	"database/sql"
	"hash/maphash"
	"maps"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/field"
)

// blockSize is how many IDs a block spans. The migrations' triggers have the same number.
const blockSize = 1024

// A census is a small copy of a form's rows in memory, from which they are counted and found by
// phone. Indexes would do that at the cost of every submission. This costs a byte a row,
// 2 more for each choice and 6 for each phone. Before each use, the blocks that have changed are read again.
type census struct {
	mu     sync.Mutex
	blocks map[int64]*block
	// seen are the blocks' versions at the last TakeCensus.
	seen map[int64]int64
	// codes number each choice field's options from firstOption, by the field's place.
	codes map[int]map[string]uint16
}

// The codes of a choice's answers.
const (
	blankAnswer uint16 = iota
	retiredOption
	firstOption
)

// A block is some rows, a column at a time.
type block struct {
	version   int64
	standings []standing
	choices   map[int][]uint16 // beside standings, by the field's place
	phones    []uint32         // hashes
	owners    []uint16         // beside phones: the row's ID, less the block's first
}

var phoneSeed = maphash.MakeSeed()

func phoneHash(number string) uint32 { return uint32(maphash.String(phoneSeed, number)) }

// withCensus brings the census up to date, and lends it to read.
func (r *Register) withCensus(ctx context.Context, read func(*census)) error {
	c := &r.census
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := r.updateCensus(ctx, nil); err != nil {
		return err
	}
	read(c)
	return nil
}

// TakeCensus reads what has changed, so that the next count or search has less to read.
// It leaves a block until that has stayed the same from one call to the next.
func (r *Register) TakeCensus(ctx context.Context) (err error) {
	c := &r.census
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen, err = r.updateCensus(ctx, c.seen)
	return err
}

// updateCensus drops the blocks that have changed, reads those that are missing, and returns every block's version.
// If only is not nil, it reads just the blocks that have their version there.
func (r *Register) updateCensus(ctx context.Context, only map[int64]int64) (map[int64]int64, error) {
	c := &r.census
	if c.blocks == nil {
		c.blocks = map[int64]*block{}
		c.codes = r.optionCodes()
	}
	// Versions are read before rows, so a change in between is read again next time.
	versions, err := r.blockVersions(ctx)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(c.blocks, func(number int64, b *block) bool { return b.version != versions[number] })
	for number, version := range versions {
		if c.blocks[number] != nil || (only != nil && only[number] != version) {
			continue
		}
		b, err := r.readBlock(ctx, number)
		if err != nil {
			return nil, err
		}
		b.version = version
		c.blocks[number] = b
	}
	return versions, nil
}

func (f *Form) optionCodes() map[int]map[string]uint16 {
	codes := map[int]map[string]uint16{}
	for _, i := range f.fieldsOf(field.Choice) {
		codes[i] = map[string]uint16{}
		for place, option := range f.Fields[i].Options.List {
			codes[i][option.Value] = firstOption + uint16(place)
		}
	}
	return codes
}

// blockVersions returns, for each block, a number that grows whenever one of its rows comes, changes or goes.
func (r *Register) blockVersions(ctx context.Context) (map[int64]int64, error) {
	db := r.store.db
	versions := map[int64]int64{}
	var number, changes int64
	each := database.Query(ctx, db.Reader,
		`SELECT block, CAST(sum(changes) AS bigint) FROM weir_blocks WHERE form = $1 GROUP BY block`, r.id)
	err := each(func() { versions[number] = changes }, &number, &changes)
	if err != nil || db.Postgres != nil {
		return versions, err
	}
	var lastID int64
	each = database.Query(ctx, db.Reader, `SELECT seq FROM sqlite_sequence WHERE name = 'weir_registrations'`)
	return versions, each(func() {
		for number := range lastID/blockSize + 1 {
			versions[number] += min(lastID+1-number*blockSize, blockSize)
		}
	}, &lastID)
}

func (r *Register) readBlock(ctx context.Context, number int64) (*block, error) {
	b := &block{choices: map[int][]uint16{}}
	phoneFields := r.fieldsOf(field.Phone)
	each := database.Query(ctx, r.store.db.Reader, `SELECT id, status, rival <> '', answers FROM weir_registrations
		WHERE form = $1 AND id >= $2 AND id < $3`, r.id, number*blockSize, (number+1)*blockSize)
	var id int64
	var status, answers string
	var hasRival bool
	return b, each(func() {
		b.standings = append(b.standings, standingOf(Status(status), hasRival))
		for i, codes := range r.census.codes {
			answer := gjson.Get(answers, r.Fields[i].Name).Str
			code := codes[answer]
			if code == blankAnswer && answer != "" {
				code = retiredOption
			}
			b.choices[i] = append(b.choices[i], code)
		}
		for _, i := range phoneFields {
			if phone := gjson.Get(answers, r.Fields[i].Name).Str; phone != "" {
				b.phones = append(b.phones, phoneHash(phone))
				b.owners = append(b.owners, uint16(id%blockSize))
			}
		}
	}, &id, &status, &hasRival, &answers)
}

// WithPhone returns up to most rows that gave a number, in E.164 form, to any phone field.
func (r *Register) WithPhone(ctx context.Context, number string, most int) ([]Record, error) {
	sought := phoneHash(number)
	candidates := []int64{}
	err := r.withCensus(ctx, func(c *census) {
		for place, b := range c.blocks {
			for i, hash := range b.phones {
				if hash == sought {
					candidates = append(candidates, place*blockSize+int64(b.owners[i]))
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(candidates)
	among, ids := r.store.db.Among("$2", candidates[:min(len(candidates), most)])
	records, err := collect(r.records(ctx, r.store.db.Reader, `id`+among+` ORDER BY id`, ids))
	// Two numbers may have one hash.
	isOther := func(record Record) bool { return !slices.Contains(r.Values(record.Answers), number) }
	return slices.DeleteFunc(records, isOther), err
}

// MergeBlockChanges keeps PostgreSQL's list of changed blocks short, with the same sums.
func (s *Store) MergeBlockChanges(ctx context.Context) error {
	if s.db.Postgres == nil {
		return nil
	}
	return s.db.InTurn(ctx, database.BlocksLock, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `WITH merged AS (
			DELETE FROM weir_blocks WHERE (form, block) IN
				(SELECT form, block FROM weir_blocks GROUP BY form, block HAVING count(*) > 1) RETURNING *)
			INSERT INTO weir_blocks SELECT form, block, sum(changes) FROM merged GROUP BY form, block`)
		return err
	})
}
