package main

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

func withEcho(limit middleware) http.Handler {
	router := echo.New()
	api := router.Group("/api", echo.WrapMiddleware(limit), writeErrors)
	api.GET("/hello", func(c echo.Context) error { return c.String(http.StatusOK, "hello") })
	api.GET("/private", func(echo.Context) error { return echo.ErrUnauthorized })
	return router
}

// writeErrors is needed for a rule that counts by outcome. Echo otherwise writes an
// error's status only after all middleware has returned, and so it looks like a 200.
func writeErrors(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := next(c); err != nil {
			c.Error(err)
		}
		return nil
	}
}
