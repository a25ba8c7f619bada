package server

// jobRoutes registers the routes for jobs, steps, workers and policy.
func (s *Server) jobRoutes() {}
