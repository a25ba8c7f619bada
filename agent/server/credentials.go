package server

func (s *Server) credentialRoutes() {}
