package checksum

// simple is the state of a sum that fits a register.
type simple struct {
	size   int
	start  uint64
	step   func(sum uint64, index int, b byte) uint64
	finish func(sum uint64) uint64 // or nil

	sum   uint64
	count int
}

func bytewise(name string, size int, start uint64, step func(uint64, int, byte) uint64, finish func(uint64) uint64) Algorithm {
	return Algorithm{Name: name, Size: size, New: func() State { return &simple{size, start, step, finish, start, 0} }}
}

func (s *simple) Reset() { s.sum, s.count = s.start, 0 }

func (s *simple) Write(data []byte) (int, error) {
	sum := s.sum
	for i, b := range data {
		sum = s.step(sum, s.count+i, b)
	}
	s.sum, s.count = sum, s.count+len(data)
	return len(data), nil
}

func (s *simple) Sum(dst []byte) []byte {
	sum := s.sum
	if s.finish != nil {
		sum = s.finish(sum)
	}
	for i := s.size - 1; i >= 0; i-- {
		dst = append(dst, byte(sum>>(8*i)))
	}
	return dst
}

func polynomial(name string, size int, start, factor uint64) Algorithm {
	return bytewise(name, size, start, func(sum uint64, _ int, b byte) uint64 { return sum*factor + uint64(b) }, nil)
}

func reflectedCRC(name string, size int, poly, start, final uint64) Algorithm {
	table := crcTable(func(v uint64) uint64 { return v>>1 ^ v&1*poly }, 0)
	return crc(name, size, start, final, func(sum uint64, _ int, b byte) uint64 { return sum>>8 ^ table[byte(sum)^b] })
}

func forwardCRC(name string, size int, poly, start, final uint64) Algorithm {
	top := 8*size - 8
	table := crcTable(func(v uint64) uint64 { return v<<1 ^ v>>(top+7)&1*poly }, top)
	return crc(name, size, start, final, func(sum uint64, _ int, b byte) uint64 { return sum<<8 ^ table[byte(sum>>top)^b] })
}

func crcTable(shiftBit func(uint64) uint64, place int) *[256]uint64 {
	var table [256]uint64
	for b := range table {
		table[b] = uint64(b) << place
		for range 8 {
			table[b] = shiftBit(table[b])
		}
	}
	return &table
}

func crc(name string, size int, start, final uint64, step func(uint64, int, byte) uint64) Algorithm {
	a := bytewise(name, size, start, step, func(sum uint64) uint64 { return sum ^ final })
	a.Strong = size >= 4
	return a
}

func fletcher16(sum uint64, _ int, b byte) uint64 {
	low := (sum&0xff + uint64(b)) % 255
	return (sum>>8+low)%255<<8 | low
}

func foldAndInvert(sum uint64) uint64 {
	for sum > 0xffff {
		sum = sum>>16 + sum&0xffff
	}
	return ^sum
}
