package node

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/sleep"
)

const (
	databaseCheckInterval = 2 * time.Second
	databaseCheckTimeout  = 5 * time.Second
)

func sqlitePath(file *config.File) string { return file.DataPath("weir.db") }

func openDatabase(ctx context.Context, file *config.File) (*database.DB, error) {
	if file.Database != "" {
		return database.OpenPostgres(ctx, file.Database)
	}
	return database.OpenSQLite(ctx, sqlitePath(file))
}

// OpenExistingDatabase is for commands that would mistake a new, empty file for the real one.
func OpenExistingDatabase(ctx context.Context, file *config.File) (*database.DB, error) {
	if file.Database == "" {
		if _, err := os.Stat(sqlitePath(file)); err != nil {
			return nil, fmt.Errorf("%w; weir serve creates it, so check data_dir", err)
		}
	}
	return openDatabase(ctx, file)
}

// keepRegisters starts the counting and the erasing that go on beside the forms.
func (n *node) keepRegisters(registers []*registry.Register) {
	n.run(registry.Upkeep{Registers: registers, ForStaff: n.config.Admin.Listen != "", Log: n.log}.Run)
}

// watchDatabase feeds a gauge, not /readyz: a node without its database still serves
// the page and the line, and every node would fail the check together.
func (n *node) watchDatabase() {
	if n.db == nil {
		return
	}
	gauge := prometheus.GaugeOpts{Name: "weir_database_up", Help: "0 if the last query to check it failed."}
	up := promauto.With(n.metrics).NewGauge(gauge)
	up.Set(1)
	n.run(func(ctx context.Context) {
		for sleep.For(ctx, databaseCheckInterval) == nil {
			bounded, cancel := context.WithTimeout(ctx, databaseCheckTimeout)
			var answer float64
			_ = n.db.Reader.QueryRowContext(bounded, "SELECT 1").Scan(&answer) // a failure leaves it at 0
			up.Set(answer)
			cancel()
		}
	})
}
