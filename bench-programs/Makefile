# make CC=pgas-cc              every kernel and application, as build/NAME
# make CC=clang-22 PLAIN=1     the same with no wide pointers, against tests/native
# make mpi shmem               the hand-written peers, as build/mpi/NAME, build/mpi/tuned/NAME and build/shmem/NAME
# Give each compiler and each set of flags its own BUILD folder.

BUILD ?= build
CFLAGS ?= -O2 -flto
MPICC ?= mpicc
OSHCC ?= oshcc
override CPPFLAGS += -I.
override LDLIBS += -lm

ifdef PLAIN
override CPPFLAGS += -I../tests/native
RUNTIME := $(BUILD)/pgas.o
endif

HEADERS := $(wildcard *.h */*.h applications/*/*.h)
KERNELS := $(patsubst kernels/%.c,$(BUILD)/%,$(wildcard kernels/*.c))
APPLICATIONS := $(patsubst applications/%/main.c,$(BUILD)/%,$(wildcard applications/*/main.c))
objects_of = $(patsubst %.c,$(BUILD)/%.o,$(wildcard applications/$1/*.c))

.PHONY: all mpi shmem clean
all: $(KERNELS) $(APPLICATIONS)
mpi: $(foreach peer,$(patsubst mpi/%.c,%,$(wildcard mpi/*.c)),$(BUILD)/mpi/$(peer) $(BUILD)/mpi/tuned/$(peer))
shmem: $(patsubst %.c,$(BUILD)/%,$(wildcard shmem/*.c))
clean:
	$(RM) -r $(BUILD)

$(BUILD)/%.o: %.c $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

$(BUILD)/pgas.o: ../tests/native/pgas.c ../tests/native/pgas.h
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c $< -o $@

$(KERNELS): $(BUILD)/%: $(BUILD)/kernels/%.o $(RUNTIME)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/mpi/%: mpi/%.c $(HEADERS)
	@mkdir -p $(@D)
	$(MPICC) $(CPPFLAGS) $(CFLAGS) $< $(LDLIBS) -o $@

$(BUILD)/shmem/%: shmem/%.c $(HEADERS)
	@mkdir -p $(@D)
	$(OSHCC) $(CPPFLAGS) $(CFLAGS) $< $(LDLIBS) -o $@

.SECONDEXPANSION:
# A tuned peer has a source of its own if it takes another approach.
$(BUILD)/mpi/tuned/%: $$(firstword $$(wildcard mpi/tuned/$$*.c) mpi/$$*.c) $(HEADERS)
	@mkdir -p $(@D)
	$(MPICC) $(CPPFLAGS) -DTUNED $(CFLAGS) $< $(LDLIBS) -o $@

$(APPLICATIONS): $(BUILD)/%: $$(call objects_of,$$*) $(RUNTIME)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@
