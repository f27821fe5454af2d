package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	defaultPoolSize = 6
	connectTimeout  = 5 * time.Second
)

// OpenPostgres connects to PostgreSQL, directly or through a transaction pooler,
// and migrates it.
func OpenPostgres(ctx context.Context, url string) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The library's message quotes the address, and cannot always find the password in it.
		return nil, errors.New("the database address is not valid; " +
			"write it like postgres://user:password@host/name, with the password percent-encoded")
	}
	// Named statements belong to a session, which a transaction pooler does not keep.
	// This mode sends each statement unnamed, and still in the binary format.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultPoolSize
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "weir"
	}
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	shared := sql.OpenDB(openingConnector{stdlib.GetPoolConnector(pool)})
	shared.SetMaxIdleConns(0) // the pool keeps them
	db := &DB{Reader: shared, Writer: shared, Postgres: pool}
	if err := db.preparePostgres(ctx); err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("PostgreSQL: %w", err)
	}
	return db, nil
}

func (db *DB) preparePostgres(ctx context.Context) error {
	var encoding string
	if err := db.Reader.QueryRowContext(ctx, `SHOW server_encoding`).Scan(&encoding); err != nil {
		return err
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("the database's encoding is %s, which cannot hold every name; "+
			"create it with ENCODING 'UTF8'", encoding)
	}
	return db.migrate(ctx, "postgres")
}

func postgresRowFault(err error) string {
	// Bad data, a constraint, a deadlock, a size limit, or an exception from a trigger.
	classes := []string{"22", "23", "40", "54", "P0"}
	fault, ok := errors.AsType[*pgconn.PgError](err)
	if ok && len(fault.Code) > 2 && slices.Contains(classes, fault.Code[:2]) {
		return "SQLSTATE " + fault.Code
	}
	return ""
}
