// Package units reads and writes sizes and durations as users spell them.
package units

import (
	"fmt"
	"math/big"
	"strings"
)

const (
	prefixes = "kmgtp"
	maxSize  = 1 << 50
	// maxDigits bounds the input, since exact arithmetic takes quadratic time.
	maxDigits = 1000
)

// ParseSize reads a binary size such as 600K, 4g, 1.5GB or "4 GiB", in bytes.
// A bare number is megabytes.
func ParseSize(text string) (int64, error) {
	number, unit := cutNumber(strings.ToLower(strings.TrimSpace(text)))
	shift, known := sizeShift(strings.TrimSpace(unit))
	if len(number) > maxDigits {
		return 0, fmt.Errorf("size %.20q... is above the limit of %d digits", text, maxDigits)
	}
	size, ok := new(big.Rat).SetString(number)
	if !ok || !known {
		return 0, fmt.Errorf("%.40q is not a size; write it like 512M or 1.5GB", text)
	}
	bytes := new(big.Int).Lsh(size.Num(), shift)
	if bytes.Quo(bytes, size.Denom()); bytes.Cmp(big.NewInt(maxSize)) > 0 {
		return 0, fmt.Errorf("size %.40q is above the limit of 1 PB; a bare number is megabytes", text)
	}
	return bytes.Int64(), nil
}

func sizeShift(unit string) (uint, bool) {
	switch unit {
	case "":
		return 20, true
	case "b":
		return 0, true
	}
	power := strings.IndexByte(prefixes, unit[0]) + 1
	return uint(10 * power), power > 0 && (unit[1:] == "" || unit[1:] == "b" || unit[1:] == "ib")
}

// cutNumber splits text after its leading digits and points.
func cutNumber(text string) (number, rest string) {
	rest = strings.TrimLeft(text, "0123456789.")
	return text[:len(text)-len(rest)], rest
}

// Size writes bytes as "17.19 MB".
func Size(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, power := float64(bytes)/1024, 0
	for size >= 1023.995 && power < len(prefixes)-1 { // or it would round to 1024.00
		size, power = size/1024, power+1
	}
	return fmt.Sprintf("%.2f %sB", size, strings.ToUpper(prefixes[power:power+1]))
}

// Quantity writes an amount of the named resource: a size for memory, else a count.
func Quantity(resource string, n int64) string {
	if resource == "mem" {
		return Size(n)
	}
	return fmt.Sprint(n)
}
