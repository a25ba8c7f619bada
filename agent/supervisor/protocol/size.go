package protocol

// Each element of an array has its own copy of a script and an environment, which may be
// megabytes. Without Split and ShareTexts, a host full of elements could exhaust the memory of its agent and supervisor.

// messageSize is about the most bytes of Commands.Start in one message, unless a single Process is larger.
const messageSize = 1 << 20

// Split returns the commands as messages of bounded size. Only Start is divided, so a kill or a lease goes in the first message.
func (c Commands) Split() (messages []Commands) {
	starts, size := c.Start, 0
	c.Start = nil
	for i := range starts {
		if size += starts[i].size(); size > messageSize && len(c.Start) > 0 {
			messages, c, size = append(messages, c), Commands{Control: c.Control}, starts[i].size()
		}
		c.Start = append(c.Start, starts[i])
	}
	return append(messages, c)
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

// ShareTexts saves memory: each string of p's script, arguments and environment that equals earlier's is replaced by earlier's copy.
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
