package server

func (s *Server) signInRoutes() {}
