//! Planting damage, and what the first release wrote.

use serde::Serialize;
use worker_mailbox::*;

use super::{
    Column, Disk, StoredTable,
    header::{bytes, field, number},
};

/// The stored header's fields, as far as tests set them.
#[derive(Default, Serialize)]
struct Header {
    revision: u64,
    next_seq: u64,
    rows: [u64; 7],
    fronts: [u64; 4],
    bytes: u64,
    address: String,
    incarnation: u64,
    clock: u64,
    parked_since: u64,
    claims: Vec<()>,
    sweeps: Vec<()>,
    reset_seq: u64,
    purged_before: u64,
    migrations: u64,
    life: Lifecycle,
}

/// A header in which one count each is at its maximum.
pub fn overflowing_headers() -> [Value; 5] {
    let headers = [
        Header { revision: u64::MAX, ..Header::default() },
        Header { revision: 9, next_seq: u64::MAX, ..Header::default() },
        Header { revision: 9, bytes: u64::MAX, ..Header::default() },
        Header { revision: 9, rows: [u64::MAX; 7], ..Header::default() },
        Header { revision: 9, fronts: [u64::MAX; 4], ..Header::default() },
    ];
    headers.map(|header| Value::Blob(codec::pack(&header)))
}

/// Planting damage.
impl Disk {
    pub fn values(&self, Column(table, column): Column) -> Vec<Value> {
        self.select(column, table.name, &format!("ORDER BY {}", table.key)).concat()
    }

    pub fn blobs(&self, column: Column) -> Vec<Vec<u8>> {
        let bytes = |value| if let Value::Blob(bytes) = value { bytes } else { panic!("{} is no blob", column.1) };
        self.values(column).into_iter().map(bytes).collect()
    }

    /// Overwrites one of [`Self::values`], unless a constraint forbids it.
    pub fn plant(&self, Column(StoredTable { name, key, .. }, column): Column, row: usize, value: &Value) {
        let row = format!("(SELECT {key} FROM {name} ORDER BY 1 LIMIT 1 OFFSET {row})");
        let update = format!("UPDATE OR IGNORE {name} SET {column} = ? WHERE {key} = {row}");
        self.native.run_text(&update, &[value.into()]).unwrap();
    }

    /// Overwrites the header that was last written without a state.
    pub fn plant_header(&self, value: &Value) {
        self.native.run_text("UPDATE _actor_head SET header = ? WHERE slot = 1", &[value.into()]).unwrap();
    }

    /// Makes a new actor's header claim so many dead letters and bytes.
    pub fn plant_usage(&self, dead: u64, bytes: u64) {
        let header = Header { revision: 9, rows: [0, 0, 0, 0, 0, 0, dead], bytes, ..Header::default() };
        self.plant_header(&Value::Blob(codec::pack(&header)));
    }

    pub fn remove_headers(&self) {
        self.sql("DELETE FROM _actor_head");
    }

    pub fn plant_format(&self, format: u64) {
        self.sql(&format!("UPDATE _actor_head SET format = {format}"));
    }

    /// Overwrites the record of the message whose payload is this number. A resident one changes at the next boot.
    pub fn plant_record(&self, number: u32, record: &[u8]) {
        let payload = codec::pack(&number);
        self.edit_header(|header| {
            let rmpv::Value::Array(rows) = field(header, "resident") else { return };
            let row = rows.iter_mut().find(|row| bytes(&row["payload"]) == payload);
            row.into_iter().for_each(|row| *field(row, "record") = record.into());
        });
        if self.has_table("_actor_messages") {
            let params = [Param::Blob(record), Param::Blob(&payload)];
            self.native.run_text("UPDATE _actor_messages SET record = ? WHERE payload = ?", &params).unwrap();
        }
    }
}

/// Planting what the first release wrote.
impl Disk {
    /// Its database with a row of every sort. Returns the time at which that was last written.
    pub fn plant_format_1(&self) -> Millis {
        self.sql(include_str!("../../../../tests/format/v1.sql"));
        number(&self.header()["clock"])
    }

    /// Adds so many operations, results and senders to that database.
    pub fn grow_format_1(&self, count: u64) {
        self.sql(&format!(
            "CREATE TEMP TABLE numbers AS
                WITH RECURSIVE up (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM up WHERE n < {count}) SELECT n FROM up;
             INSERT INTO _actor_messages SELECT lane, name, key, due, 1000 + n, NULL, NULL, record, payload
                FROM _actor_messages, numbers WHERE key = 'retried';
             INSERT INTO _actor_ids SELECT id || n, occurrence, digest, finished, receipt
                FROM _actor_ids, numbers WHERE id = 'completed';
             INSERT INTO _actor_senders SELECT sender || n, marks FROM _actor_senders, numbers;
             DROP TABLE numbers"
        ));
        self.edit_header(|header| {
            let add = |value: &mut rmpv::Value, more: u64| *value = (number(value) + more).into();
            add(field(header, "next_seq"), 1_000 + count);
            add(field(header, "bytes"), count * codec::pack(&"retried").len() as u64);
            let rmpv::Value::Array(rows) = field(header, "rows") else { panic!("there are no counts") };
            add(&mut rows[Lane::Operation as usize], count);
        });
    }

    /// The idempotency keys of a call that storage refused.
    pub fn plant_reservation(&self, call: &[NewMessage], first_key: Key) {
        let part = |message: &NewMessage| Some((message.id.clone(), codec::digest(&message.kind, &message.payload)));
        let call = codec::digest("", &codec::pack(&Vec::from_iter(call.iter().map(part))));
        let fields = [("call", call), ("first_key", first_key)];
        let reservation = fields.map(|(name, value)| (name.into(), value.to_be_bytes()[..].into()));
        self.edit_header(|header| *field(header, "reservations") = vec![rmpv::Value::Map(reservation.into())].into());
    }

    /// Its cancels noted no time, and gave the name no turn until they were done. No other name may be pending.
    pub fn plant_old_cancel(&self) {
        self.sql("UPDATE _actor_messages SET track = NULL, ready = NULL");
        self.edit_header(|header| {
            *field(header, "fronts") = rmpv::Value::Array(vec![0.into(); 4]);
            if let rmpv::Value::Array(rows) = field(header, "resident") {
                rows.iter_mut().for_each(|row| *field(row, "turn") = rmpv::Value::Nil);
            }
            let rmpv::Value::Array(sweeps) = field(header, "sweeps") else { panic!("there are no sweeps") };
            let rmpv::Value::Map(cancel) = &mut sweeps[0] else { panic!("it is no sweep") };
            cancel.retain(|(name, _)| !matches!(name.as_str(), Some("began" | "reset_seq" | "forgets")));
        });
    }
}
