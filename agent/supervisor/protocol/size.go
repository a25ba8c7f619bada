package protocol

// Each element of an array has its own copy of a script and an environment, which may be
// megabytes. Without what follows, a full host's worth could take the daemons' memory.

// messageSize is about the most that one message spends on starts, unless it has only one.
const messageSize = 1 << 20

// Split returns the commands as messages of bounded size. Only starts wait behind other starts.
func (o Commands) Split() (messages []Commands) {
	starts, size := o.Start, 0
	o.Start = nil
	for i := range starts {
		if size += starts[i].size(); size > messageSize && len(o.Start) > 0 {
			messages, o, size = append(messages, o), Commands{Control: o.Control}, starts[i].size()
		}
		o.Start = append(o.Start, starts[i])
	}
	return append(messages, o)
}

func (p *Process) size() int {
	size := len(p.Script)
	for _, texts := range [...][]string{p.Args, p.Env} {
		for _, text := range texts {
			size += len(text)
		}
	}
	return size
}

// ShareTexts has a process that was just decoded use an earlier one's copy of each text that is the same.
func (p *Process) ShareTexts(earlier *Process) {
	if p.Script == earlier.Script {
		p.Script = earlier.Script
	}
	for _, pair := range [...][2][]string{{p.Args, earlier.Args}, {p.Env, earlier.Env}} {
		for i := range min(len(pair[0]), len(pair[1])) {
			if pair[0][i] == pair[1][i] {
				pair[0][i] = pair[1][i]
			}
		}
	}
}
