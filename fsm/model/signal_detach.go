package model

// DetachAim undoes Aim.Attach.
func DetachAim(attached int32) (signal int32, aim Aim) {
	scope := attached >> scopeShift
	if scope >= scopeStep {
		aim.Step = new(uint32(scope - scopeStep))
	}
	aim.Execs, aim.Alone = scope == scopeExecs, attached&Alone != 0
	return attached & (Alone - 1), aim
}
