package server

func (s *Server) recoveryRoutes() {}
