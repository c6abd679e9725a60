package ledger

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
)

// Int is an integer that may be absent. Absent is not zero.
type Int struct {
	V     int64
	Valid bool
}

// IntOf returns a present integer.
func IntOf(v int64) Int { return Int{v, true} }

// Bool is a boolean that may be absent. Absent is not false.
type Bool struct{ V, Valid bool }

// BoolOf returns a present boolean.
func BoolOf(v bool) Bool { return Bool{v, true} }

// Decimal is an exact number, written with no exponent and no trailing zeros.
type Decimal string

const maxDecimalDigits = 40

// ParseDecimal reads a finite number of up to 40 digits on each side of the point.
func ParseDecimal(text string) (Decimal, bool) {
	if len(text) > 2*maxDecimalDigits+2 {
		return "", false
	}
	d, err := decimal.NewFromString(text)
	if err != nil || d.Exponent() < -maxDecimalDigits || int(d.Exponent())+d.NumDigits() > maxDecimalDigits {
		return "", false
	}
	return Decimal(d.String()), true
}

// Hash is a SHA-256 or HMAC-SHA256 value.
type Hash [32]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText writes the hash in hex.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText reads a hash in hex.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != 2*len(h) {
		return errors.New("a hash has 64 hex digits")
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// ID identifies an event. It is a version 8 UUID: 48 bits of milliseconds, so that new ids fall at
// the end of an index, then 74 bits of digest.
type ID [16]byte

// NewID makes the id of a step from its start time as sent, in nanoseconds, and its keyed digest.
func NewID(startNano uint64, digest Hash) ID {
	var id ID
	binary.BigEndian.PutUint64(id[:], startNano/uint64(time.Millisecond)<<16)
	copy(id[6:], digest[:])
	id[6] = id[6]&0x0f | 0x80
	id[8] = id[8]&0x3f | 0x80
	return id
}

// RandomID makes the id of an event that nobody can send again.
func RandomID(at time.Time) ID {
	var digest Hash
	_, _ = rand.Read(digest[:]) // never fails
	return NewID(uint64(at.UnixNano()), digest)
}

func (id ID) String() string { return string(id.appendText(make([]byte, 0, 36))) }

func (id *ID) appendText(dst []byte) []byte {
	dst = hex.AppendEncode(dst, id[:4])
	for i := 4; i < 12; i += 2 {
		dst = hex.AppendEncode(append(dst, '-'), id[i:i+2])
	}
	return hex.AppendEncode(dst, id[12:])
}

// MarshalText writes the id as a UUID.
func (id ID) MarshalText() ([]byte, error) { return id.appendText(nil), nil }

// UnmarshalText reads a UUID, in either case, with or without hyphens.
func (id *ID) UnmarshalText(text []byte) error { return (*uuid.UUID)(id).UnmarshalText(text) }
