#include "lauxlib.h"
#include "lualib.h"

int main(void) {
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    return luaL_dostring(lua, "local t = {} for i = 1, 100 do t[i] = i * 37 % 101 end table.sort(t) "
                              "print(table.concat(t, ',', 98), ('%.3f'):format(math.sqrt(2)), (pcall(error)))");
}
