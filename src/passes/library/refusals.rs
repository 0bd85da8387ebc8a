//! The calls that would dereference a wide pointer as if it were plain.

use super::format::{Conversion, conversions, literal};
use super::{fortified, library_name};
use crate::analysis::access::Access;
use crate::ir::{Opcode, Place, Value};
use crate::passes::casts::is_wide_cast;

/// The functions that clang 22 has built in, by `__has_builtin`, and that take a pointer. Fortified forms, and
/// those of the mathematical functions for other types, are found through these.
#[rustfmt::skip]
const BUILT_IN: &[&str] = &[
    "__sigsetjmp", "_longjmp", "_setjmp", "bcmp", "bcopy", "bzero", "fopen", "fread", "free", "fwrite",
    "getcontext", "index", "longjmp", "memccpy", "memchr", "memcmp", "memcpy", "memmove", "mempcpy", "memset",
    "pthread_create", "realloc", "rindex", "setjmp", "siglongjmp", "sigsetjmp", "stpcpy", "stpncpy", "strcasecmp",
    "strcat", "strchr", "strcmp", "strcpy", "strcspn", "strdup", "strlcat", "strlcpy", "strlen", "strncasecmp",
    "strncat", "strncmp", "strncpy", "strndup", "strpbrk", "strrchr", "strspn", "strstr", "strtod", "strtof",
    "strtok", "strtol", "strtold", "strtoll", "strtoul", "strtoull", "strxfrm", "vfprintf", "vfscanf", "vprintf",
    "vscanf", "vsnprintf", "vsprintf", "vsscanf", "wcschr", "wcscmp", "wcslen", "wcsncmp", "wmemchr", "wmemcmp",
    "wmemcpy", "wmemmove",
];
const MATHEMATICAL: &[&str] = &["frexp", "modf", "nan", "remquo", "sincos"];

/// The last fixed parameter of each is a `printf` format.
#[rustfmt::skip]
const PRINTERS: &[&str] = &[
    "asprintf", "dprintf", "err", "error", "error_at_line", "errx", "fprintf", "fwprintf", "obstack_printf",
    "printf", "snprintf", "sprintf", "swprintf", "syslog", "warn", "warnx", "wprintf",
];

/// These dereference any pointer among their variable arguments.
#[rustfmt::skip]
const VARIADIC: &[&str] = &[
    "execl", "execle", "execlp", "fcntl", "fcntl64", "fscanf", "fwscanf", "ioctl", "mq_open", "mremap", "prctl",
    "ptrace", "scanf", "semctl", "sscanf", "swscanf", "syscall", "wscanf",
];

const COPY_FIRST: &str = "copy the data to or from a local buffer with `memcpy`";

/// The name that the programmer wrote, for one that a header has redirected.
fn as_written(symbol: &str) -> &str {
    fortified(symbol)
        .or(symbol.strip_prefix("__isoc99_"))
        .or(symbol.strip_prefix("__isoc23_"))
        .unwrap_or(symbol)
}

/// Why the call cannot be left as it is.
pub fn of_call(call: Value<'_>) -> Option<String> {
    let arguments = call.arguments();
    if library_name(call).is_some_and(|name| name.starts_with("__atomic_"))
        && arguments.iter().any(|&argument| argument.is_wide() || is_wide_cast(argument))
    {
        return Some(
            "an atomic object behind a wide pointer must have 1, 2, 4 or 8 bytes, aligned to its size; use a lock"
                .into(),
        );
    }
    let first_wide = arguments.iter().position(|argument| argument.ty().holds_wide())?;
    if call.called_value().is_inline_asm() {
        return of_assembly(call);
    }
    if call.calls("__kmpc_fork_call") || call.calls("__kmpc_fork_teams") {
        return of_parallel_region(&arguments);
    }
    let fixed = call.callee()?.parameters().len();
    let Some(name) = library_name(call).map(as_written) else { return of_own_printer(call, fixed) };
    let is_mathematical = |stem: &&str| matches!(name.strip_prefix(stem), Some("" | "f" | "l" | "f128"));
    // A program may have a function of its own called `error` or `warn`.
    let is_variadic = call.callee()?.is_variadic();
    let is_printer = is_variadic && PRINTERS.contains(&name);
    if is_printer && first_wide >= fixed {
        return of_printer(call, name, fixed).unwrap_or_else(|| {
            Some(format!(
                "`{name}` has a wide pointer among its arguments, so its format must be a string literal; \
                 or cast the pointer to `uintptr_t`"
            ))
        });
    }
    let advice = match name {
        "free" => "use `pgas_free` or `pgas_all_free`",
        "realloc" => "use `pgas_alloc`, `memcpy` and `pgas_free`",
        "pthread_create" => "pass the address of a variable that holds it",
        _ if BUILT_IN.contains(&name) || MATHEMATICAL.iter().any(is_mathematical) => COPY_FIRST,
        "printf" | "fprintf" | "sprintf" | "snprintf" => COPY_FIRST,
        _ if is_variadic && VARIADIC.contains(&name) => COPY_FIRST,
        _ => return None,
    };
    Some(format!("`{name}` cannot take a wide pointer; {advice}"))
}

/// The outer `None` means that the format is not known.
fn of_printer(call: Value<'_>, name: &str, fixed: usize) -> Option<Option<String>> {
    let arguments = call.arguments();
    let format = literal(*arguments.get(fixed.checked_sub(1)?)?)?;
    let is_wide =
        |conversion: &Conversion| arguments.get(fixed + conversion.argument).is_some_and(|at| at.is_wide());
    let found = conversions(&format).into_iter().filter(is_wide).find(|conversion| conversion.dereferences());
    Some(found.map(|Conversion { letter, .. }| {
        format!("`%{letter}` in `{name}` cannot take a wide pointer; {COPY_FIRST}")
    }))
}

/// A variadic function of the program's that hands its arguments to `vfprintf` or its kin.
fn of_own_printer(call: Value<'_>, fixed: usize) -> Option<String> {
    let callee = call.callee().filter(|callee| callee.is_variadic())?;
    let message = of_printer(call, &callee.as_value().shown_name(), fixed)??;
    let prints = |at: Value<'_>| {
        library_name(at)
            .and_then(|name| as_written(name).strip_prefix('v'))
            .is_some_and(|name| PRINTERS.contains(&name))
    };
    callee.instructions().any(prints).then_some(message)
}

/// An empty statement, which only hides a value from the optimiser, may have a wide pointer in a register.
fn of_assembly(call: Value<'_>) -> Option<String> {
    let in_memory = |(index, operand): (usize, Value<'_>)| {
        operand.is_wide() && call.has_attribute(Place::Parameter(index), "elementtype")
    };
    if call.arguments().into_iter().enumerate().any(in_memory) {
        return Some("an operand of inline assembly cannot be in wide memory; use a local variable".into());
    }
    (!call.called_value().assembly().trim_ascii().is_empty()).then(|| {
        "inline assembly cannot dereference a wide pointer; pass the result of `pgas_local`, or cast it to \
         `uintptr_t` if only its bits are needed"
            .into()
    })
}

/// For a reduction into a wide variable, clang hands its address to a parameter that it declares plain.
fn of_parallel_region(arguments: &[Value<'_>]) -> Option<String> {
    // The body's first two parameters are the thread's numbers.
    let parameters = arguments.get(2)?.as_function()?.parameters();
    let mut pairs = arguments[3..].iter().zip(parameters.get(2..)?);
    pairs.any(|(argument, parameter)| argument.is_wide() && !parameter.is_wide()).then(|| {
        "a clause of this OpenMP directive cannot name a `pgas_global` variable; use a local variable".into()
    })
}

/// clang gives the wide result of `memcpy`, `memmove` or `memset` to a plain pointer without converting it. In
/// the IR that is a round trip through an integer, whose first half has no source line.
pub fn of_copy_result(instruction: Value<'_>) -> Option<String> {
    let bits =
        (instruction.is(Opcode::IntToPtr) && !instruction.is_wide()).then(|| instruction.operand(0))?;
    let is_unwritten = bits.is_instruction() && bits.location().is_none() && instruction.location().is_some();
    let pointer =
        (is_unwritten && bits.is(Opcode::PtrToInt)).then(|| bits.operand(0)).filter(|it| it.is_wide())?;
    // `mempcpy` adds the length.
    let start = pointer.is(Opcode::GetElementPtr).then(|| pointer.operand(0));
    let mut users = [pointer].into_iter().chain(start).flat_map(Value::users);
    users.any(|user| Access::of(user).is_some_and(Access::is_bulk)).then(|| {
        "this copy gives a wide pointer, but its type is plain; cast it at once, as in \
         `(char pgas_global *)memcpy(...)`"
            .into()
    })
}
