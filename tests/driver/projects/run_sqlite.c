#include <stdio.h>

#include "sqlite3.h"

static int print(void *unused, int count, char **values, char **names) { return puts(values[0]) < 0; }

int main(void) {
    sqlite3 *database;
    if (sqlite3_open(":memory:", &database) != SQLITE_OK) return 1;
    return sqlite3_exec(database,
                        "create table t(n primary key);"
                        "with recursive c(n) as (select 1 union all select n + 1 from c where n < 1000)"
                        "insert into t select n from c;"
                        "select sum(n) from t where n % 2 = 0",
                        print, NULL, NULL);
}
