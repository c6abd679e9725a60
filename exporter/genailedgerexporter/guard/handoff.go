package guard

import (
	"slices"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"

	"github.com/genai-ledger/genai-ledger/internal/handoff"
)

// permitHandoffs tells each decision processor whose records go nowhere but straight to the ledger that
// it need not seal them.
func permitHandoffs(conf *confmap.Conf, cfg *collectorConfig) error {
	permits := map[string]any{}
	processors, _ := conf.Get("processors").(map[string]any)
	for key := range processors {
		var id component.ID
		if id.UnmarshalText([]byte(key)) == nil && isDecision(id) && cfg.feedsOnlyLedgers(id) {
			permits["processors::"+key+"::"+handoff.PermitKey] = string(handoff.NewPermit())
		}
	}
	return conf.Merge(confmap.NewFromStringMap(permits))
}

// feedsOnlyLedgers also asks for one keyring on both sides, which a seal would otherwise prove.
func (c *collectorConfig) feedsOnlyLedgers(processor component.ID) bool {
	keyring, _ := c.Processors[processor]["keyring"].(string)
	needsSeal := func(exporter component.ID) bool {
		theirs, _ := c.Exporters[exporter]["keyring"].(string)
		return !isLedger(exporter) || theirs != keyring
	}
	for _, p := range c.Service.Pipelines {
		if at := slices.Index(p.Processors, processor); at >= 0 && (at < len(p.Processors)-1 || slices.ContainsFunc(p.Exporters, needsSeal)) {
			return false
		}
	}
	return keyring != ""
}
