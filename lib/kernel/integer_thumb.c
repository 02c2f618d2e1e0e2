/* Groups of eight integer units on Cortex-M. All eight sums stay in registers, which takes nearly
 * every one there is, and so more than a compiler will give at every level of optimisation.
 *
 * r0 walks the group and r1 the senders. */
#include "integer.h"

#if NNI_INTEGER_THUMB

/* clang-format off */
#if NNI_INTEGER_THUMB == 2

/* The sums are r4 to r11. Each weight is a load and a multiply-add, four senders a turn. */
#define THUMB_GROUPS(load, bytes)                                                                  \
    "    push {r1, r4-r11, lr}\n"                                                                  \
    "    mov lr, r3\n"                                                                             \
    "1:  ldr r1, [sp]\n"                                                                           \
    "    ldm r0!, {r4-r11}\n"                                                                      \
    "2:\n"                                                                                         \
    "    .irp sender, 0, 1, 16, 17\n"                                                              \
    "    ldrsh r3, [r1], #2\n"                                                                     \
    "    .irp sum, 4, 5, 6, 7, 8, 9, 10, 11\n"                                                     \
    "    .if \\sender + \\sum == 4\n"                                                              \
    "    " load " r12, [r0], #32 * " bytes "\n"                                                    \
    "    .else\n"                                                                                  \
    "    " load " r12, [r0, #(\\sender + 2 * (\\sum - 4) - 32) * " bytes "]\n"                     \
    "    .endif\n"                                                                                 \
    "    mla r\\sum, r12, r3, r\\sum\n"                                                            \
    "    .endr\n"                                                                                  \
    "    .endr\n"                                                                                  \
    "    cmp r1, r2\n"                                                                             \
    "    bne 2b\n"                                                                                 \
    "    .irp sum, r4, r5, r6, r7, r8, r9, r10, r11\n"                                             \
    "    ldrb r3, [r0], #1\n"                                                                      \
    "    asrs \\sum, \\sum, r3\n"                                                                  \
    "    .endr\n"                                                                                  \
    "    stm lr!, {r4-r11}\n"                                                                      \
    "    ldr r3, [sp, #40]\n"                                                                      \
    "    cmp lr, r3\n"                                                                             \
    "    bne 1b\n"                                                                                 \
    "    pop {r1, r4-r11, pc}\n"
#define THUMB_GROUPS_8 THUMB_GROUPS("ldrsb", "1")
#define THUMB_GROUPS_16 THUMB_GROUPS("ldrsh", "2")

/* The units that are left over, each with its sum in r4. */
#define THUMB_SINGLES(load, bytes)                                                                 \
    "    push {r4-r6, lr}\n"                                                                       \
    "    ldr lr, [sp, #16]\n"                                                                      \
    "1:  mov r12, r1\n"                                                                            \
    "    ldr r4, [r0], #4\n"                                                                       \
    "2:\n"                                                                                         \
    "    .rept 4\n"                                                                                \
    "    ldrsh r5, [r12], #2\n"                                                                    \
    "    " load " r6, [r0], #" bytes "\n"                                                          \
    "    mla r4, r5, r6, r4\n"                                                                     \
    "    .endr\n"                                                                                  \
    "    cmp r12, r2\n"                                                                            \
    "    bne 2b\n"                                                                                 \
    "    ldrb r5, [r0], #4\n"                                                                      \
    "    asrs r4, r4, r5\n"                                                                        \
    "    stm r3!, {r4}\n"                                                                          \
    "    cmp r3, lr\n"                                                                             \
    "    bne 1b\n"                                                                                 \
    "    pop {r4-r6, pc}\n"

#else

/* The sums are r8 to r12, lr, r6 and r7, and a pair of senders is r2 and r3. A signed load has no
 * constant offset here, so weights come a word at a time into r4, and are taken apart. */
#define THUMB_ADD(take, sender, sum)                                                               \
    "    " take "\n"                                                                               \
    "    muls r5, " sender ", r5\n"                                                                \
    "    add " sum ", r5\n"
#define THUMB_PAIRS_8(first, second)                                                               \
    "    ldm r0!, {r4}\n"                                                                          \
    THUMB_ADD("sxtb r5, r4", "r2", first)                                                          \
    THUMB_ADD("asrs r5, r4, #24", "r3", second)                                                    \
    "    rev16 r4, r4\n"                                                                           \
    THUMB_ADD("sxtb r5, r4", "r3", first)                                                          \
    THUMB_ADD("asrs r5, r4, #24", "r2", second)
#define THUMB_PAIR_16(sum)                                                                         \
    "    ldm r0!, {r4}\n"                                                                          \
    THUMB_ADD("sxth r5, r4", "r2", sum)                                                            \
    THUMB_ADD("asrs r5, r4, #16", "r3", sum)
#define THUMB_PAIRS_16(first, second) THUMB_PAIR_16(first) THUMB_PAIR_16(second)

/* The stack holds r8 to r11, then x, x_end and z from offset 16, and z_end at 48. */
#define THUMB_GROUPS(pairs)                                                                        \
    "    push {r1-r7, lr}\n"                                                                       \
    "    mov r4, r8\n    mov r5, r9\n    mov r6, r10\n    mov r7, r11\n"                           \
    "    push {r4-r7}\n"                                                                           \
    "1:  ldr r1, [sp, #16]\n"                                                                      \
    "    ldm r0!, {r2-r7}\n"                                                                       \
    "    mov r8, r2\n    mov r9, r3\n    mov r10, r4\n"                                            \
    "    mov r11, r5\n    mov r12, r6\n    mov lr, r7\n"                                           \
    "    ldm r0!, {r6, r7}\n"                                                                      \
    "2:  ldm r1!, {r3}\n"                                                                          \
    "    sxth r2, r3\n"                                                                            \
    "    asrs r3, r3, #16\n"                                                                       \
    pairs("r8", "r9") pairs("r10", "r11") pairs("r12", "lr") pairs("r6", "r7")                     \
    "    ldr r5, [sp, #20]\n"                                                                      \
    "    cmp r1, r5\n"                                                                             \
    "    bne 2b\n"                                                                                 \
    "    ldr r1, [sp, #24]\n"                                                                      \
    "    mov r2, r8\n    mov r3, r9\n    mov r4, r10\n"                                            \
    THUMB_SHIFT("r2", "0") THUMB_SHIFT("r3", "1") THUMB_SHIFT("r4", "2")                           \
    "    stm r1!, {r2-r4}\n"                                                                       \
    "    mov r2, r11\n    mov r3, r12\n    mov r4, lr\n"                                           \
    THUMB_SHIFT("r2", "3") THUMB_SHIFT("r3", "4") THUMB_SHIFT("r4", "5")                           \
    THUMB_SHIFT("r6", "6") THUMB_SHIFT("r7", "7")                                                  \
    "    stm r1!, {r2-r4, r6, r7}\n"                                                               \
    "    adds r0, #8\n"                                                                            \
    "    str r1, [sp, #24]\n"                                                                      \
    "    ldr r5, [sp, #48]\n"                                                                      \
    "    cmp r1, r5\n"                                                                             \
    "    bne 1b\n"                                                                                 \
    "    pop {r4-r7}\n"                                                                            \
    "    mov r8, r4\n    mov r9, r5\n    mov r10, r6\n    mov r11, r7\n"                           \
    "    pop {r1-r7, pc}\n"
#define THUMB_SHIFT(sum, unit)                                                                     \
    "    ldrb r5, [r0, #" unit "]\n"                                                               \
    "    asrs " sum ", " sum ", r5\n"
#define THUMB_GROUPS_8 THUMB_GROUPS(THUMB_PAIRS_8)
#define THUMB_GROUPS_16 THUMB_GROUPS(THUMB_PAIRS_16)

#endif
/* clang-format on */

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* GCC inserts instrumentation even into a naked function, where it overwrites the argument
 * registers and the caller's stack frame. These attributes disable each kind. */
#if __has_attribute(no_stack_protector)
#define THUMB_NO_STACK_PROTECTOR no_stack_protector
#else /* before GCC 11 */
#define THUMB_NO_STACK_PROTECTOR optimize("no-stack-protector")
#endif
#if __has_attribute(no_profile_instrument_function)
#define THUMB_NO_PROFILING no_profile_instrument_function
#else
#define THUMB_NO_PROFILING
#endif
#if __has_attribute(no_sanitize_coverage)
#define THUMB_NO_TRACING no_sanitize_coverage
#else
#define THUMB_NO_TRACING
#endif

#define THUMB_FUNCTION(name, code)                                                                 \
    __attribute__((naked, noinline, no_instrument_function, THUMB_NO_STACK_PROTECTOR,              \
                   THUMB_NO_PROFILING, THUMB_NO_TRACING)) const unsigned char *                    \
    name(const unsigned char *groups, const int16_t *x, const int16_t *x_end, int32_t *z,          \
         const int32_t *z_end)                                                                     \
    {                                                                                              \
        __asm__ volatile(".syntax unified\n" code);                                                \
    }

THUMB_FUNCTION(nni_thumb_groups_8, THUMB_GROUPS_8)
THUMB_FUNCTION(nni_thumb_groups_16, THUMB_GROUPS_16)
#if NNI_INTEGER_THUMB == 2
THUMB_FUNCTION(nni_thumb_singles_8, THUMB_SINGLES("ldrsb", "1"))
THUMB_FUNCTION(nni_thumb_singles_16, THUMB_SINGLES("ldrsh", "2"))
#endif

#pragma GCC diagnostic pop
#endif
