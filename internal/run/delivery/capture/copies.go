package capture

import (
	"hash/maphash"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// copies finds packets that were captured twice, as on a bridge, a mirror port or the "any" interface.
type copies map[identity]time.Time

// identity leaves out what a router changes.
type identity struct {
	ends         gopacket.Flow
	id, fragment uint16
	payload      uint64
}

// A sender that repeats a datagram gives it a new IPv4 id. Where there is no
// id, only time tells a copy from a repeat, which follows a time-out.
const (
	windowWithID = 5 * time.Second
	window       = 10 * time.Millisecond
)

var payloadSeed = maphash.MakeSeed()

func (c copies) seen(network gopacket.NetworkLayer, at time.Time) bool {
	key, within := identity{ends: network.NetworkFlow(), payload: maphash.Bytes(payloadSeed, network.LayerPayload())}, window
	if ip, ok := network.(*layers.IPv4); ok {
		if key.id, key.fragment = ip.Id, ip.FragOffset; ip.Id != 0 {
			within = windowWithID
		}
	}
	if first, ok := c[key]; ok && at.Sub(first).Abs() <= within {
		return true
	}
	c[key] = at
	return false
}
