//! The answer that gives a plugin nothing, whatever its type.

use wasmtime::component::{Type, Val};

use super::{Store, handle};

/// How files, sockets, HTTP and streams each say no.
const REFUSALS: [&str; 4] = ["access", "access-denied", "HTTP-request-denied", "closed"];

/// An error if the type has room for one, and otherwise its emptiest value.
pub fn of(ty: &Type, store: &mut Store) -> wasmtime::Result<Val> {
    let mut boxed = |ty: Option<Type>| ty.map(|ty| of(&ty, store).map(Box::new)).transpose();
    let rank = |case: &str| !REFUSALS.contains(&case);
    Ok(match ty {
        Type::Result(result) => Val::Result(Err(boxed(result.err())?)),
        Type::Variant(variant)
            if let Some(case) = variant.cases().min_by_key(|it| rank(it.name)) =>
        {
            Val::Variant(case.name.to_owned(), boxed(case.ty)?)
        }
        Type::Enum(cases) if let Some(case) = cases.names().min_by_key(|it| rank(it)) => {
            Val::Enum(case.to_owned())
        }
        Type::Record(record) => Val::Record(
            (record.fields())
                .map(|field| Ok((field.name.to_owned(), of(&field.ty, store)?)))
                .collect::<wasmtime::Result<_>>()?,
        ),
        Type::Tuple(tuple) => {
            Val::Tuple(tuple.types().map(|ty| of(&ty, store)).collect::<Result<_, _>>()?)
        }
        Type::Own(_) => handle(store, 0)?,
        Type::Option(_) => Val::Option(None),
        Type::List(_) => Val::List(Vec::new()),
        Type::Flags(_) => Val::Flags(Vec::new()),
        Type::String => Val::String(String::new()),
        Type::Bool => Val::Bool(false),
        Type::U8 => Val::U8(0),
        Type::U16 => Val::U16(0),
        Type::U32 => Val::U32(0),
        Type::U64 => Val::U64(0),
        Type::S32 => Val::S32(0),
        _ => wasmtime::bail!("it called a function that WASI 0.2 does not have"),
    })
}
