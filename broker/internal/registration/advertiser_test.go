package registration

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAdvertisedAddress(t *testing.T) {
	ip := netip.MustParseAddr
	gateway := ip("192.0.2.1")
	for name, c := range map[string]struct {
		options                           AdvertiserOptions
		local, remote, address, storeHost string
	}{
		"the socket's address": {AdvertiserOptions{Bind: ip("0.0.0.0")}, "::ffff:192.0.2.7", "192.0.2.1", "192.0.2.7:99", "192.0.2.7:99"},
		"brokerIP1 wins":       {AdvertiserOptions{Host: "192.0.2.9", Gateway: gateway}, "192.0.2.7", "192.0.2.1", "192.0.2.9:99", "192.0.2.9:99"},
		"a host name":          {AdvertiserOptions{Host: "localhost"}, "192.0.2.7", "192.0.2.8", "localhost:99", "127.0.0.1:99"},
		"an IPv6 host":         {AdvertiserOptions{Host: "2001:db8::9"}, "192.0.2.7", "192.0.2.8", "[2001:db8::9]:99", "192.0.2.7:99"},
		"through the gateway":  {AdvertiserOptions{Gateway: gateway}, "192.0.2.7", "192.0.2.1", "127.0.0.1:99", "127.0.0.1:99"},
		"a sibling container":  {AdvertiserOptions{Gateway: gateway}, "192.0.2.7", "192.0.2.8", "192.0.2.7:99", "192.0.2.7:99"},
		"bound to one address": {AdvertiserOptions{Bind: ip("192.0.2.5")}, "127.0.0.1", "127.0.0.1", "192.0.2.5:99", "192.0.2.5:99"},
		"IPv6 loopback":        {AdvertiserOptions{}, "::1", "::1", "127.0.0.1:99", "127.0.0.1:99"},
		"IPv6 only":            {AdvertiserOptions{}, "2001:db8::7", "2001:db8::8", "[2001:db8::7]:99", "127.0.0.1:99"},
	} {
		c.options.Port = 99
		a, err := NewAdvertiser(c.options)
		require.NoError(t, err, name)
		local, remote := netip.AddrPortFrom(ip(c.local), 9876), netip.AddrPortFrom(ip(c.remote), 50000)
		require.Equal(t, c.address, a.Address(local, remote), name)
		require.Equal(t, c.storeHost, a.StoreHost(local, remote).String(), name)
		require.Zero(t, testing.AllocsPerRun(10, func() { a.StoreHost(local, remote) }), name)
	}
}

func TestAdvertisedAddressChangesWhileRunning(t *testing.T) {
	a, err := NewAdvertiser(AdvertiserOptions{Port: 10911})
	require.NoError(t, err)
	local := netip.MustParseAddrPort("192.0.2.7:9876")
	require.NoError(t, a.SetHost("192.0.2.9"))
	a.SetPort(32768)
	for _, bad := range []string{"0.0.0.0", "host:10911", "two words", "a,b"} {
		require.ErrorContains(t, a.SetHost(bad), bad)
	}
	require.Equal(t, "192.0.2.9:32768", a.Address(local, netip.AddrPort{}))
	require.NoError(t, a.SetHost(""))
	require.Equal(t, "192.0.2.7:32768", a.StoreHost(local, netip.AddrPort{}).String())
}

func TestParseDefaultGateway(t *testing.T) {
	table := "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\n" + "eth0\t000200C0\t00000000\t0001\t0\t0\t0\t00FFFFFF\n"
	require.False(t, parseDefaultGateway(table).IsValid())
	table += fmt.Sprintf("eth0\t00000000\t%08X\t0003\t0\t0\t0\t00000000\n", binary.NativeEndian.Uint32([]byte{192, 0, 2, 1}))
	require.Equal(t, "192.0.2.1", parseDefaultGateway(table).String())
}
