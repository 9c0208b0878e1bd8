package formats

import "strings"

func pcmFormat(channels int) string {
	return le("22 44 22", 1, channels, 8000, 16000*channels, 2*channels, 16)
}

func riffInfo() string {
	return riffChunk("LIST", "INFO"+riffChunk("INAM", "Ferry\x00")+riffChunk("IART", "Zoe\x00")+riffChunk("ICRD", "2020\x00\x00")+riffChunk("ISFT", "Writer\x00\x00"))
}

func wav() string {
	return riffChunk("RIFF", "WAVE"+riffChunk("fmt ", pcmFormat(2))+riffChunk("fact", le("4", 64))+riffInfo()+
		riffChunk("cue ", le("444", 1, 1, 8)+"data"+le("444", 0, 0, 8))+riffChunk("LIST", "adtl"+riffChunk("labl", le("4", 1)+"start\x00"))+
		riffChunk("smpl", le("4", 0, 0, 125000, 60, 0, 0, 0, 1, 0, 1, 0, 8, 32, 0, 0))+riffChunk("data", ramp(4*64)))
}

func iffChunk(kind, body string) string { return aligned(kind+be("4", len(body))+body, 2) }

func aiff() string {
	const rate = "\x40\x0b\xfa\x00\x00\x00\x00\x00\x00\x00" // 8000, in 80 bits
	return iffChunk("FORM", "AIFF"+iffChunk("COMM", be("242", 2, 64, 16)+rate)+iffChunk("NAME", "Ferry.")+iffChunk("ANNO", "a note")+
		iffChunk("MARK", be("2 24", 2, 1, 8)+counted("begin")+be("24", 2, 32)+counted("end"))+
		iffChunk("INST", be("111111 2", 60, 0, 0, 127, 1, 127, 0, 1, 1, 2, 0, 0, 0))+iffChunk("SSND", zeros(8)+ramp(4*64)))
}

func au() string { return ".snd" + be("4", 32, 128, 1, 8000, 1) + field("Ferry", 8) + ramp(128) }

func midi() string {
	track := func(events string) string { return "MTrk" + be("4", len(events)+4) + events + "\x00\xff\x2f\x00" }
	return "MThd" + be("4222", 6, 1, 2, 96) +
		track("\x00\xff\x03"+counted("Ferry")+"\x00\xff\x51\x03\x01\xa1\x20\x00\xff\x58\x04\x04\x02\x18\x08\x00\xff\x59\x02\x01\x00\x00\xf0"+counted("\x7e\x7f\x09\x01\xf7")) +
		track("\x00\xc0\x05\x00\xb0\x07\x64\x00\x90\x3c\x40\x10\x40\x40\x00\xe0\x00\x50\x00\xd0\x20\x00\xa0\x3c\x10\x81\x00\x80\x3c\x00\x00\x40\x00\x00\xff\x05"+counted("la"))
}

func vorbisComments() string {
	sized := func(s string) string { return le("4", len(s)) + s }
	return sized("Writer") + le("4", 3) + sized("TITLE=Ferry") + sized("ARTIST=Zoé") + sized("TRACKNUMBER=1")
}

// flac has subframes of each kind, under each way of pairing two channels.
func flac() string {
	const samples, frames = 32, 4
	block := func(kind int, body string) string { return be("13", kind, len(body)) + body }
	residual := func(order int) string { // two partitions with a Rice parameter of 2
		rice := func(n int) string {
			return "0010" + each(n, func(i int) string { return []string{"1 10", "01 01", "1 01", "01 10"}[i%4] })
		}
		return "00 0001" + rice(samples/2-order) + rice(samples/2)
	}
	constant := func(depth int) string { return "0 000000 0" + bits(depth, 5) }
	verbatim := func(depth int) string {
		return "0 000001 1 1" + each(samples, func(i int) string { return bits(depth-1, i*9) })
	} // with a wasted bit
	fixed := func(depth int) string { return "0 001010 0" + bits(depth, 1) + bits(depth, 2) + residual(2) }
	predicted := func(depth, order int) string {
		return "0" + bits(6, 31+order) + "0" + strings.Repeat(bits(depth, 7), order) + bits(4, 7) + bits(5, 7) + strings.Repeat(bits(8, 100/order), order) + residual(order)
	}
	frame := func(number, pairing int, subframes string) string {
		header := u8(0xff, 0xf8, 0x64, pairing<<4|8, number, samples-1)
		body := header + u8(crcHighFirst(8, 7, 0, header)) + highFirst(subframes)
		return body + be("2", crcHighFirst(16, 0x8005, 0, body))
	}
	picture := jpegProgressive()
	return "fLaC" + block(0, be("2233", samples, samples, 0, 0)+highFirst(bits(20, 8000)+bits(3, 1)+bits(5, 15)+bits(36, samples*frames))+zeros(16)) +
		block(3, be("882", 0, 0, samples)) + block(4, vorbisComments()) + block(2, "seeddata") +
		block(6, be("44", 3, 10)+"image/jpeg"+be("4", 0, side, side, 24, 0, len(picture))+picture) + block(0x81, zeros(8)) +
		frame(0, 1, constant(16)+verbatim(16)) + frame(1, 8, fixed(16)+predicted(17, 2)) + frame(2, 9, fixed(17)+predicted(16, 8)) + frame(3, 10, predicted(16, 5)+constant(17))
}

// mp3 has both kinds of tag, and frames in joint stereo with long and short blocks.
func mp3() string {
	frame := func(id, body string) string { return id + be("42", len(body), 0) + body }
	tags := frame("TIT2", "\x00Ferry") + frame("TPE1", "\x01\xff\xfe"+wide(le, "Zoé")) + frame("TRCK", "\x001/2") + frame("TCON", "\x00(13)") + frame("TYER", "\x002020") +
		frame("COMM", "\x00engnote\x00a comment") + frame("TXXX", "\x00key\x00value") + frame("APIC", "\x00image/jpeg\x00\x03\x00"+jpegProgressive()) + zeros(8)
	granule := func(window int) string {
		blocks := "0" + bits(5, 7) + bits(5, 16) + bits(5, 2) + bits(4, 2) + bits(3, 1)
		if window > 0 {
			blocks = "1" + bits(2, window) + "0" + bits(5, 5) + bits(5, 24) + bits(9, 0o121)
		}
		return strings.Repeat(bits(12, 300)+bits(9, 14)+bits(8, 170)+bits(4, 5)+blocks+"001", 2)
	}
	audio := each(8, func(i int) string {
		windows := [][2]int{{0, 0}, {1, 2}, {3, 0}, {0, 0}}[i%4]
		return u8(0xff, 0xfb, 0x54, 0x40|i%4<<4) + highFirst(bits(20, 0)+granule(windows[0])+granule(windows[1])) + noise(156, i) // 64 kbit/s at 48 kHz
	})
	return "ID3" + be("21 211", 0x300, 0, 0, len(tags)>>7, len(tags)&127) + tags + audio +
		"TAG" + field("Ferry", 30) + field("Zoe", 30) + field("River", 30) + "2020" + field("a comment", 29) + u8(1, 13)
}

// aacConfig says: low complexity, 48 kHz, one channel.
const aacConfig = "\x11\x88"

// aacFrame has two bands of noise.
func aacFrame() string {
	return highFirst("000 0000" + bits(8, 140) + "0 00 1" + bits(6, 2) + "0" + bits(4, 13) + bits(5, 2) + bits(9, 256) + "0 000 111")
}

func adts() string {
	frame := aacFrame()
	return strings.Repeat(highFirst(bits(12, -1)+"0 00 1 01 0011 0 001 0000"+bits(13, 7+len(frame))+bits(11, -1)+"00")+frame, 8)
}
