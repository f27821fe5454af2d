package dashboard

import (
	"hash/maphash"
	"net/http"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/admin/overrides"
	"github.com/weir/weir/internal/admin/stats"
	"github.com/weir/weir/internal/rules"
)

type overview struct {
	Features Features        `json:"features"`
	Nodes    []stats.Node    `json:"nodes"`
	Points   []stats.Point   `json:"points"`
	Rules    []ruleReport    `json:"rules"`
	Heavy    []heavyReport   `json:"heavy"`
	Bans     []overrides.Ban `json:"bans"`
	// CutOff means that Redis is away: the figures are this node's, and bans and modes are as last read.
	CutOff bool `json:"cut_off"`
}

type ruleReport struct {
	Name   string `json:"name"`
	Allows string `json:"allows"`
	Key    string `json:"key"`
	Shadow bool   `json:"shadow"`
	// Overridden means that Shadow is not what the file says.
	Overridden bool `json:"overridden"`
	Clients    int  `json:"clients"`
	Near       int  `json:"near"`
	Over       int  `json:"over"`
}

type heavyReport struct {
	// ID stays the same from one overview to the next, which a Handle does not.
	ID               string  `json:"id"`
	Rule             string  `json:"rule"`
	Client           string  `json:"client"`
	Handle           string  `json:"handle"`
	PerSecond        float64 `json:"per_second"`
	RefusedPerSecond float64 `json:"refused_per_second"`
}

func (d *Dashboard) overview(r *http.Request) (overview, error) {
	after, err := strconv.ParseInt(r.URL.Query().Get("after"), 10, 64)
	if err != nil && r.URL.Query().Has("after") {
		return overview{}, admin.Mistake(`"after" must be the "at" of a point`)
	}
	view := d.Monitor.View(after)
	o := overview{
		Features: d.Features(), Nodes: append([]stats.Node{}, view.Nodes...), Points: view.Points,
		Rules: []ruleReport{}, Heavy: []heavyReport{}, Bans: []overrides.Ban{}, CutOff: view.CutOff,
	}
	keys := map[string]rules.Key{overrides.OwnRule: rules.ByAddress()}
	for _, rule := range d.Limits.Rules() {
		keys[rule.Name] = rule.Key
		clients := view.Distinct[rule.Name]
		overridden := rule.ShadowNow != rule.Shadow
		rule.Shadow = false // the page shows the mode apart from the description
		o.Rules = append(o.Rules, ruleReport{
			Name: rule.Name, Allows: d.Describe(rule.Rule), Key: rule.Key.String(),
			Shadow: rule.ShadowNow, Overridden: overridden,
			Clients: clients.All.Count(), Near: clients.Near.Count(), Over: clients.Over.Count(),
		})
	}
	// Addresses and keys tell of people, so they are no part of the figures that everyone sees.
	if !admin.Caller(r).Role.Includes(admin.Operator) {
		return o, nil
	}
	o.Bans = d.Limits.Bans()
	for _, heavy := range view.Heavy {
		key, known := keys[heavy.Rule]
		if known && key.String() != "global" && !isListedUnderARule(heavy, view.Heavy) {
			o.Heavy = append(o.Heavy, heavyReport{
				ID: rowID(heavy), Rule: heavy.Rule, Client: key.Describe(string(heavy.Key)),
				Handle: d.handleOf(heavy.Key), PerSecond: heavy.PerSecond, RefusedPerSecond: heavy.RefusedPerSecond,
			})
		}
	}
	return o, nil
}

// isListedUnderARule reports an address's total that says little more than one rule's row for it does.
func isListedUnderARule(total stats.Heavy, all []stats.Heavy) bool {
	return total.Rule == overrides.OwnRule && slices.ContainsFunc(all, func(other stats.Heavy) bool {
		return other.Rule != total.Rule && slices.Equal(other.Key, total.Key) && other.PerSecond >= 0.8*total.PerSecond
	})
}

var rowSeed = maphash.MakeSeed()

func rowID(heavy stats.Heavy) string {
	return strconv.FormatUint(maphash.String(rowSeed, heavy.Rule+"\x00"+string(heavy.Key)), 36)
}
