//! The history as of one commit, for a backup.
//!
//! A copy of a file that is being written would be torn, and holding commits off would hold up
//! alerts. So a gateway sends the rows of one read transaction, and the command builds a new file.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use redb::backends::FileBackend;
use redb::{
    Database, Key, ReadOnlyDatabase, ReadTransaction, ReadableTable, StorageError, TableDefinition,
    TableError, TableHandle, Value,
};

use super::{Fault, HistoryError, Queries, database};

/// The bytes of rows in one commit of the copy, which bounds the memory that it takes.
const COMMIT_SIZE: usize = if cfg!(test) { 64 << 10 } else { 16 << 20 };
const CACHE_SIZE: usize = 8 << 20;

type Bytes = &'static [u8];
type Str = &'static str;

/// The types of key and value that tables have, since redb opens none without them.
const SHAPES: [Shape; 10] = [
    Shape::of::<(), Bytes>(),
    Shape::of::<u64, Bytes>(),
    Shape::of::<u64, ()>(),
    Shape::of::<u128, Bytes>(),
    Shape::of::<Str, u128>(),
    Shape::of::<Str, (i64, u64)>(),
    Shape::of::<(i64, u64), Bytes>(),
    Shape::of::<(i64, u128), Bytes>(),
    Shape::of::<(u64, (i64, u64)), ()>(),
    Shape::of::<(Str, Str, Bytes), Bytes>(),
];

struct Shape {
    name: fn() -> String,
    /// Sends a table, and says whether it was of this shape.
    send: fn(&ReadTransaction, &str, &mut dyn Write) -> Result<bool, Fault>,
    /// Stores rows in one commit, and says whether the table has more.
    store: fn(&Database, &str, &mut Rows) -> Result<bool, Fault>,
}

impl Shape {
    const fn of<K: Key + 'static, V: Value + 'static>() -> Self {
        Self { name: shape_name::<K, V>, send: send_table::<K, V>, store: store_rows::<K, V> }
    }
}

/// A frame is one of these and two strings of bytes, each after its length.
mod tag {
    /// The commit is chosen.
    pub const BEGIN: u8 = b'(';
    /// A table's name and shape.
    pub const TABLE: u8 = b'[';
    /// A key and its value.
    pub const ROW: u8 = b'=';
    pub const TABLE_END: u8 = b']';
    pub const END: u8 = b')';
    /// Why there is no more.
    pub const FAILURE: u8 = b'!';
}

/// Writes all rows of the last commit, or as many as it can and then why it stopped.
pub fn send(queries: &Queries, out: &mut dyn Write) -> io::Result<()> {
    let sent = queries.read(|transaction| {
        write_frame(out, tag::BEGIN, &[], &[]).and_then(|()| out.flush()).map_err(fault)?;
        for table in transaction.list_tables()? {
            let mut tries = SHAPES.iter().map(|shape| (shape.send)(transaction, table.name(), out));
            let unknown = || fault(io::Error::other(format!("{} cannot be copied", table.name())));
            tries.find(|sent| !matches!(sent, Ok(false))).ok_or_else(unknown)??;
        }
        Ok(())
    });
    match sent {
        Ok(()) => write_frame(out, tag::END, &[], &[])?,
        Err(error) => write_frame(out, tag::FAILURE, error.to_string().as_bytes(), &[])?,
    }
    out.flush()
}

/// A history that stays as it is until it has been copied.
pub struct Frozen(Source);

enum Source {
    Sent(Rows),
    /// No gateway can open the file while it is open here.
    Stopped {
        file: File,
        _lock: ReadOnlyDatabase,
    },
}

impl Frozen {
    /// The one that a gateway has begun to [`send`].
    pub fn sent(stream: impl Read + 'static) -> io::Result<Self> {
        let mut rows = Rows { stream: Box::new(stream), parts: Default::default() };
        rows.next().map(|_begin| Self(Source::Sent(rows)))
    }

    /// That of a data folder which no gateway has open.
    pub fn stopped(folder: &Path) -> Result<Self, HistoryError> {
        let path = database::path(folder);
        let lock = database::open_to_read(&path).map_err(|fault| fault.at(&path))?;
        let file = File::open(&path).map_err(|error| fault(error).at(&path))?;
        Ok(Self(Source::Stopped { file, _lock: lock }))
    }

    /// Makes an empty file into a history that is whole and closed.
    pub fn copy_to(self, mut copy: &File) -> io::Result<()> {
        match self.0 {
            Source::Sent(mut rows) => build(&mut rows, copy.try_clone()?).map_err(io::Error::other),
            Source::Stopped { mut file, _lock } => io::copy(&mut file, &mut copy).map(drop),
        }
    }
}

fn send_table<K: Key + 'static, V: Value + 'static>(
    transaction: &ReadTransaction,
    name: &str,
    out: &mut dyn Write,
) -> Result<bool, Fault> {
    let table = match transaction.open_table(TableDefinition::<K, V>::new(name)) {
        Err(TableError::TableTypeMismatch { .. }) => return Ok(false),
        table => table?,
    };
    let mut write =
        |tag, one: &[u8], other: &[u8]| write_frame(out, tag, one, other).map_err(fault);
    write(tag::TABLE, name.as_bytes(), shape_name::<K, V>().as_bytes())?;
    for row in table.iter()? {
        let (key, value) = row?;
        write(tag::ROW, K::as_bytes(&key.value()).as_ref(), V::as_bytes(&value.value()).as_ref())?;
    }
    write(tag::TABLE_END, &[], &[]).map(|()| true)
}

fn build(rows: &mut Rows, file: File) -> Result<(), Fault> {
    let backend = FileBackend::new(file);
    let copy = Database::builder().set_cache_size(CACHE_SIZE).create_with_backend(backend)?;
    while rows.next().map_err(fault)? == tag::TABLE {
        let [name, shape] =
            rows.parts.each_ref().map(|it| String::from_utf8_lossy(it).into_owned());
        let shape = SHAPES.iter().find(|known| (known.name)() == shape);
        let shape = shape.ok_or_else(|| fault(other_release()))?;
        while (shape.store)(&copy, &name, rows)? {}
    }
    Ok(copy.close()?)
}

fn store_rows<K: Key + 'static, V: Value + 'static>(
    copy: &Database,
    name: &str,
    rows: &mut Rows,
) -> Result<bool, Fault> {
    let transaction = copy.begin_write()?;
    let mut table = transaction.open_table(TableDefinition::<K, V>::new(name))?;
    let mut size = 0;
    while size < COMMIT_SIZE && rows.next().map_err(fault)? == tag::ROW {
        let [key, value] = &rows.parts;
        table.insert(K::from_bytes(key), V::from_bytes(value))?;
        size += key.len() + value.len();
    }
    drop(table);
    transaction.commit()?;
    Ok(size >= COMMIT_SIZE)
}

fn shape_name<K: Value, V: Value>() -> String {
    format!("{} {}", K::type_name().name(), V::type_name().name())
}

fn write_frame(out: &mut dyn Write, tag: u8, one: &[u8], other: &[u8]) -> io::Result<()> {
    out.write_all(&[tag])?;
    [one, other].into_iter().try_for_each(|part| {
        out.write_all(&(part.len() as u32).to_le_bytes())?;
        out.write_all(part)
    })
}

/// The frames that a gateway sends.
struct Rows {
    stream: Box<dyn Read>,
    /// Those of the frame that was read last.
    parts: [Vec<u8>; 2],
}

impl Rows {
    /// Reads a frame, and gives its tag.
    fn next(&mut self) -> io::Result<u8> {
        match self.read() {
            Ok(tag::FAILURE) => Err(io::Error::other(String::from_utf8_lossy(&self.parts[0]))),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Err(io::Error::new(error.kind(), "the gateway stopped meanwhile; try again"))
            }
            read => read,
        }
    }

    fn read(&mut self) -> io::Result<u8> {
        use tag::{BEGIN, END, FAILURE, ROW, TABLE, TABLE_END};

        let (mut tag, mut len) = ([0], [0; 4]);
        self.stream.read_exact(&mut tag)?;
        if ![BEGIN, TABLE, ROW, TABLE_END, END, FAILURE].contains(&tag[0]) {
            return Err(other_release());
        }
        for part in &mut self.parts {
            self.stream.read_exact(&mut len)?;
            part.resize(u32::from_le_bytes(len) as usize, 0);
            self.stream.read_exact(part)?;
        }
        Ok(tag[0])
    }
}

fn other_release() -> io::Error {
    io::Error::other("the gateway is of another release than this command")
}

fn fault(error: io::Error) -> Fault {
    StorageError::Io(error).into()
}
