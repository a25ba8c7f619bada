#include "textflag.h"

// func rawClone(number, a1, a2, a3 uintptr, calls *call, failed *FailedCall) int
TEXT ·rawClone(SB), NOSPLIT, $0-56
	MOVQ number+0(FP), AX
	MOVQ a1+8(FP), DI
	MOVQ a2+16(FP), SI
	MOVQ a3+24(FP), DX
	MOVQ calls+32(FP), R12
	MOVQ failed+40(FP), R13
	XORL BX, BX
	SYSCALL
	TESTQ AX, AX
	JZ    next
	MOVQ  AX, ret+48(FP)
	RET

	// The child. It shares the parent's stack, and never touches it.
next:
	MOVQ 0(R12), AX
	MOVQ 8(R12), DI
	MOVQ 16(R12), SI
	MOVQ 24(R12), DX
	MOVQ 32(R12), R10
	SYSCALL
	MOVQ  40(R12), CX // want
	ADDQ  $48, R12
	INCL  BX
	CMPQ  AX, CX
	JEQ   next
	TESTQ CX, CX
	JNZ   fail
	TESTQ AX, AX
	JPL   next

fail:
	NEGL AX
	MOVL AX, 4(R13)
	MOVL BX, 0(R13)
	MOVL $127, DI
	MOVL $231, AX // exit_group
	SYSCALL
	INT  $3
