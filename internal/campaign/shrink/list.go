package shrink

import (
	"slices"

	"spotfuzz/internal/target/messages"
)

// List is Watched for a framed list of messages. It drops all the messages that it
// can, and then shrinks each that is left. No single message of the result can go.
func List(input []byte, progress func(done, total int), same func([]byte) (bool, error)) ([]byte, error) {
	list, err := dropMessages(messages.Parse(nil, input), same)
	for i := 0; i < len(list) && err == nil; i++ {
		if progress != nil {
			progress(i, len(list))
		}
		trial := slices.Clone(list)
		list[i], err = Input(list[i], func(message []byte) (bool, error) {
			trial[i] = message
			return same(trial.Bytes())
		})
	}
	if err == nil { // a shorter message may have made another needless
		list, err = dropMessages(list, same)
	}
	return list.Bytes(), err
}

// dropMessages removes halves, then quarters and so on, and single messages until none can go.
func dropMessages(list messages.List, same func([]byte) (bool, error)) (messages.List, error) {
	for run := max(len(list)/2, 1); run > 0; {
		before := len(list)
		for at := len(list) - run; at >= 0; at -= run {
			shorter := slices.Concat(list[:at], list[at+run:])
			kept, err := same(shorter.Bytes())
			if err != nil {
				return list, err
			}
			if kept {
				list = shorter
			}
		}
		if run > 1 || len(list) == before {
			run /= 2
		}
	}
	return list, nil
}
