package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/admin/overrides"
	"github.com/weir/weir/internal/clientaddr"
)

const (
	maxBan    = 366 * 24 * time.Hour
	widestBan = 8
)

type banRequest struct {
	clientRef
	For string `json:"for"`
}

type banReply struct {
	overrides.Ban
	// Kept means that the client had a longer ban, which is the one described.
	Kept bool `json:"kept,omitempty"`
}

func (d *Dashboard) ban(r *http.Request, request banRequest) (banReply, error) {
	request.For = cmp.Or(request.For, "1h")
	length, err := weir.ParseDuration(request.For)
	if err != nil || length < time.Second || length > maxBan {
		return banReply{}, admin.Mistake(`"for" must be from a second to a year, such as 30m or 7d`)
	}
	bans, err := d.bansOf(r.Context(), request.clientRef)
	if err != nil {
		return banReply{}, err
	}
	until := time.Now().Add(length).UTC()
	var replies []banReply
	var targets []string
	for _, ban := range bans {
		targets = append(targets, auditedName(ban))
		admin.Fill(r, "client", strings.Join(targets, " and ")+" for "+request.For)
		ban.Until = until
		inForce, err := d.Limits.Ban(r.Context(), ban)
		if err != nil {
			return banReply{}, withStatus(err)
		}
		replies = append(replies, banReply{Ban: inForce, Kept: inForce.Until.After(until)})
	}
	if replies[0].Kept {
		admin.Note(r, "An earlier, longer ban stays in force.")
	}
	return replies[0], nil
}

// auditedName keeps IDs and keys out of the audit log.
func auditedName(ban overrides.Ban) string {
	if ban.Rule != "" {
		return "a key under the rule " + ban.Rule
	}
	return ban.Client
}

func (d *Dashboard) bansOf(ctx context.Context, ref clientRef) ([]overrides.Ban, error) {
	typed := strings.TrimSpace(ref.Client)
	// An address under a rule is widened to what counts as one client; a range needs no rule.
	if _, err := netip.ParsePrefix(typed); err == nil || ref.Rule == "" {
		ban, err := addressBan(typed)
		return []overrides.Ban{ban}, err
	}
	rule, keys, err := d.resolve(ctx, ref)
	if err != nil {
		return nil, err
	}
	bans := make([]overrides.Ban, len(keys))
	for i, key := range keys {
		switch {
		case key == everyone:
			err = admin.Mistake("this rule counts everyone as one client")
		case isAddress(key):
			bans[i], err = addressBan(key)
		default:
			bans[i] = overrides.Ban{Rule: rule.Name, Client: rule.Key.Describe(key), KeyHash: overrides.HashKey(key)}
		}
		if err != nil {
			return nil, err
		}
	}
	return bans, nil
}

func addressBan(address string) (overrides.Ban, error) {
	prefix, err := clientaddr.ParsePrefix(address)
	if err != nil || prefix.Bits() < widestBan {
		return overrides.Ban{}, admin.Mistake("client must be an address, or a range no wider than /%d", widestBan)
	}
	if prefix.IsSingleIP() {
		return overrides.Ban{Client: prefix.Addr().String()}, nil
	}
	return overrides.Ban{Client: prefix.String()}, nil
}

// lift returns what still holds for the client, which a wider ban may cover.
func (d *Dashboard) lift(r *http.Request) (overrides.Status, error) {
	ban, err := d.Limits.Lift(r.Context(), r.PathValue("ban"))
	if err != nil {
		return overrides.Status{}, withStatus(err)
	}
	admin.Fill(r, "client", auditedName(ban))
	prefix, err := clientaddr.ParsePrefix(ban.Client)
	if ban.Rule == "" && err == nil {
		return d.Limits.RangeStatus(prefix), nil
	}
	return overrides.Status{}, nil
}

type modeRequest struct {
	Shadow *bool `json:"shadow"`
}

func (d *Dashboard) setMode(r *http.Request, request modeRequest) (admin.Nothing, error) {
	if request.Shadow == nil {
		return admin.Nothing{}, admin.Mistake("shadow must be true or false")
	}
	mode := "enforcing"
	if *request.Shadow {
		mode = "shadow"
	}
	admin.Fill(r, "mode", mode)
	return admin.Nothing{}, withStatus(d.Limits.SetShadow(r.Context(), r.PathValue("rule"), *request.Shadow))
}
