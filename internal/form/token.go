package form

import (
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/keyring"
)

// newToken returns a text that vouches for a subject until a time. The subject is not in it.
func newToken(signer *keyring.Signer, subject string, until time.Time) string {
	expiry := strconv.FormatInt(until.Unix(), 10)
	tag := signer.Tag([]byte(subject + expiry))
	return expiry + "." + hex.EncodeToString(tag[:])
}

func isLiveToken(signer *keyring.Signer, token, subject string, now time.Time) bool {
	expiry, signature, _ := strings.Cut(token, ".")
	tag, _ := hex.DecodeString(signature)
	until, _ := strconv.ParseInt(expiry, 10, 64)
	valid, _ := signer.Check([]byte(subject+expiry), tag)
	return valid && now.Unix() < until
}
