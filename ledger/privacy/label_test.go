package privacy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/genai-ledger/genai-ledger/ledger"
)

func TestContentInALabelOrACodeIsWithheld(t *testing.T) {
	f := newFilter(t, Config{})
	for _, text := range []string{"send a letter to Zed Quill at 12 Baker Street", `send{"to":"Quill"}`, "send(to='Quill')",
		"/callback?code=quill", "https://hooks.example.org/services/T0/B0/quill"} {
		for _, field := range ledger.Fields {
			switch field.Rule {
			case ledger.RuleLabel, ledger.RuleKey, ledger.RuleCode, ledger.RulePhrase, ledger.RuleActor:
				var step ledger.Step
				*field.Text(step.Said.Columns()) = text
				require.NotContains(t, strings.ToLower(string(f.of(step).AppendCanonical(nil))), "quill", field.Name)
			default:
			}
		}
	}
	r := f.of(ledger.Step{Said: ledger.Claims{
		FinishReason: "Zed Quill left", PolicyResult: "denied for Zed Quill", PolicyConditions: `{"approved_by":"zquill"}`,
		ToolName: "Read a file's content", ActorID: "Senior Data Research Analyst", ApprovalStatus: "Not required",
	}})
	require.NotContains(t, strings.ToLower(string(r.AppendCanonical(nil))), "quill")
	require.Equal(t, []string{"Read a file's content", "Senior Data Research Analyst", "not required"}, []string{r.ToolName, r.ActorID, r.ApprovalStatus})
}

func TestAnActorOfAnUnknownTypeIsAPerson(t *testing.T) {
	f := newFilter(t, Config{})
	r := f.of(ledger.Step{Said: ledger.Claims{ActorType: "Analyst", ActorID: "zquill"}})
	require.Equal(t, "analyst", r.ActorType)
	require.Empty(t, r.ActorID)
	require.Len(t, r.People, 1)
	require.Equal(t, "nightly", f.of(ledger.Step{Said: ledger.Claims{ActorType: "scheduler", ActorID: "nightly"}}).ActorID)
}

func TestOrdinaryWordsAreNoNames(t *testing.T) {
	f := newFilter(t, Config{})
	r := f.of(ledger.Step{Said: ledger.Claims{
		UserID: "admin", ToolName: "admin_delete_user", Branch: "Manual Review", ErrorCode: "Too Many Requests",
		Action: "Refund Quill", PolicyConditions: `{"Risk":"High"}`,
	}})
	require.Equal(t, []string{"admin_delete_user", "Manual Review", "Too Many Requests", `{"Risk":"High"}`},
		[]string{r.ToolName, r.Branch, r.ErrorCode, string(r.PolicyConditions)})
	require.NotContains(t, r.Action, "Quill")
	require.Len(t, r.People, 1, "the user is still a pseudonym")
}

func TestALabelIsJudgedAnewForEachStep(t *testing.T) {
	f := newFilter(t, Config{})
	for range 2 {
		require.Equal(t, "desk-jsmith", f.of(ledger.Step{Said: ledger.Claims{ToolName: "desk-jsmith"}}).ToolName)
		require.Regexp(t, `^t_`, f.of(ledger.Step{Said: ledger.Claims{ToolName: "desk-jsmith", UserID: "jsmith"}}).ToolName)
		require.Regexp(t, `^t_`, f.of(ledger.Step{Said: ledger.Claims{ToolName: "desk-jsmith", SubjectID: "jsmith"}}).ToolName)

		require.Equal(t, "Answer Relevance", f.of(ledger.Step{Said: ledger.Claims{EventType: ledger.TypeEvaluation, Action: "Answer Relevance"}}).Action)
		require.Regexp(t, `^vault:`, f.of(ledger.Step{Said: ledger.Claims{EventType: ledger.TypeDecision, Action: "Answer Relevance"}}).Action)

		require.Equal(t, "jsmith", f.of(ledger.Step{Said: ledger.Claims{ActorType: ledger.ActorAgent, ActorID: "jsmith"}}).ActorID)
		require.Empty(t, f.of(ledger.Step{Said: ledger.Claims{ActorType: ledger.ActorHuman, ActorID: "jsmith"}}).ActorID)
	}
}
