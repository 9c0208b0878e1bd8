// Package messages describes the input of a server or a client: the socket that
// it goes to, and how a plain file is cut into messages.
package messages

import "spotfuzz/internal/target/input"

// Form is that of a list of messages.
var Form = input.Form{Kind: input.Message, List: true}
