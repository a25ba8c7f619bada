package option

import (
	"fmt"
	"strconv"
	"strings"
)

// IndexDigits is how many of the last digits of an array element's number are its index.
// Scripts do arithmetic on SLURM_JOB_ID, so 17_3 is also 170000000003, far above any job's id.
const IndexDigits = 10

// Number spells the id of a job or of one element as a number.
func Number(id string) string {
	job, index, element := strings.Cut(id, "_")
	if !element {
		return id
	}
	return fmt.Sprintf("%s%0*s", job, IndexDigits, index)
}

// JobID undoes Number, and returns any other text as it is.
func JobID(text string) string {
	digits := strings.TrimLeft(text, "0")
	cut := len(digits) - IndexDigits
	if cut < 1 || strings.Trim(digits, "0123456789") != "" {
		return text
	}
	index, _ := strconv.ParseUint(digits[cut:], 10, 64) // they are digits
	return fmt.Sprint(digits[:cut], "_", index)
}
