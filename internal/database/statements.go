package database

import (
	"context"
	"database/sql/driver"
	"errors"
)

// keptStatements bounds the compiled statements that one connection keeps.
const keptStatements = 200

// A keepingConnector opens SQLite connections that compile each statement once. The driver
// would do so on every call, which takes longer than running most of them.
type keepingConnector struct{ driver.Connector }

// sqliteConn leaves out the driver's Exec and Query, so that database/sql prepares every statement.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type sqliteStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

var errOtherDriver = errors.New("the database driver lacks a method that Weir needs")

func (k keepingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := k.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn, ok := opened.(sqliteConn)
	if !ok {
		return nil, errors.Join(errOtherDriver, opened.Close())
	}
	return &keepingConn{sqliteConn: conn, idle: map[string]sqliteStmt{}}, nil
}

// A keepingConn needs no lock, as database/sql makes one call at a time on a connection and its statements.
type keepingConn struct {
	sqliteConn
	idle map[string]sqliteStmt // by their SQL
}

// PrepareContext lends a statement until it is closed. Meanwhile, the same SQL gets another.
func (c *keepingConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	statement, found := c.idle[query]
	if found {
		delete(c.idle, query)
		return &lentStmt{statement, c, query}, nil
	}
	prepared, err := c.sqliteConn.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	statement, ok := prepared.(sqliteStmt)
	if !ok {
		return nil, errors.Join(errOtherDriver, prepared.Close())
	}
	return &lentStmt{statement, c, query}, nil
}

func (c *keepingConn) closeIdle() (err error) {
	for _, statement := range c.idle {
		err = errors.Join(err, statement.Close())
	}
	clear(c.idle)
	return err
}

func (c *keepingConn) Close() error {
	err := c.closeIdle()
	c.idle = nil
	return errors.Join(err, c.sqliteConn.Close())
}

type lentStmt struct {
	sqliteStmt
	conn  *keepingConn
	query string
}

// Close gives the statement back. A full connection starts afresh, and soon has those in use again.
func (s *lentStmt) Close() (err error) {
	c := s.conn
	if c.idle == nil || c.idle[s.query] != nil {
		return s.sqliteStmt.Close()
	}
	if len(c.idle) >= keptStatements {
		err = c.closeIdle()
	}
	c.idle[s.query] = s.sqliteStmt
	return err
}
