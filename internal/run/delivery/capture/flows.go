package capture

import (
	"bytes"
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/ip4defrag"
	"github.com/gopacket/gopacket/ip6defrag"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/reassembly"
)

// Conversation is what passed between two addresses. Side 0 opened the connection,
// or where the capture does not show that, sent the first packet.
type Conversation struct {
	Datagrams bool // UDP, and not TCP
	Ports     [2]uint16
	Hosts     [2]netip.Addr
	Said      [2][][]byte
	// When has the number of the packet that began each of those, and Began and Last those of the first and the last.
	When        [2][]int
	Began, Last int
	// Ended is that of the first FIN or RST, or 0. Ender is the side that sent it.
	Ended, Ender int
	Reset        bool
	// Incomplete is set if the capture lacks some of the data. Said stops there.
	Incomplete bool
}

// flows sorts packets into conversations.
type flows struct {
	number    int // of the packet
	all       []*Conversation
	datagrams map[[2]gopacket.Flow]*Conversation
	streams   *reassembly.Assembler
	// ended has the TCP connections that both sides have closed.
	ended      map[[2]gopacket.Flow]bool
	fragments4 *ip4defrag.IPv4Defragmenter
	fragments6 *ip6defrag.IPv6Defragmenter
	copies     copies
}

func newFlows() *flows {
	f := &flows{
		datagrams: map[[2]gopacket.Flow]*Conversation{}, ended: map[[2]gopacket.Flow]bool{}, copies: copies{},
		fragments4: ip4defrag.NewIPv4Defragmenter(), fragments6: ip6defrag.NewIPv6Defragmenter(),
	}
	f.streams = reassembly.NewAssembler(reassembly.NewStreamPool(f))
	return f
}

// transport returns nil for a fragment, unless it completes its packet.
func (f *flows) transport(packet gopacket.Packet) gopacket.TransportLayer {
	switch ip := packet.NetworkLayer().(type) {
	case *layers.IPv4:
		if ip.NextLayerType() == gopacket.LayerTypeFragment {
			whole, err := f.fragments4.DefragIPv4(ip)
			if whole == nil || err != nil {
				return nil
			}
			packet = gopacket.NewPacket(whole.Payload, whole.Protocol, gopacket.Lazy)
		}
	case *layers.IPv6:
		if fragment, ok := packet.Layer(layers.LayerTypeIPv6Fragment).(*layers.IPv6Fragment); ok {
			whole := f.fragments6.DefragIPv6(ip, fragment)
			if whole == nil {
				return nil
			}
			packet = gopacket.NewPacket(whole.Payload, whole.NextHeader, gopacket.Lazy)
		}
	}
	return packet.TransportLayer()
}

func (f *flows) add(packet gopacket.Packet, info gopacket.CaptureInfo) {
	f.number++
	network := packet.NetworkLayer()
	if network == nil || f.copies.seen(network, info.Timestamp) {
		return
	}
	switch transport := f.transport(packet).(type) {
	case *layers.TCP:
		ends := [2]gopacket.Flow{network.NetworkFlow(), transport.TransportFlow()}
		if transport.SYN {
			delete(f.ended, ends)
			delete(f.ended, reversed(ends))
		} else if f.ended[ends] || f.ended[reversed(ends)] { // it was sent again, too late
			return
		}
		info.AncillaryData = []any{transport.PSH}
		f.streams.AssembleWithContext(network.NetworkFlow(), transport, segment(info))
	case *layers.UDP:
		f.addDatagram(network.NetworkFlow(), transport, info.CaptureLength < info.Length)
	}
}

func reversed(ends [2]gopacket.Flow) [2]gopacket.Flow {
	return [2]gopacket.Flow{ends[0].Reverse(), ends[1].Reverse()}
}

func (f *flows) addDatagram(network gopacket.Flow, udp *layers.UDP, cut bool) {
	key, side := [2]gopacket.Flow{network, udp.TransportFlow()}, 0
	c := f.datagrams[key]
	if c == nil {
		c, side = f.datagrams[reversed(key)], 1
	}
	if c == nil {
		c, side = &Conversation{Datagrams: true, Ports: [2]uint16{uint16(udp.SrcPort), uint16(udp.DstPort)}, Hosts: hosts(network), Began: f.number}, 0
		f.datagrams[key], f.all = c, append(f.all, c)
	}
	c.Incomplete = c.Incomplete || cut
	if !c.Incomplete {
		c.Said[side], c.When[side], c.Last = append(c.Said[side], udp.Payload), append(c.When[side], f.number), f.number
	}
}

func hosts(network gopacket.Flow) (both [2]netip.Addr) {
	both[0], _ = netip.AddrFromSlice(network.Src().Raw()) // it is IP
	both[1], _ = netip.AddrFromSlice(network.Dst().Raw())
	return both
}

func (f *flows) finish() []*Conversation {
	f.streams.FlushAll()
	return f.all
}

// New is called for the first packet of each TCP connection.
func (f *flows) New(network, ports gopacket.Flow, tcp *layers.TCP, _ reassembly.AssemblerContext) reassembly.Stream {
	s := &stream{Conversation: &Conversation{Began: f.number}, now: &f.number, unfinished: -1, end: func() { f.ended[[2]gopacket.Flow{network, ports}] = true }}
	if tcp.SYN && tcp.ACK { // the capture began between the first two packets
		s.first = 1
	}
	s.Ports[s.first], s.Ports[1-s.first] = uint16(tcp.SrcPort), uint16(tcp.DstPort)
	s.Hosts[s.first], s.Hosts[1-s.first] = hosts(network)[0], hosts(network)[1]
	f.all = append(f.all, s.Conversation)
	return s
}

// segment is a TCP packet's record. Its ancillary datum is the PSH flag.
type segment gopacket.CaptureInfo

func (s segment) GetCaptureInfo() gopacket.CaptureInfo { return gopacket.CaptureInfo(s) }

// stream cuts a TCP connection into messages. One ends where the sender's write
// did, which the PSH flag marks, or where the other side speaks.
type stream struct {
	*Conversation
	first      int  // the side that sent the first packet
	unfinished int  // the side whose last message goes on, or -1
	now        *int // the number of the packet
	end        func()
}

func (s *stream) Accept(tcp *layers.TCP, info gopacket.CaptureInfo, direction reassembly.TCPFlowDirection, _ reassembly.Sequence, start *bool, _ reassembly.AssemblerContext) bool {
	*start = true // a capture may begin after the handshake
	s.Incomplete = s.Incomplete || info.CaptureLength < info.Length
	if s.Last = *s.now; (tcp.FIN || tcp.RST) && s.Ended == 0 {
		s.Ended, s.Ender, s.Reset = *s.now, s.sideOf(direction), tcp.RST
	}
	return true
}

func (s *stream) sideOf(direction reassembly.TCPFlowDirection) int {
	if direction == reassembly.TCPDirServerToClient {
		return 1 - s.first
	}
	return s.first
}

func (s *stream) ReassembledSG(data reassembly.ScatterGather, _ reassembly.AssemblerContext) {
	direction, _, _, missing := data.Info()
	size, _ := data.Lengths()
	s.Incomplete = s.Incomplete || size > 0 && missing > 0
	if size == 0 || s.Incomplete {
		return
	}
	side := s.sideOf(direction)
	if said := s.Said[side]; s.unfinished == side {
		said[len(said)-1] = append(said[len(said)-1], data.Fetch(size)...)
	} else {
		s.Said[side], s.When[side] = append(said, bytes.Clone(data.Fetch(size))), append(s.When[side], *s.now)
	}
	s.unfinished = side
	if flags := data.CaptureInfo(size - 1).AncillaryData; len(flags) > 0 && flags[0] == true {
		s.unfinished = -1
	}
}

func (s *stream) ReassemblyComplete(reassembly.AssemblerContext) bool {
	s.end()
	return true
}
