package formats

import (
	"math"
	mathbits "math/bits"
	"strings"
)

// golomb spells numbers in H.264's code.
func golomb(values ...int) (out string) {
	for _, v := range values {
		out += bits(2*mathbits.Len(uint(v+1))-1, v+1)
	}
	return out
}

// h264 is a baseline stream, two macroblocks wide: a key frame, and two that are predicted.
func h264() (sps, pps string, frames []string) {
	unit := func(header int, spelt string) string { return u8(header) + highFirst(spelt+"1") } // none has two zero bytes to escape
	const usability = "1 1" + "00000001" + "0 0 0 0 0 0 0 0"                                   // square pixels
	sps = unit(0x67, bits(24, 0x42c00a)+golomb(0, 0, 2, 1)+"0"+golomb(1, 0)+"1 1 0"+usability)
	pps = unit(0x68, golomb(0, 0)+"0 0"+golomb(0, 0, 0)+"0 00"+golomb(0, 0, 0)+"0 0 0")
	whole, split := golomb(3, 0, 0)+"01 0 1", golomb(0)+strings.Repeat("1", 16)+golomb(0, 3)
	frames = []string{unit(0x65, golomb(0, 7, 0)+bits(4, 0)+golomb(0)+"0 0"+golomb(0)+whole+split)}
	for i := 1; i < 3; i++ {
		frames = append(frames, unit(0x41, golomb(0, 5, 0)+bits(4, i)+"0 0 0"+golomb(0)+golomb(0, 0, 3*i, 2, 0)+golomb(1)))
	}
	return sps, pps, frames
}

func annexB() string {
	const start = "\x00\x00\x00\x01"
	sps, pps, frames := h264()
	return start + sps + start + pps + start + strings.Join(frames, start)
}

// avc is the stream as containers other than MPEG's hold it.
func avc() (config string, samples []string) {
	sps, pps, frames := h264()
	for _, frame := range frames {
		samples = append(samples, be("4", len(frame))+frame)
	}
	return u8(1) + sps[1:4] + be("112", 0xff, 0xe1, len(sps)) + sps + be("12", 1, len(pps)) + pps, samples
}

func mp4() string {
	config, frames := avc()
	sound := []string{aacFrame(), aacFrame(), aacFrame()}
	matrix := be("4", 1<<16, 0, 0, 0, 1<<16, 0, 0, 0, 1<<30)
	full := func(kind string, words ...int) string { return box(kind, zeros(4), be("4", words...)) }
	handler := func(kind string) string { return box("hdlr", zeros(8), kind, zeros(13)) }
	track := func(id int, kind, header, entry string, samples []string, offset int, more string) string {
		const step = 1024
		n := len(samples)
		return box("trak", box("tkhd", be("4", 3, 0, 0, id, 0, 64, 0, 0, 0, 0), matrix, be("44", 2*side<<16, side<<16)), box("edts", full("elst", 1, 64, 0, 1<<16)),
			box("mdia", full("mdhd", 0, 0, 48000, n*step, 0x55c4<<16), handler(kind),
				box("minf", header, box("dinf", box("dref", be("44", 0, 1), box("url ", be("4", 1)))),
					box("stbl", box("stsd", be("44", 0, 1), entry), full("stts", 1, n, step), more, full("stsc", 1, 1, n, 1),
						box("stsz", be("444", 0, 0, n), each(n, func(i int) string { return be("4", len(samples[i])) })), full("stco", 1, offset)))))
	}
	picture := box("avc1", be("62", 0, 1), zeros(16), be("22 444 2", 2*side, side, 72<<16, 72<<16, 0, 1), zeros(32), be("22", 24, -1),
		box("avcC", config), box("pasp", be("44", 1, 1)), box("colr", "nclx", be("2221", 1, 1, 1, 0)), box("btrt", be("4", 0, 9000, 9000)))
	decoder := u8(4) + counted(be("11 3 44", 0x40, 0x15, 0, 9000, 9000)+u8(5)+counted(aacConfig))
	audio := box("mp4a", be("62 8 22 44", 0, 1, 0, 1, 16, 0, 48000<<16), box("esds", zeros(4), u8(3), counted(be("21", 2, 0)+decoder+u8(6, 1, 2))))
	item := func(kind string, form int, value string) string {
		return box(kind, box("data", be("44", form, 0), value))
	}
	return laidOut(func(l *layout) {
		l.add("header", 1, box("ftyp", "isom", be("4", 512), "isomavc1mp41")+
			box("moov", box("mvhd", be("44444 42", 0, 0, 0, 1000, 64, 1<<16, 256), zeros(10), matrix, zeros(24), be("4", 3)),
				track(1, "vide", box("vmhd", be("48", 1, 0)), picture, frames, l.at["frames"], full("stss", 1, 1)+full("ctts", 1, len(frames), 0)),
				track(2, "soun", full("smhd", 0), audio, sound, l.at["sound"], ""),
				box("udta", box("meta", zeros(4), handler("mdir"), box("ilst", item("\xa9nam", 1, "Ferry"), item("\xa9too", 1, "Writer"), item("trkn", 0, be("2", 0, 1, 2, 0))))))+
			box("free")+be("4", 8+l.size["frames"]+l.size["sound"])+"mdat")
		l.add("frames", 1, strings.Join(frames, ""))
		l.add("sound", 1, strings.Join(sound, ""))
	})
}

func double(f float64) int { return int(math.Float64bits(f)) }

// element is Matroska's record.
func element(id int, body ...string) string {
	joined := strings.Join(body, "")
	size := be("2", 0x4000|len(joined))
	if len(joined) < 127 {
		size = u8(0x80 | len(joined))
	}
	return strings.TrimLeft(be("4", id), "\x00") + size + joined
}

// matroska has H.264, Opus and subtitles, with an index, a chapter and a tag.
func matroska() string {
	number := func(id, value int) string { return element(id, be("4", value)) }
	track := func(id, kind int, codec, more string) string {
		return element(0xae, number(0xd7, id), number(0x73c5, id), number(0x83, kind), element(0x22b59c, "eng"), element(0x86, codec), more)
	}
	block := func(track, time, flags int, data string) string { return be("121", 0x80|track, time, flags) + data }
	config, frames := avc()
	return element(0x1a45dfa3, number(0x4286, 1), number(0x42f7, 1), number(0x42f2, 4), number(0x42f3, 8), element(0x4282, "matroska"), number(0x4287, 4), number(0x4285, 2)) +
		element(0x18538067, laidOut(func(l *layout) {
			l.add("seek", 1, element(0x114d9b74, element(0x4dbb, number(0x53ab, 0x1c53bb6b), number(0x53ac, l.at["cues"])))+element(0xec, zeros(4))+
				element(0x1549a966, number(0x2ad7b1, 1e6), element(0x7ba9, "Ferry"), element(0x4d80, "Writer"), element(0x5741, "Writer"), element(0x73a4, noise(16, 1)), element(0x4489, be("8", double(60))))+
				element(0x1654ae6b,
					track(1, 1, "V_MPEG4/ISO/AVC", element(0x63a2, config)+number(0x23e383, 20e6)+element(0xe0, number(0xb0, 2*side), number(0xba, side))),
					track(2, 2, "A_OPUS", element(0x63a2, opusHead())+element(0xe1, number(0x9f, 2), element(0xb5, be("8", double(48000))), number(0x6264, 16))),
					track(3, 17, "S_TEXT/UTF8", ""))+
				element(0x1043a770, element(0x45b9, element(0xb6, number(0x73c4, 1), number(0x91, 0), number(0x92, 40e6), element(0x80, element(0x85, "One")))))+
				element(0x1254c367, element(0x7373, element(0x63c0), element(0x67c8, element(0x45a3, "ARTIST"), element(0x4487, "Zoe")))))
			l.add("cluster", 1, element(0x1f43b675, number(0xe7, 0),
				each(len(frames), func(i int) string { return element(0xa3, block(1, 20*i, 0x80*(1-min(i, 1)), frames[i])) }),
				element(0xa3, block(2, 0, 0x82, u8(1, len(opusPacket(0)))+opusPacket(0)+opusPacket(4))), // laced
				element(0xa0, element(0xa1, block(3, 10, 0, "Hello")), number(0x9b, 30))))
			l.add("cues", 1, element(0x1c53bb6b, element(0xbb, number(0xb3, 0), element(0xb7, number(0xf7, 1), number(0xf1, l.at["cluster"])))))
		}))
}

func avi() string {
	frame, sound := aligned(jpegPlain(side), 2), ramp(320)
	stream := func(kind string, rate, length, sampleSize int, format string) string {
		return riffChunk("LIST", "strl"+riffChunk("strh", kind+le("4444 4444 44 22", 0, 0, 0, 1, rate, 0, length, 1024, -1, sampleSize, 0, 0, side, side))+riffChunk("strf", format))
	}
	picture := patch(dibHeader(side, side, 24, 0, 3*side*side, 0), 16, "MJPG")
	return riffChunk("RIFF", "AVI "+
		riffChunk("LIST", "hdrl"+riffChunk("avih", le("4", 20000, 50000, 0, 0x110, 1, 0, 2, 1024, side, side, 0, 0, 0, 0))+
			stream("vidsMJPG", 50, 1, 0, picture)+stream("auds"+zeros(4), 8000, len(sound)/2, 2, pcmFormat(1)))+riffInfo()+riffChunk("JUNK", zeros(4))+
		riffChunk("LIST", "movi"+riffChunk("00dc", frame)+riffChunk("01wb", sound))+
		riffChunk("idx1", "00dc"+le("444", 16, 4, len(frame))+"01wb"+le("444", 16, 12+len(frame), len(sound))))
}

func flv() string {
	tag := func(kind, time int, body string) string {
		return be("13313", kind, len(body), time, 0, 0) + body + be("4", 11+len(body))
	}
	name := func(s string) string { return be("2", len(s)) + s }
	config, frames := avc()
	return "FLV" + be("1144", 1, 5, 9, 0) +
		tag(18, 0, u8(2)+name("onMetaData")+be("14", 8, 4)+name("duration")+be("18", 0, double(0.06))+name("width")+be("18", 0, double(2*side))+
			name("stereo")+u8(1, 0)+name("encoder")+u8(2)+name("Writer")+be("3", 9)) +
		tag(9, 0, be("113", 0x17, 0, 0)+config) + tag(8, 0, u8(0xaf, 0)+aacConfig) +
		each(len(frames), func(i int) string {
			return tag(9, 21*i, be("113", 0x17+0x10*min(i, 1), 1, 0)+frames[i]) + tag(8, 21*i, u8(0xaf, 1)+aacFrame())
		})
}

// transportStream has one programme, three times over, so that readers find enough packets to lock on to.
func transportStream() string {
	const mapPID, videoPID, audioPID, payloadSize = 0x1000, 0x100, 0x101, 184
	return each(3, func(round int) string {
		time := 90000 + 18000*round
		table := func(pid, id int, body string) string {
			section := be("12 2111", id, 0xb000|len(body)+9, 1, 0xc1, 0, 0) + body
			section = u8(0) + section + be("4", crcHighFirst(32, 0x04c11db7, 1<<32-1, section))
			return be("121", 0x47, 0x4000|pid, 0x10|round) + section + strings.Repeat("\xff", payloadSize-len(section))
		}
		packet := func(pid, stream int, data string) string {
			data = be("312 111", 1, stream, len(data)+8, 0x80, 0x80, 5) + highFirst("0010 000 1"+bits(15, time>>15)+"1"+bits(15, time)+"1") + data
			clock := u8(0x50) + highFirst(bits(33, time)+"111111"+bits(9, 0))
			return be("121", 0x47, 0x4000|pid, 0x30|round) + counted(clock+strings.Repeat("\xff", payloadSize-1-len(clock)-len(data))) + data
		}
		service := u8(0x48) + counted(u8(1)+counted("Writer")+counted("Ferry"))
		return table(0, 0, be("22", 1, 0xe000|mapPID)) + table(0x11, 0x42, be("21 212", 1, 0xff, 1, 0xfc, 0x8000|len(service))+service) +
			table(mapPID, 2, be("22 122 122", 0xe000|videoPID, 0xf000, 0x1b, 0xe000|videoPID, 0xf000, 0x0f, 0xe000|audioPID, 0xf006)+u8(10)+counted("eng\x00")) +
			packet(videoPID, 0xe0, annexB()) + packet(audioPID, 0xc0, adts())
	})
}
