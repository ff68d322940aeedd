package access

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// addressPatterns is an address list of ACL 1.0.
type addressPatterns []func(netip.Addr) bool

func (p addressPatterns) match(addr netip.Addr) bool {
	return slices.ContainsFunc(p, func(matches func(netip.Addr) bool) bool { return matches(addr) })
}

// parseAddressPatterns reads a comma list of *, addresses, CIDR ranges, and the likes of 10.0.*.*, 10.0.0.1-50 and 10.0.0.{1,2}.
func parseAddressPatterns(text string) (patterns addressPatterns, err error) {
	words := strings.Split(text, ",")
	if stem, choices, found := strings.Cut(text, "{"); found && strings.HasSuffix(choices, "}") {
		words = strings.Split(strings.TrimSuffix(choices, "}"), ",")
		for i, choice := range words {
			words[i] = stem + strings.TrimSpace(choice)
		}
	}
	for _, word := range words {
		if word = strings.TrimSpace(word); word == "" {
			continue
		}
		pattern := parseAddressPattern(word)
		if pattern == nil {
			return nil, fmt.Errorf("%.60q is not an address, a CIDR range, or a pattern such as 10.0.*.*, 10.0.0.1-50 or 10.0.0.{1,2}", word)
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

func parseAddressPattern(word string) func(netip.Addr) bool {
	if word == "*" || word == "*.*.*.*" || word == "*:*:*:*:*:*:*:*" {
		return func(netip.Addr) bool { return true }
	}
	if prefix, err := parseSource(word); err == nil {
		return prefix.Contains
	}
	// The lowest and the highest address bound each part.
	separator, top, width := ".", "255", 1
	if strings.Contains(word, ":") {
		separator, top, width = ":", "ffff", 2
	}
	lows := strings.Split(word, separator)
	highs := slices.Clone(lows)
	for i, part := range lows {
		if from, to, isRange := strings.Cut(part, "-"); isRange {
			lows[i], highs[i] = from, to
		} else if part == "*" {
			lows[i], highs[i] = "0", top
		}
	}
	low, lowErr := netip.ParseAddr(strings.Join(lows, separator))
	high, highErr := netip.ParseAddr(strings.Join(highs, separator))
	if lowErr != nil || highErr != nil || high.Less(low) {
		return nil
	}
	lowest, highest := string(low.AsSlice()), string(high.AsSlice())
	return func(addr netip.Addr) bool {
		given := string(addr.AsSlice())
		if len(given) != len(lowest) {
			return false
		}
		for i := 0; i < len(given); i += width {
			if part := given[i : i+width]; part < lowest[i:i+width] || part > highest[i:i+width] {
				return false
			}
		}
		return true
	}
}
