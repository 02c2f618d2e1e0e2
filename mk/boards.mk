# Bare-metal programs on emulated boards. For any PATH.c that uses tests/firmware/board.h:
#   $(BUILD)/boards/BOARD/PATH.elf   the program, linked with no C library
#   $(BUILD)/boards/BOARD/PATH.out   what it prints; making this fails unless it exits with 0
# BOARD is one of $(BOARDS), or `host`; BOARD-portable is the reproducible build for it. Name more
# objects, $(BUILD)/boards/BOARD/OTHER.o, as prerequisites of the .elf; set PROGRAM_FLAGS on an
# object for an include path. $(call on_boards,m0 m3,PATH.out) lists a file for several boards.

PACKAGES += gcc-arm-none-eabi gcc-riscv64-unknown-elf qemu-system-arm qemu-system-misc
BOARDS := m0 m3 m4f m55 rv32
on_boards = $(foreach board,$(1),$(addprefix $(BUILD)/boards/$(board)/,$(2)))

CPU_m0 := -mcpu=cortex-m0
CPU_m3 := -mcpu=cortex-m3
CPU_m4f := -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard
CPU_m7 := -mcpu=cortex-m7 -mfpu=fpv5-sp-d16 -mfloat-abi=hard
CPU_m55 := -mcpu=cortex-m55 -mfloat-abi=hard
CPU_rv32 := -march=rv32imac -mabi=ilp32

# The machine, the clock of its SysTick in MHz, and its RAM.
MACHINE_m0 := microbit 16 16K
MACHINE_m3 := mps2-an385 25 256K
MACHINE_m4f := mps2-an386 25 256K
MACHINE_m7 := mps2-an500 25 256K
MACHINE_m55 := mps3-an547 32 256K
MACHINE_rv32 := virt 0 256K

QEMU_FLAGS := -display none -monitor none -serial none -nic none \
              -chardev file,id=out,path=/dev/stdout,append=on \
              -semihosting-config enable=on,target=native,chardev=out
BOARD_FLAGS := -std=c99 $(WARNINGS) -O2 -ffreestanding -ffunction-sections -fdata-sections
BOARD_SOURCES := $(filter-out $(addprefix lib/,host/% data/% fit/%),$(LIB_SOURCES))

# These take a board without its suffix.
by_family = $(if $(filter host,$(1)),$(4),$(if $(filter rv32,$(1)),$(3),$(2)))
board_tools = $(call by_family,$(1),arm-none-eabi-,riscv64-unknown-elf-,)
board_cc = $(call board_tools,$(1))gcc $(CPU_$(1))
board_link = $(if $(filter host,$(1)),,-nostdlib -Wl,--no-warn-rwx-segments,-z,noexecstack \
    -Wl,--defsym=ram_bytes=$(word 3,$(MACHINE_$(1))) \
    -Wl,--defsym=flash_start=$(call by_family,$(1),0,0x80000000) \
    -Wl,--defsym=ram_start=$(call by_family,$(1),0x20000000,0x80100000) -T tests/firmware/board.ld)
board_run = timeout 120 $(if $(filter host,$(1)),,$(call by_family,$(1),qemu-system-arm -icount \
    shift=7,qemu-system-riscv32 -bios none -icount shift=0) -M $(firstword $(MACHINE_$(1))) \
    $(QEMU_FLAGS) -kernel)

# $(1) is the folder's name, $(2) the board, $(3) more flags and $(4) the library's objects.
define board_rules
$(BUILD)/boards/$(1)/%.o: %.c
	@mkdir -p $$(@D)
	@$(call board_cc,$(2)) $$(BOARD_FLAGS) $(3) -Iinclude -Ilib -Itests/firmware $$(PROGRAM_FLAGS) \
	    -DBOARD_MHZ=$(word 2,$(MACHINE_$(2))) -MMD -MP -c $$< -o $$@

$(BUILD)/boards/$(1)/libnncore.a: $(4)
	@rm -f $$@ && $(call board_tools,$(2))ar qcs $$@ $$^

$(BUILD)/boards/$(1)/%.elf: $(BUILD)/boards/$(1)/%.o $(BUILD)/boards/$(1)/libnncore.a \
        $(call on_boards,$(2),tests/firmware/board.o \
        tests/firmware/board_$(call by_family,$(2),chip,chip,host).o) tests/firmware/board.ld
	@$(call board_cc,$(2)) $(call board_link,$(2)) -Wl,--gc-sections $$(filter %.o,$$^) \
	    $$(filter %.a,$$^) -lgcc -o $$@

$(BUILD)/boards/$(1)/%.out: $(BUILD)/boards/$(1)/%.elf
	@$(call board_run,$(2)) $$< >$$@ 2>$$@.log </dev/null || { cat $$@ $$@.log; echo "$$< failed"; false; }
endef

# Under -std=c99 GCC fuses no multiply-adds, so only the kernels differ in the reproducible build.
BOARD_KERNELS := $(patsubst %.c,%.o,$(filter lib/kernel/%,$(BOARD_SOURCES)))
BOARD_OTHERS := $(patsubst %.c,%.o,$(filter-out lib/kernel/%,$(BOARD_SOURCES)))
$(foreach b,$(BOARDS) host, \
    $(eval $(call board_rules,$(b),$(b),,$(call on_boards,$(b),$(BOARD_KERNELS) $(BOARD_OTHERS)))) \
    $(eval $(call board_rules,$(b)-portable,$(b),-DNN_PORTABLE -ffp-contract=off, \
        $(call on_boards,$(b)-portable,$(BOARD_KERNELS)) $(call on_boards,$(b),$(BOARD_OTHERS)))))

# These differ from the M4F and the M55 only in their kernels.
with_kernels = $(call on_boards,$(1),$(BOARD_KERNELS)) $(call on_boards,$(2),$(BOARD_OTHERS))
$(eval $(call board_rules,m7,m7,,$(call with_kernels,m7,m4f)))
$(foreach b,m4f m55,$(eval $(call board_rules,$(b)-clang,$(b),,$(call with_kernels,$(b)-clang,$(b)))))
$(call on_boards,m4f-clang m55-clang,lib/kernel/chip.o): $(BUILD)/boards/%-clang/lib/kernel/chip.o: \
        lib/kernel/chip.c
	@mkdir -p $(@D)
	@clang --target=arm-none-eabi $(CPU_$*) $(BOARD_FLAGS) -fshort-enums -MMD -MP -c $< -o $@

# These differ only in the instrumentation of their kernels. Programs link instrumentation.o.
INSTRUMENTED_BOARDS := m0-instrumented m3-instrumented m4f-instrumented
INSTRUMENTATION := -Os -fstack-protector-all -finstrument-functions --coverage -Wno-maybe-uninitialized
$(foreach b,$(INSTRUMENTED_BOARDS:-instrumented=), \
    $(eval $(call board_rules,$(b)-instrumented,$(b),,$(call with_kernels,$(b)-instrumented,$(b)))))
$(call on_boards,$(INSTRUMENTED_BOARDS),$(BOARD_KERNELS)): BOARD_FLAGS += $(INSTRUMENTATION)

$(BUILD)/tidy/tests/firmware/%.ok: TIDY_FLAGS += -Itests/firmware
$(BUILD)/tidy/tests/firmware/board_chip.ok: TIDY_FLAGS += --target=arm-none-eabi $(CPU_m4f) \
    -ffreestanding -DBOARD_MHZ=25
