package registration

import (
	"encoding/binary"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// DefaultGateway returns the IPv4 default gateway on Linux, and the zero address if there is none or on other systems.
func DefaultGateway() netip.Addr {
	table, _ := os.ReadFile("/proc/net/route")
	return parseDefaultGateway(string(table))
}

// parseDefaultGateway reads the kernel's routing table, whose addresses are hex numbers in the machine's byte order.
func parseDefaultGateway(table string) netip.Addr {
	const destination, gateway, mask = 1, 2, 7
	for line := range strings.Lines(table) {
		columns := strings.Fields(line)
		if len(columns) <= mask || columns[destination] != "00000000" || columns[mask] != "00000000" {
			continue
		}
		if number, err := strconv.ParseUint(columns[gateway], 16, 32); err == nil && number != 0 {
			return netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, uint32(number))))
		}
	}
	return netip.Addr{}
}
