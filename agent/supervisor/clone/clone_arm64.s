#include "textflag.h"

// func rawClone(number, a1, a2, a3 uintptr, calls *call, failed *FailedCall) int
TEXT ·rawClone(SB), NOSPLIT, $0-56
	MOVD number+0(FP), R8
	MOVD a1+8(FP), R0
	MOVD a2+16(FP), R1
	MOVD a3+24(FP), R2
	MOVD calls+32(FP), R12
	MOVD failed+40(FP), R13
	MOVD ZR, R11
	SVC
	CBZ  R0, next
	MOVD R0, ret+48(FP)
	RET

	// The child. It shares the parent's stack, and never touches it.
next:
	MOVD 0(R12), R8
	MOVD 8(R12), R0
	MOVD 16(R12), R1
	MOVD 24(R12), R2
	MOVD 32(R12), R3
	SVC
	MOVD 40(R12), R9 // want
	ADD  $48, R12
	ADD  $1, R11
	CMP  R0, R9
	BEQ  next
	CBNZ R9, fail
	TBZ  $63, R0, next

fail:
	NEG  R0, R0
	MOVW R0, 4(R13)
	MOVW R11, 0(R13)
	MOVD $127, R0
	MOVD $94, R8 // exit_group
	SVC
	UNDEF
