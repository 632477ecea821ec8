//! SQLite under the tests. All that they know of the stored tables is in this module.

mod audit;
mod header;
mod planting;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
};

use worker_mailbox::*;

use self::header::bytes;
pub use self::planting::overflowing_headers;

/// SQLite that notes the statements it is given, and can fail one.
pub struct Disk {
    pub native: NativeSql,
    pub calls: Cell<u64>,
    pub failing_call: Cell<Option<u64>>,
    /// It reports its rows, as a host's storage does.
    pub is_metered: Cell<bool>,
    /// The keys from before an adoption that are left.
    pub old_keys: Cell<u64>,
    /// How many of those each call has deleted.
    pub deleted_keys: RefCell<Vec<u64>>,
    statements: RefCell<BTreeSet<&'static str>>,
}

impl Sql for Disk {
    fn run(&self, statement: &'static str, params: &[Param<'_>]) -> Result<Vec<Vec<Value>>> {
        self.statements.borrow_mut().insert(statement);
        self.count_call().and_then(|()| self.native.run(statement, params))
    }

    fn run_text(&self, text: &str, params: &[Param<'_>]) -> Result<Table> {
        self.count_call().and_then(|()| self.native.run_text(text, params))
    }

    fn transaction(&self, body: &mut dyn FnMut() -> bool) -> Result<()> {
        self.count_call().and_then(|()| self.native.transaction(body))
    }

    fn take_rows(&self) -> (u64, u64) {
        if self.is_metered.get() { self.native.take_rows() } else { (0, 0) }
    }

    fn delete_keys(&self, limit: u64) -> Result<u64> {
        let count = limit.min(self.old_keys.get());
        self.old_keys.update(|left| left - count);
        self.deleted_keys.borrow_mut().push(count);
        Ok(count)
    }
}

thread_local! {
    static STEPS: Cell<u64> = const { Cell::new(0) };
}

/// SQLite whose work [`count_steps`] counts.
pub fn counting_sql() -> NativeSql {
    let mut connection = rusqlite::Connection::open_in_memory().unwrap();
    let count_step = || {
        STEPS.set(STEPS.get() + 1);
        false
    };
    connection.progress_handler(1, Some(count_step)).unwrap();
    NativeSql::new(connection).unwrap()
}

/// The instructions that SQLite runs for `work`. Every row that it looks at takes some.
pub fn count_steps(work: impl FnOnce()) -> u64 {
    let before = STEPS.get();
    work();
    assert!(STEPS.get() > before, "nothing was counted");
    STEPS.get() - before
}

/// What holds for any format.
impl Disk {
    pub fn new(native: NativeSql) -> Self {
        Self {
            native,
            calls: 0.into(),
            failing_call: None.into(),
            is_metered: false.into(),
            old_keys: 0.into(),
            deleted_keys: RefCell::default(),
            statements: RefCell::default(),
        }
    }

    /// For the user's own tables.
    pub fn sql(&self, text: &str) -> Vec<Vec<Value>> {
        self.native.run_text(text, &[]).unwrap().rows
    }

    pub fn count(&self, rows: &str) -> usize {
        self.sql(&format!("SELECT 1 FROM {rows}")).len()
    }

    pub fn has_tables(&self) -> bool {
        !self.native.run("SELECT 1 FROM sqlite_master", &[]).unwrap().is_empty()
    }

    /// The names of all tables, indexes and views.
    pub fn schema(&self) -> Vec<Value> {
        self.sql("SELECT name FROM sqlite_master").concat()
    }

    pub fn rows_written(&self) -> u64 {
        self.native.connection().total_changes()
    }

    /// The size of the database in bytes.
    pub fn size(&self) -> u64 {
        self.number("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").unwrap()
    }

    /// Fails the statement that is so many from now, counted from 1.
    pub fn fail_in(&self, calls: u64) {
        self.failing_call.set(Some(self.calls.get() + calls));
    }

    pub fn snapshot(&self) {
        self.sql("SAVEPOINT snapshot");
    }

    /// Goes back to the latest snapshot, and uses it up.
    pub fn restore(&self) {
        self.sql("ROLLBACK TO snapshot; RELEASE snapshot");
    }

    fn has_table(&self, name: &str) -> bool {
        !self.native.run("SELECT 1 FROM sqlite_master WHERE name = ?", &[Param::Text(name)]).unwrap().is_empty()
    }

    /// A table that has not been created yet has no rows.
    fn select(&self, columns: &str, table: &str, rest: &str) -> Vec<Vec<Value>> {
        if self.has_table(table) { self.sql(&format!("SELECT {columns} FROM {table} {rest}")) } else { Vec::new() }
    }

    fn number(&self, query: &str) -> Option<u64> {
        whole(&self.sql(query)[0][0])
    }

    fn count_call(&self) -> Result<()> {
        self.calls.update(|calls| calls + 1);
        if self.failing_call.get() == Some(self.calls.get()) { Err(Error::storage("disk failure")) } else { Ok(()) }
    }
}

/// Reading the tables.
impl Disk {
    /// Every stored row.
    pub fn dump(&self) -> Vec<Vec<Vec<Value>>> {
        TABLES.iter().map(|table| self.select("*", table.name, "")).collect()
    }

    pub fn ids(&self) -> usize {
        self.select("1", "_actor_ids", "").len()
    }

    /// The senders that are remembered, in the header or in their table.
    pub fn senders(&self) -> usize {
        let in_header = self.header_list("senders").into_iter().map(|sender| header::text(&sender["name"]));
        let in_table = self.select("sender", "_actor_senders", "").concat();
        BTreeSet::from_iter(in_header.chain(in_table.iter().map(text))).len()
    }

    /// The rows of the tables that take what the header has no room for: messages, blobs, claims and senders.
    pub fn spilled(&self) -> [usize; 4] {
        ["_actor_messages", "_actor_blobs", "_actor_claims", "_actor_senders"]
            .map(|table| self.select("1", table, "").len())
    }

    pub fn residents(&self) -> usize {
        self.header_list("resident").len()
    }

    /// The format that released code would find.
    pub fn format(&self) -> u64 {
        self.number("SELECT max(format) FROM _actor_head").unwrap()
    }

    /// The messages that have a turn, which in the table takes an entry of the index.
    pub fn turns(&self) -> usize {
        self.messages().iter().filter(|message| message.track.is_some()).count()
    }

    pub fn holds_a_state(&self) -> bool {
        self.count("_actor_head WHERE length(state) > 0") > 0
    }

    pub fn state_shares_its_row_with_a_header(&self) -> bool {
        self.count("_actor_head WHERE slot = 0 AND header IS NOT NULL") == 1
    }

    /// The encoded record of each message.
    pub fn records(&self) -> Vec<Vec<u8>> {
        let residents = self.header_list("resident").into_iter().map(|row| bytes(&row["record"]));
        residents.chain(self.blobs(RECORD)).collect()
    }

    pub fn has_looked_for_expired_ids(&self) -> bool {
        self.statements.borrow().iter().any(|statement| {
            statement.starts_with("DELETE FROM _actor_ids") || statement.contains("FROM _actor_ids WHERE id >")
        })
    }

    /// Each statement so far on a table that grows, with the steps of its plan.
    pub fn plans(&self) -> Vec<(&'static str, Vec<String>)> {
        let plan = |statement| {
            let mut plan = self.native.connection().prepare(&format!("EXPLAIN QUERY PLAN {statement}")).unwrap();
            plan.raw_query().mapped(|step| step.get(3)).map(Result::unwrap).collect()
        };
        let statements = self.statements.borrow();
        let on_rows = statements.iter().filter(|text| !text.contains("_actor_head") && !text.starts_with("CREATE"));
        on_rows.map(|text| (*text, plan(text))).collect()
    }
}

fn whole(value: &Value) -> Option<u64> {
    if let Value::Number(number) = value { Some(*number as u64) } else { None }
}

fn text(value: &Value) -> String {
    if let Value::Text(text) = value { text.clone() } else { panic!("{value:?} is no text") }
}

struct StoredTable {
    name: &'static str,
    key: &'static str,
    columns: &'static str,
}

const TABLES: [StoredTable; 6] = [
    StoredTable { name: "_actor_head", key: "slot", columns: "format header state" },
    StoredTable { name: "_actor_messages", key: "seq", columns: "lane name key due seq track ready record payload" },
    StoredTable { name: "_actor_ids", key: "id", columns: "occurrence digest finished receipt ended" },
    StoredTable { name: "_actor_senders", key: "sender", columns: "marks seen" },
    StoredTable { name: "_actor_blobs", key: "seq", columns: "value" },
    StoredTable { name: "_actor_claims", key: "seq", columns: "claim" },
];

#[derive(Clone, Copy)]
pub struct Column(&'static StoredTable, &'static str);

/// The columns that hold an encoded value.
pub const HEADER: Column = Column(&TABLES[0], "header");
pub const RECORD: Column = Column(&TABLES[1], "record");
pub const PAYLOAD: Column = Column(&TABLES[1], "payload");
pub const RECEIPT: Column = Column(&TABLES[2], "receipt");
pub const MARKS: Column = Column(&TABLES[3], "marks");
pub const SEEN: Column = Column(&TABLES[3], "seen");
pub const BLOB: Column = Column(&TABLES[4], "value");
pub const CLAIM: Column = Column(&TABLES[5], "claim");

pub fn all_columns() -> impl Iterator<Item = Column> {
    TABLES.iter().flat_map(|table| table.columns.split(' ').map(move |column| Column(table, column)))
}
