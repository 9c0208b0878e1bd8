package checksum

import (
	"encoding/hex"
	"testing"
)

// The values of the CRCs are their published check values.
func TestCheckValues(t *testing.T) {
	want := map[string]string{
		"CRC-32": "cbf43926", "CRC-32C": "e3069283", "CRC-64/XZ": "995dc9bbdf1939fa", "Adler-32": "091e01de",
		"CRC-32/JAMCRC": "340bc6d9", "CRC-32/BZIP2": "fc891918", "CRC-32/MPEG-2": "0376e6e7", "CRC-32 of Ogg": "89a1897f",
		"CRC-16/IBM-3740": "29b1", "CRC-16/XMODEM": "31c3", "CRC-16/UMTS": "fee8", "CRC-16/ARC": "bb3d",
		"CRC-16/MODBUS": "4b37", "CRC-16/KERMIT": "2189", "CRC-16/IBM-SDLC": "906e", "CRC-8/SMBUS": "f4", "CRC-8/MAXIM-DOW": "a1",
		"sum of bytes in 16 bits": "01dd", "negated sum of bytes": "23", "inverted sum of bytes": "22", "xor of bytes": "31",
		"sum of big-endian words": "9f686a6c", "Fletcher-16": "1ede", "Internet checksum": "f62a",
	}
	var s Summer
	for id, a := range Algorithms {
		whole := hex.EncodeToString(s.Sum(ID(id), []byte("123456789")))
		parts := hex.EncodeToString(s.Sum(ID(id), []byte("123"), []byte("456789")))
		if whole != parts || len(whole) != 2*a.Size || want[a.Name] != "" && whole != want[a.Name] {
			t.Errorf("%s gives %s and, in parts, %s; want %s", a.Name, whole, parts, want[a.Name])
		}
		delete(want, a.Name)
	}
	if len(want) > 0 {
		t.Errorf("no such algorithms: %v", want)
	}
}
