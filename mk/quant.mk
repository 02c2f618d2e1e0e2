# make check-export   exported models: compiled strictly, and run on the host and on each board
# make check-integer  integer models: the same bits everywhere, no float, and their budgets
# make bench-integer  their instructions per call on the boards
# make bench-quant    their speed on this machine, against the float nets

CHECKS += check-export check-export-big-endian check-integer
.PHONY: check-export check-export-big-endian check-integer bench-integer bench-quant
bench-firmware: bench-integer

EXPORTS := $(BUILD)/exports
UNIT_MODELS := chain named named_integer plant offset offset_integer offset_plant
INTEGER_MODELS := small_tanh large_tanh large_relu large_wide every_narrow every_wide

$(EXPORTS)/export_models: tests/quant/export_models.c $(LIBRARY)
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) $< $(LIBRARY) -o $@

$(EXPORTS)/known.h: $(EXPORTS)/export_models
	cd $(@D) && ./export_models >known.h

$(foreach m,$(UNIT_MODELS) $(INTEGER_MODELS),$(EXPORTS)/$(m).c $(EXPORTS)/$(m).h): $(EXPORTS)/known.h ;

# $(1) is a program in tests/quant, and $(2) the models that it runs.
define quant_program
$(call on_boards,host host-portable $(BOARDS),tests/quant/$(1).o): $(EXPORTS)/known.h
$(call on_boards,host host-portable $(BOARDS),tests/quant/$(1).o): private PROGRAM_FLAGS = -I$(EXPORTS)
$(foreach b,host host-portable $(BOARDS),
$(BUILD)/boards/$(b)/tests/quant/$(1).elf: $(call on_boards,$(b),$(2:%=$(EXPORTS)/%.o)))
$(BUILD)/tidy/tests/quant/$(1).ok: $(EXPORTS)/known.h
$(BUILD)/tidy/tests/quant/$(1).ok: TIDY_FLAGS += -Itests/firmware -isystem $(EXPORTS)
endef
$(eval $(call quant_program,exported,$(UNIT_MODELS)))
$(eval $(call quant_program,same_bits,$(INTEGER_MODELS)))
$(eval $(call quant_program,counts,$(INTEGER_MODELS)))

STRICT_EXPORT := -pedantic-errors -Wall -Wextra -Wundef -Wcast-qual -Werror -Iinclude -fsyntax-only
check-export: $(call on_boards,host $(BOARDS),tests/quant/exported.out)
	@for cc in gcc clang; do \
	    $$cc -std=c99 $(WARNINGS) $(STRICT_EXPORT) $(UNIT_MODELS:%=$(EXPORTS)/%.c) && \
	    $$cc -x c++ $(STRICT_EXPORT) $(UNIT_MODELS:%=$(EXPORTS)/%.h) || exit 1; done

# A big-endian machine copies a float model, and runs an integer one in place.
BIG_ENDIAN = s390x-linux-gnu-gcc -static -Iinclude -Itests/firmware -I$(EXPORTS) tests/quant/$(1).c \
    $(2:%=$(EXPORTS)/%.c) tests/firmware/board.c tests/firmware/board_host.c \
    $(BUILD)/s390x/libnncore.a -o $(EXPORTS)/$(1)-s390x && qemu-s390x $(EXPORTS)/$(1)-s390x
check-export-big-endian: check-s390x $(BUILD)/boards/host/tests/quant/same_bits.out
	@$(call BIG_ENDIAN,exported,$(UNIT_MODELS))
	@$(call BIG_ENDIAN,same_bits,$(INTEGER_MODELS)) >$(EXPORTS)/hashes-s390x
	@diff $(lastword $^) $(EXPORTS)/hashes-s390x

# A core without an FPU would have to link a helper for any operation on a float.
SAME_BITS := $(call on_boards,host host-portable $(BOARDS),tests/quant/same_bits.out)
INTEGER_COUNTS := $(call on_boards,m0 m3,tests/quant/counts.out)
check-integer: $(SAME_BITS) $(INTEGER_COUNTS) $(BUILD)/tests/quant/test_integer
	@for hashes in $(SAME_BITS); do diff $< $$hashes || exit 1; done
	@arm-none-eabi-nm $(BUILD)/boards/m0/tests/quant/same_bits.elf >$(EXPORTS)/symbols
	@! grep -E '__aeabi_(c?[fd]|u?[il]2[fd])' $(EXPORTS)/symbols
ifeq ($(shell uname -m),x86_64) # the AVX2 kernels, whatever this machine has
	@qemu-x86_64 -cpu max $(BUILD)/boards/host/tests/quant/same_bits.elf | diff $< -
	@qemu-x86_64 -cpu max $(BUILD)/tests/quant/test_integer
endif

bench-integer: $(INTEGER_COUNTS)
	@for board in m0 m3; do \
	    sed "s/^/$$board integer /" $(BUILD)/boards/$$board/tests/quant/counts.out; done

$(BUILD)/bench/quant: tests/bench/quant.c $(LIBRARY)
	@mkdir -p $(@D)
	$(COMPILE) -Itests $(LDFLAGS) $< $(LIBRARY) -o $@

$(BUILD)/tidy/tests/bench/quant.ok: TIDY_FLAGS += -Itests
bench-quant: $(BUILD)/bench/quant
	@$<

$(BUILD)/tests/quant/test_files: TEST_LIBS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc
