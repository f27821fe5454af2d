package main

import (
	"net/http"

	"github.com/go-chi/chi/v5"
)

func withChi(limit middleware) http.Handler {
	router := chi.NewRouter()
	router.Route("/api", func(api chi.Router) {
		api.Use(limit)
		api.Get("/hello", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("hello")) })
		api.Get("/private", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	})
	return router
}
