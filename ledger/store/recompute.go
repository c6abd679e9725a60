package store

import (
	"context"
	"fmt"
	"path"

	"github.com/jackc/pgx/v5"
)

// DerivedFault is a row of a derived table that is missing, extra or other than the signed rows give.
type DerivedFault struct {
	Tenant string
	Seq    int64 // a signed row that it concerns, or 0
	Table  string
	Key    string
}

// Check is a file in schema/checks, which recomputes some derived tables. These share no code with the
// writer, so that each is a test of the other. Each is one statement, and so is right while writers run.
type Check string

// The checks that a Screen can stand in for.
const (
	CheckIDs  Check = "checks/event_ids.sql"
	CheckRuns Check = "checks/traces.sql"
)

// OtherChecks lists the rest.
func OtherChecks() (checks []Check) {
	for _, name := range schemaFiles("checks") {
		if check := Check(name); check != CheckIDs && check != CheckRuns {
			checks = append(checks, check)
		}
	}
	return checks
}

// DerivedFaults runs checks for one tenant, or for all with "", and returns up to limit faults from each.
//
// An auditor may not read people or the vault. For one, their checks are left out, and closed is true.
func DerivedFaults(ctx context.Context, tx pgx.Tx, checks []Check, tenant string, limit int) (faults []DerivedFault, closed bool, err error) {
	const prepare = `select row_security_active('genai_ledger.chains') and not has_table_privilege('genai_ledger.vault', 'select')
		from set_config('work_mem', '64MB', true)`
	if err := tx.QueryRow(ctx, prepare).Scan(&closed); err != nil {
		return nil, false, err
	}
	for _, name := range checks {
		if closed && (name == "checks/people.sql" || name == "checks/vault.sql") {
			continue
		}
		check, err := schema.ReadFile(path.Join("schema", string(name)))
		if err != nil {
			return nil, false, err
		}
		// Materialising hides the limit from the planner, which would otherwise plan for finding faults early.
		sql := "with faults (tenant, seq, name, key) as materialized (\n" + string(check) +
			") select coalesce(tenant, ''), coalesce(seq, 0), name, coalesce(key, '') from faults limit $2"
		rows, _ := tx.Query(ctx, sql, tenant, limit)
		if faults, err = pgx.AppendRows(faults, rows, pgx.RowToStructByPos[DerivedFault]); err != nil {
			return nil, false, fmt.Errorf("run %s: %w", name, err)
		}
	}
	return faults, closed, nil
}
