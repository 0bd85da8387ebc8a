lib_LTLIBRARIES = libseries.la
libseries_la_SOURCES = series.c series.h

bin_PROGRAMS = program
program_SOURCES = main.c
program_LDADD = libseries.la
