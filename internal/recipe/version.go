package recipe

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// CompareVersions orders two texts by the numbers in them, so 1.9 is before 1.22 and 1.22 equals 1.22.0.
func CompareVersions(a, b string) int {
	return slices.CompareFunc(numbers(a), numbers(b), cmp.Compare)
}

func numbers(version string) []int {
	var all []int
	for _, digits := range strings.FieldsFunc(version, func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.Atoi(digits) // saturates on overflow, which keeps the order
		all = append(all, n)
	}
	for len(all) > 0 && all[len(all)-1] == 0 {
		all = all[:len(all)-1]
	}
	return all
}
