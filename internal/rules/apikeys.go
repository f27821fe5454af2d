package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/internal/csvfile"
)

const maxPlans = 256

// APIKeys is a list of keys and their plans. It keeps only hashes, in about 40
// bytes a key. Fill it before use: adding is not safe beside lookups.
type APIKeys struct {
	planOf map[[16]byte]uint8
	plans  []string
}

// Add lists a key, given in the clear or as "sha256:" and its hash in hex. An
// empty plan is the rule's default.
func (k *APIKeys) Add(key, plan string) error {
	digest := sha256.Sum256([]byte(key))
	if len(key) >= 7 && strings.EqualFold(key[:7], "sha256:") {
		decoded, err := hex.DecodeString(key[7:])
		if err != nil || len(decoded) != sha256.Size {
			return errors.New("a hashed key needs 64 hex digits")
		}
		digest = [sha256.Size]byte(decoded)
	} else if key == "" {
		return errors.New("the key is empty")
	}
	if !httpguts.ValidHeaderFieldValue(plan) {
		return errors.New("the plan's name has a line break or another control character")
	}
	plan = strings.ToLower(plan)
	index := slices.Index(k.plans, plan)
	if index < 0 {
		index = len(k.plans)
		if index == maxPlans {
			return fmt.Errorf("there are more than %d plans; are the columns the right way round?", maxPlans)
		}
		k.plans = append(k.plans, strings.Clone(plan))
	}
	if k.planOf == nil {
		k.planOf = map[[16]byte]uint8{}
	}
	id := [16]byte(digest[:16])
	if earlier, listed := k.planOf[id]; listed && int(earlier) != index {
		return fmt.Errorf("this key is already listed with the plan %q", k.plans[earlier])
	}
	k.planOf[id] = uint8(index)
	return nil
}

// Len returns the number of keys.
func (k *APIKeys) Len() int { return len(k.planOf) }

// Plans returns the plans that keys have, in lower case.
func (k *APIKeys) Plans() []string {
	return slices.DeleteFunc(slices.Clone(k.plans), func(plan string) bool { return plan == "" })
}

var roundedNumber = regexp.MustCompile(`^\d[.,]\d+[eE]\+\d+$`)

// ReadAPIKeys reads a CSV file with the columns "key" and "plan". A column
// "sha256" may hold hashes instead. Errors give the line, and never a key.
func ReadAPIKeys(file io.Reader) (*APIKeys, error) {
	rows, err := csvfile.NewReader(file, "key", "api_key", "sha256")
	if err != nil {
		return nil, err
	}
	keyColumn := rows.Column("key", "api_key")
	hashColumn := rows.Column("sha256")
	planColumn := rows.Column("plan")
	if planColumn < 0 && len(rows.Columns) > 1 {
		return nil, fmt.Errorf(`there is no column called "plan" among %s`, strings.Join(rows.Columns, ", "))
	}
	keys := &APIKeys{}
	for {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return keys, nil
		} else if err != nil {
			return nil, err
		}
		var key, plan string
		if hashColumn >= 0 && row[hashColumn] != "" {
			key = "sha256:" + row[hashColumn]
		} else if keyColumn >= 0 {
			key = row[keyColumn]
		}
		if planColumn >= 0 {
			plan = row[planColumn]
		}
		if strings.Contains(key, "+") && roundedNumber.MatchString(key) {
			const advice = "a spreadsheet has rounded this key to a number; format the column as text"
			return nil, fmt.Errorf("line %d: %s", rows.Line(), advice)
		}
		if err := keys.Add(key, plan); err != nil {
			return nil, fmt.Errorf("line %d: %w", rows.Line(), err)
		}
	}
}

func (k *APIKeys) find(digest [sha256.Size]byte) (plan string, listed bool) {
	index, listed := k.planOf[[16]byte(digest[:16])]
	if !listed {
		return "", false
	}
	return k.plans[index], true
}

// Credential returns a header's value without its "Bearer" scheme, if it has one.
func Credential(value string) string {
	if scheme, rest, found := strings.Cut(value, " "); found && strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(rest)
	}
	return value
}
