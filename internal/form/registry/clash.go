package registry

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/database"
)

// A clash is two registrations with one of a form's further unique values. The later one becomes a
// rival claim. The table weir_values only says which row to look at: that row has the last word.

// stands is the condition for a row that holds its values.
const stands = `rival = '' AND status <> 'withdrawn'`

// setName is the same whatever the order of a set's fields.
func (f *Form) setName(set []int) string {
	names := database.Column(set, func(i int) string { return f.Fields[i].Name })
	slices.Sort(names)
	return strings.Join(names, "+")
}

// uniqueSets names AlsoUnique as the database does.
func (f *Form) uniqueSets() string {
	names := database.Column(f.AlsoUnique, f.setName)
	slices.Sort(names)
	return strings.Join(names, " ")
}

// uniqueValues returns the digests of a row's further unique values, each with the index of its field. Among
// ten million values, two share a digest once in 370,000 forms, and an operator then sees a needless claim.
func (r *Register) uniqueValues(record Record) map[int64]int {
	values := r.Values(record.Answers)
	digests := map[int64]int{}
	for _, set := range r.AlsoUnique {
		name := r.setName(set)
		for _, i := range set {
			if values[i] != "" {
				digests[r.valueDigest(name, i, values[i])] = i
			}
		}
	}
	return digests
}

func (f *Form) valueDigest(setName string, i int, value string) int64 {
	sum := sha256.Sum256([]byte(f.Name + "\x00" + setName + "\x00" + f.Fields[i].Key(value)))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// Holders returns the registrations that hold a canonical value of field i among their further unique values.
func (r *Register) Holders(ctx context.Context, i int, value string) ([]Record, error) {
	var digests []int64
	for _, set := range r.AlsoUnique {
		if slices.Contains(set, i) {
			digests = append(digests, r.valueDigest(r.setName(set), i, value))
		}
	}
	holders, err := r.holdersOf(ctx, r.store.db.Reader, digests)
	if err != nil || len(holders) == 0 {
		return nil, err
	}
	among, ids := r.store.db.Among("$2", slices.Collect(maps.Values(holders)))
	return collect(r.records(ctx, r.store.db.Reader, `id`+among+` ORDER BY id`, ids))
}

// Shared returns the names of a's fields whose unique values b has too.
func (r *Register) Shared(a, b Record) []string {
	var fields []int
	if a.subject == b.subject && r.Unique != NoUnique {
		fields = append(fields, r.Unique)
	}
	theirs := r.uniqueValues(b)
	for digest, i := range r.uniqueValues(a) {
		if _, isShared := theirs[digest]; isShared {
			fields = append(fields, i)
		}
	}
	slices.Sort(fields)
	return database.Column(slices.Compact(fields), func(i int) string { return r.Fields[i].Name })
}

// holdersOf returns the ID of the registration that holds each of the values that one does.
func (r *Register) holdersOf(ctx context.Context, db database.Querier, digests []int64) (map[int64]int64, error) {
	holders := map[int64]int64{}
	if len(digests) == 0 {
		return holders, nil
	}
	among, list := r.store.db.Among("$1", digests)
	each := database.Query(ctx, db, `SELECT digest, holder FROM weir_values WHERE digest`+among+`
		AND (SELECT `+stands+` FROM weir_registrations WHERE id = holder)`, list)
	var digest, holder int64
	return holders, each(func() { holders[digest] = holder }, &digest, &holder)
}

// opponents returns the other registrations that stand in a row's way:
// its subject's, and then those that hold its further unique values.
func (r *Register) opponents(ctx context.Context, db database.Querier, record Record) ([]Record, error) {
	const others = stands + ` AND id <> $2 AND `
	found, err := collect(r.records(ctx, db, others+`subject = $3`, record.ID, record.subject))
	if err != nil || len(r.AlsoUnique) == 0 {
		return found, err
	}
	holders, err := r.holdersOf(ctx, db, slices.Collect(maps.Keys(r.uniqueValues(record))))
	if err != nil || len(holders) == 0 {
		return found, err
	}
	among, ids := r.store.db.Among("$4", slices.Collect(maps.Values(holders)))
	further, err := collect(r.records(ctx, db, others+`subject <> $3 AND id`+among+` ORDER BY id`,
		record.ID, record.subject, ids))
	return append(found, further...), err
}

// holdValues moves rows' further unique values after a change to them, and makes each in turn a
// claim if another registration holds one. The transaction must have locked the form.
func (r *Register) holdValues(ctx context.Context, tx *sql.Tx, rows ...int64) error {
	among, ids := r.store.db.Among("$1", rows)
	if _, err := tx.ExecContext(ctx, `DELETE FROM weir_values WHERE holder`+among, ids); err != nil {
		return err
	}
	screened, applies, err := r.screenedUpTo(ctx, tx)
	rows = slices.DeleteFunc(slices.Clone(rows), func(id int64) bool { return id > screened }) // their turn is to come
	if err != nil || !applies || len(rows) == 0 {
		return err
	}
	among, ids = r.store.db.Among("$2", rows)
	records, err := collect(r.records(ctx, tx, `id`+among+` AND `+stands+` ORDER BY id`, ids))
	if err != nil {
		return err
	}
	return r.takeValues(ctx, tx, records)
}

// takeValues gives each registration in turn all its values or, if one is taken, makes it a claim.
func (r *Register) takeValues(ctx context.Context, tx *sql.Tx, records []Record) error {
	wanted := database.Column(records, func(record Record) []int64 {
		return slices.Collect(maps.Keys(r.uniqueValues(record)))
	})
	holders, err := r.holdersOf(ctx, tx, slices.Concat(wanted...))
	if err != nil {
		return err
	}
	var taken [][]any
	for i, record := range records {
		isAnothers := func(digest int64) bool { return holders[digest] != 0 && holders[digest] != record.ID }
		if slices.ContainsFunc(wanted[i], isAnothers) {
			if err := r.demote(ctx, tx, record); err != nil {
				return err
			}
			continue
		}
		for _, digest := range wanted[i] {
			holders[digest] = record.ID
			taken = append(taken, []any{digest, record.ID})
		}
	}
	if len(taken) == 0 {
		return nil
	}
	table, rows := r.store.db.Rows("$2", taken)
	_, err = tx.ExecContext(ctx, `INSERT INTO weir_values (digest, form, holder)
		SELECT CAST(value ->> 0 AS bigint), $1, CAST(value ->> 1 AS bigint) FROM `+table+` WHERE TRUE
		ON CONFLICT (digest) DO UPDATE SET holder = excluded.holder`, r.id, rows)
	return err
}

// demote makes a registration a rival claim. Its status stays, so its receipt tells nothing.
func (r *Register) demote(ctx context.Context, tx *sql.Tx, record Record) error {
	rival, err := (&edit{Register: r, tx: tx}).rivalKey(ctx, record)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `UPDATE weir_registrations SET rival = $1 WHERE id = $2`, rival, record.ID)
	if err != nil {
		return err
	}
	return r.queueUpdates(ctx, tx, `id = $2 AND run > 0`, record.ID) // no step has seen a row that has had no run
}
