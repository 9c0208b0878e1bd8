package formats

import "strings"

// ogg has a page for the first header, one for the others, and one for the sound.
func ogg(first string, headers, sound []string, samples int) string {
	page := func(number, flags, position int, packets ...string) string {
		lacing := each(len(packets), func(i int) string { return strings.Repeat("\xff", len(packets[i])/255) + u8(len(packets[i])%255) })
		page := "OggS" + le("11 8 444", 0, flags, position, 1, number, 0) + counted(lacing) + strings.Join(packets, "")
		return patch(page, 22, le("4", crcHighFirst(32, 0x04c11db7, 0, page)))
	}
	return page(0, 2, 0, first) + page(1, 0, 0, headers...) + page(2, 4, samples, sound...)
}

// oggVorbis has two coupled channels, and blocks of both sizes.
func oggVorbis() string {
	const sync, one = 0x564342, 788<<21 | 1 // 1.0 as Vorbis has it
	setup := lowBits(8, 1) +
		lowBits(24, sync, 16, 1, 24, 2, 2, 0, 5, 0, 5, 0, 4, 0) + // a book of two numbers
		lowBits(24, sync, 16, 2, 24, 4, 2, 0, 5, 1, 5, 1, 5, 1, 5, 1, 4, 1, 32, 1<<31|one, 32, one, 4, 1, 1, 0, 2, 0, 2, 2) + // and one of four vectors
		lowBits(6, 0, 16, 0) +
		lowBits(6, 0, 16, 1, 5, 1, 4, 0, 3, 1, 2, 1, 8, 0, 8, 1, 8, 2, 2, 1, 4, 7, 7, 40, 7, 90) + // a floor of type 1
		lowBits(6, 0, 16, 2, 24, 0, 24, 128, 24, 15, 6, 1, 8, 0, 4, 0, 4, 1, 8, 1) + // a residue of type 2
		lowBits(6, 0, 16, 0, 1, 0, 1, 1, 8, 0, 1, 0, 1, 1, 2, 0, 8, 0, 8, 0, 8, 0) + // the mapping
		lowBits(6, 1, 1, 0, 32, 0, 8, 0, 1, 1, 32, 0, 8, 0) + "1" // two modes
	packet := func(mode string, seed int) string {
		return lowFirst("0"+mode+"1"+lowBits(7, 90, 7, 70)) + noise(24, seed)
	}
	return ogg("\x01vorbis"+le("4 1 4444 11", 0, 2, 8000, 0, 32000, 0, 0xb8, 1),
		[]string{"\x03vorbis" + vorbisComments() + u8(1), "\x05vorbis" + lowFirst(setup)},
		[]string{packet("0", 1), packet("0", 2), packet("1 01", 3), packet("1 10", 4), packet("0", 5)}, 128+576+1024+576)
}

func opusHead() string { return "OpusHead" + le("11 2 4 2 1", 1, 2, 120, 48000, 0, 0) }

// opusPacket is 20 ms, in turn of each of the codec's modes.
func opusPacket(i int) string {
	return u8([]int{31<<3 | 4, 9 << 3, 15<<3 | 4, 1<<3 | 4}[i%4]) + noise(60, i)
}

func oggOpus() string {
	return ogg(opusHead(), []string{"OpusTags" + vorbisComments()}, []string{opusPacket(0), opusPacket(1), opusPacket(2), opusPacket(3), opusPacket(4)}, 5*960)
}
