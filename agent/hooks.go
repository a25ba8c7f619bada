package agent

func hookOptions() []Option { return nil }
