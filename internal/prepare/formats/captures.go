package formats

// internetSum is the checksum of IP and what it carries.
func internetSum(s string) string {
	total := sum(s, 2)
	for total > 0xffff {
		total = total>>16 + total&0xffff
	}
	return be("2", ^total)
}

// packets are Ethernet frames of the commonest protocols, between loopback addresses.
func packets() []string {
	const icmp, tcp, udp, icmp6 = 1, 6, 17, 58
	const mac, here, there = "\x02\x00\x00\x00\x00\x01", "\x7f\x00\x00\x01", "\x7f\x00\x00\x02"
	ethernet := func(kind int, body string) string { return patch(mac, 5, u8(2)) + mac + be("2", kind) + body }
	summed := func(addresses string, protocol int, body string) string {
		covered := addresses + be("22", protocol, len(body)) + body
		if protocol == icmp {
			covered = body
		}
		return patch(body, map[int]int{icmp: 2, icmp6: 2, tcp: 16, udp: 6}[protocol], internetSum(covered))
	}
	ip := func(protocol int, body string) string {
		header := be("11 222 11 2", 0x45, 0, 20+len(body), 1, 0x4000, 64, protocol, 0) + here + there
		return ethernet(0x800, patch(header, 10, internetSum(header))+summed(here+there, protocol, body))
	}
	ip6 := func(protocol int, body string) string {
		addresses := be("88 88", 0, 1, 0, 1)
		return ethernet(0x86dd, be("4211", 6<<28, len(body), protocol, 255)+addresses+summed(addresses, protocol, body))
	}
	datagram := func(from, to int, body string) string { return be("2", from, to, 8+len(body), 0) + body }
	stream := func(port, sequence, flags int, options, body string) string {
		return ip(tcp, be("22 44 11 222", 40000, port, sequence, sequence/2, (20+len(options))<<2, flags, 8192, 0, 0)+options+body)
	}
	question := counted("ferry") + counted("invalid") + be("122", 0, 1, 1)
	hello := be("2", 0x303) + noise(32, 1) + be("1 222 11 2 22 122", 0, 4, 0x1301, 0xc02f, 1, 0, 9, 43, 5, 4, 0x304, 0x303)
	return []string{
		ethernet(0x8100, be("22 22112", 7, 0x806, 1, 0x800, 6, 4, 1)+mac+here+zeros(6)+there),
		ip(udp, datagram(40000, 53, be("2", 1, 0x100, 1, 0, 0, 0)+question)),
		ip6(udp, datagram(53, 40000, be("2", 1, 0x8180, 1, 2, 0, 0)+question+be("22242", 0xc00c, 1, 1, 60, 4)+there+be("22242 22", 0xc00c, 15, 1, 60, 4, 10, 0xc00c))),
		stream(80, 1, 0x02, be("112 11 1144 1111", 2, 4, 1460, 4, 2, 8, 10, 1, 0, 1, 3, 3, 7), ""),
		stream(80, 2, 0x18, "", "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"),
		stream(443, 2, 0x18, "", be("122 13", 22, 0x301, 4+len(hello), 1, len(hello))+hello),
		ip(icmp, be("11222", 8, 0, 0, 1, 1)+"ping"),
		ip6(icmp6, be("1124 88 11", 135, 0, 0, 0, 0, 1, 1, 1)+mac),
		ip(udp, datagram(68, 67, field(field(be("1111 4", 1, 1, 6, 0, 1), 28)+mac, 236)+be("4", 0x63825363)+u8(53, 1, 1, 55, 2, 1, 3, 12)+counted("ferry")+u8(255))),
		ip(udp, datagram(123, 123, field(u8(0x23, 2, 6, -20), 40)+be("44", stamp+2208988800, 0))),
	}
}

func pcap() string {
	all := packets()
	return le("4 22 4444", 0xa1b2c3d4, 2, 4, 0, 0, 65535, 1) + each(len(all), func(i int) string { return le("4", stamp, 1000*i, len(all[i]), len(all[i])) + all[i] })
}

func pcapng() string {
	block := func(kind int, body string) string { return le("44", kind, 12+len(body)) + body + le("4", 12+len(body)) }
	option := func(code int, value string) string { return le("22", code, len(value)) + aligned(value, 4) }
	const micros = stamp * 1_000_000
	all, end := packets(), option(0, "")
	return block(0x0a0d0d0a, le("4228", 0x1a2b3c4d, 1, 0, -1)+option(4, "Writer")+end) + block(1, le("224", 1, 0, 65535)+option(2, "lo")+option(9, u8(6))+end) +
		block(4, option(1, "\x7f\x00\x00\x01localhost\x00")+end) +
		each(len(all), func(i int) string {
			return block(6, le("4", 0, micros>>32, micros+1000*i, len(all[i]), len(all[i]))+aligned(all[i], 4))
		}) +
		block(5, le("444", 0, micros>>32, micros)+option(4, le("8", len(all)))+end)
}
