package node

import (
	"github.com/weir/weir"
	"github.com/weir/weir/internal/counters"
)

// openCounters makes what clients have spent outlast restarts and edits. It must come
// before the store's first decision.
func (n *node) openCounters() *counters.Namer {
	namer := &counters.Namer{Log: n.log}
	if memory, alone := n.store.(*weir.Memory); alone {
		needed := counters.AnyLasting(n.config.Counters())
		file := counters.OpenFile(n.config.DataPath("limits.v1"), needed, memory, n.log)
		n.runExclusive(file.Run)
		namer.Register = counters.FileRegister(n.config.DataPath("limit-names.v1.json"))
		namer.Alone = true
	} else {
		namer.Register = counters.RedisRegister{Client: n.redis, Key: n.redisPrefix + "limit-names:v1"}
	}
	n.run(namer.Run)
	return namer
}
