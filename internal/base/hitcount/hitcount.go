// Package hitcount has AFL's classes of hit counts, on which executors and campaigns must agree.
package hitcount

// Bucket returns the bit of a count's class: 1, 2, 3, 4-7, 8-15, 16-31, 32-127 or 128-255.
func Bucket(count uint8) uint8 { return buckets[count] }

// Lowest is the smallest count of each bucket, by the bucket's bit.
var Lowest = [8]uint8{1, 2, 3, 4, 8, 16, 32, 128}

var buckets = func() (table [256]uint8) {
	for bit, low := range Lowest {
		for count := int(low); count < len(table); count++ {
			table[count] = 1 << bit
		}
	}
	return table
}()
