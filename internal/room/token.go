package room

import (
	"encoding/base64"
	"encoding/binary"
	"time"

	"github.com/weir/weir/internal/keyring"
	"github.com/weir/weir/internal/room/line"
)

// A kind is a token's first byte, so a new layout is a new kind.
type kind byte

const (
	none       kind = iota
	ticket          // detail: the position on joining, or zero
	pass            // detail: the Unix time of admission
	invitation      // detail: the Unix time of expiry; the number is random
	gracePass       // detail: the Unix time of the last submission after the session ran out
	singleUse       // as an invitation; earlier holds the holder
)

const (
	// dated is added to the kind of a token whose body ends with joined and earlier.
	dated = 0x10

	plainBody = 1 + 4 + 8 + 4
	datedBody = plainBody + 6 + 6
	// Both sizes are multiples of three, so a token has only one spelling in base64.
	plainSize, datedSize = plainBody + keyring.TagSize, datedBody + keyring.TagSize
	plainText, datedText = plainSize / 3 * 4, datedSize / 3 * 4

	keySize = 4 + 8
	keyText = keySize / 3 * 4
)

// A Token is all that is known of a visitor. It names no address or device.
type Token struct {
	line.Ticket
	kind kind
	// unsigned means that the visitor has no copy under the current key.
	unsigned bool
	detail   uint32
	// joined is in Unix milliseconds, or zero if unknown.
	joined int64
	// earlier is the number of the pass, still in its grace, that this ticket replaced.
	earlier uint64
}

func (t Token) admitted() time.Time {
	if t.kind != pass && t.kind != gracePass {
		return time.Time{}
	}
	return time.Unix(int64(t.detail), 0)
}

// TokenFor returns the token of someone who holds a ticket, for a simulation that keeps only those.
func TokenFor(held line.Ticket) Token { return Token{kind: ticket, Ticket: held} }

func (t Token) joinedAt() time.Time {
	if t.joined == 0 {
		return time.Time{}
	}
	return time.UnixMilli(t.joined)
}

// appendKey appends the keyText bytes that name the token's allowance.
func (t Token) appendKey(out []byte) []byte {
	var name [keySize]byte
	binary.BigEndian.PutUint32(name[:], t.Line)
	binary.BigEndian.PutUint64(name[4:], t.Number)
	return base64.RawURLEncoding.AppendEncode(out, name[:])
}

// tokens signs and finds one room's tokens.
type tokens struct {
	room   string
	signer *keyring.Signer
	// cookie and returnCookie are names.
	cookie, returnCookie string
}

func newTokens(room string, keys [][]byte) tokens {
	return tokens{
		room: room, signer: keyring.NewSigner(keys),
		cookie: CookiePrefix + room, returnCookie: returnCookiePrefix + room,
	}
}

func (ts *tokens) sign(t Token) string {
	body := append(make([]byte, 0, 96), byte(t.kind))
	body = binary.BigEndian.AppendUint32(body, t.Line)
	body = binary.BigEndian.AppendUint64(body, t.Number)
	body = binary.BigEndian.AppendUint32(body, t.detail)
	if t.joined != 0 {
		body[0] |= dated
		body = appendUint48(appendUint48(body, uint64(t.joined)), t.earlier)
	}
	tag := ts.signer.Tag(append(body, ts.room...))
	return string(base64.RawURLEncoding.AppendEncode(make([]byte, 0, datedText), append(body, tag[:]...)))
}

// read returns a token of kind none for anything but a good one.
func (ts *tokens) read(text string, now time.Time) Token {
	var buffer [datedSize]byte
	body, tag := decodeToken(&buffer, text)
	if body == nil {
		return Token{}
	}
	message := append(append(make([]byte, 0, 96), body...), ts.room...)
	valid, current := ts.signer.Check(message, tag)
	t := tokenOf(body)
	t.unsigned = !current
	if !valid || t.kind > singleUse || (t.isInvitation() && now.Unix() >= int64(t.detail)) {
		return Token{}
	}
	return t
}

// decodeToken returns a nil body unless the text has the size that its kind calls for.
func decodeToken(buffer *[datedSize]byte, text string) (body, tag []byte) {
	if len(text) != plainText && len(text) != datedText {
		return nil, nil
	}
	size, err := base64.RawURLEncoding.Decode(buffer[:], append(make([]byte, 0, datedText), text...))
	bodySize := plainBody
	if buffer[0]&dated != 0 {
		bodySize = datedBody
	}
	if err != nil || size != bodySize+keyring.TagSize || size != len(text)/4*3 {
		return nil, nil
	}
	return buffer[:bodySize], buffer[bodySize:size]
}

func tokenOf(body []byte) Token {
	t := Token{
		kind:   kind(body[0] &^ dated),
		Ticket: line.Ticket{Line: binary.BigEndian.Uint32(body[1:]), Number: binary.BigEndian.Uint64(body[5:])},
		detail: binary.BigEndian.Uint32(body[13:]),
	}
	if len(body) == datedBody {
		t.joined = int64(uint48(body[plainBody:]))
		t.earlier = uint48(body[plainBody+6:])
	}
	return t
}

func appendUint48(out []byte, n uint64) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16(out, uint16(n>>32)), uint32(n))
}

func uint48(in []byte) uint64 {
	return uint64(binary.BigEndian.Uint16(in))<<32 | uint64(binary.BigEndian.Uint32(in[2:]))
}

// Peek returns what a token says, unverified, so that a rehearsal can tell whether
// its people keep their tickets. The ticket is zero for any other text.
func Peek(text string) (held line.Ticket, admitted bool) {
	body, _ := decodeToken(new([datedSize]byte), text)
	if body == nil {
		return line.Ticket{}, false
	}
	t := tokenOf(body)
	return t.Ticket, !t.admitted().IsZero()
}

// supersedes reports whether t is the one to go by, of two that a visitor holds.
func (t Token) supersedes(other Token, currentLine uint32) bool {
	switch {
	case t.isInvitation() || other.isInvitation():
		return !other.isInvitation()
	case t.Ticket == other.Ticket && t.kind == other.kind:
		return t.detail > other.detail
	case t.Ticket == other.Ticket:
		return t.kind > other.kind
	case t.Line != other.Line:
		return t.Line == currentLine
	}
	return t.Number > other.Number
}
