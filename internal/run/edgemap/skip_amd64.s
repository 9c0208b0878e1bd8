#include "textflag.h"

// func skipZeroLinesAVX2(b []byte) int
TEXT ·skipZeroLinesAVX2(SB), NOSPLIT, $0-32
	MOVQ b_base+0(FP), SI
	MOVQ b_len+8(FP), CX
	XORQ AX, AX

loop:
	CMPQ    AX, CX
	JAE     done
	VMOVDQU (SI)(AX*1), Y0
	VPTEST  Y0, Y0
	JNZ     done
	ADDQ    $32, AX
	JMP     loop

done:
	VZEROUPPER
	MOVQ AX, ret+24(FP)
	RET
