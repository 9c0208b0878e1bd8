package abi

// Steering is the table of package steer's program.
type Steering struct {
	Failures Failures
	// Processor is zero unless the program is a guest.
	Processor Processor
}

// SteeringFD, if it is open, gets a byte from that program for each signal by which a guest may have crashed.
// A 0 comes first, once QEMU has been found to be as expected.
const SteeringFD = 185
