AC_INIT([series], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
LT_INIT
AC_CHECK_HEADER([pgas.h], [], [AC_MSG_ERROR([no pgas.h])])
AC_CHECK_FUNC([pgas_barrier], [], [AC_MSG_ERROR([no runtime])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
