package draw

import (
	"bytes"
	"crypto/sha256"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// The published files. Sealing makes the first two, and running the others.
const (
	EntriesFile = "entries.csv"
	SealFile    = "seal.json"
	ResultsFile = "results.csv"
	DrawFile    = "draw.json"
)

const format = 1

// An Entry is one chance. Its Group is empty in a draw without quotas.
type Entry struct{ Reference, Group string }

// A Quota is the places of one group.
type Quota struct {
	Winners int `json:"winners"`
	Reserve int `json:"reserve"`
}

// Rules are everything that is decided before the draw, apart from who is in it.
type Rules struct {
	Form    string `json:"form"`
	GroupBy string `json:"group_by,omitempty"`
	// Quotas is keyed by group. Without GroupBy, everyone is in the group "".
	Quotas map[string]Quota `json:"quotas"`
	Source Source           `json:"source"`
}

// A Seal binds the rules to one list.
type Seal struct {
	Format int `json:"format"`
	Rules
	SealedAt      time.Time `json:"sealed_at"`
	Entries       int       `json:"entries"`
	EntriesSHA256 string    `json:"entries_sha256"`
}

// Sealed is the text of the files that are published before the draw.
type Sealed struct{ Seal, Entries []byte }

// Hash returns a file's SHA-256 as sha256sum prints it.
func Hash(file []byte) string {
	sum := sha256.Sum256(file)
	return hex.EncodeToString(sum[:])
}

// Check reports what is wrong with rules that are to be sealed at this time.
func (r Rules) Check(now time.Time) error {
	winners := 0
	for _, quota := range r.Quotas {
		if quota.Winners < 0 || quota.Reserve < 0 {
			return errors.New("a number of winners or reserves is negative")
		}
		winners = max(winners, quota.Winners)
	}
	if winners == 0 {
		return errors.New("the draw has no winners")
	}
	return r.Source.check(now)
}

// Close seals a list. It sorts entries, so the order of arrival leaves no trace.
func Close(rules Rules, entries []Entry, now time.Time) (Sealed, error) {
	now = now.UTC().Truncate(time.Second)
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Reference, b.Reference) })
	if err := errors.Join(rules.Check(now), rules.checkEntries(entries)); err != nil {
		return Sealed{}, err
	}
	var list bytes.Buffer
	rows := csv.NewWriter(&list)
	_ = rows.Write([]string{"reference", "group"}) // a buffer takes everything
	for _, entry := range entries {
		_ = rows.Write([]string{entry.Reference, entry.Group})
	}
	rows.Flush()
	seal := Seal{Format: format, Rules: rules, SealedAt: now, Entries: len(entries), EntriesSHA256: Hash(list.Bytes())}
	text, err := encode(seal)
	return Sealed{Seal: text, Entries: list.Bytes()}, err
}

func (r Rules) checkEntries(entries []Entry) error {
	if len(entries) == 0 {
		return errors.New("there is nobody to draw")
	}
	for i, entry := range entries {
		if i > 0 && entries[i-1].Reference >= entry.Reference {
			return fmt.Errorf("the entry %q is repeated or out of order", entry.Reference)
		}
		if _, found := r.Quotas[entry.Group]; !found {
			return fmt.Errorf("the %s %q has entries and no quota; give it one, even if that is 0", r.GroupBy, entry.Group)
		}
	}
	return nil
}

// ReadSeal reads the text of a SealFile.
func ReadSeal(text []byte) (seal Seal, err error) {
	if err := json.Unmarshal(text, &seal); err != nil {
		return seal, fmt.Errorf("%s: %w", SealFile, err)
	}
	if seal.Format != format {
		return seal, fmt.Errorf("%s has format %d, and this release reads format %d", SealFile, seal.Format, format)
	}
	if err := seal.Check(seal.SealedAt); err != nil {
		return seal, fmt.Errorf("%s: %w", SealFile, err)
	}
	return seal, nil
}

// ReadEntries reads the EntriesFile that was sealed, and refuses any other.
func (s Seal) ReadEntries(text []byte) ([]Entry, error) {
	if Hash(text) != s.EntriesSHA256 {
		return nil, changed(EntriesFile, "the list that was sealed")
	}
	rows := csv.NewReader(bytes.NewReader(text))
	rows.FieldsPerRecord = 2
	rows.ReuseRecord = true
	entries := make([]Entry, 0, bytes.Count(text, []byte("\n")))
	_, err := rows.Read() // the header
	for err == nil {
		var row []string
		row, err = rows.Read()
		if err == nil {
			entries = append(entries, Entry{row[0], row[1]})
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", EntriesFile, err)
	}
	if len(entries) != s.Entries {
		return nil, fmt.Errorf("%s has %d entries, and the seal says %d", EntriesFile, len(entries), s.Entries)
	}
	return entries, s.checkEntries(entries)
}

func changed(file, original string) error {
	return fmt.Errorf("%s is not %s; if an editor or a spreadsheet has saved it, fetch it again", file, original)
}

func encode[Document any](document Document) ([]byte, error) {
	text, err := json.MarshalIndent(document, "", "  ")
	return append(text, '\n'), err
}
