package dialogs

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"pgregory.net/rapid"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

// packet is one line of a capture. Flags has S, A, P and F for TCP's, or U for UDP.
type packet struct {
	from, to int
	flags    string
	seq      uint32
	data     string
}

func (p packet) encode(ipv6 bool) []byte {
	has := func(flag string) bool { return strings.Contains(p.flags, flag) }
	var transport gopacket.SerializableLayer = &layers.TCP{
		SrcPort: layers.TCPPort(p.from), DstPort: layers.TCPPort(p.to), Seq: p.seq, SYN: has("S"), ACK: has("A"), PSH: has("P"), FIN: has("F"),
	}
	protocol := layers.IPProtocolTCP
	if has("U") {
		transport, protocol = &layers.UDP{SrcPort: layers.UDPPort(p.from), DstPort: layers.UDPPort(p.to)}, layers.IPProtocolUDP
	}
	link := &layers.Ethernet{SrcMAC: make([]byte, 6), DstMAC: make([]byte, 6), EthernetType: layers.EthernetTypeIPv4}
	var network gopacket.SerializableLayer = &layers.IPv4{Version: 4, Protocol: protocol, SrcIP: net.IP{127, 0, 0, 1}, DstIP: net.IP{127, 0, 0, 1}}
	if ipv6 {
		link.EthernetType, network = layers.EthernetTypeIPv6, &layers.IPv6{Version: 6, NextHeader: protocol, SrcIP: net.IPv6loopback, DstIP: net.IPv6loopback}
	}
	out := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(out, gopacket.SerializeOptions{FixLengths: true}, link, network, transport, gopacket.Payload(p.data)); err != nil {
		panic(err)
	}
	return out.Bytes()
}

// record makes a pcap file of IPv4 packets, or a pcapng file of IPv6 ones.
func record(ng bool, snap int, packets []packet) []byte {
	var file bytes.Buffer
	var write func(gopacket.CaptureInfo, []byte) error
	flush := func() error { return nil }
	if ng {
		w, _ := pcapgo.NewNgWriter(&file, layers.LinkTypeEthernet)
		write, flush = w.WritePacket, w.Flush
	} else {
		w := pcapgo.NewWriter(&file)
		_ = w.WriteFileHeader(65535, layers.LinkTypeEthernet)
		write = w.WritePacket
	}
	for _, p := range packets {
		data := p.encode(ng)
		kept := min(len(data), snap)
		_ = write(gopacket.CaptureInfo{CaptureLength: kept, Length: len(data)}, data[:kept])
	}
	_ = flush()
	return file.Bytes()
}

var traffic = []packet{
	{4000, 21, "S", 99, ""}, {21, 4000, "SA", 499, ""}, {21, 4000, "AP", 500, "220\n"},
	{4000, 21, "A", 100, "US"}, {4000, 21, "AP", 104, " a\n"}, {4000, 21, "A", 102, "ER"}, // out of order
	{4000, 21, "A", 100, "US"}, // sent again
	{5000, 53, "U", 0, "query"}, {53, 5000, "U", 0, "answer"}, {5000, 53, "U", 0, "again"},
	{4000, 21, "AP", 107, "PASS\n"}, {21, 4000, "AP", 504, "230\n"},
	{80, 4001, "AP", 7, "late"}, {4001, 80, "AP", 1, "GET"}, // with no handshake
}

func read(dir, socket string, split messages.Split, name string, file []byte) string {
	s, _ := messages.ParseSocket(socket)
	path := filepath.Join(dir, name)
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	_ = os.WriteFile(path, file, 0o644)
	got := ""
	inputs, err := Reader{s, messages.Form, abi.TLSNever, split, dir, func(format string, args ...any) { got += fmt.Sprintf(format, args...) }}.Read(path)
	if err != nil {
		return err.Error()
	}
	for _, input := range inputs {
		var list [][]byte
		for _, part := range input.Parts {
			list = append(list, part.Data)
		}
		got += fmt.Sprintf("%q", list)
	}
	return got
}

func TestCaptures(t *testing.T) {
	const ftp = "listen tcp:0.0.0.0:21"
	for _, ng := range []bool{false, true} {
		whole := record(ng, 1500, traffic)
		for _, c := range []struct {
			socket string
			file   []byte
			want   string
		}{
			{ftp, whole, `["USER a\n" "PASS\n"]`},
			{"connect tcp:127.0.0.1:21", whole, `["220\n" "230\n"]`},
			{"listen tcp:[::]:80", whole, `["GET"]`},
			{"listen unix:app.sock", whole, `["USER a\n" "PASS\n"]["late"]`},
			{"listen udp:0.0.0.0:5353", whole, `["query" "again"]`},
			{"connect udp:127.0.0.1:53", whole, `["answer"]`},
			{ftp, record(ng, 1500, slices.Delete(slices.Clone(traffic), 5, 6)), `lacks data: 1["US"]`},
			{"listen udp:0.0.0.0:53", record(ng, 1500, traffic[:7]), "takes what a client sends over UDP"},
			{"listen udp:0.0.0.0:53", record(ng, map[bool]int{false: 44, true: 64}[ng], traffic), "`tcpdump -s 0` does"},
			{ftp, whole[:len(whole)-9], "cut short in packet 14; `tcpdump -r OLD -w NEW` copies the packets that are whole"},
			{ftp, whole[:10], "cut short in its header; `tcpdump -r OLD -w NEW` copies the packets that are whole"},
		} {
			if got := read(t.TempDir(), c.socket, messages.Auto, "seed", c.file); !strings.HasSuffix(got, c.want) || c.want[0] == '[' && got != c.want {
				t.Errorf("pcapng %v, %s: got %s, want %s", ng, c.socket, got, c.want)
			}
		}
	}
}

// ipPacket wraps a payload for UDP's port 53, or a part of one, in IPv4 or IPv6.
func ipPacket(ipv6 bool, id uint16, offset int, more bool, payload []byte) []byte {
	out, flags := gopacket.NewSerializeBuffer(), byte(0)
	if more {
		flags = 1
	}
	var header gopacket.SerializableLayer = &layers.IPv4{
		Version: 4, Id: id, Flags: layers.IPv4Flag(flags), FragOffset: uint16(offset / 8), Protocol: layers.IPProtocolUDP, SrcIP: net.IP{127, 0, 0, 1}, DstIP: net.IP{127, 0, 0, 1},
	}
	if ipv6 {
		next := layers.IPProtocolUDP
		if more || offset > 0 {
			next, payload = layers.IPProtocolIPv6Fragment, append([]byte{byte(next), 0, 0, byte(offset) | flags, 0, 0, 0, byte(id)}, payload...)
		}
		header = &layers.IPv6{Version: 6, NextHeader: next, SrcIP: net.IPv6loopback, DstIP: net.IPv6loopback}
	}
	_ = gopacket.SerializeLayers(out, gopacket.SerializeOptions{FixLengths: true}, header, gopacket.Payload(payload))
	return out.Bytes()
}

func TestLinksFragmentsAndCopies(t *testing.T) {
	udp := func(text string) []byte { return append([]byte{9, 9, 0, 53, 0, byte(8 + len(text)), 0, 0}, text...) }
	logged := func(order binary.AppendByteOrder) func([]byte) []byte {
		return func(ip []byte) []byte {
			prefix := append(order.AppendUint16(order.AppendUint16([]byte{2, 0, 0, 1}, 5), 10), 0, 0, 0, 0)
			return append(order.AppendUint16(order.AppendUint16(prefix, uint16(4+len(ip))), 9), ip...)
		}
	}
	for _, c := range []struct {
		link layers.LinkType
		ipv6 bool
		wrap func([]byte) []byte
		want string
	}{
		{link: 228, wrap: bytes.Clone},
		{link: 229, ipv6: true, wrap: bytes.Clone},
		{link: 239, wrap: logged(binary.LittleEndian)},
		{link: 239, ipv6: true, wrap: logged(binary.BigEndian)},
		{link: 147, wrap: bytes.Clone, want: "link type 147, which cannot be read; capture on an interface that carries IP"},
	} {
		var file bytes.Buffer
		packed := gzip.NewWriter(&file)
		w := pcapgo.NewWriter(packed)
		_ = w.WriteFileHeader(65535, c.link)
		long := udp("in two fragments")
		for second, ip := range [][]byte{
			ipPacket(c.ipv6, 1, 0, false, udp("ask")), ipPacket(c.ipv6, 2, 0, false, udp("ask")),
			ipPacket(c.ipv6, 3, 16, false, long[16:]), ipPacket(c.ipv6, 3, 0, true, long[:16]),
		} {
			for copies, data := 0, c.wrap(ip); copies < 2; copies++ {
				_ = w.WritePacket(gopacket.CaptureInfo{Timestamp: time.Unix(int64(1+second), int64(9000*copies)), CaptureLength: len(data), Length: len(data)}, data)
			}
		}
		_ = packed.Close()
		got := read(t.TempDir(), "listen udp:0.0.0.0:53", messages.Auto, "seed.pcap.gz", file.Bytes())
		if want := cmp.Or(c.want, `["ask" "ask" "in two fragments"]`); !strings.HasSuffix(got, want) {
			t.Errorf("link type %d, IPv6 %v: got %s, want %s", c.link, c.ipv6, got, want)
		}
	}
}

func TestASegmentThatIsSentAgainAfterTheEndIsNoConversation(t *testing.T) {
	once := []packet{{4000, 21, "S", 99, ""}, {21, 4000, "SA", 499, ""}, {4000, 21, "APF", 100, "QUIT"}, {21, 4000, "AF", 500, ""}, {4000, 21, "AF", 100, "QUIT"}}
	again := []packet{{4000, 21, "S", 7, ""}, {4000, 21, "AP", 8, "NOOP"}}
	if got := read(t.TempDir(), "listen tcp:0.0.0.0:21", messages.Auto, "seed", record(false, 1500, append(once, again...))); got != `["QUIT"]["NOOP"]` {
		t.Error(got)
	}
}

func TestDamagedCapturesNeverPanic(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		file := record(rapid.Bool().Draw(t, "ng"), 1500, traffic)
		for range 8 {
			file[rapid.IntRange(4, len(file)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
		}
		if read(dir, "listen tcp:0.0.0.0:21", messages.Auto, "seed", file) == "" {
			t.Fatal("neither an input nor an error")
		}
	})
}

func TestOtherFiles(t *testing.T) {
	const framed = "\x02\x00\x00\x00a\n\x01\x00\x00\x00b"
	dir := t.TempDir()
	for _, c := range []struct {
		split            messages.Split
		name, file, want string
	}{
		{messages.Auto, "plain", "a\nb", `["a\n" "b"]`},
		{messages.Auto, "control", "a\x01\nb", `["a\x01\n" "b"]`},
		{messages.Auto, "latin", "USER j\xf6rg\r\nQUIT\r\n\x1a", `["USER j\xf6rg\r\n" "QUIT\r\n" "\x1a"]`},
		{messages.Auto, "utf16", "\xff\xfea\x00\n\x00b\x00", `["a\n" "b"]`},
		{messages.Auto, "returns", "AT\rATZ\r", `["AT\r" "ATZ\r"]`},
		{messages.Auto, "mqtt", "0\n\x00\x03a/bhello", `["0\n\x00\x03a/bhello"]`},
		{messages.Auto, "typed", "\x01one\ntwo", `["\x01one\ntwo"]`},
		{messages.Auto, "list", framed, `["a\n" "b"]`},
		{messages.Whole, "list", framed, `["\x02\x00\x00\x00a\n\x01\x00\x00\x00b"]`},
		{messages.Whole, "default/queue/id:000001", framed, `["a\n" "b"]`},
		{messages.Auto, "other/aflnet/replayable-queue/id:000001", framed, `["a\n" "b"]`},
		{messages.Auto, "other/aflnet/queue/id:000001", "raw", `["a\n" "b"]`},
	} {
		if got := read(dir, "listen tcp:0.0.0.0:21", c.split, c.name, []byte(c.file)); got != c.want {
			t.Errorf("%s by %q: got %s, want %s", c.name, c.split, got, c.want)
		}
	}
}
