package triage

import (
	"strings"
	"testing"

	"golang.org/x/sys/cpu"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
)

func TestFaultingAccesses(t *testing.T) {
	cases := []struct {
		code, access string
		address      Address
		shown        string
		runs         bool
	}{
		{"movl %eax, 0", write, 0, "[0x0]", true},
		{"movl 0x1230, %eax", read, 0x1230, "[0x1230]", true},
		{"movabs %eax, 0x123456789a00", write, 0x123456789a00, "[0x123456789a00]", true},
		{"addl $1, 8(%rbx)", write, 0x1008, "[rbx+0x8]", true},
		{"cmpl $1, 8(%rbx)", read, 0x1008, "[rbx+0x8]", true},
		{"vmovdqu %ymm0, 32(%rbx)", write, 0x1020, "0x20", cpu.X86.HasAVX},
		{"vmovdqu64 %zmm0, 128(%rbx)", write, 0x1080, "writes 64 bytes at [rbx+0x80]", cpu.X86.HasAVX512F},
		{"vmovdqu64 %zmm0, -192(%rcx)", write, 0x4141414141414040, "[rcx-0xc0]", cpu.X86.HasAVX512F},
		{"vaddps 256(%rbx){1to16}, %zmm0, %zmm0", read, 0x1100, "reads 4 bytes", cpu.X86.HasAVX512F},
	}
	for _, c := range cases {
		if !c.runs {
			continue
		}
		source := testprog.Source(t, "fault.s", ".globl _start\n_start: mov $0x1000, %ebx; movabs $0x4141414141414100, %rcx\n"+c.code+"\n")
		got := crashOf(t, examiner(t, config(t, exec.Program{Path: testprog.Build(t, source, "-nostdlib", "-static")})), "")
		if got.Access != c.access || got.Address == nil || *got.Address != c.address || !strings.Contains(got.Instruction, c.shown) {
			t.Errorf("%s:\n%s", c.code, got.Text())
		}
	}
}
