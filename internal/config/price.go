package config

import (
	"github.com/weir/weir/internal/yamlfile"
)

// Price is what a request spends. A number stands for the whole mapping, and is final.
type Price struct {
	Source
	// The header or trailer in which the upstream reports what the request cost.
	ReplyHeader string `yaml:"reply_header"`
	// What is charged until then, and kept if no cost is reported. Default: `1`.
	Reserve int64 `yaml:"reserve"`
}

// UnmarshalText reads a fixed cost.
func (p *Price) UnmarshalText(text []byte) error { return yamlfile.Set(&p.Reserve, string(text)) }

func (l *Limit) checkPrice() error {
	price := &l.Cost
	isGiven := price.ReplyHeader == "" || price.Has("reserve")
	switch {
	case !l.Has("cost"):
	case price.Has("reserve") && price.ReplyHeader == "":
		return l.Errorf("cost", "name the header that has the true cost, as in {reply_header: X-Tokens-Used, reserve: 1000}")
	case isGiven && price.Reserve < 1:
		return l.Errorf("cost", "it must be 1 or more; exempt what is free")
	case price.ReplyHeader != "" && len(l.Rate)+len(l.Quota) == 0:
		return l.Errorf("cost", "it needs a rate or a quota")
	}
	return nil
}
