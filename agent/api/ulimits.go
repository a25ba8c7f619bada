package api

import (
	"encoding/json"
	"fmt"
)

// Ulimits holds soft limits, by name.
type Ulimits map[string]int64

// Unlimited is the value of a ulimit that limits nothing.
const Unlimited = -1

// UnmarshalJSON refuses a limit of null, which may be meant as none and would be read as 0.
func (u *Ulimits) UnmarshalJSON(data []byte) error {
	var given map[string]*int64
	if err := json.Unmarshal(data, &given); err != nil {
		return err
	}
	*u = Ulimits{}
	for name, soft := range given {
		if soft == nil {
			return fmt.Errorf("the ulimit %.40q is null; write -1 for unlimited, or leave it out", name)
		}
		(*u)[name] = *soft
	}
	return nil
}
