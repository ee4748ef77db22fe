/* The entries that a rank's calls are led to. They jump, so the callee sees the application's own arguments and
 * return address.
 *
 * A C entry is one jump through its slot, which starts out pointing at the lines after it.
 * A PMPI or Fortran entry first notes its number in thread-local storage, so that one function can serve
 * them all; its slot starts out null.
 * Either way the first call reaches `first_call`, which asks taushim_bind for the target.
 * An entry of libc is one jump too, through a slot that is set before any caller is led to it.
 * No MPI function takes a floating-point argument, so only integer registers are saved.
 */
#include "entry_counts.h"
#include "shim/libc_entries.h"

#define TABLE(name) .balign 8; .globl name; .hidden name; name:

	.text
	TABLE(taushim_stubs)
	.cfi_startproc

#if defined(__x86_64__)

#define C_ENTRY(name, entry, call) \
	.balign 8; .Lstub##entry: jmp *taushim_slots + 8 * entry(%rip); \
	.Lunbound##entry: mov $entry, %r11d; jmp first_call
#define NOTED_ENTRY(name, entry, call) .Lstub##entry: mov $entry, %r11d; jmp note_and_jump
#include "entries.inc"
#define LIBC_ENTRY(name, index) .balign 8; .Llibc##index: jmp *taushim_slots + 8 * (TAUSHIM_ENTRIES + index)(%rip);
	TAUSHIM_LIBC_FUNCTIONS(LIBC_ENTRY)

note_and_jump:
	mov taushim_thread@gottpoff(%rip), %r10
	mov %r11d, %fs:(%r10)
	lea taushim_slots(%rip), %r10
	mov (%r10, %r11, 8), %r10
	test %r10, %r10
	jz first_call
	jmp *%r10

first_call:
	.irp register, rax, rdi, rsi, rdx, rcx, r8, r9
	push %\register
	.cfi_adjust_cfa_offset 8
	.endr
	mov %r11d, %edi
	call taushim_bind
	mov %rax, %r10
	.irp register, r9, r8, rcx, rdx, rsi, rdi, rax
	pop %\register
	.cfi_adjust_cfa_offset -8
	.endr
	jmp *%r10

#elif defined(__aarch64__)

#define JUMP(entry) adrp x16, taushim_slots + 8 * (entry); ldr x16, [x16, :lo12:taushim_slots + 8 * (entry)]; br x16
#define C_ENTRY(name, entry, call) .Lstub##entry: JUMP(entry); .Lunbound##entry: mov w9, entry; b first_call
#define NOTED_ENTRY(name, entry, call) .Lstub##entry: mov w9, entry; b note_and_jump
#include "entries.inc"
#define LIBC_ENTRY(name, index) .Llibc##index: JUMP(TAUSHIM_ENTRIES + index);
	TAUSHIM_LIBC_FUNCTIONS(LIBC_ENTRY)

note_and_jump:
	mrs x16, tpidr_el0
	adrp x17, :gottprel:taushim_thread
	ldr x17, [x17, :gottprel_lo12:taushim_thread]
	str w9, [x16, x17]
	adrp x16, taushim_slots
	add x16, x16, :lo12:taushim_slots
	ldr x16, [x16, x9, lsl 3]
	cbz x16, first_call
	br x16

first_call:
	stp x29, x30, [sp, -80]!
	.cfi_def_cfa_offset 80
	.cfi_offset x29, -80
	.cfi_offset x30, -72
	mov x29, sp
	stp x0, x1, [sp, 16]
	stp x2, x3, [sp, 32]
	stp x4, x5, [sp, 48]
	stp x6, x7, [sp, 64]
	mov w0, w9
	bl taushim_bind
	mov x16, x0
	ldp x0, x1, [sp, 16]
	ldp x2, x3, [sp, 32]
	ldp x4, x5, [sp, 48]
	ldp x6, x7, [sp, 64]
	ldp x29, x30, [sp], 80
	.cfi_def_cfa_offset 0
	.cfi_restore x29
	.cfi_restore x30
	br x16

#else
#error "taushim runs on x86-64 and AArch64"
#endif

	.cfi_endproc

#undef C_ENTRY
#undef NOTED_ENTRY
#undef LIBC_ENTRY

	.data
	TABLE(taushim_slots)
#define C_ENTRY(name, entry, call) .quad .Lunbound##entry
#define NOTED_ENTRY(name, entry, call) .quad 0
#include "entries.inc"
	.fill TAUSHIM_LIBC_ENTRIES, 8, 0

#undef C_ENTRY
#undef NOTED_ENTRY
#define NOTED_ENTRY C_ENTRY

/* Offsets, not pointers, so that loading the shim relocates none of this. */
	.section .rodata
	TABLE(taushim_entries)
#define C_ENTRY(name, entry, call) .long .Lname##entry - taushim_names, call, .Lstub##entry - taushim_stubs
#include "entries.inc"
#define LIBC_ENTRY(name, index) .long .Llibc_name##index - taushim_names, 0, .Llibc##index - taushim_stubs;
	TAUSHIM_LIBC_FUNCTIONS(LIBC_ENTRY)

#undef C_ENTRY
#undef LIBC_ENTRY
	TABLE(taushim_names)
#define C_ENTRY(name, entry, call) .Lname##entry: .asciz #name
#include "entries.inc"
#define LIBC_ENTRY(name, index) .Llibc_name##index: .asciz #name;
	TAUSHIM_LIBC_FUNCTIONS(LIBC_ENTRY)

	.section .note.GNU-stack, "", %progbits
