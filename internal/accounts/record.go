package accounts

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/accounts/lines"
	"github.com/weir/weir/internal/rules"
)

// A journal's lines have these fields. Times are Unix milliseconds, and 0 is never.
//
//	start    RANDOM
//	account  NAME  VERSION  PLAN  UNLIMITED  RATES-AS-JSON
//	key      SHA-256  ACCOUNT  CREATED  EXPIRES  REVOKED  LABEL
//
// Each line is the whole of an account or a key, so lines can come in any order, or twice.
const (
	startKind   = "start"
	accountKind = "account"
	keyKind     = "key"
)

var errRecord = errors.New("it is neither a key nor an account")

// A record is one line. A key's has no account but the name, and a start has neither.
type record struct {
	kind    string
	account rules.Account
	// version orders the changes to an account.
	version int64
	key     keyFacts
	label   string
}

type keyFacts struct {
	digest                    [sha256.Size]byte
	created, expires, revoked int64
}

// idOf is the start of a key's hash, so that a leaked key names itself.
func idOf(digest [sha256.Size]byte) uint64 { return binary.BigEndian.Uint64(digest[:]) }

func formatID(id uint64) string { return fmt.Sprintf("%016x", id) }

// ID returns the id under which a key is listed and revoked.
func ID(key string) string { return formatID(idOf(sha256.Sum256([]byte(key)))) }

func startLine() []byte { return lines.Append(nil, startKind, rand.Text()) }

func (r *record) appendTo(text []byte) []byte {
	if r.kind == accountKind {
		return lines.Append(text, accountKind, r.account.Name, decimal(r.version), r.account.Plan,
			strconv.FormatBool(r.account.Unlimited), encodeRates(r.account.Rates))
	}
	return lines.Append(text, keyKind, hex.EncodeToString(r.key.digest[:]), r.account.Name,
		decimal(r.key.created), decimal(r.key.expires), decimal(r.key.revoked), r.label)
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

func encodeRates(rates map[string]weir.Rate) string {
	if len(rates) == 0 {
		return ""
	}
	text, _ := json.Marshal(rateTexts(rates)) // a map of texts always can be
	return string(text)
}

func rateTexts(rates map[string]weir.Rate) map[string]string {
	texts := make(map[string]string, len(rates))
	for rule, rate := range rates {
		texts[rule] = rate.String()
	}
	return texts
}

// supersedes settles two changes to one account the same way on every node.
func (r *record) supersedes(other *record) bool {
	if r.version != other.version {
		return r.version > other.version
	}
	return bytes.Compare(r.appendTo(nil), other.appendTo(nil)) > 0
}

func parseRecord(fields []string) (r record, err error) {
	number := func(field string) int64 {
		n, numberErr := strconv.ParseInt(field, 10, 64)
		err = cmp.Or(err, numberErr)
		return n
	}
	r.kind = fields[0]
	switch {
	case r.kind == startKind:
	case r.kind == accountKind && len(fields) == 6:
		r.account = rules.Account{Name: fields[1], Plan: fields[3], Unlimited: fields[4] == "true"}
		if fields[5] != "" {
			err = json.Unmarshal([]byte(fields[5]), &r.account.Rates)
		}
		r.version = number(fields[2])
	case r.kind == keyKind && len(fields) == 7 && len(fields[1]) == 2*sha256.Size:
		_, err = hex.Decode(r.key.digest[:], []byte(fields[1]))
		r.account.Name = fields[2]
		r.key.created = number(fields[3])
		r.key.expires = number(fields[4])
		r.key.revoked = number(fields[5])
		r.label = fields[6]
	default:
		err = errRecord
	}
	return r, err
}
