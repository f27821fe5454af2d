package draw

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// A Summary is the content of a DrawFile.
type Summary struct {
	Format     int    `json:"format"`
	SealSHA256 string `json:"seal_sha256"`
	// Randomness is the drand round's signature, or the ceremony's value.
	Randomness    string `json:"randomness"`
	Winners       int    `json:"winners"`
	Reserve       int    `json:"reserve"`
	ResultsSHA256 string `json:"results_sha256"`
}

// Drawn is the text of the files that are published after the draw.
type Drawn struct{ Draw, Results []byte }

// Run ranks every entry.
func Run(sealed Sealed, randomness string, now time.Time) (Drawn, Summary, error) {
	seal, err := ReadSeal(sealed.Seal)
	if err != nil {
		return Drawn{}, Summary{}, err
	}
	if now.Before(seal.Source.At) {
		return Drawn{}, Summary{}, fmt.Errorf("the seal sets the draw for %s", seal.Source.At.Format(time.RFC3339))
	}
	summary := Summary{Format: format, SealSHA256: Hash(sealed.Seal)}
	summary.Randomness, err = seal.Source.randomness(randomness)
	if err != nil {
		return Drawn{}, summary, err
	}
	entries, err := seal.ReadEntries(sealed.Entries)
	if err != nil {
		return Drawn{}, summary, err
	}
	results := summary.allot(entries, seal.Quotas)
	summary.ResultsSHA256 = Hash(results)
	text, err := encode(summary)
	return Drawn{Draw: text, Results: results}, summary, err
}

type scored struct {
	score [sha256.Size]byte
	entry int
}

func rank(entries []Entry, key string) []scored {
	ranking := make([]scored, len(entries))
	mac := hmac.New(sha256.New, []byte(key))
	var reference []byte
	for i, entry := range entries {
		reference = append(reference[:0], entry.Reference...)
		mac.Reset()
		mac.Write(reference)
		mac.Sum(ranking[i].score[:0])
		ranking[i].entry = i
	}
	slices.SortFunc(ranking, func(a, b scored) int {
		if order := cmp.Compare(binary.BigEndian.Uint64(a.score[:]), binary.BigEndian.Uint64(b.score[:])); order != 0 {
			return order
		}
		return bytes.Compare(a.score[:], b.score[:])
	})
	return ranking
}

// allot returns the ResultsFile, and counts its winners and reserves.
func (s *Summary) allot(entries []Entry, quotas map[string]Quota) []byte {
	var results bytes.Buffer
	results.Grow(48 * len(entries))
	rows := csv.NewWriter(&results)
	_ = rows.Write([]string{"rank", "reference", "group", "place", "outcome"}) // a buffer takes everything
	taken := map[string]int{}
	for i, ranked := range rank(entries, s.SealSHA256+":"+s.Randomness) {
		entry := entries[ranked.entry]
		taken[entry.Group]++
		place := taken[entry.Group]
		quota := quotas[entry.Group]
		outcome := "not_drawn"
		switch {
		case place <= quota.Winners:
			outcome = "winner"
			s.Winners++
		case place-quota.Winners <= quota.Reserve:
			outcome = "reserve"
			s.Reserve++
		}
		_ = rows.Write([]string{strconv.Itoa(i + 1), entry.Reference, entry.Group, strconv.Itoa(place), outcome})
	}
	rows.Flush()
	return results.Bytes()
}

// Verify does the draw again from the published files, and compares.
func Verify(sealed Sealed, drawn Drawn, now time.Time) (Summary, error) {
	var claimed Summary
	if err := json.Unmarshal(drawn.Draw, &claimed); err != nil {
		return claimed, fmt.Errorf("%s: %w", DrawFile, err)
	}
	if claimed.SealSHA256 != Hash(sealed.Seal) {
		return claimed, changed(SealFile, "the seal that this draw was run on")
	}
	redone, summary, err := Run(sealed, claimed.Randomness, now)
	switch {
	case err != nil:
		return summary, err
	case !bytes.Equal(redone.Results, drawn.Results):
		line := firstDifferentLine(redone.Results, drawn.Results)
		return summary, changed(ResultsFile, fmt.Sprintf("the result of this draw, from line %d", line))
	case summary != claimed:
		return summary, changed(DrawFile, "the summary of this draw")
	}
	return summary, nil
}

func firstDifferentLine(a, b []byte) int {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	return 1 + bytes.Count(a[:same], []byte("\n"))
}
