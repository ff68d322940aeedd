package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Median of at least one value.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Percentile returns the smallest of at least one value that p percent of them do not exceed.
func Percentile(values []float64, p int) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[max((len(sorted)*p+99)/100, 1)-1]
}

// Number writes three significant digits, with k for thousands and M for millions.
func Number(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 2, 64), 64)
	suffix := ""
	switch size := math.Abs(rounded); {
	case size >= 1e6:
		rounded, suffix = rounded/1e6, "M"
	case size >= 1e3:
		rounded, suffix = rounded/1e3, "k"
	}
	if math.Abs(rounded) < 1 {
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return strconv.FormatFloat(rounded, 'g', 3, 64) + suffix
}

// Spread writes the median and the range.
func Spread(values []float64) string {
	switch len(values) {
	case 0:
		return "-"
	case 1:
		return Number(values[0])
	}
	return fmt.Sprintf("%s (%s-%s)", Number(Median(values)), Number(slices.Min(values)), Number(slices.Max(values)))
}
