package cli

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// age is a duration that can also be given in days.
type age time.Duration

func (a *age) UnmarshalText(text []byte) error {
	duration, err := time.ParseDuration(string(text))
	if days, ok := strings.CutSuffix(string(text), "d"); ok {
		duration, err = time.ParseDuration(days + "h")
		duration = min(duration, math.MaxInt64/24) * 24
	}
	if err != nil || duration < 0 {
		return fmt.Errorf("%q is not an age; write it like 36h or 14d", text)
	}
	*a = age(duration)
	return nil
}

// byteSize counts in powers of 1024.
type byteSize int64

const sizeUnits = "KMGT"

func (b *byteSize) UnmarshalText(text []byte) error {
	number, scale := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(string(text)), "B"), "I"), 1.0
	if i := strings.IndexAny(number, sizeUnits); i >= 0 && i == len(number)-1 {
		number, scale = number[:i], math.Pow(1024, float64(1+strings.IndexByte(sizeUnits, number[i])))
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if size := value * scale; err == nil && size >= 0 && size < math.MaxInt64 {
		*b = byteSize(size)
		return nil
	}
	return fmt.Errorf("%q is not a size; write it like 500M or 10G", text)
}

func (b byteSize) String() string {
	value, unit := float64(b)/1024, 0
	for ; value >= 1024 && unit < len(sizeUnits)-1; unit++ {
		value /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", value, sizeUnits[unit])
}
