package node

import (
	"log/slog"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/admin/store"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/redisstore"
)

// OpenAdminStore gives a command the accounts and the audit log that a configuration's nodes use,
// whether or not one is running.
func OpenAdminStore(file *config.File) (saved store.Store, closeStore func() error, err error) {
	if file.Redis == nil {
		return store.InFiles(string(file.DataDir)), func() error { return nil }, nil
	}
	options, err := file.RedisOptions()
	if err != nil {
		return nil, nil, err
	}
	options.Logger = slog.New(slog.DiscardHandler)
	redis.SetLogger(redisLog{options.Logger})
	shared, err := redisstore.Open(options)
	if err != nil {
		return nil, nil, err
	}
	mirror := store.MirrorOptions{Client: shared.Client(), Prefix: options.Prefix, Ring: file.Secret, Log: slog.Default()}
	// Only a node's folder is kept up to date. A copy on an operator's own machine would soon be stale.
	if exists(file.DataPath(redisCopy)) {
		mirror.Dir = file.DataPath(redisCopy)
	}
	return store.Mirrored(mirror), shared.Close, nil
}
