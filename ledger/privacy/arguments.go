package privacy

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/genai-ledger/genai-ledger/ledger"
)

// The bounds of the shape of a tool's arguments.
const (
	maxArgumentValues = 64
	maxArgumentItems  = 8
)

// arguments sets the record's arguments_fingerprint, and returns their shape: every value is its
// type, such as "<string>", unless the configuration lists it for the tool.
func (f *Filter) arguments(column, text string) ledger.JSON {
	canonical, valid := canonicalArguments(text)
	if !valid {
		f.record.ArgumentsFingerprint = fingerprint(f.keys, text)
		return `"<string>"`
	}
	if trim(text)[0] == '"' { // encoded twice
		return f.arguments(column, gjson.Parse(text).Str)
	}
	f.record.ArgumentsFingerprint = fingerprint(f.keys, canonical)
	s := argumentShaper{Filter: f, column: column, room: maxArgumentValues}
	return s.value(gjson.Parse(withoutLongValues(text)), f.clearArguments[f.said.ToolName], 0)
}

// tooLong stands for a string that no label can be.
var tooLong = `"` + strings.Repeat("x", maxLabelBytes+1) + `"`

// withoutLongValues gives valid JSON the same shape with less to read: gjson goes through each string
// a byte at a time, once for each level that it lies in.
func withoutLongValues(text string) string {
	var short strings.Builder
	done := 0
	for quoted, rest := nextString(text); quoted != ""; quoted, rest = nextString(rest) {
		const longestEscape = len(`\u0000`)
		long := len(quoted) > len(tooLong) && len(quoted)-(longestEscape-1)*strings.Count(quoted, `\`) > len(tooLong)
		if long && !strings.HasPrefix(strings.TrimLeft(rest, " \t\r\n"), ":") {
			short.WriteString(text[done : len(text)-len(rest)-len(quoted)])
			short.WriteString(tooLong)
			done = len(text) - len(rest)
		}
	}
	if done == 0 {
		return text
	}
	short.WriteString(text[done:])
	return short.String()
}

type argumentShaper struct {
	*Filter
	column string
	room   int // for more values
}

func (s *argumentShaper) value(value gjson.Result, listed *fieldTree, depth int) ledger.JSON {
	s.room--
	inClear := listed != nil && listed.clear
	switch value.Type {
	case gjson.Null:
		return "null"
	case gjson.True, gjson.False:
		if inClear {
			return ledger.JSON(value.Raw)
		}
		return `"<boolean>"`
	case gjson.Number:
		if number, safe := s.number(value); inClear && safe {
			return number
		}
		return `"<number>"`
	case gjson.String:
		if inClear && s.isSafeLabel(value.Str) && !s.namesPerson(value.Str) {
			return ledger.JSONString(value.Str)
		}
		return `"<string>"`
	default:
	}
	switch {
	case value.IsArray() && depth < maxShapeDepth:
		return s.array(value, listed, depth)
	case value.IsArray():
		return `"<array>"`
	case depth < maxShapeDepth:
		return s.object(value, listed, depth)
	}
	return `"<object>"`
}

func (s *argumentShaper) array(array gjson.Result, listed *fieldTree, depth int) ledger.JSON {
	var items []ledger.JSON
	more := 0
	for _, item := range array.ForEach {
		if s.room > 0 && (len(items) < maxArgumentItems || listed != nil) {
			items = append(items, s.value(item, listed, depth+1))
		} else {
			more++
		}
	}
	if more > 0 {
		items = append(items, ledger.JSON(fmt.Sprintf(`"<%d more>"`, more)))
	}
	return ledger.JSONArray(items...)
}

func (s *argumentShaper) object(object gjson.Result, listed *fieldTree, depth int) ledger.JSON {
	var members []ledger.Member
	for key, value := range object.ForEach {
		child, name := listed.child(key.Str), key.Str
		// A listed field has room past the bound, so that a long list before it cannot hide an amount.
		if s.room <= 0 && (child == nil || s.room <= -maxArgumentValues) {
			s.notes.Add(s.column, ledger.Cut)
			continue
		}
		if child == nil && (!isIdentifier(name) || !s.isPlain(name)) {
			name = s.token(s.column, name)
		}
		members = append(members, ledger.Member{Name: name, Value: s.value(value, child, depth+1)})
	}
	return ledger.JSONObject(members...)
}
