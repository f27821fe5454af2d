package main

import (
	"net/http"

	"github.com/gin-gonic/gin"
)

func withGin(limit middleware) http.Handler {
	router := gin.New()
	api := router.Group("/api", forGin(limit))
	api.GET("/hello", func(c *gin.Context) { c.String(http.StatusOK, "hello") })
	api.GET("/private", func(c *gin.Context) { c.Status(http.StatusUnauthorized) })
	return router
}

// forGin adapts net/http middleware. Gin's handlers write past the middleware, so
// it is told the status afterwards. For WebSocket rules, wrap the whole router.
func forGin(limit middleware) gin.HandlerFunc {
	return func(c *gin.Context) {
		limit(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			c.Next()
			w.WriteHeader(c.Writer.Status())
		})).ServeHTTP(c.Writer, c.Request)
		c.Abort()
	}
}
