package ledger

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"github.com/gowebpki/jcs"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb/tlog"
	"pgregory.net/rapid"
)

var vector = Event{
	TenantID: "default", Seq: IntOf(9007199254740993), EventID: NewID(1798879993769000000, Hash{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}),
	EventType: TypeToolCall, Timestamp: time.Date(2027, 1, 2, 9, 53, 13, 769e6, time.FixedZone("", 3600)),
	ToolName: "caf\u00e9 <\"\n\u2028>", OutputTokens: IntOf(0), Cost: "0.0000125", ApprovalRequired: BoolOf(false),
	InputSummary: JSONObject(Member{"b", JSONArray(JSONFloat(1e21), JSONFloat(0.5))}, Member{"a", JSONObject(Member{"n", JSONInt(1)})}),
	PrevRowHash:  Hash{31: 0xff}, RowHash: Hash{1}, ReceiptHMAC: Hash{2},
}

const vectorRow = `{"approval_required":false,"cost":"0.0000125","event_id":"01a2d59a-5fa9-8102-8304-05060708090a","event_type":"tool_call",` +
	`"format":"1","input_summary":{"a":{"n":1},"b":[1e+21,0.5]},"output_tokens":"0",` +
	`"prev_row_hash":"00000000000000000000000000000000000000000000000000000000000000ff","seq":"9007199254740993","tenant_id":"default",` +
	`"timestamp":"2027-01-02T08:53:13.769000Z","tool_name":"` + "caf\u00e9" + ` <\"\n` + "\u2028" + `>"}`

func TestCanonicalVector(t *testing.T) {
	require.Equal(t, vectorRow, string(vector.AppendCanonical(nil)))
	require.Equal(t, Hash(tlog.RecordHash([]byte(vectorRow))), new(Hasher).Sum(&vector), "row_hash is the RFC 6962 leaf")
}

func drawJSON(t *rapid.T, depth int) JSON {
	switch rapid.IntRange(0, 3+2*min(depth, 1)).Draw(t, "type") {
	case 0:
		return JSONString(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")))
	case 1:
		return JSONInt(rapid.Int64().Draw(t, "int"))
	case 2:
		return JSONFloat(math.Float64frombits(rapid.Uint64().Draw(t, "float")))
	case 3:
		return JSONFloat(rapid.SampledFrom([]float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1), 1e-7}).Draw(t, "odd"))
	case 4:
		return JSONArray(drawJSON(t, depth-1), drawJSON(t, depth-1))
	}
	var members []Member
	for _, name := range rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("a\x00\ufffd\uffff\U00010000")), 0, 2, -1), 0, 5).Draw(t, "names") {
		members = append(members, Member{name, drawJSON(t, depth-1)})
	}
	return JSONObject(members...)
}

func drawValue(t *rapid.T, field *Field, e *Event) {
	digest := sha256.Sum256([]byte(rapid.String().Draw(t, "seed")))
	switch field.Kind {
	case KindText:
		*field.Text(e) = CleanText(rapid.StringN(1, -1, -1).Draw(t, "text"))
	case KindJSON:
		*field.Text(e) = string(drawJSON(t, 2))
	case KindDecimal:
		*field.Text(e) = "-12.5"
	case KindInt:
		*field.Int(e) = IntOf(rapid.Int64().Draw(t, "int"))
	case KindBool:
		*field.Bool(e) = BoolOf(rapid.Bool().Draw(t, "bool"))
	case KindTime:
		*field.Time(e) = time.UnixMicro(rapid.Int64Range(0, 4e15).Draw(t, "time")).UTC()
	case KindID:
		*field.ID(e) = ID(digest[:])
	case KindHash:
		*field.Hash(e) = digest
	}
}

func TestCanonicalFormIsRFC8785AndRoundTrips(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		var e Event
		present := 0
		for _, field := range Fields {
			if field.Name != "row_hash" && field.Name != "receipt_hmac" && rapid.Bool().Draw(t, field.Name) {
				drawValue(t, field, &e)
				present++
			}
		}
		row := e.AppendCanonical(nil)
		independent, err := jcs.Transform(row)
		require.NoError(t, err)
		require.Equal(t, string(independent), string(row))

		var members map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(row, &members))
		require.Len(t, members, present+1, "every column that is not NULL, and the format")

		parsed, err := ParseCanonical(row)
		require.NoError(t, err)
		e.RowHash = new(Hasher).Sum(&e)
		require.Equal(t, e, *parsed)
	})
}

func TestParseCanonicalRefusesOtherSpellings(t *testing.T) {
	for _, row := range []string{
		``, `[]`, `{}`, `{"format":"2"}`, `{"format":"1"} `, `{"format":"1","unknown":"1"}`, `{"seq":"1","format":"1"}`,
		`{"format":"1","seq":1}`, `{"format":"1","seq":"01"}`, `{"format":"1","tool_name":""}`, `{"format":"1","tool_name":"\u0061"}`,
		`{"approval_required":null,"format":"1"}`, `{"format":"1","timestamp":"2027-01-02T08:53:13Z"}`,
	} {
		_, err := ParseCanonical([]byte(row))
		require.ErrorIs(t, err, ErrNotCanonical, row)
	}
}

func FuzzParseCanonical(f *testing.F) {
	f.Add([]byte(vectorRow))
	f.Fuzz(func(t *testing.T, row []byte) {
		if e, err := ParseCanonical(row); err == nil {
			require.Equal(t, Hash(tlog.RecordHash(row)), e.RowHash)
		}
	})
}

func TestParseDecimal(t *testing.T) {
	for text, want := range map[string]Decimal{
		"1.50": "1.5", "1e-7": "0.0000001", "-0.0": "0", "120": "120", "NaN": "", "Infinity": "", "1e999999999": "", "1e-99": "", "": "",
	} {
		got, ok := ParseDecimal(text)
		require.Equal(t, want, got, text)
		require.Equal(t, want != "", ok, text)
	}
}

func TestCheckTenant(t *testing.T) {
	for _, name := range []string{"default", "Acme-EU_1.prod"} {
		require.NoError(t, CheckTenant(name))
	}
	for _, name := range []string{"", "..", "-x", "a/b", "a b", "a@b.example", "a\x00b", string(make([]byte, 65))} {
		require.ErrorIs(t, CheckTenant(name), ErrBadTenant, name)
	}
}

func TestTheFastPathsWriteWhatTheLibrariesDo(t *testing.T) {
	for length := 1; length <= 26; length++ {
		for at := range length {
			for b := range 256 {
				text := []byte(strings.Repeat("a", length))
				text[at] = byte(b)
				want, _ := jsontext.AppendQuote(nil, text)
				if got := appendString(nil, string(text)); !bytes.Equal(got, want) {
					t.Fatalf("%q is written as %s", text, got)
				}
			}
		}
	}
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		at := time.UnixMicro(rapid.Int64Range(-1e17, 3e17).Draw(t, "time"))
		require.Equal(t, at.UTC().Format("2006-01-02T15:04:05.000000Z"), string(appendTime(nil, at)))
		id := ID(rapid.SliceOfN(rapid.Byte(), 16, 16).Draw(t, "id"))
		require.Equal(t, uuid.UUID(id).String(), id.String())
	})
}
