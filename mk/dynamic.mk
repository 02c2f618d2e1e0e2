# Identification against least-squares ARX, on measured records and simulated plants.
#   make bench-dynamic          all of them, and how the time to fit grows; RECORDS= names a few
#   make check-identification   the quick ones must reach their goals

CHECKS += check-identification
SYSID ?= ../shared/data/sysid

$(BUILD)/tests/bench/dynamic: %: %.o $(BUILD)/tests/support/plants.o $(LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -pthread -lm -o $@

$(BUILD)/tests/fit/test_dynamic_memory: TEST_LIBS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc

.PHONY: bench-dynamic check-identification
check-identification: RECORDS = cascaded_tanks heat_exchanger hair_dryer ball_beam gas_furnace \
                                coupled_tanks
bench-dynamic check-identification: $(BUILD)/tests/bench/dynamic
	@$< $(SYSID) $(RECORDS)
