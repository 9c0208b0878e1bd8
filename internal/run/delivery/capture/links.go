package capture

import (
	"encoding/binary"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// linkNFLOG is the link type of what netfilter logs.
const linkNFLOG = 239

// decode adds the link types that package layers lacks. It returns nil for one that is not known.
func decode(data []byte, link layers.LinkType) gopacket.Packet {
	switch link {
	case linkNFLOG:
		data, link = loggedPacket(data), layers.LinkTypeRaw
	case layers.LinkTypeIPv4, layers.LinkTypeIPv6:
		link = layers.LinkTypeRaw
	}
	if int(link) >= len(layers.LinkTypeMetadata) || layers.LinkTypeMetadata[link].DecodeWith == nil {
		return nil
	}
	return gopacket.NewPacket(data, link, gopacket.DecodeOptions{Lazy: true, NoCopy: true})
}

// loggedPacket finds the IP packet among the attributes that follow NFLOG's header.
func loggedPacket(data []byte) []byte {
	const headerSize, payloadType = 4, 9
	for data = data[min(len(data), headerSize):]; len(data) >= headerSize; {
		// They are in the byte order of the machine that wrote them, which their small types give away.
		var order binary.ByteOrder = binary.LittleEndian
		if data[2]&0x3f == 0 && data[3] != 0 {
			order = binary.BigEndian
		}
		size := max(int(order.Uint16(data)), headerSize)
		if order.Uint16(data[2:]) == payloadType {
			return data[headerSize:min(size, len(data))]
		}
		data = data[min((size+3)&^3, len(data)):]
	}
	return nil
}
