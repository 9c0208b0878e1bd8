package stages

import (
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/trust"
)

// neighbours is havoc on the first crash of a bug, near the bytes that made it crash. Code that lacks one
// check often lacks the next, and no queue entry has the values that lead there, nor the code that only the crash reached.
func (b *breeder) neighbours(j *trust.Judge) error {
	const runs = 256 // about a turn's
	crash, ok := j.NextFirstCrash()
	if !ok {
		return nil
	}
	parent, err := b.reader.queue.Read(&b.reader.parent, crash.Parent)
	if err != nil {
		return err
	}
	s := b.reader.open(crash.Parent, crash.Input)
	b.reader.open(crash.Parent, parent).bequeath(s)
	b.focus(s, parent)
	defer b.batch.begin(b.batch.shared, b.batch.cutAt)
	b.batch.begin(0, 0)
	for left := runs; left > 0 && err == nil && b.clock.InBudget(); left -= len(b.batch.inputs) {
		b.batch.reset(min(left, runs/4), crash.Parent.RunTime)
		for !b.batch.full() {
			b.batch.add(b.editor.Havoc(&b.batch.arena, s.in, parent))
		}
		_, err = b.batch.try(finds.Origin{Op: "neighbours", Parent: crash.Parent, Stacked: b.batch.stacked})
	}
	return err
}
