//! The library functions that work on wide pointers.

use pgas_abi::{Entry, Technique};

use super::{fortified, library_name};
use crate::ir::{Builder, Opcode, Place, Predicate, Value};
use crate::passes::Unit;
use crate::passes::casts::widen;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Routine {
    Memcpy,
    Mempcpy,
    Memmove,
    Memset,
    Memchr,
    Memcmp,
    Strlen,
    Strcmp,
    Strncmp,
    Strcpy,
    Fread,
    Fwrite,
}

/// Each with its parameters: a pointer, an `int` or a `size_t`. The fortified form `__name_chk` has one more
/// `size_t`, the room in the destination.
const ROUTINES: &[(&str, &str, Routine)] = &[
    ("memcpy", "pps", Routine::Memcpy),
    ("mempcpy", "pps", Routine::Mempcpy),
    ("memmove", "pps", Routine::Memmove),
    ("memset", "pis", Routine::Memset),
    ("memchr", "pis", Routine::Memchr),
    ("memcmp", "pps", Routine::Memcmp),
    ("bcmp", "pps", Routine::Memcmp),
    ("strlen", "p", Routine::Strlen),
    ("strcmp", "pp", Routine::Strcmp),
    ("strncmp", "pps", Routine::Strncmp),
    ("strcpy", "pp", Routine::Strcpy),
    ("fread", "pssp", Routine::Fread),
    ("fwrite", "pssp", Routine::Fwrite),
];

#[derive(Clone, Copy)]
pub struct StandIn {
    routine: Routine,
    is_fortified: bool,
}

fn look_up(call: Value<'_>) -> Option<StandIn> {
    let name = library_name(call)?;
    let checked = fortified(name);
    let &(_, parameters, routine) = ROUTINES.iter().find(|row| row.0 == checked.unwrap_or(name))?;
    let letter = |argument: Value<'_>| match argument.ty().bits() {
        Some(32) => 'i',
        Some(64) => 's',
        _ if argument.is_wide() || argument.ty().address_space() == Some(0) => 'p',
        _ => '?',
    };
    let expected = parameters.chars().chain(checked.map(|_| 's'));
    let fits = call.arguments().into_iter().map(letter).eq(expected);
    fits.then_some(StandIn { routine, is_fortified: checked.is_some() })
}

pub fn has_one(call: Value<'_>) -> bool {
    look_up(call).is_some()
}

/// `None` if the function has no stand-in, and an error if this call cannot use it.
pub fn plan(call: Value<'_>) -> Option<Result<StandIn, String>> {
    let stand_in = look_up(call)?;
    if matches!(stand_in.routine, Routine::Fread | Routine::Fwrite) && call.operand(3).is_wide() {
        return None;
    }
    let is_wide_at_heart = call.ty().is_pointer() && call.operand(0).is_wide();
    if is_wide_at_heart && !call.users().into_iter().all(takes_either_kind) {
        let name = library_name(call)?;
        return Some(Err(format!(
            "`{name}` gives a wide pointer here, but its type is plain; cast it at once, as in \
             `(char pgas_global *){name}(...)`"
        )));
    }
    Some(Ok(stand_in))
}

/// Whether a user of a plain pointer can be given a wide one.
fn takes_either_kind(user: Value<'_>) -> bool {
    user.is(Opcode::AddrSpaceCast) && user.is_wide()
        || user.is(Opcode::PtrToInt)
        || user.is(Opcode::ICmp) && user.operands().any(Value::is_null)
}

pub fn apply<'c>(unit: &mut Unit<'_, 'c>, call: Value<'c>, stand_in: StandIn) {
    let site = unit.site(call, Technique::Bulk as u32);
    let result = emit(unit, call, stand_in, site);
    hand_over(call, result);
    Builder::before(unit.module, call).erase_call(call);
}

/// Does the routine's work before the call, and gives its result.
fn emit<'c>(unit: &Unit<'_, 'c>, call: Value<'c>, stand_in: StandIn, site: Value<'c>) -> Value<'c> {
    let build = Builder::before(unit.module, call);
    let arguments = call.arguments();
    let wide = |index: usize| widen(unit, &build, arguments[index]);
    let endless = build.word(u64::MAX);
    let length = |string: usize| unit.call(&build, Entry::Find, &[wide(string), build.int(0), endless, site]);
    let compare = |bytes, strings: bool| {
        unit.call(&build, Entry::Compare, &[wide(0), wide(1), bytes, build.int(strings.into()), site])
    };
    let stream = |entry| unit.call(&build, entry, &[wide(0), arguments[1], arguments[2], arguments[3], site]);
    let write = |intrinsic: &str, source: Value<'c>, bytes: Value<'c>| {
        if stand_in.is_fortified {
            check_room(&build, call, bytes, arguments[arguments.len() - 1]);
        }
        let operands = [arguments[0], source, bytes, unit.module.int(1).zero()];
        // The type of a fill's byte is no part of the intrinsic's name.
        let types = operands[..3].iter().map(|operand| operand.ty());
        let overloads: Vec<_> = types.filter(|ty| ty.bits() != Some(8)).collect();
        build.intrinsic(intrinsic, &overloads, &operands);
        arguments[0]
    };
    let advance = |pointer, bytes| build.element(unit.module.int(8), pointer, bytes);
    match stand_in.routine {
        Routine::Memcpy => write("llvm.memcpy", arguments[1], arguments[2]),
        Routine::Mempcpy => advance(write("llvm.memcpy", arguments[1], arguments[2]), arguments[2]),
        Routine::Memmove => write("llvm.memmove", arguments[1], arguments[2]),
        Routine::Memset => write("llvm.memset", build.resize(arguments[1], 8, false), arguments[2]),
        Routine::Strcpy => write("llvm.memcpy", arguments[1], build.add(length(1), build.word(1))),
        Routine::Memchr => {
            let index = unit.call(&build, Entry::Find, &[arguments[0], arguments[1], arguments[2], site]);
            let is_absent = build.is_zero(build.sub(index, arguments[2]));
            build.select(is_absent, arguments[0].ty().zero(), advance(arguments[0], index))
        }
        Routine::Memcmp => compare(arguments[2], false),
        Routine::Strlen => length(0),
        Routine::Strcmp => compare(endless, true),
        Routine::Strncmp => compare(arguments[2], true),
        Routine::Fread => stream(Entry::ReadStream),
        Routine::Fwrite => stream(Entry::WriteStream),
    }
}

/// Gives the call's users the result. If that is wide and the call plain, each [`takes_either_kind`].
fn hand_over<'c>(call: Value<'c>, result: Value<'c>) {
    if result.ty() == call.ty() {
        return call.replace_uses_with(result);
    }
    for user in call.users() {
        if user.is(Opcode::AddrSpaceCast) {
            user.replace_with(result);
            continue;
        }
        for (index, operand) in user.operands().enumerate() {
            user.set_operand(index, if operand == call { result } else { result.ty().zero() });
        }
    }
}

/// Stops the program as libc would if the bytes do not fit. The builder stands before `call`, and stays there.
fn check_room<'c>(build: &Builder<'_, 'c>, call: Value<'c>, bytes: Value<'c>, room: Value<'c>) {
    let module = build.module;
    let fail = module
        .function("__chk_fail")
        .unwrap_or_else(|| module.add_function(b"__chk_fail", module.void().function(&[])));
    let rest = call.parent();
    let head = Builder::cut_before(module, call);
    let overflow = rest.new_before();
    head.branch(head.compare(Predicate::ULE, bytes, room), rest, overflow);
    head.enter(overflow);
    head.call(fail, &[]).add_attribute(Place::Function, "noreturn", 0);
    head.jump(rest);
}
