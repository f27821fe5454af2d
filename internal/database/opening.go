package database

import (
	"context"
	"database/sql/driver"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// An openingConnector's connections can send further statements with a transaction's BEGIN, in one
// round trip. database/sql has no option for that, so they come in the context, under openingKey.
type openingConnector struct{ driver.Connector }

type openingKey struct{}

func (o openingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := o.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn, ok := opened.(*stdlib.Conn)
	if !ok {
		return nil, errors.Join(errOtherDriver, opened.Close())
	}
	return openingConn{conn}, nil
}

type openingConn struct{ *stdlib.Conn }

func (c openingConn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	opening, found := ctx.Value(openingKey{}).(string)
	if !found {
		return c.Conn.BeginTx(ctx, options)
	}
	conn := c.Conn.Conn()
	if conn.IsClosed() {
		return nil, driver.ErrBadConn
	}
	// If a statement fails, pgx closes the connection, which ends the transaction.
	tx, err := conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: "BEGIN; " + opening})
	if err != nil {
		return nil, err
	}
	return openedTx{ctx, tx}, nil
}

type openedTx struct {
	ctx context.Context
	tx  pgx.Tx
}

func (t openedTx) Commit() error   { return t.tx.Commit(t.ctx) }
func (t openedTx) Rollback() error { return t.tx.Rollback(t.ctx) }
