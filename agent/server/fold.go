package server

import "xce/fsm/model"

// foldEnvironments has a reply carry an environment once for each series of jobs
// that share it. It is most of the bytes of a job.
func foldEnvironments(launches []model.StepLaunch) {
	for i := len(launches) - 1; i > 0; i-- {
		if launch := *launches[i].Launch; launch.Env == launches[i-1].Launch.Env {
			launch.Env = model.Text{} // in a copy, since the original is the state's
			launches[i].Launch, launches[i].SameEnv = &launch, true
		}
	}
}

func unfoldEnvironments(launches []model.StepLaunch) {
	for i := 1; i < len(launches); i++ {
		if launches[i].SameEnv {
			launches[i].Launch.Env, launches[i].SameEnv = launches[i-1].Launch.Env, false
		}
	}
}
