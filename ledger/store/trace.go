package store

import (
	"cmp"
	"time"

	"github.com/genai-ledger/genai-ledger/ledger"
)

// runContext is a session, user, subject and correlation id, in that order. They often arrive last, on
// the root span, so steps that state none inherit them from their trace.
type runContext [4]string

func statedContext(e *ledger.Event) runContext {
	return runContext{e.SessionID, e.UserID, e.SubjectID, e.CorrelationID}
}

// The letters of traces.basis.
const (
	basisNone    = '-'
	basisOnly    = 'o'
	basisSeveral = 's'
	basisRoot    = 'r'
)

// trace is a row of the traces table, as the transaction moves it on.
type trace struct {
	startedAt, endedAt, firstRecordedAt time.Time
	firstSeq, lastSeq, events           int64
	lastEventID                         ledger.ID
	inherited                           runContext
	basis                               [len(runContext{})]byte

	storedEvents    int64
	storedInherited runContext
	stated          map[runContext]struct{} // by this transaction's rows
}

// asStored returns the trace as the next transaction finds it.
func (t *trace) asStored() trace {
	stored := *t
	stored.storedEvents, stored.storedInherited, stored.stated = t.events, t.inherited, nil
	return stored
}

func (t *trace) add(row *ledger.Event) {
	end := row.EndedAt
	if end.IsZero() {
		end = row.Timestamp
	}
	if t.events == 0 {
		t.startedAt, t.endedAt, t.firstRecordedAt, t.firstSeq = row.Timestamp, end, row.RecordedAt, row.Seq.V
		t.basis = [...]byte{basisNone, basisNone, basisNone, basisNone}
	}
	t.startedAt = earliest(t.startedAt, row.Timestamp)
	if end.After(t.endedAt) {
		t.endedAt = end
	}
	t.events, t.lastSeq, t.lastEventID = t.events+1, row.Seq.V, row.EventID

	stated := statedContext(row)
	if t.stated == nil {
		t.stated = map[runContext]struct{}{}
	}
	t.stated[stated] = struct{}{}
	for i, value := range stated {
		if value != "" {
			t.inherit(i, value, row.IsRoot())
		}
	}
}

// inherit prefers the root's value, then the only one stated. The order of arrival never matters: of
// several roots, the least value wins.
func (t *trace) inherit(i int, value string, root bool) {
	switch basis := t.basis[i]; {
	case root && basis == basisRoot:
		t.inherited[i] = min(t.inherited[i], value)
	case root:
		t.inherited[i], t.basis[i] = value, basisRoot
	case basis == basisNone:
		t.inherited[i], t.basis[i] = value, basisOnly
	case basis == basisOnly && value != t.inherited[i]:
		t.inherited[i], t.basis[i] = "", basisSeveral
	}
}

func (t *trace) resolve(stated runContext) runContext {
	for i := range stated {
		stated[i] = cmp.Or(stated[i], t.inherited[i])
	}
	return stated
}
