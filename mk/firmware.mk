# make check-firmware  the library on each emulated board (see boards.mk), and its budgets
# make bench-firmware  instructions per call, stack and code size
# make demo-firmware   builds and runs the project in docs/examples/firmware

PACKAGES += cmake libnewlib-arm-none-eabi
CHECKS += check-firmware demo-firmware check-firmware-cmake
.PHONY: check-firmware bench-firmware demo-firmware check-firmware-cmake

FIRMWARE := $(BUILD)/firmware
firmware_files = $(call on_boards,$(1),$(addprefix tests/firmware/,$(2)))

$(FIRMWARE)/sensor.nn: $(BUILD)/nncore $(BUILD)/demo/sensor.csv
	@mkdir -p $(@D)
	$< train $(BUILD)/demo/sensor.csv --target pressure_kpa --hidden 8 -o $@ >$@.log

$(FIRMWARE)/sensor.c: $(FIRMWARE)/sensor.nn
	$(BUILD)/nncore export $< -o $@

# The first of these is the one that the others must agree with.
AGREEING := host-portable host $(BOARDS) $(BOARDS:=-portable)
SENSOR_USERS := $(call firmware_files,$(AGREEING),agree.o) $(call firmware_files,m4f,size_run.o size_train.o)
$(SENSOR_USERS): $(FIRMWARE)/sensor.c
$(SENSOR_USERS): private PROGRAM_FLAGS = -I$(FIRMWARE)
$(foreach b,$(AGREEING),$(eval $(call firmware_files,$(b),agree.elf size_run.elf size_train.elf): \
    $(call on_boards,$(b),$(FIRMWARE)/sensor.o)))

SIZES := run train run_any train_any
$(FIRMWARE)/figures: $(call firmware_files,m4f m55,count.out) $(call firmware_files,m4f,$(SIZES:%=size_%.elf))
	@mkdir -p $(@D)
	@{ for board in m4f m55; do sed "s/^/$$board./" $(call firmware_files,$$board,count.out); done; \
	    for use in $(SIZES); do arm-none-eabi-size -A $(call firmware_files,m4f,size_$$use.elf) | \
	    awk -v use=$$use '$$1 == ".nncore" {print "m4f.code." use, $$2}'; done; } >$@

BUDGETS := -f tests/firmware/budgets.awk tests/firmware/budgets.txt $(FIRMWARE)/figures
bench-firmware: $(FIRMWARE)/figures
	@awk -v show=1 $(BUDGETS)

check-firmware: $(FIRMWARE)/figures $(call firmware_files,$(BOARDS),harness.out learn.out) \
    $(call firmware_files,host m0,bounds.out) \
    $(call firmware_files,m4f m4f-clang m7 m55 m55-clang rv32,kernels.out) \
    $(call firmware_files,$(AGREEING),agree.out)
	@awk -f tests/firmware/agree.awk $(call firmware_files,$(AGREEING),agree.out)
	@awk $(BUDGETS)

# The assembly kernels give the same results under each kind of instrumentation.
.PHONY: check-instrumented
check-firmware: check-instrumented
INSTRUMENTED_HASHES := $(call on_boards,m0-instrumented m3-instrumented,tests/quant/same_bits.out)
$(INSTRUMENTED_HASHES:.out=.elf): $(BUILD)/boards/%-instrumented/tests/quant/same_bits.elf: \
    $$(call on_boards,$$*,tests/firmware/instrumentation.o $$(addprefix $$(EXPORTS)/,$$(INTEGER_MODELS:=.o)))
$(INSTRUMENTED_HASHES:.out=.o): $(BUILD)/exports/known.h
$(INSTRUMENTED_HASHES:.out=.o): private PROGRAM_FLAGS = -I$(EXPORTS)
$(call firmware_files,m4f-instrumented,kernels.elf): $(call firmware_files,m4f,instrumentation.o)
check-instrumented: $(BUILD)/boards/host/tests/quant/same_bits.out $(INSTRUMENTED_HASHES) \
    $(call firmware_files,m4f-instrumented,kernels.out)
	@for hashes in $(INSTRUMENTED_HASHES); do diff $< $$hashes || exit 1; done

EXAMPLE_PATHS := NNCORE=$(abspath $(BUILD)/amalgamation) MODEL=$(abspath $(FIRMWARE))
demo-firmware: $(AMALGAMATION) $(FIRMWARE)/sensor.c
	@MAKEFLAGS= make -s -C docs/examples/firmware $(EXAMPLE_PATHS) OUT=$(abspath $(FIRMWARE)/make) </dev/null

check-firmware-cmake: $(AMALGAMATION) $(FIRMWARE)/sensor.c
	@unset MAKEFLAGS CFLAGS LDFLAGS; \
	    { cmake -S docs/examples/firmware -B $(FIRMWARE)/cmake $(EXAMPLE_PATHS:%=-D%) && \
	    cmake --build $(FIRMWARE)/cmake --target run; } >$(FIRMWARE)/cmake.log 2>&1 </dev/null || \
	    { cat $(FIRMWARE)/cmake.log; false; }

ARM_TIDY := --target=arm-none-eabi $(CPU_m4f) -ffreestanding
SENSOR_TIDY := $(addprefix $(BUILD)/tidy/,docs/examples/firmware/main.ok \
    $(addprefix tests/firmware/,agree.ok size_run.ok size_train.ok))
$(SENSOR_TIDY): $(FIRMWARE)/sensor.c
$(SENSOR_TIDY): private TIDY_FLAGS += -isystem $(FIRMWARE)
$(BUILD)/tidy/lib/kernel/chip.ok: TIDY_FLAGS += $(ARM_TIDY)
$(BUILD)/tidy/docs/examples/firmware/startup.ok: TIDY_FLAGS += $(ARM_TIDY) -isystem /usr/include/newlib
