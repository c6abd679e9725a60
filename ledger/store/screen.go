package store

import (
	"context"
	"encoding/binary"
	"iter"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/genai-ledger/genai-ledger/ledger"
)

// Screen shows, from rows that are being read anyway, that event_ids, traces, trace_contexts and sessions
// are what the rows give. Their checks in SQL sort and join every row again, which takes longer than all
// the rest of a verification. A screen locates no fault: what it cannot clear is left to those checks.
//
// It rebuilds each trace and session as the writer does, and lets go of it at the row where its table
// says that it ends. A wrong end, like any other wrong value, then leaves the two sides unequal.
type Screen struct {
	ids, runs *multiset
	unread    bool             // a table could not be read
	repeated  bool             // a trace or a session has two rows
	through   map[string]int64 // where each tenant's pruning ends
	restored  bool             // some row lies before that

	ends     map[endsKey]*ends
	traces   map[tenantKey]*trace
	sessions map[tenantKey]struct{}
	room     int // in bytes; once below zero, the runs are given up

	key     tenantKey // the last row's values, as copies that do not keep the whole row alive
	context runContext
}

// The memory that a screen may take, and what it reckons for each thing that it holds.
const (
	screenRoom  = 96 << 20
	endsSize    = 1100
	traceSize   = 900
	contextSize = 300
	sessionSize = 150
)

const endsRows = 4096

// ends marks the rows, among endsRows, that are the last of a trace or of a session.
type ends [2][endsRows / 8]byte

const (
	ofTrace = iota
	ofSession
)

type endsKey struct {
	tenant string
	block  uint64
}

// Each table's entries start with the tenant and a seq. A pruned row cannot vouch for a last_event_id,
// so the table of ids does, and the entry then has NULL.
const (
	withPruning = `t left join (select tenant_id, max(through_seq) as through from genai_ledger.pruned_ranges group by 1) p using (tenant_id)
		where $1 in ('', tenant_id)`
	lastEventID = `case when last_seq <= through and last_seq = (select seq from genai_ledger.event_ids i
		where i.event_id = t.last_event_id and i.tenant_id = t.tenant_id) then null else coalesce(last_event_id::text, '') end`

	screenIDs    = `select tenant_id, seq, event_id from genai_ledger.event_ids ` + withPruning + ` and (seq <= through) is not true`
	screenTraces = `select tenant_id, last_seq, first_seq, events, trace_id, basis, started_at, ended_at, first_recorded_at,
		session_id, user_id, subject_id, correlation_id, ` + lastEventID + ` from genai_ledger.traces ` + withPruning
	screenSessions = `select tenant_id, last_seq, session_id, ` + lastEventID + ` from genai_ledger.sessions ` + withPruning
	screenContexts = `select tenant_id, trace_id, own_session_id, own_user_id, own_subject_id, own_correlation_id,
		session_id, user_id, subject_id, correlation_id from genai_ledger.trace_contexts where $1 in ('', tenant_id)`
)

// NewScreen reads the tables of one tenant, or of all for "". The caller then passes each row of the same
// snapshot, every tenant's in order of seq. Tables that cannot be read are left in doubt, and tx goes on.
func NewScreen(ctx context.Context, tx pgx.Tx, tenant string) *Screen {
	s := &Screen{
		ids: newMultiset(), runs: newMultiset(), through: map[string]int64{}, room: screenRoom,
		ends: map[endsKey]*ends{}, traces: map[tenantKey]*trace{}, sessions: map[tenantKey]struct{}{},
	}
	s.unread = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error { return s.read(ctx, tx, tenant) }) != nil
	return s
}

func (s *Screen) read(ctx context.Context, tx pgx.Tx, tenant string) error {
	for _, table := range []struct {
		sql  string
		into *multiset
		note func(values [][]byte)
	}{
		{screenTraces, s.runs, func(values [][]byte) { s.markEnd(ofTrace, values[0], values[1]) }},
		{screenSessions, s.runs, func(values [][]byte) { s.markEnd(ofSession, values[0], values[1]) }},
		{screenContexts, s.runs, func([][]byte) {}},
		{screenIDs, s.ids, func([][]byte) {}},
	} {
		rows, _ := tx.Query(ctx, table.sql, pgx.QueryResultFormats{pgtype.BinaryFormatCode}, tenant)
		for rows.Next() {
			table.into.raw(rows.RawValues()...).count(-1)
			table.note(rows.RawValues())
		}
		if rows.Close(); rows.Err() != nil {
			return rows.Err()
		}
	}
	// Two rows could share out one trace between them, and a superuser can get them past the primary key.
	const repeated = `select exists (select from genai_ledger.traces where $1 in ('', tenant_id) group by trace_id || '', tenant_id having count(*) > 1)
		or exists (select from genai_ledger.sessions where $1 in ('', tenant_id) group by session_id || '', tenant_id having count(*) > 1)`
	if err := tx.QueryRow(ctx, repeated, tenant).Scan(&s.repeated); err != nil {
		return err
	}
	return s.addPruned(ctx, tx, tenant)
}

func (s *Screen) markEnd(of int, tenant, seq []byte) {
	if len(seq) != 8 || s.room < 0 {
		return
	}
	n := binary.BigEndian.Uint64(seq)
	key := endsKey{string(tenant), n / endsRows}
	if s.ends[key] == nil {
		s.ends[key], s.room = new(ends), s.room-endsSize
	}
	s.ends[key][of][n%endsRows/8] |= 1 << (n % 8)
}

// addPruned takes in the sums that stand for pruned rows.
func (s *Screen) addPruned(ctx context.Context, tx pgx.Tx, tenant string) error {
	var sum traceSum
	var through int64
	batch := new(pgx.Batch)
	queueEach(batch, `select tenant_id, coalesce(max(through_seq), 0) from genai_ledger.pruned_ranges group by 1`, nil,
		[]any{&sum.tenant, &through}, func() { s.through[sum.tenant] = through })
	queueEach(batch, `select `+strings.Join(sumColumns, ", ")+` from genai_ledger.pruned_traces
		where $1 in ('', tenant_id) order by last_seq`, []any{tenant}, []any{
		&sum.tenant, &sum.id, &sum.context[0], &sum.context[1], &sum.context[2], &sum.context[3], &sum.onRoot,
		&sum.startedAt, &sum.endedAt, &sum.firstRecordedAt, &sum.firstSeq, &sum.lastSeq, &sum.events,
	}, func() { s.take(sum.tenantKey, sum.extent, sum.context, sum.onRoot) })
	return tx.SendBatch(ctx, batch).Close()
}

// Over adds rows to the screen as they pass. A nil screen only passes them.
func (s *Screen) Over(rows iter.Seq2[*Row, error]) iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		for row, err := range rows {
			if s != nil && err == nil {
				s.add(&row.Event)
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

func (s *Screen) add(row *ledger.Event) {
	if row.Seq.V <= s.through[row.TenantID] {
		s.restored = true
		return
	}
	s.ids.text(row.TenantID).ints(row.Seq.V).raw(row.EventID[:]).count(1)
	s.take(tenantKey{row.TenantID, row.TraceID}, extentOf(row), statedContext(row), row.IsRoot())
}

func (s *Screen) take(key tenantKey, rows extent, stated runContext, onRoot bool) {
	if s.room < 0 {
		s.ends, s.traces, s.sessions = nil, nil, nil
		return
	}
	keep(&s.key.tenant, key.tenant)
	keep(&s.key.id, key.id)
	for i, value := range stated {
		keep(&s.context[i], value)
	}
	var endsHere [len(ends{})]bool
	n := uint64(rows.lastSeq)
	if marks := s.ends[endsKey{key.tenant, n / endsRows}]; marks != nil {
		for of := range marks {
			endsHere[of] = marks[of][n%endsRows/8]&(1<<(n%8)) != 0
		}
	}
	if key.id != "" {
		s.takeTrace(rows, onRoot, endsHere[ofTrace])
	}
	if session := (tenantKey{s.key.tenant, s.context[0]}); session.id != "" {
		held := len(s.sessions)
		if s.sessions[session] = struct{}{}; endsHere[ofSession] {
			s.runs.text(session.tenant).ints(rows.lastSeq).text(session.id).nullable(idOrNothing(rows.lastEventID)).count(1)
			delete(s.sessions, session)
		}
		s.room -= (len(s.sessions) - held) * sessionSize
	}
}

func keep(kept *string, value string) {
	if *kept != value {
		*kept = strings.Clone(value)
	}
}

func idOrNothing(id ledger.ID) string {
	if id == (ledger.ID{}) {
		return ""
	}
	return id.String()
}

func (s *Screen) takeTrace(rows extent, onRoot, last bool) {
	t := s.traces[s.key]
	if t == nil {
		t = new(trace)
		s.traces[s.key], s.room = t, s.room-traceSize
	}
	held := len(t.stated)
	t.take(rows, s.context, onRoot)
	if s.room -= (len(t.stated) - held) * contextSize; !last {
		return
	}
	s.runs.text(s.key.tenant).ints(t.lastSeq, t.firstSeq, t.events).text(s.key.id, string(t.basis[:])).
		times(t.startedAt, t.endedAt, t.firstRecordedAt).nullable(t.inherited[:]...).nullable(idOrNothing(t.lastEventID)).count(1)
	for stated := range t.stated {
		resolved := t.resolve(stated)
		s.runs.text(s.key.tenant, s.key.id).text(stated[:]...).nullable(resolved[:]...).count(1)
	}
	delete(s.traces, s.key)
	s.room += traceSize + len(t.stated)*contextSize
}

// Doubts lists the checks that must still be run.
func (s *Screen) Doubts() (checks []Check) {
	if s.unread || s.restored || !s.ids.isEmpty() {
		checks = append(checks, CheckIDs)
	}
	if s.unread || s.repeated || s.room < 0 || len(s.traces)+len(s.sessions) > 0 || !s.runs.isEmpty() {
		checks = append(checks, CheckRuns)
	}
	return checks
}
