package server

// dashboard is what a server keeps for the sake of web pages.
type dashboard struct{}
