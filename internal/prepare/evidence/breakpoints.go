package evidence

import (
	"encoding/binary"
	"path/filepath"
	"slices"

	"spotfuzz/internal/run/tracer"
)

// region is a stretch of a file that is mapped as code.
type region struct {
	lib                *Library
	start, end, offset uint64
	points             tracer.Breakpoints
	// planted is set once its functions have their breakpoints.
	planted bool
}

func (g *region) has(addr uint64) bool        { return g.start <= addr && addr < g.end }
func (g *region) addr(offset uint64) uint64   { return offset - g.offset + g.start }
func (g *region) offsetOf(addr uint64) uint64 { return addr - g.start + g.offset }

// regionAt prefers the newest, since a closed plug-in's place may be taken again.
func (r *run) regionAt(addr uint64) *region {
	for _, g := range slices.Backward(r.regions) {
		if g.has(addr) {
			return g
		}
	}
	return nil
}

func (r *run) addRegion(task tracer.Task, g *region) {
	r.regions, g.points = append(r.regions, g), tracer.Breakpoints{}
	for offset := range g.lib.code.hooks {
		if g.has(g.addr(offset)) {
			g.points.Set(task, g.addr(offset))
		}
	}
	r.awaitFunction(task, g)
	// A plug-in's constructors run unwatched, until dlopen returns.
	if r.opening[task] == "" {
		r.plantAll(task)
	}
}

// plantAll puts breakpoints into the watched libraries that have none yet, if the watch has begun.
func (r *run) plantAll(task tracer.Task) {
	if !r.read && !r.fromStart {
		return
	}
	var mapped tracer.Mappings
	for _, g := range r.regions {
		if g.planted || !r.watched(g.lib) {
			continue
		}
		if mapped == nil {
			mapped = task.Mappings()
		}
		m := mapped.At(g.start)
		if m.Exec && filepath.Base(m.Path) == filepath.Base(g.lib.code.path) { // it may have been closed
			g.plant(task)
		}
	}
}

func (g *region) plant(task tracer.Task) {
	var addrs []uint64
	for offset, reached := range g.lib.code.reached {
		if !reached && g.has(g.addr(offset)) {
			addrs = append(addrs, g.addr(offset))
		}
	}
	g.planted = g.points.Patch(task, addrs).Write(task, true) == nil
}

// expect puts a breakpoint at a place of the region that no run has come to.
func (g *region) expect(task tracer.Task, offset uint64) {
	if _, known := g.lib.code.reached[offset]; !known && g.has(g.addr(offset)) {
		g.lib.code.reached[offset] = false
		g.points.Set(task, g.addr(offset))
	}
}

// deepestStack bounds the search for return addresses. It allows for a large input buffer on the stack.
const deepestStack = 2 << 20

// plantReturns watches the functions that are already under way when the input
// is read. A stale address on the stack costs nothing, since nothing returns to it.
func (r *run) plantReturns(task tracer.Task) {
	stack := task.Read(task.Registers().Rsp&^7, deepestStack)
	for ; len(stack) >= 8; stack = stack[8:] {
		addr := binary.LittleEndian.Uint64(stack)
		if g := r.regionAt(addr); g != nil && g.planted && g.followsCall(task, addr) {
			g.expect(task, g.offsetOf(addr))
		}
	}
}

// trap acts on a SIGTRAP, and reports whether a breakpoint of ours raised it.
func (r *run) trap(task tracer.Task) bool {
	if r.isInHelper(task) {
		return false
	}
	regs := task.Registers()
	for _, g := range slices.Backward(r.regions) {
		if g.points.Hit(task, &regs) {
			g.points.Lift(task, regs.Rip)
			r.hit(task, g, regs)
			return true
		}
	}
	return false
}

func (r *run) hit(task tracer.Task, g *region, regs tracer.Registers) {
	code, offset := g.lib.code, g.offsetOf(regs.Rip)
	switch {
	case regs.Rip == r.entry:
		r.call(task, regs)
		return // if its library is watched, it stops here again
	case regs.Rip == r.back:
		task.Kill()
		return
	case code.hooks[offset] == atExit:
		r.exiting[task] = true
	case code.hooks[offset] == atLoader:
		r.enterLoader(task, regs.Rsp)
	case r.returns[regs.Rip] && r.opening[task] != "":
		r.leaveLoader(task)
	}
	if _, point := code.reached[offset]; point && g.planted && !r.exiting[task] && r.opening[task] == "" {
		r.reach(task, g, offset)
	}
}

// reach records that a place has run, and watches those that follow it.
func (r *run) reach(task tracer.Task, g *region, offset uint64) {
	lib := g.lib
	lib.Ran = lib.Ran || r.read
	if r.compare && !lib.code.reached[offset] {
		lib.Differing++
	}
	lib.code.reached[offset] = true
	if r.watched(lib) {
		for _, next := range g.successors(task, offset) {
			g.expect(task, next)
		}
	}
}

// enterLoader pauses the watch for a call of dlopen or dlclose, since every library has constructors and destructors.
func (r *run) enterLoader(task tracer.Task, stack uint64) {
	back, _ := task.Word(stack)
	if caller := r.regionAt(back); caller != nil {
		r.opening[task], r.returns[back] = caller.lib.Path, true
		caller.points.Set(task, back)
	}
}

func (r *run) leaveLoader(task tracer.Task) {
	delete(r.opening, task)
	for _, g := range r.regions {
		for offset, h := range g.lib.code.hooks {
			if h == atLoader && r.regionAt(g.addr(offset)) == g {
				g.points.Set(task, g.addr(offset))
			}
		}
	}
	r.plantAll(task)
}
