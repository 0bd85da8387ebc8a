CFLAGS = -O2 -Wall -Wextra -Werror -MD

program: main.o libseries.a
	$(CC) -o $@ $^

libseries.a: series.o
	$(AR) rcs $@ $^

-include *.d
