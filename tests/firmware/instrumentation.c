/* The runtime that -fstack-protector-all, -finstrument-functions and --coverage need. */
#include "board.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
uint32_t __stack_chk_guard = 0x5A17C3E9;

void __stack_chk_fail(void);
void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);
void __gcov_init(void *info);
void __gcov_exit(void);
void __gcov_merge_add(void *counters, unsigned count);

void __stack_chk_fail(void)
{
    board_fail(__FILE__, __LINE__, "the stack canary is intact");
}

void __cyg_profile_func_enter(void *function, void *call_site)
{
    CHECK(function && call_site);
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
    CHECK(function && call_site);
}

void __gcov_init(void *info)
{
    (void)info;
}

void __gcov_exit(void)
{
}

void __gcov_merge_add(void *counters, unsigned count)
{
    (void)counters;
    (void)count;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
