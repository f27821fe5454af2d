package challenge

import (
	"cmp"
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"
	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/keyring"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/page"
)

// DefaultDifficulty takes a slow phone a second or two.
const DefaultDifficulty = 1

const (
	// Header and Field are where a request may carry its solution.
	Header = "Weir-Solution"
	Field  = "altcha"

	// Lifetime is how long after its issue a challenge can be answered.
	Lifetime = 10 * time.Minute

	// MaxWork is the most that a challenge can be worth, in plain challenges.
	MaxWork = 32

	algorithm = "PBKDF2/SHA-256"
	keyLength = 32
	// Fewer rounds would make issuing cheaper, but a browser would then spend its
	// time calling Web Crypto rather than hashing, which a bot need not do.
	rounds = 250
	// counters is how many a solver may have to try at a Difficulty of 1.
	counters = 12000
	// maxMultiple bounds difficulty, work and load together, so that a phone can finish within Lifetime.
	maxMultiple = 160

	maxPayload = 2048
)

// Why a solution is refused. Whatever the cause, the cure is to solve another.
var (
	ErrMissing = errors.New("this request needs a solved challenge")
	ErrInvalid = errors.New("the solution is not that of a challenge issued here")
	ErrExpired = errors.New("the challenge has expired")
	ErrSpent   = errors.New("the solution has been used")
	ErrBusy    = errors.New("too many solutions are being checked")
)

// TooEasy refuses a request that needs a challenge worth Work plain ones.
type TooEasy struct {
	Work int
	// Wait, if above zero, is how soon the request would pass without the work. Deny
	// then answers 429, for programs that know how to wait but not how to solve.
	Wait time.Duration
}

func (e TooEasy) Error() string {
	return fmt.Sprintf("this request needs a challenge with work=%d", e.Work)
}

// Options configure a Challenger.
type Options struct {
	// Keys sign challenges: the current one, then earlier ones. Required.
	Keys [][]byte
	// Difficulty multiplies the work. The default is 1.
	Difficulty float64
	// BusyRate is the challenges a second, on this node, above which the work
	// rises in proportion, up to eightfold. Zero keeps it fixed.
	BusyRate float64
	// Ledger remembers spent solutions. The default is one for this node alone.
	Ledger *Ledger
	// Site, if set, gets the solver and shows pages to browsers.
	Site *page.Site
}

// A Challenger issues and checks challenges.
type Challenger struct {
	signer     *keyring.Signer
	difficulty float64
	load       load
	ledger     *Ledger
	site       *page.Site
	stencils   page.Stencils[look]
}

// New returns a Challenger.
func New(options Options) *Challenger {
	c := &Challenger{
		signer: keyring.NewSigner(options.Keys), difficulty: cmp.Or(options.Difficulty, DefaultDifficulty),
		load: load{busyRate: options.BusyRate}, ledger: options.Ledger, site: options.Site,
	}
	if c.ledger == nil {
		c.ledger = NewLedger(nil, "")
	}
	if c.site != nil {
		Publish(c.site)
	}
	return c
}

// A Challenge is what a solver fetches.
type Challenge struct {
	Parameters parameters `json:"parameters"`
	Signature  string     `json:"signature"`
}

type parameters struct {
	Algorithm string `json:"algorithm"`
	Nonce     string `json:"nonce"`
	Salt      string `json:"salt"`
	Cost      int64  `json:"cost"`
	KeyLength int64  `json:"keyLength"`
	KeyPrefix string `json:"keyPrefix"`
	Data      terms  `json:"data"`
}

// The expiry is not in ALTCHA's expiresAt, which the widget would compare with
// the device's clock.
type terms struct {
	Expires int64  `json:"expires"`
	Ledger  string `json:"ledger"`
	Work    int    `json:"work,omitempty"` // absent from a plain challenge
	// Counters is how many may have to be tried. It only moves a progress bar, and is not signed.
	Counters int64 `json:"counters"`
}

// A Proof is a correct solution, which may or may not have been spent.
type Proof struct {
	// ID is the same for every spelling of one challenge's solution, and for no other.
	ID      [keyring.TagSize]byte
	Expires time.Time
	// Work is how many plain challenges this one is worth, from 1 to MaxWork.
	Work   int
	ledger string
}

// IssueFor returns a challenge that is worth work plain ones, within 1 and MaxWork.
func (c *Challenger) IssueFor(r *stage.Request, work int) Challenge {
	challenge, _ := c.issue(r.Context, work, r.Now())
	return challenge
}

func boundWork(work int) int { return min(max(work, 1), MaxWork) }

func (c *Challenger) issue(ctx context.Context, work int, now time.Time) (Challenge, altcha.Solution) {
	work = boundWork(work)
	multiple := min(c.difficulty*max(float64(work), c.load.factor(now)), maxMultiple)
	searched := 1 + int64(counters*multiple)
	var random [32]byte
	_, _ = rand.Read(random[:]) // crypto/rand never fails
	nonce, salt := random[:16:16], random[16:]
	counter, _ := rand.Int(rand.Reader, big.NewInt(searched))
	password := binary.BigEndian.AppendUint32(nonce, uint32(counter.Int64()))
	key, _ := pbkdf2.Key(sha256.New, string(password), salt, rounds, keyLength) // fails only on a bad length
	answer := hex.EncodeToString(key)
	p := parameters{
		Algorithm: algorithm, Nonce: hex.EncodeToString(nonce), Salt: hex.EncodeToString(salt),
		Cost: rounds, KeyLength: keyLength, KeyPrefix: answer[:keyLength],
		Data: terms{Expires: now.Add(Lifetime).Unix(), Ledger: c.ledger.current(ctx), Counters: searched},
	}
	if work > 1 {
		p.Data.Work = work
	}
	tag := c.signer.Tag(p.appendSigned(nil, answer))
	return Challenge{Parameters: p, Signature: hex.EncodeToString(tag[:])},
		altcha.Solution{Counter: int(counter.Int64()), DerivedKey: answer}
}

func (p *parameters) appendSigned(message []byte, answer string) []byte {
	for _, number := range [...]int64{p.Cost, p.KeyLength, p.Data.Expires} {
		message = binary.AppendVarint(message, number)
	}
	for _, text := range [...]string{p.Algorithm, p.Nonce, p.Salt, p.KeyPrefix, p.Data.Ledger, answer} {
		message = append(binary.AppendUvarint(message, uint64(len(text))), text...)
	}
	if p.Data.Work != 0 {
		message = binary.AppendVarint(message, int64(p.Data.Work))
	}
	return message
}

// VerifyAt checks a solver's payload. It does no I/O and spends nothing. With
// ErrExpired it still returns the proof, so that a resend can be recognised.
func (c *Challenger) VerifyAt(payload string, now time.Time) (Proof, error) {
	if payload == "" {
		return Proof{}, ErrMissing
	}
	if len(payload) > maxPayload {
		return Proof{}, ErrInvalid
	}
	decoded, err := base64.StdEncoding.DecodeString(payload)
	if err != nil {
		return Proof{}, ErrInvalid
	}
	document := string(decoded)
	challenge := gjson.Get(document, "challenge")
	p := readParameters(challenge.Get("parameters"))
	tag, err := hex.DecodeString(challenge.Get("signature").Str)
	message := p.appendSigned(make([]byte, 0, 256), gjson.Get(document, "solution.derivedKey").Str)
	if valid, _ := c.signer.Check(message, tag); err != nil || !valid {
		return Proof{}, ErrInvalid
	}
	proof := Proof{
		ID: [keyring.TagSize]byte(tag), Expires: time.Unix(p.Data.Expires, 0),
		Work: boundWork(p.Data.Work), ledger: p.Data.Ledger,
	}
	if now.After(proof.Expires) {
		return proof, ErrExpired
	}
	return proof, nil
}

// readParameters is several times faster than encoding/json. It need not be
// strict, since whatever it reads must then match the signature.
func readParameters(object gjson.Result) (p parameters) {
	object.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "algorithm":
			p.Algorithm = value.Str
		case "nonce":
			p.Nonce = value.Str
		case "salt":
			p.Salt = value.Str
		case "cost":
			p.Cost = value.Int()
		case "keyLength":
			p.KeyLength = value.Int()
		case "keyPrefix":
			p.KeyPrefix = value.Str
		case "data":
			p.Data = terms{
				Expires: value.Get("expires").Int(), Ledger: value.Get("ledger").Str,
				Work: int(value.Get("work").Int()),
			}
		}
		return true
	})
	return p
}

// SpendFor succeeds for one request only. A proof that Guard has spent stays good for the
// rest of that request, since a room or a form behind it may ask for one too.
func (c *Challenger) SpendFor(r *stage.Request, proof Proof) error {
	if r.SpentProof == string(proof.ID[:]) {
		return nil
	}
	return c.ledger.spend(r.Context, proof, r.Now())
}

// RedeemFor verifies a payload and spends it, for a request that costs work. A proof that is
// worth less is not spent. Above a work of 1, every error is also a TooEasy, so that Deny
// offers a challenge that will do.
func (c *Challenger) RedeemFor(r *stage.Request, payload string, work int) error {
	work = boundWork(work)
	proof, err := c.VerifyAt(payload, r.Now())
	if err == nil && proof.Work < work {
		return TooEasy{Work: work}
	}
	if err == nil {
		err = c.SpendFor(r, proof)
	}
	if err != nil && work > 1 {
		return fmt.Errorf("%w; %w", err, TooEasy{Work: work})
	}
	return err
}
