package ledger

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// JSON is the text of a JSON value. In an Event it is in RFC 8785 form, which the functions here
// produce, and the database keeps it byte for byte.
type JSON string

// CleanText replaces what Postgres refuses: invalid UTF-8 and U+0000.
func CleanText(text string) string {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return text
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// isPlainASCII says whether JSON takes text as it is. It tests eight bytes at a time.
func isPlainASCII(text string) bool {
	const ones = 0x0101010101010101
	var found uint64 // a byte's top bit is set if the byte is not ASCII, or if taking from it had to borrow
	test := func(word uint64) {
		found |= word | (word - ' '*ones) | ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones)
	}
	if len(text) < 8 {
		word := uint64('a' * ones)
		for i := range len(text) {
			word = word<<8 | uint64(text[i])
		}
		test(word)
	} else {
		for rest := text; len(rest) > 8; rest = rest[8:] {
			test(binary.LittleEndian.Uint64([]byte(rest[:8])))
		}
		test(binary.LittleEndian.Uint64([]byte(text[len(text)-8:])))
	}
	return found&(0x80*ones) == 0
}

func appendString(dst []byte, text string) []byte {
	if isPlainASCII(text) { // nearly every column and name
		return append(append(append(dst, '"'), text...), '"')
	}
	dst, _ = jsontext.AppendQuote(dst, text) // it replaces invalid UTF-8, which is all it reports
	return dst
}

// JSONString returns text as a JSON string.
func JSONString(text string) JSON {
	var buf [96]byte
	return JSON(appendString(buf[:0], CleanText(text)))
}

// JSONInt returns a number, or a string where RFC 8785 would round it.
func JSONInt(n int64) JSON {
	if n > 1<<53 || n < -1<<53 {
		return JSONString(strconv.FormatInt(n, 10))
	}
	return JSON(strconv.FormatInt(n, 10))
}

// JSONFloat returns a number, or a string for NaN and the infinities.
func JSONFloat(f float64) JSON {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return JSONString(strconv.FormatFloat(f, 'g', -1, 64))
	case f == 0:
		return "0" // RFC 8785 has no negative zero
	}
	var buf [32]byte
	return JSON(jsontext.AppendFloat(buf[:0], f, 64))
}

// JSONBool returns true or false.
func JSONBool(b bool) JSON { return JSON(strconv.FormatBool(b)) }

// JSONArray returns an array of the items.
func JSONArray(items ...JSON) JSON {
	buf := append(make([]byte, 0, 256), '[')
	for i, item := range items {
		if i > 0 {
			buf = append(buf, ',')
		}
		buf = append(buf, item...)
	}
	return JSON(append(buf, ']'))
}

// Member is one name and value of a JSON object.
type Member struct {
	Name  string
	Value JSON
}

// JSONObject returns an object of the members, which it reorders. It leaves out those with no value,
// and of several with one name it keeps the first.
func JSONObject(members ...Member) JSON {
	for i := range members {
		members[i].Name = CleanText(members[i].Name)
	}
	members = slices.DeleteFunc(members, func(m Member) bool { return m.Value == "" })
	slices.SortStableFunc(members, func(a, b Member) int { return compareUTF16(a.Name, b.Name) })
	buf := append(make([]byte, 0, 512), '{')
	for i, member := range members {
		if i > 0 {
			if member.Name == members[i-1].Name {
				continue
			}
			buf = append(buf, ',')
		}
		buf = append(append(appendString(buf, member.Name), ':'), member.Value...)
	}
	return JSON(append(buf, '}'))
}

// compareUTF16 orders names as RFC 8785 section 3.2.3 asks. That differs from byte order only
// between a character above U+FFFF and one above the surrogates.
func compareUTF16(a, b string) int {
	for a != "" && b != "" && a[0] == b[0] && a[0] < utf8.RuneSelf {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" {
		ra, na := utf8.DecodeRuneInString(a)
		rb, nb := utf8.DecodeRuneInString(b)
		if ra != rb {
			return cmp.Or(cmp.Compare(firstUnit(ra), firstUnit(rb)), cmp.Compare(ra, rb))
		}
		a, b = a[na:], b[nb:]
	}
	return cmp.Compare(len(a), len(b))
}

func firstUnit(r rune) rune {
	if r > 0xFFFF {
		r, _ = utf16.EncodeRune(r)
	}
	return r
}
